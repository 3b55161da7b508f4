"""Dagster assets, checks, jobs, schedules and sensors. `builder.py` assembles them."""
