"""Whether a time can be trusted."""
