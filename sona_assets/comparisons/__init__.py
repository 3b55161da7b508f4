"""Comparisons between speakers, periods and speeches: keyness, style distances, and trends over time."""
