"""Telling what a file is by how it begins, and reading each kind that holds fatbins."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable

from smtriage.binaries import elf, fatbin
from smtriage.binaries.fatbin import Fatbin, find_fatbins
from smtriage.binaries.images import Code, Container, Unreadable
from smtriage.binaries.kernels import read_cubin, read_ptx
from smtriage.binaries.window import Window

HEAD_BYTES = 512
MAX_MEMBERS = 100_000

_ARCHIVE = b"!<arch>\n"
_MEMBER_HEADER = re.compile(rb".{48}(\d[\d ]{9})`\n", re.DOTALL)
_MEMBER_HEADER_BYTES = 60
_LOADED, _RELOCATABLE, _MODULES = ".nv_fatbin", "__nv_relfatbin", "__nv_module_id"
_MODULE_NAME = re.compile(rb"def ([^\0]*)")
_MOST_NAMES_BYTES = 2**22
_LARGEST_PADDING = 63
_BINARY_NAME = re.compile(r"\.(?:so(?:\.\d+)*|a|o|cubin|fatbin)$", re.IGNORECASE)
_LINKER_SCRIPT = re.compile(rb"GNU ld script|^(?:INPUT|GROUP) ?\(", re.MULTILINE)

# These may hold GPU code, so they are named rather than passed over.
_NOT_READ = {
    "Windows binary": rb"MZ.{0,62}\0",
    "macOS binary": rb"\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe\0\0\0",
    "LLVM bitcode": rb"BC\xc0\xde",
    "thin archive": rb"!<thin>\n",
    "Debian package": rb"!<arch>\ndebian-binary",
    "RPM package": rb"\xed\xab\xee\xdb",
    "tar archive": rb".{257}ustar",
    "zip archive": rb"PK\x03\x04",
    "compressed file": rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY|7z\xbc\xaf",
    "container image": rb"hsqs.{0,64}\0|#!/usr/bin/env run-singularity",
}
_NOT_READ_PATTERN = re.compile(b"|".join(b"(%s)" % pattern for pattern in _NOT_READ.values()), re.DOTALL)


def unread_format(head: bytes) -> str | None:
    match = _NOT_READ_PATTERN.match(head)
    return list(_NOT_READ)[match.lastindex - 1] if match and match.lastindex else None


def reader_for(name: str, head: bytes) -> Callable[[Window], Code] | None:
    for magic, reader in ((elf.MAGIC, _read_elf), (_ARCHIVE, _read_archive), (fatbin.MAGIC, _read_fatbin)):
        if head.startswith(magic):
            return reader
    if name.lower().endswith(".ptx"):
        return read_ptx
    return _read_impostor if _BINARY_NAME.search(name) and not _LINKER_SCRIPT.search(head) else None


def _read_elf(window: Window) -> Code:
    file = elf.read_elf(window)
    if file.is_cubin:
        return read_cubin(file)
    # The whole file is searched, since some libraries keep fatbins in sections of their own.
    fatbins = list(find_fatbins(window))
    sections = file.sections(_LOADED, _RELOCATABLE, _MODULES)
    inside = [(name, found) for name, section in sections if name != _MODULES for found in _filling(section, fatbins)]
    parts = [found for name, found in inside if name == _RELOCATABLE]
    relocatable = set(parts)
    loaded = [found for found in fatbins if found.images and found not in relocatable]
    modules = next((section.head(_MOST_NAMES_BYTES) for name, section in sections if name == _MODULES), b"")
    containers = _after_device_link(loaded, _own(parts, _MODULE_NAME.findall(modules)))
    return Code(Counter(containers), frozenset().union(*(found.images for found in parts)), linked=file.is_linked)


def _own(parts: list[Fatbin], names: list[bytes]) -> set[Fatbin]:
    """Less NVIDIA's device runtime, which the linker adds. It is built for every GPU, and so decides nothing."""
    named = zip(parts, names, strict=True) if len(parts) == len(names) > 1 else ((part, b"") for part in parts)
    return {part for part, name in named if part.images and b"cuda_device_runtime" not in name}


def _after_device_link(loaded: list[Fatbin], relocatable: set[Fatbin]) -> list[Container]:
    """With -rdc the linker makes one fatbin of cubins. For a GPU that it lacks, the driver links the parts again."""
    candidates = [found for found in loaded if all(image.kind == "cubin" for image in found.images)]
    if not (relocatable and candidates):
        return [found.images for found in (*loaded, *relocatable)]
    linked = max(candidates, key=lambda found: found.size)
    shared = frozenset.intersection(*(found.images for found in relocatable))
    relinkable = {image for image in shared if image.kind != "lto"}
    return [found.images | relinkable if found is linked else found.images for found in loaded]


def _read_fatbin(window: Window) -> Code:
    fatbins = _filling(window, list(find_fatbins(window)))
    if not fatbins:
        raise Unreadable("is a fatbin that is damaged or cut short")
    return Code(Counter(found.images for found in fatbins if found.images), linked=False)


def _filling(section: Window, fatbins: list[Fatbin]) -> list[Fatbin]:
    """The fatbins in a section that is meant to hold nothing else."""
    end = section.start + section.size
    first, last = (bisect_left(fatbins, edge, key=lambda found: found.start) for edge in (section.start, end))
    inside = fatbins[first:last]
    ends = (section.start, *(found.start + found.size for found in inside))
    for previous_end, start in zip(ends, (*(found.start for found in inside), end), strict=True):
        if not 0 <= start - previous_end <= _LARGEST_PADDING:
            raise Unreadable(f"has a fatbin at byte {previous_end:,} that is damaged or cut short")
    return inside


def _read_archive(window: Window) -> Code:
    code, position = Code(), len(_ARCHIVE)
    for _ in range(MAX_MEMBERS):
        if position >= window.size:
            return code
        if not (header := _MEMBER_HEADER.fullmatch(window.read(position, _MEMBER_HEADER_BYTES))):
            raise Unreadable(f"has a damaged member at byte {position:,}")
        member = window.part(position + _MEMBER_HEADER_BYTES, int(header[1].split()[0]))
        if member.head(len(elf.MAGIC)) == elf.MAGIC:
            code.containers += _read_elf(member).containers
        else:
            code.containers.update(found.images for found in find_fatbins(member) if found.images)
        position += _MEMBER_HEADER_BYTES + member.size + member.size % 2
    raise Unreadable(f"has more than {MAX_MEMBERS:,} members, which is the limit")


def _read_impostor(window: Window) -> Code:
    if window.head(HEAD_BYTES).startswith(b"version https://git-lfs"):
        raise Unreadable("is a Git LFS pointer; `git lfs pull` fetches the file")
    raise Unreadable("is named like a binary but does not begin like one" if window.size else "is empty")
