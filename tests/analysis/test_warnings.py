import json

import pytest
from msgspec.structs import replace

from droidbench.analysis.summary import summarise
from droidbench.analysis.verdicts.gate import exit_status
from droidbench.record.device import Battery
from droidbench.record.launch import Effective, OutputCheck, OutputTensor
from droidbench.record.run import Artifact
from tests.records import CRASH, MATCH, PHONE, case, codes, launch, only, reading, record, steady

WRONG = OutputCheck(verdict="wrong", message="It differs.")
GPU = {"backend": "opencl", "precision": "fp16"}


def test_a_sound_result_has_no_warning():
    assert codes(only(steady("c", 10, before=reading(), effective=Effective(threads=1)))) == []


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("wrong_output", {"check": WRONG}),
        ("nan_output", {"outputs": (OutputTensor(name="y", dtype="float32", shape=(2,), nan_count=1),)}),
        ("backend_fallback", {"effective": Effective(backend="cpu")}),
        ("backend_fallback", {"effective": Effective(backend="opencl", cpu_op_share=1.0)}),
        ("profiled", {"profiled": True}),
    ],
)
def test_these_make_a_result_invalid(code, fields):
    result = only(steady("c", 10, **fields), **GPU)
    assert (result.status, codes(result), result.versus) == ("invalid", [code], None)


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("threads_clamped", {"effective": Effective(threads=2)}),
        ("precision_differs", {"effective": Effective(precision="fp32")}),
        ("partial_fallback", {"effective": Effective(cpu_op_share=0.2)}),
        ("output_differs", {"check": OutputCheck(verdict="doubtful", message="The boxes differ.")}),
        ("unchecked", {"check": None}),
        ("low_battery", {"before": reading(battery=Battery(level=10))}),
        ("busy", {"after": reading(cpu_busy=0.5)}),
        ("screen_off", {"before": reading(screen_on=False)}),
        ("throttled", {"throttled": "the cap fell"}),
    ],
)
def test_these_only_warn(code, fields):
    result = only(steady("c", 10, **{"check": MATCH, **fields}), threads=4, **GPU)
    assert (result.status, codes(result)) == ("ok", [code])


def test_an_emulator_is_warned_of():
    assert codes(only(steady("c", 10), device=replace(PHONE, emulator=True))) == ["emulator"]


def test_a_cold_round_is_kept_and_warned_of():
    result = only([launch("c", [800.5, *[40.5] * 14])])
    assert codes(result) == ["cold_rounds"]
    assert (result.timing.latency_ms, result.timing.spread.max_ms) == (40.5, 800.5)


def test_a_late_spike_or_a_slow_warm_up_is_no_cold_round():
    assert codes(only([launch("c", [*[40.5] * 9, 800.5, 40.5], warmup_ms=(900.0,))])) == []


def test_a_first_round_that_spikes_after_a_settled_warm_up_is_no_cold_round():
    assert codes(only([launch("c", [800.5, *[40.5] * 14], warmup_ms=(90.0, 41.0, 40.0, 42.0))])) == []


def test_benchmark_bin_s_statistics_show_a_gpu_that_computes_garbage():
    def details(mean, deviation):
        return {"model.output_tensor_0_mean_value": mean, "model.output_tensor_0_standard_deviation": deviation}

    for gpu, warned in ((("0.001", "0.00221"), False), (("0", "0"), True)):
        launches = [launch("a", [9.5], details=details("0.001", "0.0022")), launch("b", [1.5], details=details(*gpu))]
        cpu, opencl = summarise(record([case("a"), case("b", backend="opencl")], launches)).results
        assert ("output_differs" in codes(opencl), codes(cpu)) == (warned, [])


def test_the_published_opencl_rounds_beat_the_cpus_despite_their_mean(shared_logs):
    def result(backend):
        expected = json.loads((shared_logs / f"aiot/redmi-k30-{backend}.json").read_text(encoding="utf-8"))
        return only([launch("c", expected["expect"]["results"][0]["rounds_ms"][0])])

    gpu, cpu = result("opencl"), result("arm")
    assert (gpu.timing.latency_ms, cpu.timing.latency_ms) == (44, 62)
    assert "cold_rounds" in codes(gpu)
    assert "cold_rounds" not in codes(cpu)


def test_a_redone_block_counts_once_and_names_what_heated_the_phone():
    first = [
        launch("a", [99.5], before=reading(30), after=reading(31), throttled="the cap fell"),
        launch("b", [99.5], before=reading(31), after=reading(45)),
    ]
    again = [launch("a", [10.5], attempt=1), launch("b", [20.5], attempt=1)]
    result = summarise(record([case("a"), case("b", threads=8)], first + again)).results[0]
    assert (result.timing.latency_ms, len(result.discarded), codes(result)) == (10.5, 1, ["redone"])
    assert "heated most by 8 threads" in result.warnings[0].message


def test_a_wrong_output_stays_wrong_when_its_launch_is_redone():
    assert only([launch("c", [1], check=WRONG), launch("c", [1], attempt=1)]).status == "invalid"


def test_a_failure_that_a_retry_mended_is_forgotten():
    assert only([launch("c", failure=CRASH), launch("c", [1.5], attempt=1)]).status == "ok"


def test_an_unfinished_run_says_so():
    assert codes(only(steady("c", 10, launches=5), plan={"launches": 8})) == ["incomplete"]
    assert only([]).failure.cause == "no_result"


def test_different_builds_of_one_runtime_are_warned_of():
    builds = [(Artifact(role="library", name="libx.so", sha256=digit * 64, size=1),) for digit in "12"]
    cases = [case("a", artifacts=builds[0]), case("b", threads=2, artifacts=builds[1])]
    assert codes(summarise(record(cases, steady("a", 1) + steady("b", 2))).results[0]) == ["runtime_differs"]


@pytest.mark.parametrize(("cases", "status"), [("os", 0), ("s", 1), ("of", 1)])
def test_a_skipped_case_is_no_error_unless_nothing_is_left(cases, status):
    known = {"o": case("o"), "s": case("s", threads=2, skipped="No."), "f": case("f", threads=3, failure=CRASH)}
    assert exit_status(summarise(record([known[each] for each in cases], steady("o", 1)))) == status
