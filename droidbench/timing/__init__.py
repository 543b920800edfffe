"""Time the stages of one's own Python code, into the same record and tables as a pipeline's."""

from droidbench.timing.timer import Timer

__all__ = ["Timer"]
