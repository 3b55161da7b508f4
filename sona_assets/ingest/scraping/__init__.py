"""Fetches addresses from the archive, gov.za and other listings."""
