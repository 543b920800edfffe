"""A round is one request to a language model."""
