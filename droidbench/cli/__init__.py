"""The commands: flags in, a library call, print."""
