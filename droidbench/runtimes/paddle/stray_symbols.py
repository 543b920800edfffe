"""Paddle Lite's prebuilt libraries list local symbols, such as `__bss_start__`, among their global ones.

Android's loader does not mind, but the linker of a newer NDK refuses such a library.
"""

import shutil
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from droidbench.errors import Unavailable
from droidbench.provision import cache
from droidbench.provision.hashes import sha256

_GLOBAL = 1 << 4  # the binding is the upper half of st_info
_INFO_AT = {32: 12, 64: 4}  # where st_info lies in a symbol, by the file's class


def linkable(library: Path) -> Path:
    """The library or, if it has the defect, a mended copy to link against. The phone always gets the original."""
    places = _stray_places(library)

    def make(folder: Path) -> None:
        with Path(shutil.copyfile(library, folder / library.name)).open("r+b") as file:
            for place in places:
                file.seek(place)
                kind = file.read(1)[0]
                file.seek(place)
                file.write(bytes([_GLOBAL | kind]))

    return cache.cached("runners", "linkable", sha256(library), make) / library.name if places else library


def _stray_places(library: Path) -> list[int]:
    places = []
    try:
        with library.open("rb") as file:
            elf = ELFFile(file)
            for table in elf.iter_sections("SHT_DYNSYM"):
                size, at = table["sh_entsize"], _INFO_AT[elf.elfclass]
                bindings = table.data()[at::size]
                first_global = max(table["sh_info"], 1)
                stray = (index for index in range(first_global, len(bindings)) if bindings[index] < _GLOBAL)
                places += [table["sh_offset"] + index * size + at for index in stray]
    except (OSError, ELFError, ValueError) as error:
        raise Unavailable(f"{library} is not a library that can be read: {error}.", "Get the SDK again.") from None
    return places
