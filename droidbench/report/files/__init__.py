"""The files that are derived from a record."""
