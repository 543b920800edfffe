"""Reading the JSON lines of docs/protocol.md."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from droidbench.errors import Failed
from droidbench.programs import runner_protocol
from droidbench.programs.base import Output
from droidbench.programs.log import Log
from droidbench.programs.runner_lines import looks_like, one_process, read, read_lines
from droidbench.record.launch import Stage

MANUAL = (Path(__file__).parents[2] / "docs/protocol.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```json\n(.*?)```", MANUAL, re.DOTALL)[1]


def lines(*objects):
    return "".join(json.dumps({"droidbench": 1, **each}) + "\n" for each in objects)


def refusal(text, **output):
    with pytest.raises(Failed) as caught:
        one_process(Output(stdout=text, **output))
    return caught.value


def test_the_manuals_example_reads_in_milliseconds():
    result = read_lines(EXAMPLE)
    assert (result.init_ms, result.first_ms, result.rounds_ms) == (40.2, 2.5, (0.196, 0.207, 0.2))
    assert (result.effective.threads, result.effective.cores, result.outputs[0].shape) == (2, (6, 7), (1, 10))


def test_the_manual_names_every_line_and_field():
    for name, kind in runner_protocol.TYPES.items():
        row = next(line for line in MANUAL.splitlines() if line.startswith(f"| `{name}` |"))
        assert [field for field in kind.__struct_fields__ if f"`{field}`" not in row] == []


def test_prefixes_chatter_and_what_later_versions_add_change_nothing():
    dressed = "".join(f"12-25 10:00:00.000 I bench: {line}\r\nchatter {{\r\n" for line in EXAMPLE.splitlines())
    later = lines({"type": "energy", "joules": 1}) + dressed.replace('"type":"init"', '"new":[{}],"type":"init"')
    assert read_lines(later) == read_lines(EXAMPLE)
    assert not looks_like('a log that says "droidbench": in passing')


def test_any_program_may_print_stages_alone():
    text = lines({"type": "stage", "name": "all", "mean_ms": 3}, {"type": "stage", "name": "part", "level": 2})
    assert read_lines(text).stages == (Stage(name="all", mean_ms=3), Stage(name="part", level=2))


def test_a_result_stands_whatever_follows_its_end():
    after = lines({"type": "error", "cause": "crash", "message": "while closing"})
    assert one_process(Output(stdout=EXAMPLE + after, stderr="Segmentation fault", exit_status=139)).ended


def test_no_part_of_a_launchs_output_passes_for_the_whole():
    for length in range(len(EXAMPLE.rstrip())):
        assert refusal(EXAMPLE[:length]).cause == "no_result"
    assert refusal(EXAMPLE[:200], exit_status=137).cause == "out_of_memory"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("196000,", "", "2 of 3 measured"),
        ("196000", "-1", "not as docs/protocol.md"),
        ("196000", "NaN", "not JSON"),
        ('"droidbench":1,"type":"init"', '"droidbench":2,"type":"init"', "protocol 2"),
        ('"name":"upload","level":1', '"name":"upload","level":2', "no parent"),
        ("output-0.bin", "../secret", "not as docs/protocol.md"),
        ('"type":"rounds"', '"type":"rounds","start_ns":[1]', "start_ns"),
    ],
)
def test_a_damaged_result_says_what_is_wrong(old, new, said):
    assert old in EXAMPLE
    assert said in refusal(EXAMPLE.replace(old, new)).message


def test_an_error_line_gives_the_cause_unless_the_runtimes_log_knows_better():
    error = lines({"type": "error", "cause": "bad_shape", "message": "Status 3."})
    assert (refusal(error).cause, refusal(error).message) == ("bad_shape", "Status 3.")
    better = refusal(error, stderr="ERROR: Encountered unresolved custom op: Warp.")
    assert (better.cause, "Warp" in better.message) == ("unsupported_op", True)
    assert refusal(error.replace("bad_shape", "unheard_of")).cause == "crash"


def test_a_log_of_several_launches_gives_a_finding_for_each():
    torn = "".join(EXAMPLE.splitlines(keepends=True)[:3])
    findings = read(Log(EXAMPLE + torn + EXAMPLE))
    assert [bool(finding.measurement) for finding in findings] == [True, False, True]
    assert "2 results" in refusal(EXAMPLE * 2).message


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=4
)


@settings(max_examples=150)
@given(data=st.data(), value=VALUES, noise=st.text('{}[]":,\\\n\ud800 1e-', max_size=5))
def test_any_damage_gives_a_sound_result_or_a_failure(data, value, noise):
    objects = [json.loads(line) for line in EXAMPLE.splitlines()]
    victim = data.draw(st.sampled_from(objects))
    victim[data.draw(st.sampled_from(sorted(victim)))] = value
    text = lines(*objects)
    at = data.draw(st.integers(0, len(text)))
    text = text[:at] + noise + text[at:]
    read(Log(text))
    try:
        result = read_lines(text)
    except Failed as error:
        assert error.hint
    else:
        assert all(0 <= ms < float("inf") for ms in result.rounds_ms + result.warmup_ms)
