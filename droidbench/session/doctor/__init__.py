"""Find what is wrong with this computer or a phone."""
