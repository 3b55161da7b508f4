"""Readers and writers of file formats, which do not depend on a home."""
