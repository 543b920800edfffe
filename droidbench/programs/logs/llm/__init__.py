"""The logs of programs that time language models."""
