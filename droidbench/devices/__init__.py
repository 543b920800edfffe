"""One interface to a phone or this computer, and what can be read from either."""
