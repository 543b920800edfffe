"""Configurations over many runs: their lasting changes, and a gate that knows their drift."""
