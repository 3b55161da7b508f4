"""Extract amounts, deadlines and commitments, and link commitments across speeches into threads."""
