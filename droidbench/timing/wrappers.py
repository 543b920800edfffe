"""Wrap a function of any kind so that its calls are a stage, and it stays of its kind."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import contextmanager
from time import perf_counter_ns
from typing import Any

from droidbench.timing.tally import Call, Key, Tally


class _Resumable:
    """A generator's stage. It runs only while the generator does, inside whichever stage asked for the next item."""

    def __init__(self, tally: Tally, key: Key) -> None:
        self.tally, self.call = tally, Call(key)
        self.open: list[Call] = []  # its own call, then the `with` blocks that it yielded within

    @contextmanager
    def running(self) -> Iterator[None]:
        tally, outer = self.tally, self.tally.innermost()
        if not self.open or outer is not self.call.parent:
            if self.open:  # such as a source of frames that every round draws on
                tally.finish(self.call, raised=False)
            self.open = self.open or [self.call]
            for parent, call in zip([outer, *self.open], self.open, strict=False):
                tally.attach(call, parent)
        tally.current.set(self.open[-1])
        now_ns = perf_counter_ns()
        for call in self.open:
            call.since_ns = now_ns
        try:
            yield
        finally:
            now_ns, inner = perf_counter_ns(), tally.innermost()
            self.open = [self.call]
            while inner and inner is not self.call:
                self.open.insert(1, inner)
                inner = inner.parent
            for call in self.open:
                tally.charge(call, now_ns)
            tally.current.set(outer)

    @contextmanager
    def whole(self) -> Iterator[None]:
        raised = True
        try:
            yield
            raised = False
        except GeneratorExit:  # taking only the first items is no fault
            raised = False
            raise
        finally:
            self.call.done = True
            self.tally.finish(self.call, raised=raised)


def _generator(tally: Tally, key: Key, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner, stage = function(*args, **kwargs), _Resumable(tally, key)
        resume, value = inner.send, None
        with stage.whole():
            while True:
                try:
                    with stage.running():
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = inner.send, (yield item)
                except BaseException as error:  # GeneratorExit too: the inner one's clean-up is part of its time
                    resume, value = inner.throw, error

    return timed


def _async_generator(tally: Tally, key: Key, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        inner, stage = function(*args, **kwargs), _Resumable(tally, key)
        resume, value = inner.asend, None
        with stage.whole():
            while True:
                try:
                    with stage.running():
                        item = await resume(value)
                except StopAsyncIteration:
                    return
                try:
                    resume, value = inner.asend, (yield item)
                except BaseException as error:
                    resume, value = inner.athrow, error

    return timed


def _coroutine(tally: Tally, key: Key, function: Callable[..., Any]) -> Callable[..., Any]:
    async def timed(*args: Any, **kwargs: Any) -> Any:
        raised, call = True, tally.begin(key)
        try:
            result = await function(*args, **kwargs)
            raised = False
            return result
        finally:
            tally.end(call, raised=raised)

    return timed


def _plain(tally: Tally, key: Key, function: Callable[..., Any]) -> Callable[..., Any]:
    def timed(*args: Any, **kwargs: Any) -> Any:
        raised, call = True, tally.begin(key)
        try:
            result = function(*args, **kwargs)
            raised = False
            return result
        finally:
            tally.end(call, raised=raised)

    return timed


def wrap(tally: Tally, key: Key, function: Callable[..., Any]) -> Callable[..., Any]:
    forms = (function, type(function).__call__)  # `inspect` does not look at an object's __call__
    if any(map(inspect.isgeneratorfunction, forms)):
        timed = _generator(tally, key, function)
    elif any(map(inspect.isasyncgenfunction, forms)):
        timed = _async_generator(tally, key, function)
    elif any(map(inspect.iscoroutinefunction, forms)):
        timed = _coroutine(tally, key, function)
    else:
        timed = _plain(tally, key, function)
    return functools.wraps(function)(timed)
