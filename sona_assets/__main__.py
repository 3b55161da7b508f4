"""`python -m sona_assets` is the `sona` command."""

from sona_assets.cli import main

if __name__ == "__main__":
    main(prog_name="sona")
