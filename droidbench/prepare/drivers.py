"""The vendor's libraries that a backend needs on a device. The manifest's `driver` tables say which."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from droidbench.devices.base import Device
from droidbench.errors import Unavailable, Unsupported
from droidbench.prepare import layout
from droidbench.prepare.layout import Place
from droidbench.progress import Reporter
from droidbench.provision import manifest
from droidbench.provision.compilers import HOST
from droidbench.provision.libraries import fetched, for_host
from droidbench.provision.manifest import Driver, Entry
from droidbench.record.backends import Backend
from droidbench.record.device import DeviceFacts


@dataclass
class DriverFiles:
    """They go in one folder, since they look for each other there."""

    files: dict[str, Path] = field(default_factory=dict)  # by name
    versions: dict[Path, str | None] = field(default_factory=dict)  # of those that were fetched
    env: dict[str, str] = field(default_factory=dict)  # {folder} stands for theirs

    def placed(self, device: Device) -> tuple[tuple[Place, ...], dict[str, str]]:
        """Their places, and the environment that finds them."""
        if not self.files or not device.is_phone:
            return tuple(Place(None, str(path)) for path in self.files.values()), {}
        together = layout.bundle(self.files)
        env = {name: value.replace("{folder}", device.folder(together)) for name, value in self.env.items()}
        return tuple(Place(together, name) for name in self.files), env


def _drivers(backend: str | None) -> Iterator[tuple[Entry, Driver]]:
    return ((each, each.driver) for each in manifest.entries().values() if each.driver and each.driver.of == backend)


def is_part_of(backend: str | None, name: str) -> bool:
    """Whether a library is one of that backend's, for any chip."""
    patterns = (file for _, driver in _drivers(backend) for file in driver.files)
    return any(re.fullmatch(re.escape(file).replace(re.escape("{chip}"), r"\d+"), name) for file in patterns)


def provide(
    backend: Backend, user: str | None, abi: str, facts: DeviceFacts, given: Mapping[str, Path], reporter: Reporter
) -> DriverFiles:
    """`user` is a stock program, or the runner's runtime. `given` are the user's own, each set in place of a download.

    Raises Unsupported for a device that lacks the backend, before anything is fetched.
    """
    every = [(entry, driver) for entry, driver in _drivers(backend.name) if driver.user in (None, user)]
    found = DriverFiles({name: path for name, path in given.items() if is_part_of(backend.name, name)})
    has_own = bool(found.files)
    here = [(entry, driver) for entry, driver in every if entry.name.endswith(f"-{abi}") and _has_source(entry)]
    if every and not here and not has_own:
        where = "this computer" if abi == HOST else abi
        raise Unsupported(
            f"{backend.title} has no libraries for {where}.", "Use an arm64 phone, or give them with --lib."
        )
    wanted = [(entry, driver, _names(driver, backend, facts, reporter)) for entry, driver in here]
    if wanted:
        found.files = {name: given[name] for _, _, names in wanted for name in names if name in given}
    for entry, driver, names in wanted:
        found.env |= driver.env
        if names[0] in given:  # two releases must not be mixed
            if lacking := [name for name in names if name not in given]:
                reporter.say(f"warning: --lib gives {names[0]} without {', '.join(lacking)}, which it may need.")
            continue
        try:
            libraries = for_host(entry.name, reporter, pinned=True) if abi == HOST else fetched(entry.name, reporter)
        except Unavailable as error:
            if not has_own:
                raise
            reporter.say(f"{error.message} Going on in case the libraries of --lib do without it.")
            continue
        for path in (libraries.files[0].with_name(name) for name in names if name not in given):
            if path.is_file():
                found.files[path.name], found.versions[path] = path, libraries.version
    return found


def _has_source(entry: Entry) -> bool:
    return bool(entry.path or entry.address or entry.wheel)


def _names(driver: Driver, backend: Backend, facts: DeviceFacts, reporter: Reporter) -> list[str]:
    kinds = _kinds(driver, backend, facts, reporter) if driver.chips else [""]
    return list(dict.fromkeys(file.replace("{chip}", kind) for file in driver.files for kind in kinds))


def _kinds(driver: Driver, backend: Backend, facts: DeviceFacts, reporter: Reporter) -> list[str]:
    """The chip's kind, or every kind for a chip of this vendor's that is not listed."""

    def is_among(chips: tuple[str, ...]) -> bool:
        return any(re.search(rf"\b{chip}(?!\d)", facts.soc or "", re.IGNORECASE) for chip in chips)

    cure = f"Leave {backend.name} out of --backend."
    if kinds := [kind for kind, chips in driver.chips.items() if is_among(chips)]:
        return kinds
    if is_among(driver.too_old):
        raise Unsupported(f"The {facts.soc} of {facts.id} is too old for {backend.title}.", cure)
    if facts.soc and not re.search(driver.vendor_marks, f"{facts.soc} {facts.gpu}", re.IGNORECASE):
        raise Unsupported(f"{backend.title} needs a chip of {driver.vendor}'s, and {facts.id} has {facts.soc}.", cure)
    reporter.say(
        f"The chip of {facts.id} ({facts.soc or 'unnamed'}) is not in droidbench's table, so it gets {backend.title}'s "
        "libraries for every chip."
    )
    return list(driver.chips)
