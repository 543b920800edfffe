"""report.html: one file that needs no network, and that reads on a phone, in light and in dark."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup

from droidbench.analysis.result import Result, Summary
from droidbench.analysis.verdicts.gate import against_baseline
from droidbench.report import budgets, comparison, troubles, words
from droidbench.report.colours import PALETTE
from droidbench.report.tables import profile_tables, provenance, result_tables, shape_tables, token_tables
from droidbench.report.tables.lead import lead
from droidbench.report.tables.table import MOST_ROWS, Table
from droidbench.report.thinning import ceiling, thinned
from droidbench.text import count_of, printable

# These keep the page to a few megabytes. The CSV files have everything.
_SKETCH_POINTS = 100
_MOST_PROFILES, _PAGE_LAYERS = 24, 3_000
# Where each kind of plot goes. Any other is set side by side, and a ranking's own is its table again.
_SECTIONS = {"rounds": "rounds", "distributions": "rounds", "sustained": "heat", "heat": "heat", "stages": "time"}
_SECTIONS |= {"tokens": "rounds", "decoding": "heat"}
_SECTIONS |= {"layers": "profile", "flame": "profile", "latency": "", "ranking": ""}


@dataclass(frozen=True)
class Picture:
    kind: str
    title: str
    svg: str
    result_id: str | None


@dataclass(frozen=True)
class Profile:
    name: str
    pictures: list[Picture]
    overview: list[Table]
    tables: list[Table]
    rest: list[Table]


@dataclass(frozen=True)
class Contest:
    number: int
    count: str
    answer: str
    rest: str
    table: Table
    pictures: list[Picture]


def _inline(picture: Picture) -> Markup:
    """Make a plot's SVG part of the page, with the page's own inks. Only tags are touched: text has no < or >."""
    from droidbench.report.plots import style

    inks = {style.INK: "ink", style.MUTED: "muted", style.GRID: "line", style.SHADE: "shade", style.PAPER: "card"}
    inks[PALETTE[0]] = "blue"

    def restyle(tag: re.Match[str]) -> str:
        text = re.sub(r'^<g id="[^"]*"', "<g", tag[0])
        text = re.sub(r"#[0-9a-f]{6}\b", lambda ink: f"var(--{inks[ink[0]]})" if ink[0] in inks else ink[0], text)
        return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+(?=[ \n\"])", r"\1", text))

    svg = re.sub(
        r"<style.*?</style>|<metadata>.*?</metadata>", "", picture.svg[picture.svg.index("<svg") :], flags=re.S
    )
    svg = re.sub(r' (width|height|xmlns(:xlink)?)="[^"]*"', "", svg, count=4)
    return Markup(re.sub(r">\s+<", "><", re.sub(r"<[^>]*>", restyle, svg)))


def _themed(colour: str) -> str:
    return "var(--blue)" if colour == PALETTE[0] else colour


def _sketch(launches: Sequence[Sequence[float]]) -> str:
    """A path through a result's rounds, in a box of 240 by 30. Rounds that are off its scale touch the top."""
    times = np.concatenate(launches)
    low, high = times.min(), ceiling(times, times)
    places, kept = thinned(times, _SKETCH_POINTS)
    x = 240 * places / max(len(times) - 1, 1)
    y = np.where(kept > high, 0, 28 - 23 * (np.minimum(kept, high) - low) / max(high - low, 0.1 * high, 1e-9))
    return "M" + " ".join(map(str, np.column_stack((x, y)).round().astype(int).ravel().tolist()))


def _profiles(summary: Summary, pictures: Sequence[Picture]) -> tuple[list[Profile], int]:
    """Those that there is room for, and how many there are."""

    def nested(result: Result) -> bool:
        return bool(result.stages) and (
            not profile_tables.is_flat(result) or any(each.source for each in result.stages)
        )

    drawn = {picture.result_id for picture in pictures if picture.kind in ("layers", "flame")}
    every = [
        each for ranking in summary.rankings for each in ranking.results if each.ops or nested(each) or each.id in drawn
    ]
    shown, rows, top = [], 0, summary.headers[0].plan.top
    for result in every[:_MOST_PROFILES]:
        if rows < _PAGE_LAYERS:
            own = [each for each in pictures if each.result_id == result.id and each.kind in ("layers", "flame")]
            overview = [profile_tables.types(result, top), profile_tables.levels(result)]
            tables = [profile_tables.slowest(result, top), *[profile_tables.stages(result)] * nested(result)]
            rest = [each for each in (profile_tables.layers(result), profile_tables.graph(result)) if each.rows]
            shown.append(Profile(result.name, own, [each for each in overview if each.rows], tables, rest))
            rows += len(result.ops) + len(result.stages)
    return shown, len(every)


def _contests(summary: Summary, placed: dict[str, list[Picture]]) -> Iterator[Contest]:
    """Each of several takes its own plots out of `placed`, which leaves the rest side by side."""
    contested, most = set(map(id, result_tables.contests(summary)[:MOST_ROWS])), result_tables.share_of_rows(summary)
    for number, ranking in enumerate(summary.rankings):
        if id(ranking) in contested:
            ids = {result.id for result in ranking.results if len(summary.rankings) > 1}
            own = [picture for picture in placed["ranking"] if picture.result_id in ids]
            placed["ranking"] = [picture for picture in placed["ranking"] if picture.result_id not in ids]
            table = result_tables.of_ranking(ranking, most)
            yield Contest(
                number, count_of(len(result_tables.ran(ranking)), "configuration"), *words.verdict(ranking), table, own
            )
    placed["compare"][:0] = placed["ranking"]


def _asset(name: str) -> str:
    return (resources.files("droidbench.report.files") / "assets" / name).read_text(encoding="utf-8")


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str else value


def render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"inline": _inline, "sketch": _sketch, "themed": _themed}
    environment.globals["most_rows"] = MOST_ROWS
    script = _asset("page.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"style": Markup(_asset("page.css")), "script": Markup(script), "script_hash": script_hash}
    return environment.get_template(template).render(shared | values)


def page(summary: Summary, pictures: Sequence[Picture] = ()) -> str:
    compared = against_baseline(summary)
    profiles, profile_count = _profiles(summary, pictures)
    placed: defaultdict[str, list[Picture]] = defaultdict(list)
    for picture in pictures:
        placed[_SECTIONS.get(picture.kind, "ranking" if picture.result_id else "compare")].append(picture)
    contests = list(_contests(summary, placed))
    return render(
        "page.html",
        budgets=budgets.finding(summary),
        summary=summary,
        provenance=provenance,
        comparison=comparison,
        compared=compared,
        lead=lead(summary, MOST_ROWS),
        verdict=words.verdict(summary.rankings[0]) if len(summary.rankings) == 1 else None,
        in_all=words.in_all(summary) if len(summary.rankings) > 1 else "",
        doubts=troubles.doubts(summary),
        setbacks=troubles.setbacks(summary),
        contests=contests,
        spread=result_tables.spread(summary),
        cold_start=result_tables.cold_start(summary),
        proof=result_tables.proof(summary),
        tokens=token_tables.tables(summary),
        shapes=shape_tables.tables(summary),
        loads=result_tables.loads(summary),
        flat_stages=profile_tables.flat_stages(summary),
        profiles=profiles,
        profile_count=profile_count,
        differences=[
            profile_tables.difference(*pair) for pair in list(profile_tables.rivals(summary))[:_MOST_PROFILES]
        ],
        pictures=placed,
    )
