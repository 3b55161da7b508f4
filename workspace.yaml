load_from:
  - python_module: sona_assets.definitions
