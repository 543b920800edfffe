import gzip
from pathlib import Path

import pytest

from droidbench.errors import UsageError
from droidbench.importing import sources
from droidbench.importing.importer import Labels, import_logs
from droidbench.programs import log
from droidbench.programs.logs import rounds, row_groups
from droidbench.progress import Reporter
from droidbench.record import store
from droidbench.results import load
from tests.programs import samples
from tests.support import document, droidbench


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


def results(*paths, **options):
    return load(import_logs(paths, **options)).to_dict()["results"]


def test_a_log_on_stdin_makes_an_ordinary_run(tmp_path):
    printed = document("import", cwd=tmp_path, input=samples.BENCHMARK_BIN)
    [result], [device] = printed["results"], printed["devices"]
    assert (result["latency_ms"], result["estimator"], result["device_id"]) == (8.25, "mean", device["id"])
    assert device["phone_model"] == "小鹭 3"
    folder = tmp_path / printed["run"]
    assert (folder / "report.html").is_file()
    assert (folder / "logs/1-stdin.log").read_text(encoding="utf-8") == samples.BENCHMARK_BIN
    assert load(folder).to_dict()["results"][0]["latency_ms"] == 8.25


def test_an_unknown_log_is_refused_and_leaves_no_run(save, tmp_path):
    done = droidbench("import", save("good.log", samples.MNN), save("notes.txt", "Lunch at noon.\n"), status=2)
    assert "notes.txt" in done.stderr and "--round-pattern" in done.stderr
    assert not (tmp_path / "results").exists()


def test_a_failure_is_a_failed_result_with_its_log(save):
    run = load(import_logs([save("a.log", "sh: ./x: can't execute: Permission denied\n")]))
    [result] = run.analysis.results
    assert (run.exit_status, result.failure.cause) == (1, "permission")
    assert (run.folder / result.log).is_file()


def test_a_profiling_build_s_time_is_invalid(save):
    [result] = results(save("a.log", samples.BENCHMARK_BIN + samples.PADDLE_CONCISE))
    assert (result["status"], result["mean_ms"], len(result["ops"])) == ("invalid", 8.25, 2)


def test_a_folder_gives_its_logs_in_order_and_says_what_it_leaves_out(save):
    for name, text in {"t10.log": samples.MNN, "t2.log": samples.ROUNDS, "deep/t.txt": samples.CAFFE}.items():
        save(f"logs/{name}", text)
    save("logs/notes.txt", "Lunch at noon.")
    save("logs/model.bin", bytes(range(256)) * 8)
    save("logs/run.sh", "grep 'Segmentation fault' *.log")
    import_logs(["logs/t2.log"], out=Path("logs/earlier"))
    said, reporter = [], Reporter()
    reporter.say = said.append
    assert [each["mean_ms"] for each in results("logs", "logs/t2.log", reporter=reporter)] == [
        pytest.approx(38.1667, abs=1e-4), 7.5, 7.875,
    ]  # fmt: skip
    said = [line for line in said if line.startswith("Left out")]
    assert ["model.bin. It is not text" in said[0], "notes.txt" in said[1], len(said)] == [True, True, 2]
    with pytest.raises(UsageError, match="a run already"):
        import_logs(["logs/earlier"])


def test_merged_runs_are_launches_and_get_an_interval(save):
    text = "".join(samples.MNN.replace("7.500", mean) for mean in ("7.400", "7.500", "7.600")) + samples.CAFFE
    assert [each["launches"] for each in results(save("a.log", text))] == [1, 1, 1, 1]
    merged, other = results("a.log", merge=True)
    assert (merged["launches"], other["launches"]) == (3, 1)
    assert merged["ci95_ms"][0] < 7.4 < 7.6 < merged["ci95_ms"][1]


def test_labels_fill_in_only_what_a_log_does_not_say(save):
    labels = Labels(model="net", device="Lab phone", backend="arm", threads=8)
    found = results(save("a.log", samples.ROUNDS + samples.BENCHMARK_BIN), labels=labels)
    assert [(each["model"], each["device_id"], each["backend"], each["threads"]) for each in found] == [
        ("net", "Lab phone", "cpu", 8),
        ("模型/opt.nb", "小鹭 3", "opencl", 2),
    ]


@pytest.mark.parametrize("name", ["-a b 'c' $(d) 日志.log", "packed.log.gz"])
def test_odd_names_and_packed_logs_are_read(save, name):
    data = samples.MNN.encode()
    assert results(save(name, gzip.compress(data) if name.endswith(".gz") else data))[0]["mean_ms"] == 7.5


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.log", " \n", {}, "empty.*2>&1"),
        ("a.xlsx", b"PK\3\4" + bytes(range(256)), {}, "not text"),
        ("a.log.gz", gzip.compress(b"round: 0, lat: 1\n" * 99, mtime=0)[:-9], {}, "cannot be read"),
        ("a.log", samples.MNN, {"round_pattern": r"took (\d+)"}, "No line matches"),
        ("a.log", samples.COLUMN_CSV, {"unit": "us"}, "times in ms, and --unit is us"),
        ("a.log", samples.COLUMN_CSV, {"group_by": "size"}, "no column 'size'"),
        ("a.log", samples.MNN, {"column": "latency"}, "no column of numbers"),
    ],
)
def test_what_cannot_be_read_is_named(save, name, content, options, message):
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        import_logs([save(name, content)], **options)


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.log.*No such file"):
        import_logs([tmp_path / "absent.log"])
    with pytest.raises(UsageError, match="no log"):
        import_logs([tmp_path])


