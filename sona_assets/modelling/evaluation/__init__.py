"""Splits, grid search, cross-validation and score statistics."""
