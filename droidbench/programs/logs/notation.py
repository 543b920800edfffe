"""How people write a time: its number, its unit, and the words of its heading."""

import re
import unicodedata
from collections.abc import Sequence

from droidbench.errors import UsageError
from droidbench.programs.log import MS_PER_UNIT, NUMBER, Choices, scaled

UNIT = r"(?:[num\u03bc]|nano|micro|milli)?s(?:ec(?:ond)?s?)?"
_CHINESE = {
    "时间戳": "timestamp", "耗时": "latency", "延迟": "latency", "时延": "latency", "时间": "time", "推理": "inference",
    "毫秒": "ms", "微秒": "us", "纳秒": "ns", "秒": "s", "帧率": "fps", "平均值": "mean", "平均": "mean",
    "合计": "total", "序号": "index", "单位": "unit", "阶段": "phase", "预热": "warmup", "加载": "load",
    "预处理": "preprocess", "后处理": "postprocess", "温度": "temperature", "内存": "memory", "备注": "note",
}  # fmt: skip
_GAP = re.compile(r"(?<=[0-9])[' \u2019\u202f](?=[0-9]{3}(?![0-9]))")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})*")
_OTHER_MARK = {".": ",", ",": "."}


def words(text: str) -> str:
    """In lower case, with spaces between. What a micro sign was misread as stays in its word, which is then no unit."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).lower()
    text = re.sub(r"(?<=latency)(?=[num\u03bc]s)|(?<=time)(?=[num\u03bc]s)", " ", text)
    text = re.sub("|".join(_CHINESE), lambda found: f" {_CHINESE[found[0]]} ", text)
    text = " ".join(re.findall(r"(?:[^\W_]|[?\ufffd](?=s))+", text))
    return re.sub(r"\b([num\u03bc]|nano|micro|milli) (?=s(ec(ond)?s?)?\b)", r"\1", text)


def unit_in(word: str) -> str | None:
    if not re.fullmatch(UNIT, word := words(word)):
        return None
    return "us" if word.startswith(("u", "\u03bc", "micro")) else {"n": "ns", "m": "ms", "s": "s"}[word[0]]


def times_ms(cells: Sequence[tuple[int, str, str]], choices: Choices, comma: bool = False) -> tuple[list[float], str]:
    """Read a series of (line, number, unit), and say in which units. With `comma`, decimal commas are usual."""
    units = {word: unit_in(word) or choices.unit for word in dict.fromkeys(word for _, _, word in cells)}
    for word, unit in units.items():
        if not unit and (word or not {*units.values()} <= {"ms", None}):
            where = f"line {next(line for line, _, each in cells if each == word) + 1}" + f" ({word!r})" * bool(word)
            raise UsageError(f"The unit of the time on {where} is unknown.", "Give --unit ns, us, ms or s.")
        if choices.unit not in (unit, None):
            raise UsageError(f"It has times in {unit}, and --unit is {choices.unit}.", "Leave --unit out.")
    texts = [_GAP.sub("", number.strip().removeprefix("+")) for _, number, _ in cells]
    fine = {*units.values()} <= {"us", "ns"}
    mark = {"point": ".", "comma": ","}.get(choices.decimal or "") or _mark(texts, comma, fine)
    times = []
    for (line, number, word), text in zip(cells, texts, strict=True):
        if not mark and text.strip("0123456789") in (",", "."):
            hint = "Give --decimal point if a comma separates thousands, or --decimal comma."
            raise UsageError(f"Line {line + 1} has {text!r}, and the rest do not show which mark is decimal.", hint)
        whole, point, fraction = text.partition(mark or ".")
        if not whole.isdigit() and _GROUPED.fullmatch(whole):
            whole = re.sub("[.,]", "", whole)
        if not re.fullmatch(NUMBER, text := whole + "." * bool(point) + fraction):
            raise UsageError(f"Line {line + 1} has {number[:40]!r} where a time should be.", "Mend it, or delete it.")
        times.append(scaled(text, MS_PER_UNIT[units[word] or "ms"]))
    return times, " and ".join(dict.fromkeys(unit or "ms (it names no unit; see --unit)" for unit in units.values()))


def _mark(texts: list[str], comma: bool, fine: bool) -> str | None:
    """The decimal mark, if the series shows it. A `fine` unit is below a millisecond, so thousands are likely."""
    if not comma and not any("," in text for text in texts):
        return "."
    last = {text: max(".,", key=text.rfind) for text in texts if "," in text or "." in text}
    marks, bare = set(last.values()), {len(text) for text in texts if text not in last}
    sure = {mark for text, mark in last.items() if not _GROUPED.fullmatch(text)}
    sure |= {_OTHER_MARK[mark] for text, mark in last.items() if text.count(mark) > 1}
    if not sure and fine and bare == {3}:  # 1,234 us beside 987 us
        sure = {_OTHER_MARK[mark] for mark in marks}
    elif not sure and comma and ("." not in marks or not (fine or bare)):
        sure = marks
    return sure.pop() if len(sure) == 1 else None
