"""How every plot looks. Draw inside `with styled():`, on a `new_figure`, and pass users' text through `plain`."""

import functools
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib import font_manager, rcsetup
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from droidbench.report.colours import PALETTE as PALETTE
from droidbench.text import printable

MARKERS = "osD^vPX"
# The page swaps these for its own in the dark.
INK, MUTED, GRID, SHADE, PAPER = "#1c2330", "#5d6675", "#e3e6eb", "#eceef2", "#fffffe"
WIDTH_IN = 5.5  # narrow enough for its text to be read on a phone

_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "SimHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
    "Droid Sans Fallback",
    "Noto Serif CJK SC",
    "Noto Serif CJK JP",
)


@functools.cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": ["DejaVu Sans", *[name for name in _CJK_FONTS if name in installed][:1]],
        "font.size": 9,
        "text.parse_math": False,
        "text.usetex": False,
        "text.color": INK,
        "figure.facecolor": PAPER,
        "figure.titlesize": 10.5,
        "axes.facecolor": "none",
        "axes.edgecolor": GRID,
        "axes.labelcolor": MUTED,
        "axes.titlesize": 9,
        "axes.titlelocation": "left",
        "axes.titlepad": 4,
        "axes.titley": 1.0,  # or its place is worked out anew at every draw
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.prop_cycle": rcsetup.cycler(color=PALETTE),
        "grid.color": GRID,
        "grid.linewidth": 0.6,
        "lines.linewidth": 1.4,
        "lines.markersize": 4.5,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
        "svg.fonttype": "none",  # text stays text, and the reader's own fonts draw any script
        **{f"{axis}tick.color": GRID for axis in "xy"},
        **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
        **{f"{axis}tick.labelsize": 8.5 for axis in "xy"},
    }


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_settings()), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def new_figure(height_in: float) -> Figure:
    """A figure that needs no display, and that pyplot does not keep."""
    figure = Figure(figsize=(WIDTH_IN, height_in), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def plain(text: str, limit: int = 60) -> str:
    """One line that XML can hold, cut in the middle, since names tend to differ at their ends."""
    text = re.sub(r"[\s\ufffe\uffff]+", " ", printable(text))
    return text if len(text) <= limit else f"{text[: limit // 2 - 1]}…{text[-(limit // 2) :]}"


def svg(figure: Figure, name: str) -> str:
    """`name` keeps the figure's identifiers apart from those of others on a page."""
    text = io.StringIO()
    with styled(), matplotlib.rc_context({"svg.hashsalt": name}):
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return text.getvalue()


def save(figure: Figure, folder: Path, name: str) -> str:
    """Write NAME.png and NAME.svg, and return the SVG."""
    folder.mkdir(parents=True, exist_ok=True)
    with styled():
        # Laid out once, here: savefig would do it for each format, in a draw of its own.
        figure.set_dpi(170)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        figure.savefig(folder / f"{name}.png", dpi=170, pil_kwargs={"compress_level": 3})
    text = svg(figure, f"{folder.name}/{name}")
    (folder / f"{name}.svg").write_text(text, encoding="utf-8")
    return text
