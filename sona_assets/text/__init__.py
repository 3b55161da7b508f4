"""Normalise text, and split it into paragraphs, sentences and tokens."""
