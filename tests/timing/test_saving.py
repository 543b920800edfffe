"""The manual's example, run as a user's script."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support import document


def test_the_manuals_example_saves_an_ordinary_run(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/timing.md").read_text(encoding="utf-8")
    (tmp_path / "app.py").write_text(re.search(r"(?s)```python\n(.*?)```", manual)[1], encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "app.py"], cwd=tmp_path, encoding="utf-8")
    assert "20 measured, 1 warm-up" in printed

    (result,) = document("show", "last", cwd=tmp_path)["results"]
    assert (result["status"], len(result["rounds_ms"][0]), len(result["warmup_ms"][0])) == ("ok", 20, 1)
    assert [(s["name"], s["level"]) for s in result["stages"]] == [("ocr", 1), ("detect", 2), *[("recognise", 2)] * 2]
    (folder,) = (tmp_path / "results").iterdir()
    assert "recognise,app.py:6" in (folder / "stages/ocr/locations.csv").read_text(encoding="utf-8")
    assert "recognise" in (folder / "report.html").read_text(encoding="utf-8")
