"""Persistence in a home directory: originals, cache, history and warehouse."""
