"""What to measure: axes become configurations, and configurations an order of launches."""
