"""A program's output as lines, without what terminals and loggers add, and what a reader finds in it."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

from droidbench.errors import UsageError
from droidbench.record.base import POWER_MODES, PowerMode, Shape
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
_BOLD = re.compile(r"(?<!\*)\*\*(?!\*)")  # Markdown's, in a log that was copied from a web page
_CLOCK = r"\d\d:\d\d:\d{2,10}(?:[.,]\d{1,9})?"
_LEVEL = r"(?:VERBOSE|TRACE|DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL)"
_PREFIXES = (
    rf"(?:\d{{4}}[-/])?\d\d[-/]\d\d[ T]{_CLOCK}(?:Z|\ ?[-+]\d\d:?\d\d)?:?",  # a date and time
    r"(?:\w{1,16}\s+)?\d{1,7}\s+\d{1,7}\ [VDIWEF]\ [^:]{1,60}:",  # logcat's threadtime, after the time
    r"\d{1,7}-\d{1,7}(?:/\S{1,200}|\s+\S{1,60}\s+\S{1,200}\s+[VDIWEF](?=\s))",  # Android Studio, likewise
    r"[VDIWEF]/[^:]{1,60}(?::\s*\d{1,7}\))?:|[VDIWEF]\ [\w.-]{1,40}\s*:(?=\s|$)",  # logcat's brief and tag
    rf"[IWEF]?\d{{4,8}}\ {_CLOCK}\s+\w{{1,18}}\ [^\s\]]{{1,200}}\]",  # glog
    r"[IWEF]\ \S{1,200}:\d{1,6}\]",  # TensorFlow, after the time
    rf"[A-Z][a-z]{{2}}\ [\ \d]\d\ {_CLOCK}(?:\ [\w.-]{{1,64}}\ kernel:)?",  # syslog's time, and that of `ts`
    r"(?<=[\dZ\]]\ )[\w.-]{1,64}+\ (?!name\[)[\w.@/-]{1,64}+\[[1-9]\d{0,6}\]:",  # journald, after the time
    r"[\w.-]{1,64}+\ ++\|(?=\s|$)(?:\ [\w.<>]{1,99}:[\w<>]{1,99}:\d{1,6}\ -)?",  # docker compose; loguru
    r"\|(?=\ [A-Z]{4,8}\ +\|)|std(?:out|err)\ F(?=\s|$)|\[pod/\S{1,200}\]",  # loguru, after the time; Kubernetes
    r"[^\t]{1,80}+\t[^\t]{1,80}+\t(?=\d{4}-\d\d-\d\dT)",  # gh run view --log
    r"(?<=Z\ )\d\d[OE](?:\+|(?=\s|$))|\#\d{1,3}\ \d{1,6}\.\d{1,3}(?=\s|$)",  # GitLab, after the time; docker build
    rf"{_LEVEL}:[\w.]{{1,80}}+:(?!\ \S)|-\ [\w.]{{1,80}}+\ -\ {_LEVEL}\ -",  # Python's logging
    rf"{_LEVEL}\ ++[\w.]{{1,80}}+:\w{{1,80}}+\.py:\d{{1,6}}",  # pytest's
    rf"\[[\w-]{{1,40}}+\]\ {_LEVEL}\ ++[\w.$]{{1,200}}+\ -",  # Logback and Log4j
    rf"(?:\[[\w.-]{{1,40}}+\]\ )?\[\ ?(?i:{_LEVEL})\ {{0,4}}\]|\[[\w./-]{{1,80}}+\]:(?=\s|$)",  # spdlog; ROS
    rf"{_CLOCK}(?=\s)",
    r"\[[^\]\d]{0,200}\d[^\]]{0,200}\](?=\s|$)",  # Paddle Lite's and LiteRT's, or any time in brackets
    rf"(?:-\ )?{_LEVEL}(?::|\ -|(?=\s))",
    r"adb(?:\.exe)?\ :|>(?=\s)",  # PowerShell's mark on stderr; a quotation
)
_PREFIX = re.compile(rf"\s*+(?:(?:{'|'.join(_PREFIXES)})\s*+){{0,6}}", re.VERBOSE)
# Within a prefix, what names the writer: logcat's and journald's process id, or a container. glog's id is a thread's.
_WRITER = re.compile(
    r"(?<![\d:.])(\d{1,7})(?:\s+\d{1,7} [VDIWEF] |-\d{1,7}(?:/|\s+[^\s\d])|\):|\]:)"
    rf"|^(?!{_LEVEL} )([\w.-]{{1,64}}) +\||^\[(pod/\S{{1,200}})\]"
)
# Another process writes a crash's report to logcat, and names the one that died.
TOMBSTONE = re.compile(r"\bpid: (\d{1,7}), tid: \d{1,7}, name: ")
_REST_OF_NUMBER = re.compile(r"(?:[0-9.]|e?[-+][0-9])[0-9.e+-]{0,40}(?:,? |$)")
# The last words of a process that died, or the shell's.
_DEATH = re.compile(
    r"(?:Segmentation fault|Bus error|Illegal instruction|Floating point exception)\b"
    r"|(?:Aborted|Killed)(?: *\(core dumped\))?$|(?:libc\+\+abi\S{0,9} )?terminat(?:e called|ing (?:with|due to))"
    r"|Fatal signal \d|FATAL EXCEPTION|Check failed|Traceback \(most recent call last\)"
    r"|(?:\*\*\* ){15}|signal \d{1,2} \(SIG[A-Z]{1,9}\), code|backtrace:$"  # from Android's report of a crash
    r"|\S{1,200}: line \d{1,9}: +\d{1,9} (?:Segmentation|Aborted|Killed|Bus error|Illegal|Floating)"
    r"|(?:zsh:|\[\d{1,3}\] +\d{1,9}|\d{1,9}) +(?i:segmentation fault|bus error)"
)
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


def without_bold(text: str) -> str:
    return _BOLD.sub("", text) if "**" in text else text


def _cut(line: str) -> str:
    return line[:MAX_LINE_CHARS].rstrip("0123456789.,eE+-")  # half a number would pass for a whole one


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user has settled about a table or a list of rounds, which the log itself leaves open."""

    unit: str | None = None
    decimal: str | None = None  # point or comma
    group_by: tuple[str, ...] | None = None
    blanks: str | None = None  # above or empty


