"""The inference libraries: one interface, and a folder for each."""
