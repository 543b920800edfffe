"""The helper environment that holds the paddlelite wheel, which ends at Python 3.10 and aborts on any error."""

import os
import subprocess
from pathlib import Path

from msgspec.structs import replace

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import cache, compilers, downloads, manifest, pythons
from droidbench.provision.build import Build
from droidbench.provision.manifest import Entry
from droidbench.provision.runner_builds import build_runner
from droidbench.shipped import shipped

CONVERTER_PREFIX = "paddle-converter-"
DEFAULT_VERSION = "2.13rc0"  # the only one with wheels for Pythons that people still have
_ELSEWHERE = "Convert the model on an x86-64 computer, and give the .nb."
# The wheel for Windows needs VCOMP140.DLL, and does not carry it.
_REDISTRIBUTABLE = "Install Microsoft's Visual C++ redistributable: `winget install Microsoft.VCRedist.2015+.x64`."


def python(reporter: Reporter, version: str | None = None, source: str | None = None) -> Path:
    """The environment's Python, made on first use. `source` is a folder that holds the wheels."""
    entry = _entry(version)
    final = _place(entry)
    if not _is_sound(final):
        with cache.locked(final, reporter):
            if not _is_sound(final):
                cache.fill(final, lambda folder: _make(entry, folder, reporter, source))
    return _executable(final)


def runner(reporter: Reporter, profile: bool) -> Build:
    """On this computer, a script gives the wheel to the runner's core."""
    if profile:
        raise Unavailable(
            "The paddlelite wheel has no profiler.",
            "Profile on a phone, after `droidbench toolchain build paddle-lite --profile`.",
        )
    return Build(
        path=shipped("toolchain") / "paddle_wheel_runner.py",
        interpreter=(str(python(reporter)), "-I"),
        libs=(build_runner("hosted", compilers.for_abi(compilers.HOST, reporter), reporter),),
        version=DEFAULT_VERSION,
        converter=DEFAULT_VERSION,
    )


def is_installed(version: str | None = None) -> bool:
    return _is_sound(_place(_entry(version)))


def describe() -> str | None:
    """What converts models, or would on first use; None if no wheel or no Python for it is found."""
    if is_installed():
        return f"paddlelite {DEFAULT_VERSION}, in {_place(_entry(None))}"
    found = pythons.find(list(_entry(None).numpy)) if has_wheel() else None
    return f"paddlelite {DEFAULT_VERSION}, to be installed on first use with {found[0]}" if found else None


def identity(version: str) -> object:
    """Changes when the user replaces this converter."""
    return _place(_entry(version)).name


def has_wheel() -> bool:
    return manifest.host()[1] == "x86_64"


def _entry(version: str | None) -> Entry:
    entry = manifest.entries().get(CONVERTER_PREFIX + (version or DEFAULT_VERSION))
    if not entry:
        raise Unavailable(f"No converter of version {version} is known.", "See `droidbench toolchain list`.")
    return entry


def _place(entry: Entry) -> Path:
    return cache.entry("environments", entry.name, (entry.path, entry.url, entry.numpy))


def _is_sound(folder: Path) -> bool:
    """Its Python is a link, which dangles once the one that it was made from is gone."""
    return _executable(folder).exists() and not cache.is_damaged(folder)


def _executable(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def _make(entry: Entry, folder: Path, reporter: Reporter, source: str | None) -> None:
    if not has_wheel() and not entry.replaced:
        raise Unavailable(f"Paddle Lite has no wheel for this computer ({' '.join(manifest.host())}).", _ELSEWHERE)
    versions = list(entry.numpy)
    if entry.replaced:
        versions = [each for each in versions if f"-cp{each.replace('.', '')}-" in (entry.file_name or "")] or versions
    found = pythons.find(versions)
    if not found and entry.name != CONVERTER_PREFIX + DEFAULT_VERSION:
        raise Unavailable(
            f"paddlelite {entry.version} needs Python {versions[0]}, and none was found.",
            f"Install it, for example by `conda create -n py python={versions[0]}`.",
        )
    base, version = found or (pythons.download(versions[0], reporter), versions[0])
    numpy = Entry(name="numpy", wheel="numpy", version=entry.numpy[version], python=version, files=entry.files)
    wheels = [downloads.fetch_entry(each, reporter, source) for each in (replace(entry, python=version), numpy)]
    reporter.say(f"Installing {entry.name} in the cache, with Python {version}.")
    helper = _executable(folder)
    _check(pythons.uv("venv", "--no-project", "--offline", f"--python={base}", folder), base)
    install = ("pip", "install", "--offline", "--no-index", "--no-deps", "--link-mode=copy", f"--python={helper}")
    _check(pythons.uv(*install, *wheels), base)
    argv = [str(helper), "-I", "-c", "import numpy, paddlelite.lite"]
    _check(subprocess.run(argv, capture_output=True, encoding="utf-8", errors="replace"), base)


def _check(done: subprocess.CompletedProcess[str], base: Path) -> None:
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2].strip().rstrip(".") or f"status {done.returncode}"
        cure = (
            _REDISTRIBUTABLE if "DLL load failed" in done.stderr else "Convert the model elsewhere, and give the .nb."
        )
        raise Unavailable(f"The paddlelite wheel does not work with {base}: {last}.", cure)
