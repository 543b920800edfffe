"""Progress on stderr: bars on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.prompt import Confirm
from rich.table import Column

from droidbench.progress import Reporter, Task
from droidbench.text import printable

_LOG_EVERY_S = 10


class _Line(Task):
    def __init__(self, label: str, total: float | None, in_bytes: bool, bars: Progress | None) -> None:
        self.label, self.total, self.in_bytes, self.bars = printable(label), total, in_bytes, bars
        self.done, self.status, self.logged = 0.0, "", time.monotonic()
        self.id = bars.add_task(self.label, total=total, count="", status="") if bars else TaskID(0)

    def advance(self, amount: float = 1) -> None:
        self.done += amount
        self.update()

    def update(self, *, status: str | None = None, total: float | None = None) -> None:
        self.status = self.status if status is None else printable(status)
        self.total = total or self.total
        amounts = (self.done, self.total) if self.total else (self.done,) if self.done else ()
        count = "/".join(decimal(int(amount)) if self.in_bytes else f"{amount:.0f}" for amount in amounts)
        if self.bars:
            self.bars.update(self.id, completed=self.done, total=self.total, count=count, status=self.status)
        elif time.monotonic() - self.logged >= _LOG_EVERY_S:
            self.logged = time.monotonic()
            print(f"{self.label}: {count} {self.status}".rstrip(), file=sys.stderr, flush=True)


class TerminalReporter(Reporter):
    def __init__(self, *, yes: bool = False) -> None:
        super().__init__(yes=yes)
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._lock = threading.RLock()
        self._bars = Progress(
            TextColumn("{task.description}", markup=False, table_column=Column(max_width=28, no_wrap=True)),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[count]}", markup=False),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[status]}", markup=False, table_column=Column(ratio=1, no_wrap=True)),
            console=Console(stderr=True),
            transient=True,
            expand=True,
            refresh_per_second=4,  # on `local`, drawing takes time from the benchmark
            redirect_stdout=False,
        )

    def say(self, text: str) -> None:
        self._bars.console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)

    def confirm(self, question: str) -> bool:
        if self.yes or not (sys.stdin and sys.stdin.isatty()):
            self.say(f"{question} {'Yes (--yes).' if self.yes else 'No: nobody can be asked, and --yes is absent.'}")
            return self.yes
        return self._ask(question)

    def accepts_licence(self, question: str) -> bool:
        if self.licences_accepted:
            self.say(f"{question} Yes (--accept-licence).")
        return self.licences_accepted or (bool(sys.stdin and sys.stdin.isatty()) and self._ask(question))

    def _ask(self, question: str) -> bool:
        with self._lock:
            self._bars.stop()
            try:
                return Confirm.ask(printable(question), console=self._console, default=False)
            except EOFError:
                return False
            finally:
                if self._bars.tasks:
                    self._bars.start()

    @contextmanager
    def task(self, label: str, total: float | None = None, *, in_bytes: bool = False) -> Iterator[Task]:
        if not self._console.is_interactive:
            yield _Line(label, total, in_bytes, None)
            return
        with self._lock:
            line = _Line(label, total, in_bytes, self._bars)
            self._bars.start()
        try:
            yield line
        finally:
            with self._lock:
                self._bars.remove_task(line.id)
                if not self._bars.tasks:
                    self._bars.stop()
