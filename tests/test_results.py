import pandas
import pytest
from matplotlib.figure import Figure
from msgspec.structs import replace

import droidbench
from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.report.files.folder import write_derived
from droidbench.results import Run, load
from droidbench.runtimes import samples
from tests.records import case, everything, record, sweep
from tests.support import document


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return load(store.save(everything(), tmp_path_factory.mktemp("run"), "net"))


def test_the_frames_are_tidy_and_join_on_id(run):
    assert [len(frame) for frame in (run.summary, run.rounds, run.ops, run.stages)] == [8, 6 * 8 * 30, 8, 4]
    medians = run.rounds.query("phase == 'measured'").groupby("id").latency_ms.median()
    assert medians.to_dict() == pytest.approx(run.summary.set_index("id").median_ms.dropna().to_dict())
    assert run.ops.groupby("id").share.sum().tolist() == pytest.approx([1, 1])


def test_the_frames_hold_what_the_csv_files_hold(run):
    write_derived(run.record, run.folder, plots=False)
    for name in ("rounds", "ops"):
        pandas.testing.assert_frame_equal(
            getattr(run, name), pandas.read_csv(run.folder / f"{name}.csv"), check_dtype=False
        )


def test_frames_keep_their_columns_and_types_when_nothing_was_measured(run, tmp_path):
    empty = Run(record([case("c")], []), tmp_path)
    for name in ("summary", "rounds", "ops", "stages"):
        assert list(getattr(empty, name)) == list(getattr(run, name))
    assert (empty.summary.latency_ms.dtype, empty.summary.effective_threads.dtype) == ("float64", "Int64")


def test_a_plot_is_a_matplotlib_figure(run):
    assert isinstance(run.plot("threads"), Figure)
    with pytest.raises(UsageError, match=r"It has: .*threads"):
        run.plot("thread")


def test_a_report_can_go_elsewhere_but_not_over_another_runs(run, tmp_path):
    other = Run(record([case("c")], []), tmp_path)
    assert other.report(tmp_path / "page") == tmp_path / "page/report.html"
    assert (tmp_path / "page/summary.csv").exists()
    with pytest.raises(UsageError, match="holds a run"):
        other.report(run.folder)


def test_the_verdict_and_the_status_are_the_commands(run):
    assert run.verdict.startswith("mobilenet_v1 on One: The best is cpu, 4 threads, fp32")
    assert run.exit_status == 1


def test_compare_gives_what_the_command_does(tmp_path):
    base, new = (store.save(sweep(ms), tmp_path / str(ms[1]), "net") for ms in ([10, 5], [10, 6]))
    new_header = store.read(new).header
    store.RunFolder(new).write_header(replace(new_header, created="2026-02-02T03:04:05.000+00:00"))
    found = droidbench.compare(base, droidbench.load(new), fail_slower="5%")
    assert found.to_dict() == document("compare", base, new, "--fail-slower", "5%", status=3)
    assert (found.exit_status, list(found.pairs["gate"])) == (3, ["pass", "regression"])
    assert found.verdict.startswith("Regression") and found.pairs["ratio"][1] == pytest.approx(1.2, 0.01)
    with pytest.raises(droidbench.DroidbenchError, match="against itself"):
        droidbench.compare(base, base)
    with pytest.raises(droidbench.DroidbenchError, match="save_outputs=True"):
        _ = found.new.outputs


def test_inspect_gives_what_the_command_does():
    model = samples.model("tiny.tflite")
    assert droidbench.inspect(model) == document("inspect", model)
