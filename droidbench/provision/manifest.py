"""The pinned downloads of toolchain/manifest.toml, with the user's replacements from DROIDBENCH_MANIFEST."""

import functools
import os
import platform
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec
from msgspec.structs import replace

from droidbench.errors import Unavailable, UsageError
from droidbench.paths import typed_path
from droidbench.plan.toml_file import TomlFile, read_toml, suggestion
from droidbench.record.base import Frozen
from droidbench.shipped import shipped

ABIS = ("arm64-v8a", "armeabi-v7a", "x86_64")
_REPLACEABLE = ("url", "file", "sha256", "version", "converter")


class Driver(Frozen, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The libraries that a backend loads, in the folder of the file that their entry `holds`."""

    of: str  # the backend
    files: tuple[str, ...]  # {chip} stands for a key of `chips`. Whoever gives the first with --lib gives them all
    user: str | None = None  # the one stock program, or the runner's one runtime, that needs them
    env: dict[str, str] = msgspec.field(default_factory=dict)  # {folder} stands for theirs on the device
    chips: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)  # the starts of chips' names, by their kind
    too_old: tuple[str, ...] = ()
    vendor: str = ""
    vendor_marks: str = ""  # a pattern for the name of any chip or GPU of the vendor's


class Entry(Frozen, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One download. It comes from `path`, `url` or, as an `aar` or a `wheel`, a registry. This host may have none."""

    name: str
    alias: str | None = None  # a shorter name for `toolchain fetch`
    about: str = "Paddle benchmark model"
    version: str | None = None
    url: str | None = None
    path: str | None = None  # the user's own file, or a folder that is unpacked already
    sha256: str | None = None
    size: int | None = None  # in bytes, roughly
    holds: str | None = None  # for an archive: a pattern that its root folder must match
    keep: tuple[str, ...] = ()  # for an archive: patterns for what is unpacked, if not all of it
    libs: str | None = None  # for an archive: a pattern for its libraries, in which {abi} may stand
    otherwise: str = "Name a file of your own in DROIDBENCH_MANIFEST."  # the cure where this computer has no download
    model: bool = False  # an archive that holds a model
    converter: str | None = None  # for Paddle Lite: the version of the converter that goes with it
    confirmed: bool = False  # it has been fetched from its source, and worked
    replaced: bool = False  # the user gave its source
    licence: str | None = None  # where to read one that the user must agree to
    driver: Driver | None = None
    aar: str | None = None  # Maven's group:artifact
    wheel: str | None = None  # a project's name
    platform: str | None = None  # a wheel's tag; None is this computer
    python: str = "3.13"  # the Python for which a wheel is chosen
    files: dict[str, str] = msgspec.field(default_factory=dict)  # the wheels whose SHA-256 is known
    numpy: dict[str, str] = msgspec.field(default_factory=dict)  # for a converter: NumPy's version, by Python's

    @property
    def is_archive(self) -> bool:
        return self.model or self.holds is not None

    @property
    def address(self) -> str | None:
        """Its URL, unless it is a wheel or a file. As pip knows its index, jgo knows Maven's repository."""
        if not self.aar:
            return self.url
        from jgo.constants import MAVEN_CENTRAL_URL

        group, artifact = self.aar.split(":")
        return "/".join([MAVEN_CENTRAL_URL, *group.split("."), artifact, str(self.version), str(self.file_name)])

    @property
    def file_name(self) -> str | None:
        """What a mirror calls it. For a wheel for this computer, only pip can tell."""
        if self.aar:
            return f"{self.aar.partition(':')[2]}-{self.version}.aar"
        if self.path or self.url:
            name = Path(self.path).name if self.path else unquote(urlsplit(self.url or "").path).rpartition("/")[2]
            return re.sub(r"[^\w.+-]", "_", name).lstrip(".")[-150:] or self.name
        return next(iter(self.files)) if self.platform else None


def entries() -> dict[str, Entry]:
    pinned = _pinned(host())
    file = os.environ.get("DROIDBENCH_MANIFEST")
    return pinned | (_replacements(read_toml(Path(file).absolute()), pinned) if file else {})


def model_names() -> list[str]:
    return [name for name, entry in entries().items() if entry.model]


def lookup(name: str) -> Entry:
    known = entries()
    if name in known:
        return known[name]
    if _sibling(name, known):
        cure = f"Name a file of your own as {name} in DROIDBENCH_MANIFEST, or give --binary and --lib."
        raise Unavailable(f"There is no download for {name}.", cure)
    raise UsageError(f"Nothing is called {name!r} in `droidbench toolchain list`.", suggestion(name, known))


def host() -> tuple[str, str]:
    """This computer's system and CPU, such as linux and x86_64."""
    machine = platform.machine().lower()
    return platform.system().lower(), {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine)


def checked_sha256(text: str) -> str | None:
    """A hash as tools print it, in lower case; None if it is not one."""
    digest = text.strip().lower().removeprefix("sha256:")
    return digest if re.fullmatch(r"[0-9a-f]{64}", digest) else None


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def redacted(text: str) -> str:
    """Hide the passwords and tokens in URLs."""
    return re.sub(r"(://[^\s?]*)\?\S+", r"\1?...", re.sub(r"://[^/\s]*@", "://", text))


def local_path(source: str) -> Path:
    """A path, or a file: URL."""
    if source.lower().startswith("file:"):
        from urllib.request import url2pathname

        source = url2pathname(re.sub(r"(?i)^file:(//(localhost)?(?=/))?", "", source))
    return typed_path(source)


@functools.cache
def _pinned(computer: tuple[str, str]) -> dict[str, Entry]:
    found = {}
    for name, table in tomllib.loads((shipped("toolchain") / "manifest.toml").read_text(encoding="utf-8")).items():
        hosts = table.pop("hosts", {})
        here = hosts.get("-".join(computer)) or hosts.get(computer[0], {})
        found[name] = msgspec.convert({"name": name, **table, **here}, Entry)
    return found


def _sibling(name: str, known: dict[str, Entry]) -> Entry | None:
    """The arm64 entry for a name whose own ABI has no download."""
    family = next((name.removesuffix(abi) for abi in ABIS if name.endswith(f"-{abi}")), None)
    return known.get(f"{family}{ABIS[0]}") if family else None


def _replacements(file: TomlFile, pinned: dict[str, Entry]) -> dict[str, Entry]:
    found = {}
    for name, value in file.data.items():
        base = pinned.get(name) or _sibling(name, pinned)
        if not base:
            dotted = isinstance(value, dict) and f"{name}.{next(iter(value), '')}"
            cure = f'Did you mean "{dotted}", in quotes?' if dotted in pinned else suggestion(name, pinned)
            raise file.error((name,), f"nothing is called {name!r}.", cure)
        table = value if isinstance(value, dict) else {"url": value}
        file.check_keys((name,), table, _REPLACEABLE)
        for key, text in table.items():
            if not isinstance(text, str) or not text.strip() or "\0" in text:
                raise file.error((name, key), f"{name}'s {key} must be text.", "Write it in quotes.")
        if "url" in table and "file" in table:
            raise file.error((name, "file"), f"{name} has both a url and a file.", "Keep one.")
        if name not in pinned and not table.keys() & {"url", "file"}:
            raise file.error((name,), f"{name} has no download of its own.", "Give its url or file.")
        found[name] = _replaced(file, replace(base, name=name), {key: text.strip() for key, text in table.items()})
    return found


def _replaced(file: TomlFile, base: Entry, table: dict[str, str]) -> Entry:
    changes: dict[str, Any] = {}
    if source := table.get("url") or table.get("file"):
        # What was known of the pinned file says nothing about this one.
        changes = dict.fromkeys(("url", "aar", "path", "sha256", "size", "version", "converter"))
        changes |= {"confirmed": False, "replaced": True, "files": {}}
        if not is_url(source):
            changes["path"] = str(file.path.parent / local_path(source.replace("\\", "/")))
        elif _is_valid_url(source):
            changes["url"] = source
        else:
            raise file.error((base.name,), f"{base.name}'s URL is not valid.", "Write it like https://host/file.")
    elif base.aar and "version" in table:  # it names another file
        changes = {"sha256": None}
    if "sha256" in table:
        changes["sha256"] = checked_sha256(table["sha256"])
        if not changes["sha256"]:
            raise file.error((base.name, "sha256"), "a SHA-256 has 64 hexadecimal digits.", "Copy it again.")
    if "converter" in table:
        versions = [name.rpartition("-")[2] for name, entry in _pinned(host()).items() if entry.numpy]
        if table["converter"] not in versions:
            raise file.error((base.name, "converter"), "there is no such converter.", f"Use {' or '.join(versions)}.")
    return replace(base, **changes | {key: table[key] for key in ("version", "converter") if key in table})


def _is_valid_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
