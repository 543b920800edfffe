"""A benchmark's result."""

from collections.abc import Iterable
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    against: str
    ratio: float
    reach: float  # the ratio holds at or under this
    detail: str = ""

    @property
    def holds(self) -> bool:
        return self.ratio <= self.reach


def show(figures: Iterable[Figure]) -> bool:
    """Print a Markdown row for each, and return whether all hold."""
    held = True
    for figure in figures:
        ratio = f"{figure.ratio:.3f}x" + ("" if figure.holds else " MISSED")
        print(f"| {figure.what} | {figure.against} | {ratio} | {figure.reach:g}x | {figure.detail} |", flush=True)
        held &= figure.holds
    return held
