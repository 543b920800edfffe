import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from droidbench.errors import UsageError
from droidbench.plan.toml_file import read_toml

SAMPLE = '''title = """
fake = 1
"""
[[a]]  # [[a]]
x = 1.5
[[a.b]]
"y z" = [1,
  2]
[[a]]
steps = [
  { op = "p", size = [1, 2], more = {} },
  { op = "q", inner = [
    { op = "r" },
  ] },
]
[[a.b]]
c.d = 'e'
'''


@pytest.mark.parametrize(
    ("where", "line"),
    [
        (("a", 0), 4),
        (("a", 0, "x"), 5),
        (("a", 0, "b", 0, "y z", 1), 8),
        (("a", 1, "steps", 0, "more"), 11),
        (("a", 1, "steps", 1), 12),
        (("a", 1, "steps", 1, "inner", 0, "op"), 13),
        (("a", 1, "b", 0, "c", "d"), 17),
        (("a", 1, "absent"), 9),
    ],
)
def test_every_key_and_item_knows_its_line(tmp_path, where, line):
    (tmp_path / "f.toml").write_text(SAMPLE)
    assert read_toml(tmp_path / "f.toml").line(where) == line


@given(st.lists(st.sampled_from([*SAMPLE.splitlines(keepends=True), "[", "]", "{", ",", "=", '"', "k = "]), max_size=9))
def test_any_text_is_read_or_refused(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "fuzz.toml"
    path.write_text("".join(parts))
    with contextlib.suppress(UsageError):
        file = read_toml(path)
        assert all((key,) in file.lines for key in file.data)
