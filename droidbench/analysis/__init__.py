"""From records to summaries, comparisons and warnings. Nothing here does I/O."""
