"""How the library tells its caller what it is doing. The base classes say nothing."""

from collections.abc import Iterator
from contextlib import contextmanager


class Task:
    """One line of progress."""

    def advance(self, amount: float = 1) -> None:
        """Count more of the work as done."""

    def update(self, *, status: str | None = None, total: float | None = None) -> None:
        """Say what is happening now, or correct the amount of work."""


class Reporter:
    """Receives messages, questions and progress. It may be called from several threads."""

    def __init__(self, *, yes: bool = False) -> None:
        self.yes = yes
        self.licences_accepted = False

    def say(self, text: str) -> None:
        """Pass on a line of plain text."""

    def confirm(self, question: str) -> bool:
        """Ask for agreement. With nobody to ask, the answer is what `--yes` gave."""
        return self.yes

    def accepts_licence(self, question: str) -> bool:
        """As `confirm`, but `--yes` is no answer to it."""
        return self.licences_accepted

    @contextmanager
    def task(self, label: str, total: float | None = None, *, in_bytes: bool = False) -> Iterator[Task]:
        """Show a line of progress for as long as the block runs."""
        yield Task()
