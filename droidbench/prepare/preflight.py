"""Check an executable and its libraries against a device before anything is pushed."""

import functools
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile
from elftools.elf.segments import InterpSegment

from droidbench.devices.base import Device, script
from droidbench.errors import Failed
from droidbench.record.device import DeviceFacts

_ABIS = {"EM_AARCH64": "arm64-v8a", "EM_ARM": "armeabi-v7a", "EM_X86_64": "x86_64", "EM_386": "x86"}
_OLDEST_API = 26  # Android 8, the first with sha256sum
_NEEDED_TOOLS = {
    "flock": "to keep other users off it",
    "sha256sum": "to check the files that it pushes",
    "stat": "to see which files are there",
}
_CURES = {
    "libc++_shared.so": "It is in the NDK, under toolchains/llvm/prebuilt/*/sysroot/usr/lib.",
    "libomp.so": "It is in the NDK, under toolchains/llvm/prebuilt; or link with -static-openmp.",
}


@dataclass(frozen=True)
class Elf:
    abi: str
    is_pie: bool
    loader: str | None
    soname: str | None
    needed: tuple[str, ...]
    alignment: int  # the largest page that it can be loaded into


def read_elf(path: Path) -> Elf | None:
    """None for a file that is something else."""
    status = path.stat()
    return _read_elf(path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=1024)
def _read_elf(path: Path, size: int, _changed: int) -> Elf | None:
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return None
        try:
            elf = ELFFile(file)
            segments = list(elf.iter_segments())
            if any(each["p_offset"] + each["p_filesz"] > size for each in segments if each["p_type"] == "PT_LOAD"):
                raise EOFError
            tags = [vars(tag) for each in segments if isinstance(each, DynamicSegment) for tag in each.iter_tags()]
            return Elf(
                abi=_ABIS.get(elf["e_machine"], str(elf["e_machine"])),
                is_pie=elf["e_type"] == "ET_DYN",
                loader=next((each.get_interp_name() for each in segments if isinstance(each, InterpSegment)), None),
                soname=next((tag["soname"] for tag in tags if "soname" in tag), None),
                needed=tuple(tag["needed"] for tag in tags if "needed" in tag),
                alignment=min((each["p_align"] for each in segments if each["p_type"] == "PT_LOAD"), default=0),
            )
        except Exception:  # pyelftools fails in many ways on a damaged file
            raise Failed("wrong_abi", f"{path} is damaged or cut short.", "Copy or build it again.") from None


def interpreter(binary: Path, is_phone: bool) -> tuple[str, ...]:
    """The words that go before a script. Android has no /bin/sh or /usr/bin/env for its first line to name."""
    with binary.open("rb") as file:
        head = file.read(256)
    if head.startswith(b"\x7fELF") or (not is_phone and b"\0" in head):
        return ()
    if b"\0" in head or not head:
        raise Failed("wrong_abi", f"{binary} is not an Android executable or a script.", "Build it with the NDK.")
    line = head.partition(b"\n")[0]
    if line.endswith(b"\r"):
        raise Failed("permission", f"{binary} has Windows line endings, which sh cannot run.", "Save it with LF.")
    words = line[2:].decode(errors="replace").split() if line.startswith(b"#!") else []
    is_shell = not words or any(word.rpartition("/")[2] in ("sh", "bash", "mksh", "dash") for word in words[:2])
    return ("sh",) if not words or (is_phone and is_shell) else tuple(words)


def check_phone(device: Device, facts: DeviceFacts) -> None:
    """Refuse a phone whose shell lacks what every run needs."""
    if facts.api_level and facts.api_level < _OLDEST_API:
        raise Failed("missing_tool", f"{facts.id} runs Android {facts.android}.", "Use Android 8 or later.")
    for tool in (tool for tool in facts.missing_tools if tool in _NEEDED_TOOLS and device.is_phone):
        message = f"The shell of {facts.id} has no {tool}, which droidbench needs {_NEEDED_TOOLS[tool]}."
        raise Failed("missing_tool", message, "Use a phone with Android's full set of shell tools.")


def check_pages(facts: DeviceFacts, paths: Iterable[Path]) -> None:
    """Android 15's linker refuses such a file in words that blame something else."""
    for path in paths:
        if (elf := read_elf(path)) and 0 < elf.alignment < (facts.page_size or 0):
            raise Failed(
                "wrong_abi",
                f"{path.name} is built for {elf.alignment // 1024} KB pages, and {facts.id} has "
                f"{(facts.page_size or 0) // 1024} KB pages.",
                "Link it with -z max-page-size=16384. For Paddle Lite, `droidbench toolchain build paddle-lite` does.",
            )


def check_executable(
    device: Device, facts: DeviceFacts, binary: Path, libraries: Mapping[str, Path], search: Sequence[str]
) -> None:
    """`libraries` are those that go with it, by name; `search` has more folders that the device will look in."""
    if (elf := read_elf(binary)) is None:
        return
    if facts.abis and elf.abi not in facts.abis:
        message = f"{binary.name} is built for {elf.abi}, and {facts.id} runs {', '.join(facts.abis)}."
        raise Failed("wrong_abi", message, f"Build it for {facts.abis[0]}.")
    if not elf.is_pie and (elf.loader or "").startswith("/system/"):
        raise Failed("not_pie", f"{binary.name} is not position-independent.", "Build it with -fPIE -pie.")
    needed_by, waiting = {}, [(binary.name, elf)]
    for user, each in waiting:
        for name in (name for name in each.needed if name not in needed_by):
            needed_by[name] = user
            if name in libraries and (library := read_elf(libraries[name])):
                if library.abi != elf.abi:
                    message = f"{libraries[name]} is built for {library.abi}, and {binary.name} for {elf.abi}."
                    raise Failed("wrong_abi", message, f"Give the library's {elf.abi} build with --lib.")
                waiting.append((name, library))
    # This computer's loader has search paths of its own, and says itself what it lacks.
    wanted = [name for name in needed_by if name not in libraries and device.is_phone]
    folder = "lib64" if "64" in elf.abi else "lib"
    absent = device.run(script("absent", folder, " ".join(search), *filter(None, [elf.loader]), *wanted)).stdout.split()
    if elf.loader in absent:
        message = f"{binary.name} is built for another system: {facts.id} has no {elf.loader}."
        raise Failed("wrong_abi", message, "Build it with the NDK." if device.is_phone else "Run it on a phone.")
    if absent:
        needs = "; ".join(f"{needed_by.get(name, binary.name)} needs {name}" for name in absent)
        cure = f"Give it with --lib {shlex.quote(absent[0])}, or its folder. {_CURES.get(absent[0], '')}"
        raise Failed("missing_library", f"{needs}, which {facts.id} does not have.", cure.strip())
