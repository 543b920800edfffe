import pytest

from droidbench.errors import Failed, UsageError
from droidbench.programs.base import Invocation, Output
from droidbench.programs.command import Command
from droidbench.programs.template import Template
from tests.programs import jobs, samples

ODD_NAME = "-a b 'c' \"d\" $(touch made) `touch made` {threads} * 模型"


def test_placeholders_are_filled(tmp_path):
    command = Command(
        "{binary} -t {threads} {backend} {paddle_backend} {power_mode} {power_mode_name} {precision} {batch} "
        "--shape={input_shape} {warmup} {repeats} '{{literal}} {\"json\": 1}'"
    )
    argv = command.invocation(jobs.job(tmp_path, threads=2, power_mode="full")).argv
    assert " ".join(argv) == 'program -t 2 cpu arm 2 full fp32 1 --shape=1,3,8,8 2 3 {literal} {"json": 1}'


def test_the_placeholders_decide_which_axes_there_are():
    plain, full = Command("ls {model}"), Command("{binary} {threads} {power_mode} {warmup}")
    assert (plain.features, plain.binds_cores, plain.needs_binary) == ({"power_mode", "profile"}, False, False)
    assert (full.features - plain.features, full.binds_cores, full.needs_binary) == ({"threads", "warmup"}, True, True)


@pytest.mark.parametrize(
    "text",
    [
        "printf %s x{model}y",
        "printf %s 'x{model}y'",
        "printf %s x{model}y | cat",
        "cd . && printf %s 'x{model}y'",
        'A=y; printf %s "x{model}${A}"',
        "LANG=C printf %s x{model}y",
    ],
)
def test_a_value_is_never_shell_code(tmp_path, text):
    argv = Template(text, ["model"]).argv({"model": ODD_NAME})
    assert jobs.launch(Invocation(argv=argv), tmp_path).stdout == f"x{ODD_NAME}y"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "message"),
    [("x {thread}", r"Did you mean \{threads\}"), ("x 'y", "no closing quotation"), (" ", "empty")],
)
def test_a_bad_template_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        Command(text)


@pytest.fixture
def read(tmp_path):
    def run(stdout, template="x {repeats}", pattern=None, status=0, stderr=""):
        output = Output(stdout=stdout, stderr=stderr, exit_status=status)
        return Command(template, pattern).read(output, jobs.job(tmp_path))

    return run


def test_output_is_read_as_a_log_is(read):
    assert read(samples.ROUNDS, status=139).rounds_ms == (90.5, 11.25, 12.75)
    assert read("", stderr=samples.BENCHMARK_MODEL).aggregate.mean_ms == 8.2505
    assert read("1.5\n2.5\n3.5\n", stderr="loading the model\n").rounds_ms == (1.5, 2.5, 3.5)


def test_stages_come_from_the_runner_s_lines(read):
    got = read(f"t=1\nt=2\nt=3\n{samples.RUNNER_STAGES}", pattern=r"t=(\d)")
    assert got.rounds_ms == (1, 2, 3)
    assert [(stage.name, stage.level, stage.mean_ms) for stage in got.stages] == [("frame", 1, 10), ("decode", 2, 2.5)]


def test_warm_up_rounds_that_are_printed_too_are_told_apart(read):
    got = read("9\n8\n1\n2\n3\n", "x {warmup} {repeats}")
    assert (got.warmup_ms, got.rounds_ms) == ((9, 8), (1, 2, 3))


@pytest.mark.parametrize(
    "text", [samples.BENCHMARK_MODEL + samples.LITERT_TABLES, samples.ROUNDS + samples.PADDLE_CONCISE]
)
def test_a_profiler_in_the_timed_rounds_is_noticed(read, text):
    assert read(text).profiled


@pytest.mark.parametrize(
    ("stdout", "options", "cause", "message"),
    [
        ("hello\n", {}, "no_result", "Its last line: hello"),
        ("hello\n", {"pattern": r"t=(\d)"}, "no_result", "matches --round-pattern"),
        ("t=x\n", {"pattern": r"t=(\w)"}, "no_result", "not a time"),
        ("round: 0, lat: 1.0\n", {}, "no_result", "1 of 3 rounds"),
        ("round: 0, lat: 1.0\n", {"template": "x", "status": 139}, "crash", "SIGSEGV"),
        (samples.BENCHNCNN, {}, "no_result", "2 results"),
        ('{"droidbench":1,"type":"error","cause":"bad_shape","message":"Too wide."}\n', {}, "bad_shape", "Too wide"),
    ],
)
def test_less_than_one_whole_result_fails(read, stdout, options, cause, message):
    with pytest.raises(Failed, match=message) as raised:
        read(stdout, **options)
    assert raised.value.cause == cause
