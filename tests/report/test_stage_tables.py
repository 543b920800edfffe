import csv

from droidbench.record.launch import Stage
from droidbench.report.tables import stage_tables


def rows(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_the_three_tables(tmp_path):
    given = [("ocr", 1, 10.0, 1), ("read", 2, 1.0, 3), ("行", 2, 8.5, 4), ("crop", 3, 2.0, 5), ("crop", 3, 3.0, 5)]
    stage_tables.write([Stage(name=n, level=v, mean_ms=t, source=f"p.toml:{at}") for n, v, t, at in given], tmp_path)
    written = {path.stem: "|".join(map(",".join, rows(path))) for path in tmp_path.iterdir()}
    assert written == {
        "detail": "Step,Operation,Time|1,ocr,10.0|2,    -> read,1.0|3,    -> 行,8.5"
        "|4,        -> crop,2.0|5,        -> crop,3.0",
        "summary": "Level,Operation,Time|1,ocr,10.0|,,|2,Layer,10.0|,Core,9.5|,Other,0.5|,read,1.0|,行,8.5"
        "|,,|3,Layer,8.5|,Core,5.0|,Other,3.5|,crop,5.0",
        "locations": "Operation,Source Code Location|ocr,p.toml:1|read,p.toml:3|行,p.toml:4|crop,p.toml:5",
    }


def test_a_name_is_never_a_formula_and_an_unknown_time_is_empty(tmp_path):
    stage_tables.write([Stage(name="=1+1"), Stage(name="@x", level=2, mean_ms=1.0)], tmp_path)
    assert rows(tmp_path / "detail.csv")[1:] == [["1", "'=1+1", ""], ["2", "    -> @x", "1.0"]]
    assert rows(tmp_path / "summary.csv")[-1] == ["", "'@x", "1.0"]
    assert not (tmp_path / "locations.csv").exists()


def test_paddlex_detail_gives_its_published_summary(shared_logs, tmp_path):
    published = shared_logs / "paddlex"
    stages = [
        Stage(name=name.strip().removeprefix("-> "), level=1 + name.count("    "), mean_ms=float(time_ms))
        for _, name, time_ms in rows(published / "detail.csv")[1:]
    ]
    stage_tables.write(stages, tmp_path)
    for name in ("detail.csv", "summary.csv"):
        assert rows(tmp_path / name) == rows(published / name)
