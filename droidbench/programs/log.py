"""A program's output as lines, without what terminals and loggers add, and what a reader finds in it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sized
from dataclasses import dataclass, field
from functools import cached_property

from droidbench.errors import UsageError
from droidbench.record.base import Shape
from droidbench.record.device import DeviceFacts
from droidbench.record.launch import Measurement
from droidbench.record.plan import Configuration

MAX_LINES = 4_000_000
MAX_RESULTS = 10_000
# Only a name runs past this. What follows is passed over, which bounds the work of every pattern.
MAX_LINE_CHARS = 2_000

# Digits are bounded so that every value is finite, and a longer number matches nothing.
NUMBER = r"(?:[0-9]{1,15}+(?:\.[0-9]{0,30}+)?+|\.[0-9]{1,30}+)(?:[eE][-+]?[0-9]{1,2}+)?+(?![0-9])"
COUNT = r"[0-9]{1,9}+(?![0-9])"
MS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "\u00b5s": 1e-3, "\u03bcs": 1e-3, "ms": 1.0, "s": 1e3}

_COLOUR = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\x07\x1b\n]{0,300}(?:\x07|\x1b\\)|\([AB0])|[\x00\ufeff]")
_CLOCK = r"\d\d:\d\d:\d{2,10}(?:[.,]\d{1,9})?"
_PREFIXES = (
    rf"(?:\d{{4}}[-/])?\d\d[-/]\d\d[ T]{_CLOCK}(?:Z|\ ?[-+]\d\d:?\d\d)?:?",  # a date and time
    r"(?:\w{1,16}\s+)?\d{1,7}\s+\d{1,7}\ [VDIWEF]\ [^:]{1,60}:",  # logcat's threadtime, after the time
    r"\d{1,7}-\d{1,7}(?:/\S{1,200}|\s+\S{1,60}\s+\S{1,200}\s+[VDIWEF](?=\s))",  # Android Studio, likewise
    r"[VDIWEF]/[^:]{1,60}(?::\s*\d{1,7}\))?:|[VDIWEF]\ [\w.-]{1,40}\s*:(?=\s|$)",  # logcat's brief and tag
    rf"[IWEF]?\d{{4,8}}\ {_CLOCK}\s+\w{{1,18}}\ [^\s\]]{{1,200}}\]",  # glog
    r"[IWEF]\ \S{1,200}:\d{1,6}\]",  # TensorFlow, after the time
    rf"[A-Z][a-z]{{2}}\ [\ \d]\d\ {_CLOCK}\ \S{{1,64}}\ [^\s:]{{1,64}}:",  # syslog and journald
    rf"{_CLOCK}(?=\s)",
    r"\[[^\]\d]{0,200}\d[^\]]{0,200}\](?=\s|$)",  # Paddle Lite's and LiteRT's, or any time in brackets
    r"(?:-\ )?(?:VERBOSE|DEBUG|INFO|WARN|WARNING|ERROR)(?::|\ -|(?=\s))|\[(?:DEBUG|INFO|WARN|WARNING|ERROR)\]",
    r"adb(?:\.exe)?\ :|>(?=\s)",  # PowerShell's mark on stderr; a quotation
)
_PREFIX = re.compile(rf"\s*+(?:(?:{'|'.join(_PREFIXES)})\s*+){{0,5}}", re.VERBOSE)
_PROMPT = re.compile(
    r"\s*+(?:\([\w.-]{1,40}\)\ )?(?:\$\ "
    r"|(?:\d{1,3}\|)?[\w@.-]{0,80}:[/~][^$#]{0,200}[$#]\ "  # Android's and bash's
    r"|\[?[\w.-]{1,40}@[\w.-]{1,60}\ [^\s$#%]{1,200}\ ?[$#%]\ "  # Red Hat's and zsh's
    r"|(?:PS\ )?[A-Z]:\\[^>]{0,200}>"  # PowerShell's and cmd's
    r")\s*+\S",
    re.VERBOSE,
)


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text)


def _cut(line: str) -> str:
    return line[:MAX_LINE_CHARS].rstrip("0123456789.,eE+-")  # half a number would pass for a whole one


class Log:
    """`raw` holds the lines as printed, less colours. `lines` holds the same ones less prefixes and indentation."""

    def __init__(self, text: str) -> None:
        if text.count("\n") + text.count("\r") > 2 * MAX_LINES or text.count("\n") > MAX_LINES:
            raise UsageError(f"The log has more than {MAX_LINES:,} lines.", "Split it, or keep the results alone.")
        self.text = re.sub(r"\r+\n?", "\n", without_colour(text)).replace("\xa0", " ")
        self.raw = self.text.split("\n")
        self.lines = [
            _PREFIX.sub("", line if len(line) <= MAX_LINE_CHARS else _cut(line), 1).rstrip() for line in self.raw
        ]

    @cached_property
    def prompts(self) -> list[int]:
        """The lines on which a command was typed, in a saved terminal session."""
        return [number for number, line in enumerate(self.raw) if _PROMPT.match(line)]

    def is_prompt(self, line: int) -> bool:
        return line in self._prompt_set

    @cached_property
    def _prompt_set(self) -> frozenset[int]:
        return frozenset(self.prompts)

    def one_command(self, line: int, other: int) -> bool:
        """Whether no command was typed between two lines."""
        return not self.prompts or bisect_right(self.prompts, line) == bisect_right(self.prompts, other)

    def ends_within(self, line: int, number: str, like: str) -> bool:
        """Whether the log stops inside `number`, which has fewer decimals than `like`, printed the same way."""
        last = line == len(self.raw) - 1 and self.raw[line].endswith(number)
        return last and len(re.sub(r"^\d+", "", number)) < len(re.sub(r"^\d+", "", like))


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One process's result in a log, from `line` to `end`, counted from 0."""

    line: int
    end: int
    configuration: Configuration = field(default_factory=Configuration)
    measurement: Measurement | None = None
    lacking: str | None = None  # why it is not whole. A measurement beside this can be used, with a warning
    device: DeviceFacts | None = None


