"""The exception for errors that are shown to users."""


class SonaError(Exception):
    """An error that the user can fix. Its message names the cause and the remedy."""