@pytest.mark.parametrize(
    ("module", "limit", "text", "message"),
    [
        (sources, "MAX_LOG_BYTES", samples.ROUNDS * 99, "larger than"),
        (log, "MAX_LINES", samples.ROUNDS, "more than 2 lines"),
        (log, "MAX_RESULTS", samples.MNN * 3, "more than 2 results"),
        (log, "MAX_RESULTS", "model,latency\na,5\nb,6\nc,7\n", "more than 2 results"),
        (row_groups, "MAX_LAUNCHES", "launch,latency\n1,5\n2,6\n3,7\n", "more than 2 launches"),
        (rounds, "MAX_ROUNDS", samples.ROUNDS, "more than 2 rounds"),
        (rounds, "MAX_ROUNDS", samples.COLUMN_CSV, "more than 2 rounds"),
    ],
)
def test_past_a_limit_a_log_is_refused(save, monkeypatch, module, limit, text, message):
    monkeypatch.setattr(module, limit, 5000 if module is sources else 2)
    with pytest.raises(UsageError, match=message):
        import_logs([save("a.log", text)])


def test_a_log_that_unpacks_past_the_limit_is_refused(save):
    with pytest.raises(UsageError, match="larger than 128 MB"):
        import_logs([save("a.gz", gzip.compress(b"chatter\n" * 2**17) * 129)])


def test_the_flags_settle_a_table_and_one_line_says_how_it_was_read(save):
    save("a.csv", 'model,side,fwd ticks\nnet,160,"1,500"\n,640,"2,500"\nAverage,,"2,000"\n')
    flags = ["--column", "fwd ticks", "--unit", "usec", "--decimal", "point", "--blanks", "above", "--group-by", "side"]
    for given in range(0, len(flags), 2):
        assert flags[given] in droidbench("import", "a.csv", *flags[:given], status=2).stderr
    done = droidbench("import", "a.csv", *flags, "--out", "run")
    said = "a.csv: Read 'fwd ticks' in us; a result for each 'model', 'side'; lines left out as notes or statistics: 4."
    assert said in done.stderr.splitlines()
    assert [(each["model"], each["latency_ms"]) for each in load("run").to_dict()["results"]] == [
        ("net", 1.5),
        ("net", 2.5),
    ]


@pytest.mark.parametrize("option", ["unit", "decimal", "blanks"])
def test_a_choice_that_is_none_is_refused(save, option):
    with pytest.raises(UsageError, match=f"--{option} is 'odd'. Use one of"):
        import_logs([save("a.csv", samples.COLUMN_CSV)], **{option: "odd"})


@pytest.mark.parametrize("text", ["model,latency (µs)\nnet,510\n", "latency\n510 µs\n", "round: 0, lat: 510 µs\n"])
def test_a_micro_sign_that_is_misread_is_never_milliseconds(save, text):
    assert results(save("a.csv", text))[0]["latency_ms"] == 0.51
    assert results(save("greek.csv", text.replace("µ", "μ")))[0]["latency_ms"] == 0.51
    assert results(save("excel.csv", text.encode("cp1252")), unit="us")[0]["latency_ms"] == 0.51
    try:
        assert results("excel.csv")[0]["latency_ms"] == 0.51
    except UsageError as error:
        assert "--unit" in error.hint


def test_a_table_from_western_windows_keeps_its_names(save):
    text = "model;latency_ms\nmodèle léger (été);2,5\n"
    assert results(save("a.csv", text.encode("cp1252")))[0]["model"] == "modèle léger (été)"


def test_launches_do_not_count_as_results(save):
    rows = (f"net{at},{launch},{at + 1}.5\n" for at in range(2000) for launch in range(8))
    record = store.read(import_logs([save("a.csv", "model,launch,latency_ms\n" + "".join(rows))]))
    assert (len(record.header.cases), len(record.launches)) == (2000, 16_000)


def test_a_pattern_s_rounds_past_the_limit_are_refused_before_the_log_is_parsed(save, monkeypatch):
    monkeypatch.setattr(rounds, "MAX_ROUNDS", 1000)
    lines, pattern = "I/app     ( 12): took 1.5 ms\nchatter\n" * 600, "took ([0-9.]+) ms"
    assert len(results(save("two.log", f"{lines}$ ./again\n{lines}"), round_pattern=pattern)) == 2
    monkeypatch.setattr("droidbench.importing.importer.outcomes", None)
    with pytest.raises(UsageError, match="more than 1,000 rounds"):
        import_logs([save("one.log", f"$ ./x\n{lines}{lines}")], round_pattern=pattern)
