"""CSV files, as spreadsheets save them."""

import io
import re

import pandas as pd
import pytest

from droidbench.errors import UsageError
from droidbench.programs import formats
from droidbench.programs.log import Choices, Log
from tests.programs import samples


def read(text, column=None):
    return formats.read(Log(text), column=column)


def european(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


def quoted(text):
    return "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines())


SAVED = {
    "semicolons and decimal commas": european,
    "a sep line": lambda text: f"sep=;\n{european(text)}",
    "pandas": lambda text: pd.read_csv(io.StringIO(text)).to_csv(index=False),
    "pandas, with its index": lambda text: pd.read_csv(io.StringIO(text)).to_csv(),
    "pandas, in German": lambda text: pd.read_csv(io.StringIO(text)).to_csv(sep=";", decimal=","),
    "tabs": lambda text: text.replace(",", "\t"),
    "quotes": quoted,
    "a title": lambda text: f"Phone test,,\n,,\n{text}",
    "empty rows and columns": lambda text: text.replace("\n", ",,\n\n"),
    "a Markdown fence": lambda text: f"```csv\n{text}```\n",
    "a column of notes": lambda text: text.replace("\n", ",note\n"),
    "a note below": lambda text: f"{text}\nExported by the lab\n",
    "a row of units with none": lambda text: text.replace("\n", "\n-,,-\n", 1),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
}


@pytest.mark.parametrize("name", samples.SHEETS)
@pytest.mark.parametrize("way", SAVED)
def test_a_sheet_gives_the_same_however_it_was_saved(name, way):
    [plain], [saved] = read(samples.SHEETS[name]), read(SAVED[way](samples.SHEETS[name]))
    assert saved.measurement == plain.measurement


@pytest.mark.parametrize(
    ("text", "times"),
    [
        (samples.COLUMN_CSV, (12.5, 13.25, 1200.75)),
        ("12.5\n13\n", (12.5, 13)),
        ("12,5\n13,25\n", (12.5, 13.25)),
        ("0,12\n1,13\n2,15\n", (12, 13, 15)),
        ("latency\n12,5\n13,25\n", (12.5, 13.25)),
        ("run;Time (s)\n1;0,0125\n2;0,5\n", (12.5, 500)),
        ("latency_us\n1500\n2500\n", (1.5, 2.5)),
        ("序号,耗时(毫秒)\n1,3.5\n2,4.5\n", (3.5, 4.5)),
        ('i,latency\n1,"1,200.5"\n2,900.25\nMean,1050.375\n', (1200.5, 900.25)),
        ("i;latency\n1;1.200,5\n2;900,25\n", (1200.5, 900.25)),
        ('i,latency_ns\n1,"1,500,000"\n2,"250,000"\n', (1.5, 0.25)),
        ('i,latency_us\n1,"1,500"\n2,750\n', (1.5, 0.75)),
        ("i;latency\n1;12,500\n2;13,250\n", (12.5, 13.25)),
        ("#,latency_us\n1,1500\n2,2500\n", (1.5, 2.5)),
        ("latency\n1.5 ms\n2 s\n", (1.5, 2000)),
    ],
)
def test_a_column_of_latencies_gives_rounds(text, times):
    assert [finding.measurement.rounds_ms for finding in read(text)] == [times]


def test_rows_of_different_configurations_are_different_results():
    found = read("model,threads,latency\na,1,8.5\na,2,4.5\na,1,9.5\n")
    assert [(each.configuration.threads, each.measurement.rounds_ms) for each in found] == [
        (1, (8.5, 9.5)),
        (2, (4.5,)),
    ]


def test_a_column_is_chosen_by_name_or_number():
    text = "cpu ms,gpu ms\n8.5,2.5\n9.5,3.5\n"
    assert read(text, "GPU ms")[0].measurement.rounds_ms == read(text, "2")[0].measurement.rounds_ms == (2.5, 3.5)
    with pytest.raises(UsageError, match="no column 'npu'"):
        read(text, "npu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cpu ms,gpu ms\n8.5,2.5\n9.5,3.5\n", "ambiguous which column.*--column"),
        ('i,latency\n1,"1,200"\n2,900\n', "Line 2 has '1,200'"),
        ("i,latency\n1,2.5\n2,oops\n3,3.5\n", "Line 3 has 'oops'"),
        ("latency\nNaN\n2.5\n3.5\n", "Line 2 has 'NaN'"),
        ("latency\n#DIV/0!\n2.5\n3.5\n", "Line 2 has '#DIV/0!'"),
        ("i,latency\n1,2.5\n2,-1\n3,3.5\n", "Line 3 has '-1'"),
        ("i,latency\n1,2\n2,3,5\n", "more cells than the header"),
        (re.sub(" +", " ", samples.DETAIL_CSV), "Line 3 has lost its indentation"),
        (re.sub(" +->", "->", samples.DETAIL_CSV), "Line 3 has lost its indentation"),
        (samples.DETAIL_CSV.replace("4,        -> Scale,2.5\n", ""), "step 4 should be"),
        (samples.DETAIL_CSV.removesuffix(",0.75\n"), "Line 7 is cut short"),
        (samples.SUMMARY_CSV.removesuffix(",Infer,9.25\n"), "cut short.*level 3"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_detail_csv_gives_nested_stages_and_the_whole_time():
    got = read(samples.DETAIL_CSV)[0].measurement
    assert [(stage.name, stage.level) for stage in got.stages] == [
        ("Reader.predict", 1), ("Load", 2), ("Finder.apply", 2), ("Scale", 3), ("Infer", 3), ("Load", 2),
    ]  # fmt: skip
    assert got.aggregate.mean_ms == 20.5


def test_summary_csv_keeps_its_sums_apart_from_its_stages():
    got = read(samples.SUMMARY_CSV)[0].measurement
    assert [(stage.name, stage.level, stage.layer_ms) for stage in got.stages] == [
        ("Reader.predict", 1, None), ("Finder.apply", 2, 20.5), ("Load", 2, 20.5),
        ("Scale", 3, 12.5), ("Infer", 3, 12.5),
    ]  # fmt: skip
    assert [notice.code for notice in got.notices] == ["stages_summed"]


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('i,latency_us\n1,"1,500"\n', 1.5, 0.0015),
        ("i\tlatency\n1\t1,500\n", 1500, 1.5),
        ("i;time_us\n1;1.500\n", 0.0015, 1.5),
    ],
)
def test_a_mark_that_may_separate_thousands_is_refused_until_it_is_given(text, point, comma):
    with pytest.raises(UsageError, match=r"Line 2 has .*--decimal"):
        read(text)
    for decimal, expected in (("point", point), ("comma", comma)):
        assert formats.read(Log(text, Choices(decimal=decimal)))[0].measurement.rounds_ms == (expected,)
