"""A table that knows no format: the terminal, Markdown and the page each draw it their own way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from droidbench.report import words

T = TypeVar("T")
Tone = Literal["good", "warn", "bad", "muted"]
MOST_ROWS = 1_000  # of results, in a page or in Markdown


@dataclass(frozen=True)
class Cell:
    text: str = ""
    key: float | None = None  # what it sorts by, if not its text
    tone: Tone | None = None
    bar: float | None = None  # from 0 to 1
    flags: tuple[str, ...] = ()  # warnings' codes
    indent: int = 0
    rounds: Sequence[Sequence[float]] = ()  # for the page to sketch
    colour: str | None = None  # of its bar or sketch
    link: str | None = None  # the id of the part of the page that has more


@dataclass(frozen=True)
class Column(Generic[T]):
    title: str
    cell: Callable[[T], Cell | str | None]
    numeric: bool = False
    spare: int = 0  # where room is short, columns go from the highest number down; 0 stays


@dataclass(frozen=True)
class Heading:
    title: str
    numeric: bool
    spare: int


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: tuple[Heading, ...]
    rows: tuple[tuple[Cell, ...], ...]

    @property
    def ordered(self) -> bool:
        """Whether its rows are an outline, which sorting would spoil."""
        return any(cell.indent for row in self.rows for cell in row)

    def head(self, most: int) -> "Table":
        if len(self.rows) <= most:
            return self
        return replace(self, rows=self.rows[:most], note=_cut(most, len(self.rows), self.note))


def _cut(most: int, count: int, note: str) -> str:
    return f"These are the first {most:,} of {count:,} rows; the CSV files have them all. {note}".strip()


def detail_rows(results: int) -> int:
    """For a lesser table. Once it cannot be whole it is only a sample, and a short one serves."""
    return MOST_ROWS if results <= MOST_ROWS else MOST_ROWS // 10


def figures(
    title: str, value: Callable[[T], float | None], text: Callable[[float], str] = words.number, spare: int = 0
) -> Column[T]:
    """A column of numbers."""

    def cell(item: T) -> Cell | None:
        known = value(item)
        return None if known is None else Cell(text(known), known)

    return Column(title, cell, numeric=True, spare=spare)


def table(
    title: str, items: Iterable[T], columns: Sequence[Column[T]], note: str = "", most: int | None = None
) -> Table:
    """A row for each item, up to `most`. A column that would be empty is left out."""
    items = list(items)
    if most is not None and len(items) > most:
        items, note = items[:most], _cut(most, len(items), note)
    rows = [
        [cell if isinstance(cell := column.cell(item), Cell) else Cell(cell or "") for column in columns]
        for item in items
    ]
    kept = [index for index in range(len(columns)) if any(row[index].text or row[index].rounds for row in rows)]
    headings = tuple(Heading(columns[index].title, columns[index].numeric, columns[index].spare) for index in kept)
    return Table(title, note, headings, tuple(tuple(row[index] for index in kept) for row in rows))
