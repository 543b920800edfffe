"""Show a run: terminal, CSV, Markdown, plots and HTML."""
