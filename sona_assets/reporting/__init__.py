"""The brief, charts and report pages."""
