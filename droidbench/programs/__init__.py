"""A file per benchmark program: build its command line and read its output. Nothing here does I/O."""
