"""A cubin or PTX that stands alone, outside any fatbin. NVIDIA does not document where a cubin keeps its suffix."""

import re
from collections import Counter

from smtriage.binaries.elf import Elf
from smtriage.binaries.images import Code, Image, Unreadable
from smtriage.binaries.window import Window
from smtriage.files import Document
from smtriage.hardware import Target, Version

_HEAD_BYTES = 2**16
_PTX_HEAD = re.compile(r"\.version\s+(\d{1,2}\.\d{1,2})\s+\.target\s[^\n]{0,80}?sm_(\d{2,3})([af]?)\b")
_PTX_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_PTXAS_OPTION = re.compile(rb"-arch sm_\d+([af])\b")
_SPECIFIC_ATTRIBUTE = b"\x02\x09\x01\x00"  # in .nv.compat: a one-byte value, number 9, set
_FIRST_NEW_ABI = 8  # which came with CUDA 12.8


def read_cubin(elf: Elf) -> Code:
    flags = elf.header.e_flags
    notes = {name: part.head(_HEAD_BYTES) for name, part in elf.sections(".nv.compat", ".note.nv.tkinfo")}
    if elf.header.e_ident.EI_ABIVERSION < _FIRST_NEW_ABI:
        target = Target(flags & 0xFF, "a" if flags & 0x800 else "")
    elif flags & 0x8 or _SPECIFIC_ATTRIBUTE in notes.get(".nv.compat", b""):
        target = Target(flags >> 8 & 0xFF, "a")
    else:
        option = _PTXAS_OPTION.search(notes.get(".note.nv.tkinfo", b""))
        target = Target(flags >> 8 & 0xFF, option[1].decode() if option else "")
    # The program headers end the file.
    elf.window.part(elf.header.e_phoff, elf.header.e_phnum * elf.header.e_phentsize)
    return _alone(Image("cubin", target))


def read_ptx(window: Window) -> Code:
    if not (match := _PTX_HEAD.search(_uncommented(window.head(_HEAD_BYTES)))):
        raise Unreadable("lacks the .version and .target that PTX begins with")
    # The first two bytes go with the end, since they may be a byte-order mark.
    start = max(window.size - _HEAD_BYTES, 2)
    last_line = _uncommented(window.head(2) + window.read(start, window.size - start)).rstrip("\0 \t\n").split("\n")[-1]
    # An instruction cannot be the last line: a closing brace or a directive is.
    if not (last_line.endswith(("}", "};")) or last_line.lstrip().startswith(".")):
        raise Unreadable("is cut short")
    return _alone(Image("ptx", Target(int(match[2]), match[3]), Version(match[1])))


def _uncommented(data: bytes) -> str:
    return _PTX_COMMENT.sub("", Document("", data).text)


def _alone(image: Image) -> Code:
    return Code(Counter([frozenset([image])]), linked=False)
