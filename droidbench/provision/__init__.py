"""Get binaries and models: downloads, compilers, builds and conversion."""
