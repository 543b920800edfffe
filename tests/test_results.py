import pandas
import pytest
from matplotlib.figure import Figure

from droidbench.errors import UsageError
from droidbench.record import store
from droidbench.report.files.folder import write_derived
from droidbench.results import Run, load
from tests.records import case, everything, record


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
