"""Whatever the text, reading ends in results that can be stored and analysed, or in a clear error."""

import contextlib
import math
import os
import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.analysis.summary import summarise
from droidbench.cli.pasted_flags import translate
from droidbench.errors import Failed, UsageError
from droidbench.importing.outcomes import outcomes
from droidbench.programs import table
from droidbench.programs.base import Output
from droidbench.programs.command import Command
from droidbench.record.launch import Launch
from droidbench.record.plan import Plan
from droidbench.record.run import Case, Header, Record
from droidbench.text import decode
from tests.programs import jobs, samples

EXAMPLES = int(os.environ.get("DROIDBENCH_FUZZ_EXAMPLES", 25))  # raise it for a long search
TEXTS = samples.LOGS | samples.SHEETS
LINES = sorted({line for text in TEXTS.values() for line in text.splitlines()})
SCRAPS = [
    "",
    "\n",
    " ",
    "0",
    "-1",
    "nan",
    "inf",
    "1e999",
    "9e99",
    "9" * 400,
    "٣",
    "²",
    ",",
    ";",
    '"',
    "=",
    "\0",
    "\x1b[",
]


@st.composite
def damaged(draw, text):
    """A log with a few of its words replaced, or lines of other logs let in."""
    pieces = re.split(r"([\s,=:]+)", text)
    edits = st.tuples(
        st.integers(0, len(pieces) - 1), st.sampled_from(SCRAPS) | st.sampled_from(LINES).map("\n{}\n".format)
    )
    for at, scrap in draw(st.lists(edits, min_size=1, max_size=6)):
        pieces[at] = scrap
    return "".join(pieces)


def check(text):
    try:
        found = outcomes(text)
    except UsageError as error:
        assert error.message and error.hint
        return
    cases = tuple(Case(id=str(at), configuration=each.configuration) for at, each in enumerate(found))
    launches = tuple(Launch(case=str(at), measurement=o.measurement, failure=o.failure) for at, o in enumerate(found))
    header = Header(droidbench="0", created="", plan=Plan(kind="import"), cases=cases)
    record = Record(header=header, launches=launches)
    assert msgspec.json.decode(msgspec.json.encode(record), type=Record) == record
    for result in summarise(record).results:
        assert (result.status == "failed") == bool(result.failure)
        assert 0 <= (result.timing.latency_ms or 0) < math.inf


@pytest.mark.parametrize("name", TEXTS)
@given(data=st.data())
@settings(max_examples=EXAMPLES)
def test_a_damaged_log_is_read_or_refused(name, data):
    check(data.draw(damaged(TEXTS[name])))


@given(st.lists(st.sampled_from(LINES), max_size=30))
@settings(max_examples=3 * EXAMPLES)
def test_shuffled_lines_are_read_or_refused(lines):
    check("\n".join(lines))


@given(st.binary(max_size=200) | st.text("0123456789.,;\t\n\"' e-+ms", max_size=60).map(str.encode))
@settings(max_examples=6 * EXAMPLES)
def test_any_bytes_are_read_or_refused(data):
    with contextlib.suppress(UsageError):  # from decode alone
        check(decode(data))


@given(st.lists(st.floats(0.001, 1e6), min_size=2, max_size=20), st.sampled_from(["round: {}, lat: {}\n", "{};{}\n"]))
def test_times_that_are_written_are_read_back(times, form):
    text = "n;latency\n" + "".join(form.format(at, f"{ms:.4f}") for at, ms in enumerate(times))
    assert outcomes(text)[0].measurement.rounds_ms == tuple(round(ms, 4) for ms in times)


@pytest.mark.parametrize("name", [name for name in table.NAMES if name != "runner"] + ["command"])
def test_a_launch_with_damaged_output_is_measured_or_fails(name, tmp_path):
    program, job = (
        Command("x {warmup} {repeats}") if name == "command" else table.stock_program(name),
        jobs.job(tmp_path),
    )

    @given(st.sampled_from(list(samples.LOGS.values())).flatmap(damaged), st.sampled_from([0, 1, 139, None]))
    @settings(max_examples=EXAMPLES)
    def read(text, status):
        with contextlib.suppress(Failed):
            got = program.read(Output(stdout=text, exit_status=status, files={"rounds.csv": text.encode()}), job)
            assert got.rounds_ms or got.aggregate or got.ops or got.stages

    read()


@given(
    st.lists(st.sampled_from(["--graph", "--graph=m", "--", "-", "--backend=opencl,", "--program", "--threads", "x"]))
)
def test_any_flags_are_translated_or_refused(words):
    with contextlib.suppress(UsageError):
        assert all(isinstance(word, str) for word in translate(words))
