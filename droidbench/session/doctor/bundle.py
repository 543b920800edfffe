"""One file for a bug report: what the phones said, the checks and the self-test, with nothing personal in it."""

import contextlib
import getpass
import os
import platform
import re
import socket
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec

from droidbench.devices import dumps
from droidbench.devices.base import Device
from droidbench.provision import cache
from droidbench.record.check import Check
from droidbench.record.run import FORMAT
from droidbench.version import __version__

# A phone has a thousand properties, among them its owner's accounts and networks. These say only what it is.
_PROPERTY = re.compile(
    r"\[(ro\.(product\.(\w+\.)?(brand|manufacturer|model|device|name|board|cpu\.abi\w*)|soc\.(model|manufacturer)"
    r"|board\.platform|hardware(\.chipname|\.egl|\.vulkan)?|chipname|mediatek\.platform|(kernel|boot)\.qemu"
    r"|build\.(fingerprint|type|version\.(release|sdk)))|sys\.boot_completed)\]"
)
_IDENTIFIES = re.compile(r"serial|imei|uuid|\bqr|qrdata|\bsn\b|_sn\b|\bmac\b", re.IGNORECASE)
_MOST_LINES = 200  # of a service's dump: what follows is its history
_COMMON_NAMES = ("root", "shell", "user", "admin", "runner", "localhost", "local")
_LONG_NAME = 6  # such a name is no part of another word by chance
_HOST = re.compile(r"://(?:[^/\s]*@)?([^/:\s]+)")
_ON_A_PHONE = "sys|proc|dev/cpuset|system|system_ext|vendor|odm|apex|data/local/tmp"
# What is left once the known words are gone: any address, any path but the phone's own, and the system's build
# number, which holds its builder's name.
_OTHERS = {
    r"\b\w+://[^\s'\"]+": "URL",
    rf"(?<![\w.~/])(?!/(?:{_ON_A_PHONE})\b)(?:/[^\s/'\",:;=]+){{2,}}": "PATH",
    r"(?:\b[A-Za-z]:[\\/]|\\\\)[^\s'\",;]+": "PATH",
    r"(?<=/)[^/\s]+(?=:(?:user|userdebug|eng)/)": "BUILD",
}


def _dumps(device: Device) -> dict[str, list[str]]:
    kept = {}
    for name, text in dumps.sections(device.probe.text).items():
        lines = [line for line in text.strip("\n").splitlines() if not _IDENTIFIES.search(line)]
        lines = list(filter(_PROPERTY.match, lines)) if name == "props" else lines
        kept[name] = lines if name in ("files", "cpuinfo") else lines[:_MOST_LINES]
    return kept


def _private(devices: Sequence[Device], others: Iterable[str]) -> dict[str, str]:
    """Each word that names a person, a computer or a phone, and what stands in its place."""
    words = {socket.gethostname(): "HOST"}
    with contextlib.suppress(KeyError, OSError):
        words[getpass.getuser()] = "USER"
    folders: dict[Path, str] = {}
    for value in os.environ.values():  # a mirror, a proxy, an NDK. No pattern finds the end of a path with spaces.
        words |= dict.fromkeys(_HOST.findall(value), "HOST")
        paths = (Path(part.strip('" ')) for part in value.split(os.pathsep))
        folders |= {path: "PATH" for path in paths if path.is_absolute() and " " in str(path)}
    folders |= {Path(tempfile.gettempdir()): "TEMP", Path(sys.prefix): "PYTHON", cache.cache_root(): "CACHE"}
    for folder, name in (folders | {Path.cwd(): ".", Path.home(): "~"}).items():
        words |= dict.fromkeys((str(folder), folder.as_posix(), os.path.realpath(folder)), name)
    words |= dict.fromkeys(others, "another")
    for number, facts in enumerate((device.facts for device in devices if device.facts.serial), 1):
        words |= {str(facts.server): "SERVER", str(facts.server).rpartition(":")[0]: "SERVER"}
        words |= {name: f"phone{number}" for name in (facts.id, facts.serial, facts.hardware_serial) if name}
    return {word.lower(): name for word, name in words.items() if len(word) > 2 and word not in _COMMON_NAMES}


def _masked(value: object, private: Mapping[str, str]) -> object:
    def anywhere(word: str) -> str:
        is_plain = len(word) >= _LONG_NAME and not Path(word).is_absolute()
        return re.escape(word) if is_plain else rf"(?<!\w){re.escape(word)}(?!\w)"

    pattern = re.compile("|".join(map(anywhere, sorted(private, key=len)[::-1])), re.IGNORECASE)

    def text(said: str) -> str:
        said = re.sub(r"in use by \S+ \(process .*?\)\.", "in use by another run.", said)
        said = pattern.sub(lambda found: private.get(found[0].lower(), "NAME"), said)
        for other, name in _OTHERS.items():
            said = re.sub(other, name, said)
        return said

    def masked(value: object) -> object:
        if isinstance(value, dict):
            return {key: masked(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(masked, value))
        return text(value) if isinstance(value, str) else value

    return masked(msgspec.to_builtins(value))


def write(
    path: Path,
    checks: Sequence[Check],
    devices: Sequence[Device],
    evidence: Mapping[str, object],
    others: Iterable[str],
) -> None:
    """`others` are the names of the phones and adb servers that were met, and not tested."""
    content = {
        "format": FORMAT,
        "droidbench": __version__,
        "host": platform.platform(),
        "python": platform.python_version(),
        "checks": checks,
        "devices": [device.facts for device in devices],
        "dumps": [_dumps(device) for device in devices],
        **evidence,
    }
    encoded = msgspec.json.encode(_masked(content, _private(devices, others)))
    with path.open("xb") as file:
        file.write(msgspec.json.format(encoded) + b"\n")
