"""The scikit-learn estimators that no library provides."""
