"""The settings in a command line of aiot_benchmark's, whose output states none."""

import re
from collections.abc import Iterable

from droidbench.programs.log import backend_in, count_in, power_mode_in, shapes_in
from droidbench.record.plan import Configuration

_OWN = re.compile(r"aiot_benchmark|--(nums_run|nums_warmnup|num_threads|cpu_power_mode)\b")
_FLAG = re.compile(r"""--(\w+)(?:=| +(?!-))["']?([^\s"';&|]+)""")


def read(lines: Iterable[str]) -> Configuration:
    """What the lines before a series of rounds ask for. A flag with a variable, or with two values, says nothing."""
    text = " ".join(line for line in lines if "--" in line)
    values: dict[str, set[str]] = {}
    for name, value in _FLAG.findall(text) if _OWN.search(text) else ():
        values.setdefault(name, set()).add(value)
    flags = {name: value for name, (value, *others) in values.items() if not others and not re.search("[$`%]", value)}
    return Configuration(
        model=flags.get("graph", "").rstrip("/").rpartition("/")[2] or None,
        input_shapes=shapes_in(flags.get("input_shape")),
        backend=backend_in(flags.get("backend")),
        threads=count_in(flags.get("num_threads")) or None,
        power_mode=power_mode_in(flags.get("cpu_power_mode")),
        repeats=count_in(flags.get("nums_run")) or None,
    )
