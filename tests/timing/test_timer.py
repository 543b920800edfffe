"""The clock here moves only when a test moves it, so every time is exact."""

import asyncio
import contextvars
import inspect
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from droidbench.errors import UsageError
from droidbench.timing import Timer, tally, wrappers


class Clock(threading.local):
    ns = 0

    def __call__(self, ms):
        self.ns += ms * 1_000_000


@pytest.fixture
def spend(monkeypatch):
    clock = Clock()
    for module in (tally, wrappers):
        monkeypatch.setattr(module, "perf_counter_ns", lambda: clock.ns)
    return clock


@pytest.fixture
def timer():
    return Timer()


def measurement(timer, index=0):
    return timer._record().launches[index].measurement


def rows(timer, index=0):
    return [(stage.name, stage.level, stage.mean_ms) for stage in measurement(timer, index).stages]


def warnings(timer):
    return [notice.code for notice in measurement(timer).notices]


def test_each_call_has_a_row_with_its_mean_over_the_rounds(timer, spend):
    @timer.stage
    def line(ms):
        spend(ms)
        return ms

    @timer.stage("ocr")
    def predict(*times):
        with timer.stage("read"):
            spend(1)
        return [line(ms) for ms in times]

    assert predict(2, 4) == [2, 4]
    predict(6)
    assert rows(timer) == [("ocr", 1, 7), ("read", 2, 1), ("line", 2, 4), ("line", 2, 2)]
    assert measurement(timer).rounds_ms == (7, 7)


def test_a_stage_that_only_later_rounds_run_goes_where_it_ran(timer):
    for names in ("ac", "abc"):
        with timer.stage("all"):
            for name in names:
                with timer.stage(name):
                    pass
    assert [name for name, _, _ in rows(timer)] == ["all", "a", "b", "c"]


def test_warm_up_is_kept_apart_and_reset_forgets(timer, spend):
    @timer.stage
    def run(ms):
        if ms > 10:
            with timer.stage("load"):
                spend(ms)
        spend(ms)

    timer.start_warmup()
    run(50)
    with pytest.raises(UsageError, match="stop_warmup"):
        timer.print()
    timer.stop_warmup()
    run(2)
    found = measurement(timer)
    assert (found.first_ms, found.warmup_ms, found.rounds_ms, rows(timer)) == (100, (100,), (2,), [("run", 1, 2)])
    timer.reset()
    run(3)
    assert (measurement(timer).warmup_ms, measurement(timer).rounds_ms) == ((), (3,))


def test_sources_are_where_stages_are_defined(timer, monkeypatch, request):
    monkeypatch.chdir(request.path.parent)
    here = inspect.currentframe().f_lineno

    @timer.stage
    def outer():
        with timer.stage("block"):
            pass

    outer()
    assert [stage.source for stage in measurement(timer).stages] == [f"test_timer.py:{here + n}" for n in (2, 4)]


def test_methods_and_callable_objects_keep_working(timer):
    class Resize:
        @timer.stage
        def __call__(self, size: int = 2):
            """Doc."""
            return self.twice(size) + self.one()

        @timer.stage
        @staticmethod
        def twice(size):
            return 2 * size

        @timer.stage
        @classmethod
        def one(cls):
            return timer.stage(abs)(-1)

    assert Resize()(size=3) == 7
    assert (Resize.__call__.__doc__, str(inspect.signature(Resize.__call__))) == ("Doc.", "(self, size: int = 2)")
    assert [row[:2] for row in rows(timer)] == [("Resize", 1), ("Resize.twice", 2), ("Resize.one", 2), ("abs", 3)]


def test_a_round_that_raises_is_left_out_and_reported(timer, spend):
    @timer.stage
    def run(ms):
        spend(ms)
        return 1 / ms

    with pytest.raises(ZeroDivisionError):
        run(0)
    run(4)
    assert (rows(timer), warnings(timer)) == ([("run", 1, 4)], ["rounds_raised"])


def test_a_generator_is_not_charged_for_its_consumer(timer, spend):
    @timer.stage
    def frames():
        for _ in range(2):
            with timer.stage("decode"):
                spend(1)
                yield
                spend(2)

    with timer.stage("all"):
        for _ in frames():
            with timer.stage("use"):
                spend(10)
    assert rows(timer) == [("all", 1, 26), ("frames", 2, 6), *[("decode", 3, 3)] * 2, *[("use", 2, 10)] * 2]


