"""A round of several models and the steps around them."""
