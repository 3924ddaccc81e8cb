"""Where to look. Only a file with a hit is parsed, and only the statements that hold one are read."""

import re
from collections.abc import Iterable

import re2

from smtriage.gates.site import Source

_TOPIC = re.compile(
    rb"(?<![a-z])(?i:sms?|ccs?|caps?|gpu|target|backend)(?![a-z])|(?i:(?<!se)arch|capab|major|gencode)|[a-z]S[Mm]"
)
_ASKS_THE_DEVICE = re2.compile(rb"(?i)capability|\bmajor|[\"']\d\da?[\"']")
_COMPARED = re.compile(rb"(?:[=!<>]=|[<>]|\bin|\bcase)[\s(\[{\"']*(?:[\d\"'a]+,\s*[\"']?)*$")
_LISTED = re.compile(rb"\b(?:86|89|75|10[13]|12[01])\b.*\b(?:86|89|10[13]|110|12[01])\b")
_BEFORE, _AFTER = 240, 60  # characters around a bare number in which to look for the topic


class Hits:
    """A test can tell two architectures apart only by something that lies between them."""

    def __init__(self, *numbers: int) -> None:
        low, high = min(numbers) // 10, max(numbers) // 10
        majors = "|".join(map(str, range(low, high + 1)))
        packed = f"(?:(?:{majors})\\d|{high + 1}0)"
        exact = "|".join(map(str, numbers))
        certain = [
            rf"(?i:\b\w*(?:is|has|wants?|use|enable|supports?)_?(?:\w+_)?sm_?(?:{exact}))",  # has_sm100
            rf"(?:\.|::|\bk|[A-Z]_)(?:SM|Sm|sm)_?{packed}[afAF]?(?:_ALL|_ENABLED)?\b",  # Arch.sm_100a
            rf"(?:compute_|[\"'=](?i:sm)_?){packed}[af]?\b|(?i:sm)_?(?:{exact})a\w*(?:\.cubin)?[\"']|\b{packed}[af]\b",
            r"(?i:minor\w*(?:\(\))? *(?:[=!<>]=|[<>]|(?:not )?in ))",
            r"\w(?:\.|->)m?(?i:sm|arch)\w*(?: / 10)? *[=!]= *[a-zA-Z]",  # plan.sm == device_sm
        ]
        numbers_ = [
            rf"\b{packed}\d?[uU]?\b",
            rf"\b(?:{majors})(?:\.\d[af]?|, *[\"']?\d[af]?)\b",
            r"(?:\]|% 10) *[=!]= *\d\b",
        ]
        numbers_ += [rf"\b(?:{majors}|{high + 1})\b"] if low != high else [rf"(?:[=!]=|<) *(?:{majors})\b"]
        self._pattern = re2.compile(f"({'|'.join(certain)})|{'|'.join(numbers_)}".encode())

    def find(self, source: Source) -> list[int]:
        code = source.code
        asks = _ASKS_THE_DEVICE.search(code) is not None
        found = []
        for match in self._pattern.finditer(code):
            start, end = match.span()
            if not _is_comment(source, start) and (match.lastindex or _is_on_topic(code, start, end, asks)):
                found.append(end - 1)
        return found


def uses(names: Iterable[str], sources: Iterable[Source]) -> dict[Source, list[int]]:
    pattern = re2.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b".encode("ascii", "replace"))
    found = {source: [match.start() for match in pattern.finditer(source.code)] for source in sources}
    return {source: offsets for source, offsets in found.items() if offsets}


def _is_on_topic(code: bytes, start: int, end: int, asks: bool) -> bool:
    near = code[max(start - _BEFORE, 0) : end + _AFTER]
    return bool(
        _TOPIC.search(near) or (asks and _COMPARED.search(code[max(start - 30, 0) : start])) or _LISTED.search(near)
    )


def _is_comment(source: Source, offset: int) -> bool:
    line = source.text[max(offset - _BEFORE, 0) : offset].rpartition("\n")[2].lstrip()
    return line.startswith(("//", "/*", "* ") if source.comment == "//" else ("#", "from ", "import "))
