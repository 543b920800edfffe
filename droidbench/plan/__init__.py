"""What to measure: settings and plan files become configurations, and descriptions become pipelines."""
