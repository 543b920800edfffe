"""The record of a run: its types, and its one format on disk."""
