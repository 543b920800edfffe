"""Turn logs from elsewhere into records."""
