"""Parse numbers, units and amounts in text."""
