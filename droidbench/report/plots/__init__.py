"""The plots. `catalogue` chooses them, and the other modules draw them."""
