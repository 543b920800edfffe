"""The public Timer. Importing it loads nothing but the standard library."""

import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO, TypeVar, cast, overload

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.timing.tally import Call, Tally
from droidbench.timing.wrappers import wrap

if TYPE_CHECKING:
    from droidbench.record.run import Record

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _timed(tally: Tally, function: Any, name: str | None, used_at: str) -> Any:
    if isinstance(function, staticmethod | classmethod):
        return type(function)(_timed(tally, function.__func__, name, used_at))
    if inspect.isclass(function) or not callable(function):
        raise UsageError(
            f"A stage is a function or a named block, and {function!r} is neither.",
            'Decorate a class\'s methods, such as __call__; or write `with timer.stage("name"):`.',
        )
    inner = inspect.unwrap(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    own_name = getattr(function, "__qualname__", type(function).__qualname__)
    own_name = own_name.rpartition("<locals>.")[2].removesuffix(".__call__")
    return wrap(tally, (name or own_name, f"{code.co_filename}:{code.co_firstlineno}" if code else used_at), function)


class _Named:
    """What `timer.stage("name")` returns: a context manager and a decorator."""

    def __init__(self, tally: Tally, name: str, source: str) -> None:
        self._tally, self._name, self._source = tally, name, source
        self._calls: list[Call] = []

    def __call__(self, function: _Function) -> _Function:
        return cast(_Function, _timed(self._tally, function, self._name, self._source))

    def __enter__(self) -> None:
        self._calls.append(self._tally.begin((self._name, self._source)))

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # One of these may be kept, and entered by several threads at once.
        call = self._tally.current.get()
        while call and call not in self._calls:
            call = call.parent
        call = call or self._calls[-1]
        self._tally.end(call, raised=kind not in (None, GeneratorExit))
        self._calls.remove(call)


class Timer:
    """Times nested stages of Python code. Each call of an outermost stage is a round.

    >>> timer = Timer()
    >>> @timer.stage
    ... def predict(image):
    ...     with timer.stage("resize"):
    ...         ...
    """

    def __init__(self) -> None:
        self._tally = Tally()

    @overload
    def stage(self, target: str, /) -> _Named: ...
    @overload
    def stage(self, target: _Function, /) -> _Function: ...
    def stage(self, target: Any, /) -> Any:
        """Mark a stage: `@timer.stage`, `@timer.stage("name")`, or `with timer.stage("name"):`."""
        caller = sys._getframe(1)
        source = f"{caller.f_code.co_filename}:{caller.f_lineno}"
        if not isinstance(target, str):
            return _timed(self._tally, target, None, source)
        if not target.strip():
            raise UsageError("A stage's name is empty.", 'Name it: timer.stage("resize").')
        return _Named(self._tally, target, source)

    def start_warmup(self) -> None:
        """Keep the rounds that begin from now on apart, and out of every mean."""
        self._tally.warming_up = True

    def stop_warmup(self) -> None:
        """Measure the rounds that begin from now on."""
        if not self._tally.warming_up:
            raise UsageError("stop_warmup() has no start_warmup().", "Call that first, or forget rounds with reset().")
        self._tally.warming_up = False

    def reset(self) -> None:
        """Forget every round, those that are still running too, and end any warm-up."""
        with self._tally.lock:
            self._tally.series, self._tally.warming_up, self._tally.cut = {}, False, False

    def print(self, file: TextIO | None = None) -> None:
        """Print the detail, the summary by level, and where each stage is defined."""
        from droidbench.timing.text import tables

        print(tables(self._record()), file=file)

    def save(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write an ordinary run, with its tables and report, to `out` or to results/. Return its folder."""
        from droidbench.record import store
        from droidbench.report.files.folder import write_derived

        record = self._record()
        folder = store.save(record, None if out is None else typed_path(out), record.header.cases[0].id)
        write_derived(record, folder)
        return folder

    def _record(self) -> "Record":
        from droidbench.timing.recording import record_of

        return record_of(self._tally)
