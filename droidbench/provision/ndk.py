"""Find the Android NDK where people keep it, or fetch the pinned one."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from droidbench.errors import Unavailable
from droidbench.progress import Reporter
from droidbench.provision import downloads, manifest

VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK", "NDK_ROOT", "NDK_HOME", "ANDROID_NDK_LATEST_HOME")
# From r19 on, the NDK's clang finds its own sysroot and linker.
USABLE = range(19, 100)
_SDK_VARIABLES = ("ANDROID_HOME", "ANDROID_SDK_ROOT")
_SDK_FOLDERS = ("~/Android/Sdk", "~/Library/Android/sdk", "~/AppData/Local/Android/Sdk", "/usr/lib/android-sdk")
_UNPACKED_IN = ("~", "/opt", "/opt/homebrew/share", "/usr/local/share", "/usr/lib")
# For each ABI: its folder in the sysroot, and among clang's own libraries.
_FOLDERS = {
    "arm64-v8a": ("aarch64-linux-android", "aarch64"),
    "armeabi-v7a": ("arm-linux-androideabi", "arm"),
    "x86_64": ("x86_64-linux-android", "x86_64"),
}


def find_ndk(releases: range = USABLE, reporter: Reporter | None = None) -> Path | None:
    """The root of an NDK of one of these releases that needs no download."""
    reporter = reporter or Reporter()
    for name, root in _named():
        number = release(root)
        if number in releases:
            return root
        fault = f"r{number}, too {'old' if number < releases[0] else 'new'} for this" if number else "not an NDK"
        reporter.say(f"{name} is passed over: {root} is {fault}.")
    # An NDK that the user has put in the manifest comes before whatever lies about.
    installed = () if manifest.lookup("ndk").replaced else _installed()
    found = next((root for root in installed if release(root) in releases), None)
    if not found and downloads.is_fetched("ndk"):
        with suppress(Unavailable):  # it is damaged, and nobody has agreed to a download
            return downloads.fetch("ndk", Reporter())
    return found


def get_ndk(reporter: Reporter) -> Path:
    """Find an NDK, or else fetch one once the user has agreed. Raises Unavailable."""
    return find_ndk(reporter=reporter) or downloads.fetch("ndk", reporter)


def revision(root: Path) -> str | None:
    """Such as 25.2.9519653; None unless this folder is an NDK."""
    try:
        if not (root / "toolchains/llvm/prebuilt").is_dir():
            return None
        properties = (root / "source.properties").read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None
    found = re.search(r"^Pkg\.Revision\s*=\s*([0-9]{1,3}(\.[0-9]{1,12})*)", properties, re.MULTILINE)
    return found[1] if found else None


def release(root: Path) -> int | None:
    """The 25 of r25c."""
    return int(found.partition(".")[0]) if (found := revision(root)) else None


def library(root: Path, abi: str, name: str) -> Path | None:
    """One of the NDK's libraries that phones lack: libc++_shared.so or libomp.so."""
    triple, cpu = _FOLDERS[abi]
    patterns = (f"sysroot/usr/lib/{triple}/{name}", f"lib*/clang/*/lib/linux/{cpu}/{name}")
    return next((file for each in patterns for file in sorted(root.glob(f"toolchains/llvm/prebuilt/*/{each}"))), None)


def _folder(text: str) -> Path:
    return manifest.local_path(text.strip().strip('"')).absolute()  # cmd.exe keeps the quotes of `set X="..."`


def _named() -> list[tuple[str, Path]]:
    return [(name, _folder(os.environ[name])) for name in VARIABLES if os.environ.get(name, "").strip()]


def _installed() -> Iterator[Path]:
    sdks = [os.environ[name] for name in _SDK_VARIABLES if os.environ.get(name)]
    for sdk in map(_folder, (*sdks, *_SDK_FOLDERS)):
        yield from _newest_first([*sdk.glob("ndk/*"), sdk / "ndk-bundle"])
    if on_path := shutil.which("ndk-build"):
        yield Path(on_path).resolve().parent
    yield from _newest_first([root for folder in _UNPACKED_IN for root in _folder(folder).glob("android-ndk*")])


def _newest_first(roots: list[Path]) -> list[Path]:
    return sorted(roots, key=lambda root: [-int(part) for part in (revision(root) or "0").split(".")])
