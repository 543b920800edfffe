"""Every flag in flags.txt is still in `--help`, with its other names, its choices and its default."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

_ENTRY = re.compile(r"(?P<names>-[\w-]+(?:(?:, | / )-[\w-]+)*)(?: (?P<value><.*?>|\S+))?(?P<help>.*)", re.DOTALL)
_DEFAULT = re.compile(r"Default:\s+(.*?)\.(?:\s|$)|\[default:\s+(.*?)\]", re.DOTALL)


@dataclass
class Flag:
    names: set
    takes_value: bool
    choices: set
    default: str | None
    required: bool


def flag(entry):
    names, value, help = _ENTRY.fullmatch(entry.strip()).groups()
    default = _DEFAULT.search(help)
    return Flag(
        names=set(re.split(", | / ", names)),
        takes_value=bool(value),
        choices=set(value.strip("<>").split("|")) if "|" in (value or "") else set(),
        default=default and "".join((default[1] or default[2]).split()),  # the help is wrapped anywhere
        required="[required]" in help,
    )


def section(text, title):
    """The entries under a heading of the help."""
    body = text.partition(f"\n{title}:\n")[2].partition("\n\n")[0]
    return re.findall(r"^  \S.*(?:\n   .*)*", body, re.MULTILINE)


def held():
    for block in Path(__file__).with_name("flags.txt").read_text(encoding="utf-8").strip().split("\n\n"):
        lines = block.splitlines()
        entries = [line for line in lines if line.startswith(" ")]
        yield from (pytest.param(line.split()[1:], entries, id=line) for line in lines if line not in entries)


@pytest.mark.parametrize(("words", "entries"), list(held()))
def test_a_command_keeps_its_flags(command, words, entries):
    done = command(*words, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    flags = list(map(flag, re.findall(r"^  -\S.*(?:\n   .*)*", done.stdout.partition("\nOptions:")[2], re.MULTILINE)))
    by_name = {name: each for each in flags for name in each.names}
    for old in map(flag, entries):
        assert old.names <= by_name.keys()
        new = by_name[min(old.names)]
        assert old.names <= new.names and old.choices <= new.choices
        assert (new.takes_value, new.default) == (old.takes_value, old.default), old.names
    required = {name for each in map(flag, entries) if each.required for name in each.names}
    assert all(each.names & required for each in flags if each.required)
    if words:
        assert words[-1] in [entry.split()[0] for entry in section(command(*words[:-1], "-h").stdout, "Commands")]