@dataclass
class Block:
    """The labelled lines of one process: each label's line number and match."""

    found: dict[str, tuple[int, re.Match[str]]] = field(default_factory=dict)

    def __contains__(self, label: str) -> bool:
        return label in self.found

    @property
    def line(self) -> int:
        return min(line for line, _ in self.found.values())

    @property
    def end(self) -> int:
        return max(line for line, _ in self.found.values())

    def text(self, label: str, group: int = 1) -> str | None:
        return self.found[label][1][group] if label in self.found else None

    def number(self, label: str, scale: float = 1, group: int = 1) -> float | None:
        text = self.text(label, group)
        return None if text is None else scaled(text, scale)

    def count(self, label: str, group: int = 1) -> int | None:
        text = self.text(label, group)
        return None if text is None else int(text)


def blocks(
    log: Log, patterns: Mapping[str, str], opening: Collection[str] = (), closing: Collection[str] = ()
) -> list[Block]:
    """Group the lines that match by process.

    One ends at a prompt, when a label repeats, or when an opening label follows a closing one.
    """
    labelled = [(label, re.compile(pattern).match) for label, pattern in patterns.items()]
    any_label = re.compile("|".join(f"(?:{pattern})" for pattern in patterns.values())).match
    result: list[Block] = []
    for number, line in enumerate(log.lines):
        if not any_label(line):
            continue
        label, found = next((label, found) for label, match in labelled if (found := match(line)))
        over = result and (label in result[-1] or (label in opening and any(key in result[-1] for key in closing)))
        if not result or over or not log.one_command(result[-1].line, number):
            result.append(Block())
            check_count(result)
        result[-1].found[label] = (number, found)
    return result


def check_count(results: Sized) -> None:
    if len(results) > MAX_RESULTS:
        raise UsageError(f"There are more than {MAX_RESULTS:,} results.", "Import them in several parts.")


def scaled(text: str, scale: float) -> float:
    """A number in another unit, without the noise that multiplying adds: 0.0958204 s is 95.8204 ms."""
    return float(text) if scale == 1 else float(f"{float(text) * scale:.15g}")


def number_in(text: str | None) -> float | None:
    return float(text) if text and re.fullmatch(NUMBER, text) else None


def count_in(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(COUNT, text) else None


def shapes_in(text: str | None) -> tuple[Shape, ...] | None:
    """Read `1,3,224,224:1,5` or `1x3x224x224`."""
    if not text or not re.fullmatch(rf"{COUNT}(?:[,x:]{COUNT})*+", text):
        return None
    return tuple(tuple(map(int, re.split("[,x]", shape))) for shape in text.split(":"))
