"""Whose lines are whose, what was asked for, and whether the process lived to finish."""

import pytest

from droidbench.errors import UsageError
from droidbench.importing import outcomes as module
from droidbench.importing.outcomes import outcomes
from droidbench.programs.logs import rounds
from droidbench.programs.logs.rounds import RoundPattern
from tests.programs import samples

BARE = "round: 0, lat: 21.5\nround: 1, lat: 20.5\n"
TOOK = RoundPattern("took ([0-9.]+) ms")
WRITERS = [
    "03-09 21:00:01.123  {0}  {0} I native  : ",
    "I/native  ( {0}): ",
    "2031-03-09 21:00:01.123 {0}-{0}/com.example.app I/native: ",
    "2031-03-09 21:00:01.123  {0}-{0}  native    com.example.app    I  ",
    "Mar  9 21:00:01 board bench[{0}]: ",
    "bench-{0}  | ",
]


def ends(text, pattern=None):
    return [each.failure.cause if each.failure else each.measurement.rounds_ms for each in outcomes(text, pattern)]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("Segmentation fault (core dumped)", "crash"),
        ("terminate called after throwing an instance of 'std::bad_alloc'\nAborted", "out_of_memory"),
        ("Killed", "out_of_memory"),
        ("[21:00:01] Killed", "out_of_memory"),
        ("go.sh: line 4:  812 Killed                  ./bench", "out_of_memory"),
        ("go.sh: line 4:  812 Aborted                 (core dumped) ./bench", "crash"),
        ("zsh: segmentation fault  ./bench", "crash"),
        ("Traceback (most recent call last):", "crash"),
    ],
)
def test_lines_with_no_end_marker_that_end_in_a_death_are_a_failure(words, cause):
    assert ends(f"{BARE}{words}\n{BARE}") == [cause, (21.5, 20.5)]
    assert ends(f"took 3 ms\ntook 4 ms\n{words}\ntook 5 ms\ntook 6 ms\n", TOOK) == [cause, (5, 6)]
    for text in (
        "batch forward is: 8.5\n",
        "conv1 forward: 2.5 ms.\n",
        "i,latency\n1,2.5\n2,3.5\n3,3\n",
        "2.5\n3.5\n3\n",
    ):
        assert ends(f"{text}{words}\n") == [cause], text


@pytest.mark.parametrize("name", ["benchncnn", "mnn", "paddle_legacy"])
def test_a_crash_after_a_list_of_models_keeps_them_and_adds_a_failure(name):
    assert ends(f"{samples.LOGS[name]}Segmentation fault\n") == [*ends(samples.LOGS[name]), "crash"]


def test_a_crash_after_all_the_rounds_or_in_another_command_spoils_nothing():
    assert ends(f"$ ./aiot_benchmark --nums_run=2\n{BARE}Aborted\n") == [(21.5, 20.5)]
    assert ends(f"$ ./aiot_benchmark --nums_run=3\n{BARE}Aborted\n") == ["crash"]
    assert ends(f"{BARE}$ ./other\nAborted\n") == [(21.5, 20.5), "crash"]


@pytest.mark.parametrize("prefix", WRITERS)
def test_processes_that_write_at_once_are_read_apart(prefix):
    for name, text in samples.LOGS.items():
        mixed = "".join(f"{prefix.format(pid)}{line}\n" for line in text.splitlines() for pid in (4001, 4002))
        alone, both = ([repr(each.measurement) for each in outcomes(log)] for log in (text, mixed))
        assert sorted(both) == sorted(alone * 2), name


def test_a_crash_belongs_to_the_process_that_logged_it():
    lines = [(7, "took 1 ms"), (8, "took 5 ms"), (7, "took 2 ms"), (8, "took 6 ms"), (9, "Fatal signal 11 (SIGSEGV)")]
    text = "".join(f"{WRITERS[0].format(pid)}{line}\n" for pid, line in lines)
    assert ends(text, TOOK) == [(1, 2), (5, 6)]
    assert ends(f"{text}{WRITERS[0].format(7)}Fatal signal 6 (SIGABRT)\n", TOOK) == ["crash", (5, 6)]


def test_a_process_for_each_round_gives_one_result():
    assert ends("".join(f"{WRITERS[4].format(pid)}took {pid} ms\n" for pid in (7, 8, 9)), TOOK) == [(7, 8, 9)]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "$ ./aiot_benchmark --graph=m/hand/ --backend=arm --num_threads=2 --cpu_power_mode=1",
            ("hand", "cpu", 2, "low"),
        ),
        ('heron:/ $ ./b --backend opencl \\\n> --num_threads="3"', (None, "opencl", 3, None)),
        ("+ ./aiot_benchmark --num_threads=2", (None, None, 2, None)),
        ("$ ./aiot_benchmark --backend=$b --num_threads=1; ./aiot_benchmark --num_threads=2", (None,) * 4),
        ("$ ./aiot_benchmark --num_threads=2\n$ ./other", (None,) * 4),
    ],
)
def test_rounds_take_the_settings_of_their_command(command, expected):
    [outcome] = outcomes(f"{command}\n{BARE}")
    asked = outcome.configuration
    assert (asked.model, asked.backend, asked.threads, asked.power_mode) == expected


@pytest.mark.parametrize("line", ["round: {}, lat: 1.5\n", "{},1.5\n"])
def test_too_many_rounds_are_refused_before_the_lines_are_read(monkeypatch, line):
    monkeypatch.setattr(rounds, "MAX_ROUNDS", 1000)
    assert len(ends("".join(map(line.format, range(1000))))[0]) == 1000
    monkeypatch.setattr(module, "Log", None)
    with pytest.raises(UsageError, match="more than 1,000 rounds"):
        outcomes("".join(map(line.format, range(1300))))