class Log:
    """`raw` holds the lines as printed, less colours. `lines` holds them less prefixes, indentation and bold."""

    def __init__(self, text: str, choices: Choices | None = None) -> None:
        self.choices = choices or Choices()
        if text.count("\n") + text.count("\r") > 2 * MAX_LINES or text.count("\n") > MAX_LINES:
            raise UsageError(f"The log has more than {MAX_LINES:,} lines.", "Split it, or keep the results alone.")
        self.text = re.sub(r"\r+\n?", "\n", without_colour(text)).replace("\xa0", " ")
        self.raw = self.text.split("\n")
        self.lines = [
            _PREFIX.sub("", line if len(line) <= MAX_LINE_CHARS else _cut(line), 1).rstrip()
            for line in (map(without_bold, self.raw) if "**" in self.text else self.raw)
        ]

    def by_writer(self) -> list[list[int]]:
        """The lines of each process, where prefixes name them. A line that names none stays with its neighbours."""
        groups: dict[str | None, list[int]] = {}
        reports: dict[str | None, str] = {}
        writer, waiting = None, []
        for number, (raw, line) in enumerate(zip(self.raw, self.lines, strict=True)):
            prefix = len(raw[:MAX_LINE_CHARS].rstrip()) - len(line)
            if prefix and (found := _WRITER.search(raw, 0, prefix)):
                writer = found[found.lastindex or 0]
            elif writer is None or self.is_prompt(number):
                writer = None
                waiting.append(number)
                continue
            groups.setdefault(writer, []).extend((*waiting, number))
            waiting.clear()
            if line.startswith("pid: ") and (died := TOMBSTONE.match(line)) and died[1] != writer:
                reports[writer] = died[1]
        for reporter, dead in reports.items():
            groups[dead] = sorted([*groups.get(dead, ()), *groups.pop(reporter, ())])
        return [*filter(None, groups.values()), *([waiting] if waiting else [])]

    def part(self, numbers: Sequence[int]) -> "Log":
        """A log of these lines alone."""
        part = Log("", self.choices)
        ended = [""] if numbers[-1] < len(self.raw) - 1 else []
        part.raw, part.lines = ([*(lines[at] for at in numbers), *ended] for lines in (self.raw, self.lines))
        part.text = "\n".join(part.raw)
        return part

    @cached_property
    def deaths(self) -> list[int]:
        """The lines that say that a process died."""
        return [number for number, line in enumerate(self.lines) if _DEATH.match(line)]

    @cached_property
    def stretches(self) -> list[tuple[int, int]]:
        """The lines from one prompt or death to the next."""
        return list(pairwise([0, *sorted({*self.prompts, *self.deaths}), len(self.lines)]))

    @cached_property
    def prompts(self) -> list[int]:
        """The lines on which a command was typed, in a saved terminal session."""
        return [number for number, line in enumerate(self.raw) if _PROMPT.match(line)]

    def has_prefix(self, line: int) -> bool:
        return not without_bold(self.raw[line]).lstrip().startswith(self.lines[line])

    def is_prompt(self, line: int) -> bool:
        return line in self._prompt_set

    @cached_property
    def _prompt_set(self) -> frozenset[int]:
        return frozenset(self.prompts)

    def one_command(self, line: int, other: int) -> bool:
        """Whether no command was typed between two lines."""
        return not self.prompts or bisect_right(self.prompts, line) == bisect_right(self.prompts, other)

    def may_go_on(self, line: int) -> bool:
        """Whether a number that ends this line may be cut: by the log's end, or by a terminal that wrapped it."""
        return line == len(self.raw) - 1 or bool(_REST_OF_NUMBER.match(self.raw[line + 1]))

    def ends_within(self, line: int, number: str, like: str) -> bool:
        """Whether a line stops inside `number`, which has fewer decimals than `like`, printed the same way."""
        last = self.raw[line].endswith(number) and self.may_go_on(line)
        return last and len(re.sub(r"^\d+", "", number)) < len(re.sub(r"^\d+", "", like))


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One process's result in a log, from `line` to `end`, counted from 0."""

    line: int
    end: int
    began: int = 0  # the lines before this one are known to be another process's
    configuration: Configuration = field(default_factory=Configuration)
    measurement: Measurement | None = None
    lacking: str | None = None  # why it is not whole. A measurement beside this can be used, with a warning
    device: DeviceFacts | None = None
    # marked: the log shows that the process had finished. open: more rounds may have been due. listed: more models.
    ending: Literal["marked", "open", "listed"] = "marked"
    launch_of: int | None = None  # findings in one log with the same number are the launches of one result
    read_as: str | None = None  # for the user: which column, unit and grouping gave it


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


def backend_in(text: str | None) -> str | None:
    name = (text or "").lower()
    return "cpu" if name in ("arm", "x86") else "opencl" if name.startswith("opencl,") else name or None


def power_mode_in(text: str | None) -> PowerMode | None:
    """Read droidbench's name for a power mode, or Paddle Lite's name or number."""
    name = (text or "").lower().removeprefix("lite_power_").replace("_", "-")
    return next((mode for number, mode in enumerate(POWER_MODES) if name in (mode, str(number))), None)


def shapes_in(text: str | None) -> tuple[Shape, ...] | None:
    """Read `1,3,224,224:1,5` or `1x3x224x224`."""
    if not text or not re.fullmatch(rf"{COUNT}(?:[,x:]{COUNT})*+", text):
        return None
    return tuple(tuple(map(int, re.split("[,x]", shape))) for shape in text.split(":"))
