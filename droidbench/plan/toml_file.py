"""A TOML file that a person wrote, with errors that name the line."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidbench.errors import UsageError
from droidbench.paths import typed_path
from droidbench.text import decode

MAX_BYTES = 1 << 20
MAX_LINE = 10_000  # tomllib takes quadratic time over a dotted key

# The way to a value: ("models", 1, "path") is `path` in the second [[models]].
Where = tuple[str | int, ...]

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|#[^\n]*|[\w-]+|\S|\n', re.DOTALL
)


def suggestion(word: str, known: Collection[str]) -> str:
    """The cure for a word that is not among the known ones."""
    nearest = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.5)
    return f"Did you mean {nearest[0]}?" if nearest else f"Use one of: {', '.join(known)}."


@dataclass(frozen=True)
class TomlFile:
    path: Path
    data: dict[str, Any]
    lines: Mapping[Where, int]

    def line(self, where: Where) -> int:
        """The line of a key, a table or an array's item; failing that, of what holds it."""
        while where and where not in self.lines:
            where = where[:-1]
        return self.lines.get(where, 1)

    def error(self, where: Where, message: str, hint: str = "") -> UsageError:
        return UsageError(f"{self.path}, line {self.line(where)}: {message}", hint)

    def check_keys(self, where: Where, table: Mapping[str, Any], known: Collection[str]) -> None:
        for key in table:
            if key not in known:
                raise self.error((*where, key), f"unknown key {key!r}.", suggestion(key, known))

    def resolve(self, name: str) -> Path:
        """A path in the file is relative to the file, and may have Windows' separators."""
        return self.path.parent / typed_path(name.replace("\\", "/"))


def _find_lines(text: str) -> dict[Where, int]:
    """Map each key and item of valid TOML to its line, which tomllib does not keep."""
    lines: dict[Where, int] = {}
    tables: Counter[Where] = Counter()  # how many each [[array]] has so far
    table: Where = ()
    value: Where | None = None  # while a value is being read
    nest: list[Where] = []  # the arrays (ending in an index) and inline tables that are open
    key: list[str] = []
    line, brackets = 1, 0
    for token in _TOKEN.findall(text):
        if token == "\n" and not nest:
            value, key, brackets = None, [], 0
        elif token[0] in "#\n.":
            pass
        elif nest and token in ("]", "}", ","):
            holder = nest.pop()
            value, key = holder, []
            if token == ",":
                index = holder[-1]
                in_array = isinstance(index, int)
                nest.append((*holder[:-1], index + 1) if isinstance(index, int) else holder)
                value = nest[-1] if in_array else None
        elif value is not None:
            lines.setdefault(value, line)
            if token in ("[", "{"):
                nest.append((*value, 0 if token == "[" else "{"))
                value, key = nest[-1] if token == "[" else None, []
        elif token == "=":
            value = nest[-1][:-1] if nest else table
            for part in key:
                lines.setdefault(value := (*value, part), line)
        elif token == "[":
            brackets += 1
        elif token == "]" and key:
            table = ()
            for position, part in enumerate(key, 1):
                lines.setdefault(table := (*table, part), line)
                if brackets == 2 and position == len(key):
                    tables[table] += 1
                if table in tables:
                    lines.setdefault(table := (*table, tables[table] - 1), line)
            key = []
        elif token != "]":
            key.append(token.strip("\"'"))
        line += token.count("\n")
    return lines


def read_toml(path: Path) -> TomlFile:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    try:
        text = decode(raw) if len(raw) <= MAX_BYTES else ""
    except UsageError as error:
        raise UsageError(f"Cannot read {path}. {error.message}", "Save it as UTF-8.") from None
    if len(raw) > MAX_BYTES or any(len(line) > MAX_LINE for line in text.split("\n")):
        raise UsageError(
            f"{path} is over 1 MiB, or has a line of over {MAX_LINE:,} characters.", "Check that it is the right file."
        )
    try:
        return TomlFile(path, tomllib.loads(text), _find_lines(text))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.", _syntax_hint(text, str(error))) from None


def _syntax_hint(text: str, error: str) -> str:
    found = re.search(r"at line (\d+)", error)
    line = text.rstrip().split("\n")[int(found[1]) - 1 if found else -1 :][:1] or [""]
    if re.search("[\u2018\u2019\u201c\u201d\uff0c\uff1d\u00a0\u3000]", line[0]):
        return "That line has typographic quotes, or a full-width or no-break character: retype it in plain ASCII."
    if "\\" in line[0]:
        return "Write a Windows path with / or in 'single quotes'."
    return 'Text needs quotes, as in backend = "cpu", and a list needs brackets, as in threads = [1, 2].'
