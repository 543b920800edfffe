"""Copy an x86_64 Android library into a form that glibc's loader takes. Its tables change, and its code does not."""

import io
import itertools
import re
import struct

from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_D_TAG

PREFIX = "android_"
# These imports all go to the stand-in's `android_unused`, unless it has one of their name.
_UNUSED = re.compile(r"e?gl[A-Z]|AAsset|__android_log|__system_property|__pthread_cleanup|android_set_abort_message")
_DROPPED = ("NULL", "NEEDED", "STRSZ", "ANDROID_RELA", "ANDROID_RELASZ", "VERSYM", "VERNEED", "VERNEEDNUM")
_PT_LOAD, _READABLE, _PAGE = 1, 4, 0x4000
_SAME_INFO, _SAME_STEP, _SAME_ADDEND, _HAS_ADDENDS = 1, 2, 4, 8  # the flags of a group of packed relocations


def _signed_leb128(data):
    for number in re.findall(rb"[\x80-\xff]*[\x00-\x7f]", data):
        value = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(number))
        yield value - (1 << 7 * len(number)) * bool(number[-1] & 0x40)


def _relocations(packed):
    """Android's APS2 form, as (offset, info, addend). A group states once what all of its members share."""
    assert packed.startswith(b"APS2")
    numbers = _signed_leb128(packed[4:])
    count, offset, addend = next(numbers), next(numbers), 0
    while count:
        size, flags = next(numbers), next(numbers)
        steps = itertools.repeat(next(numbers)) if flags & _SAME_STEP else numbers
        infos = itertools.repeat(next(numbers)) if flags & _SAME_INFO else numbers
        changes = itertools.repeat(0)
        if not flags & _HAS_ADDENDS:
            addend = 0
        elif flags & _SAME_ADDEND:
            addend += next(numbers)
        else:
            changes = numbers
        for _ in range(size):
            offset, info, addend = offset + next(steps), next(infos), addend + next(changes)
            yield offset, info, addend
        count -= size


def _defined(library):
    with library.open("rb") as file:
        return {symbol.name for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()}


def relink(android, stand_in):
    """The bytes of a library that needs only `stand_in`, beside it, and whatever that needs."""
    image = bytearray(android.read_bytes())
    elf, provided = ELFFile(io.BytesIO(image)), _defined(stand_in)
    symbols, dynamic, packed = map(elf.get_section_by_name, (".dynsym", ".dynamic", ".rela.dyn"))
    names_at = elf.get_section_by_name(".dynstr")["sh_addr"]

    # One new segment holds the plain relocations, and then the new names, to which the table of names is stretched.
    end = max(segment["p_vaddr"] + segment["p_memsz"] for segment in elf.iter_segments("PT_LOAD"))
    address = end + -end % _PAGE
    segment = bytearray().join(struct.pack("<3q", *each) for each in _relocations(packed.data()))
    tags = {"RELA": address, "RELASZ": len(segment)}

    def add_name(name):
        place = address + len(segment) - names_at
        segment.extend(f"{name}\0".encode())
        return place

    # The linker has put the imports first.
    imports = itertools.takewhile(lambda symbol: symbol["st_shndx"] == "SHN_UNDEF", symbols.iter_symbols())
    for index, symbol in enumerate(imports):
        is_provided = PREFIX + symbol.name in provided
        if is_provided or _UNUSED.match(symbol.name):
            name = add_name(PREFIX + (symbol.name if is_provided else "unused"))
            struct.pack_into("<I", image, symbols["sh_offset"] + index * symbols["sh_entsize"], name)
    tags["NEEDED"] = add_name(stand_in.name)
    tags["STRSZ"] = address + len(segment) - names_at

    dropped = {ENUM_D_TAG[f"DT_{name}"] for name in _DROPPED}
    entries = [(ENUM_D_TAG[f"DT_{name}"], value) for name, value in tags.items()]
    entries += [entry for entry in struct.iter_unpack("<2Q", dynamic.data()) if entry[0] not in dropped]
    table = b"".join(struct.pack("<2Q", *entry) for entry in entries).ljust(dynamic["sh_size"], b"\0")
    image[dynamic["sh_offset"] : dynamic["sh_offset"] + len(table)] = table

    # No loader needs the notes, so the new segment takes their header.
    notes = next(index for index, each in enumerate(elf.iter_segments()) if each["p_type"] == "PT_NOTE")
    header = (_PT_LOAD, _READABLE, address, address, address, len(segment), len(segment), _PAGE)
    struct.pack_into("<2I6Q", image, elf["e_phoff"] + notes * elf["e_phentsize"], *header)
    return image.ljust(address, b"\0") + segment
