"""The notebook API and other analyses that run outside the asset graph."""
