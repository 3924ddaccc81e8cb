"""Fatbins, found anywhere in a file in one pass from start to end. The layout is as observed: see docs/binaries.md."""

import re
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import lz4.block

from smtriage.binaries.images import Container, Image, Kind, Unreadable
from smtriage.binaries.window import Window
from smtriage.hardware import Target, Version

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAGIC = struct.pack("<I", 0xBA55ED50)
MAX_ENTRIES = 200_000

_SIGNATURE = MAGIC + struct.pack("<HH", 1, 16)  # the version and the header's size; the payload's size follows
_HEADER = struct.Struct("<8xQ")
_ENTRY = struct.Struct("<H2xIQI4xHHI8xQ8xQ")
_KINDS: dict[int, Kind] = {1: "ptx", 2: "cubin", 8: "lto"}
_SUFFIXES = {0x100000: "a", 0x200000: "f"}
_ZSTD, _LZ4 = 0x8000, 0x2000
_PLAUSIBLE_SM = range(10, 1000)
_LARGEST_STUB = 2**15
_SIGN_OF_CODE = {"cubin": re.compile(rb"\0\.text\.[^\0]"), "ptx": re.compile(rb"\.(?:entry|func)\b")}


class _Entry(NamedTuple):
    kind: int
    header_size: int
    size: int
    compressed_size: int
    minor: int
    major: int
    sm: int
    flags: int
    inflated_size: int


@dataclass(frozen=True, slots=True)
class Fatbin:
    start: int  # in the outermost file, as Window.start is
    size: int
    images: Container  # none for a link stub, or a .cu file without kernels


def find_fatbins(window: Window) -> Iterator[Fatbin]:
    """What only begins like one is passed over: the caller knows where there had to be one."""
    allowance = iter(range(MAX_ENTRIES))
    position = 0
    while (start := window.find(_SIGNATURE, position)) is not None:
        fatbin = _fatbin_at(window, start, allowance)
        position = start + (fatbin.size if fatbin else len(_SIGNATURE))
        if fatbin:
            yield fatbin


def _fatbin_at(window: Window, start: int, allowance: Iterator[int]) -> Fatbin | None:
    position = start + _HEADER.size
    if position > window.size:
        return None
    end = position + _HEADER.unpack(window.read(start, _HEADER.size))[0]
    images, holds_code = set[Image](), False
    for _ in allowance:
        if position == end:
            return Fatbin(window.start + start, end - start, frozenset(images if holds_code else ()))
        if not position + _ENTRY.size <= end <= window.size:
            return None
        entry = _Entry(*_ENTRY.unpack(window.read(position, _ENTRY.size)))
        payload, position = position + entry.header_size, position + entry.header_size + entry.size
        if entry.header_size < _ENTRY.size or position > end or entry.sm not in _PLAUSIBLE_SM:
            return None
        images.add(_image(entry))
        holds_code = holds_code or _holds_code(entry, window.part(payload, entry.size))
    raise Unreadable(f"has more than {MAX_ENTRIES:,} fatbin entries, which is the limit")


def _image(entry: _Entry) -> Image:
    kind = _KINDS.get(entry.kind, "unknown")
    suffix = next((suffix for flag, suffix in _SUFFIXES.items() if entry.flags & flag), "")
    return Image(kind, Target(entry.sm, suffix), Version(f"{entry.major}.{entry.minor}") if kind == "ptx" else None)


def _holds_code(entry: _Entry, payload: Window) -> bool:
    """Only an image that is small enough to be a stub is looked into."""
    sign = _SIGN_OF_CODE.get(_KINDS.get(entry.kind, "unknown"))
    if not sign or max(entry.size, entry.inflated_size) > _LARGEST_STUB:
        return True
    data = payload.head(entry.size)
    try:
        if entry.flags & _ZSTD:
            data = zstd.ZstdDecompressor().decompress(data[: entry.compressed_size], _LARGEST_STUB)
        elif entry.flags & _LZ4:
            data = lz4.block.decompress(data[: entry.compressed_size], uncompressed_size=_LARGEST_STUB)
    except (zstd.ZstdError, lz4.block.LZ4BlockError):
        return True
    is_legible = data.startswith(b"\x7fELF") or b".version" in data
    return not is_legible or bool(sign.search(data))
