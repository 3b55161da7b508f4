"""Benchmarks for each measurement in the docs. Each measures its baseline in the same run."""
