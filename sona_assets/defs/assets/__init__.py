"""The assets and their checks, by group."""