def test_a_generator_keeps_send_throw_close_and_its_value(timer, spend):
    @timer.stage
    def echo():
        try:
            yield (yield 1)
        except KeyError:
            return "caught"
        finally:
            spend(5)

    assert inspect.isgeneratorfunction(echo)
    first, second = echo(), echo()
    assert (next(first), first.send(7), next(second)) == (1, 7, 1)
    with pytest.raises(StopIteration, match="caught"):
        first.throw(KeyError())
    second.close()
    assert measurement(timer).rounds_ms == (5, 5)


def test_a_generator_that_outlives_rounds_is_charged_to_each(timer, spend):
    @timer.stage
    def camera():
        while True:
            spend(3)
            yield

    source = camera()
    for _ in range(3):
        with timer.stage("frame"):
            next(source)
    assert rows(timer) == [("frame", 1, 3), ("camera", 2, 3)]


def test_a_block_left_open_by_a_plain_generator_does_not_swallow_later_rounds(timer, spend):
    def plain():
        with timer.stage("open"):
            yield

    source = plain()
    for _ in range(3):
        with timer.stage("round"):
            next(source, None)
            spend(1)
    assert measurement(timer).rounds_ms == (1, 1, 1)


def test_threads_do_not_nest_in_each_other(timer, spend):
    together, block = threading.Barrier(4), timer.stage("inner")

    @timer.stage
    def work(ms):
        with block:
            together.wait(30)
            spend(ms)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [1, 2, 3, 6] * 25))
    assert (rows(timer), measurement(timer).repeats) == ([("work", 1, 3), ("inner", 2, 3)], 100)


def test_a_worker_joins_its_callers_round_through_the_context(timer, spend):
    with ThreadPoolExecutor(2) as pool, timer.stage("all"):
        work = timer.stage("work")(spend)
        for job in [pool.submit(contextvars.copy_context().run, work, 4) for _ in range(2)]:
            job.result()
        spend(5)
    assert (rows(timer), warnings(timer)) == ([("all", 1, 5), ("work", 2, 4), ("work", 2, 4)], ["stages_overlap"])


def test_coroutines_and_async_generators(timer, spend):
    @timer.stage
    async def frames():
        for _ in range(2):
            spend(1)
            yield

    @timer.stage
    async def fetch():
        await asyncio.sleep(0)

    @timer.stage
    async def serve():
        await asyncio.gather(fetch(), fetch())
        async for _ in frames():
            spend(10)

    asyncio.run(serve())
    assert rows(timer) == [("serve", 1, 22), ("fetch", 2, 0), ("fetch", 2, 0), ("frames", 2, 2)]


def test_deep_recursion_and_long_loops_keep_their_time_in_few_rows(timer, spend):
    @timer.stage
    def down(depth):
        return down(depth - 1) if depth else spend(1)

    down(100)
    assert (len(rows(timer)), rows(timer)[-1], warnings(timer)) == (64, ("down", 64, 1), ["stages_cut"])
    with timer.stage("loop"):
        for _ in range(500):
            down(0)
    assert (len(rows(timer, 1)), sum(ms for _, _, ms in rows(timer, 1)[1:])) == (101, 500)


@pytest.mark.parametrize(
    "misuse", [Timer.stop_warmup, Timer.save, lambda t: t.stage(" "), lambda t: t.stage(dict), lambda t: t.stage(3)]
)
def test_misuse_is_explained(timer, misuse):
    with pytest.raises(UsageError) as caught:
        misuse(timer)
    assert caught.value.hint


def test_print_shows_the_tables_and_no_control_codes(timer, spend):
    with timer.stage("all"), timer.stage("\x1b[2J缩放"):
        spend(2)
    timer.print(text := io.StringIO())
    lines = [" ".join(line.split()) for line in text.getvalue().splitlines()]
    assert {"2 -> \ufffd[2J缩放 2.000", "2 Layer 2.000", "Other 0.000", "Operation Source Code Location"} <= set(lines)


def test_timing_loads_no_library_into_the_users_program():
    code = "import sys, droidbench.timing; print({'numpy', 'msgspec', 'rich', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").strip() == "set()"


def test_it_saves_into_the_folder_that_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    timer = Timer()
    with timer.stage("step"):
        pass
    assert timer.save("~/timed") == tmp_path / "timed" and (tmp_path / "timed/run.json").exists()
