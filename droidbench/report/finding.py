"""An answer with what it rests on, in no format: the terminal, Markdown and the page each lay it out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from droidbench.report.tables.table import Table, Tone


@dataclass(frozen=True, kw_only=True)
class Finding:
    sentence: str
    rest: str = ""
    tone: Tone = "muted"
    tables: Sequence[Table] = ()
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by their titles
