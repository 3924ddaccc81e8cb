"""Where to look. Only code with a hit is parsed, and only the statements that hold one are read."""

import re
from collections.abc import Iterable, Iterator

import re2

from smtriage.gates.expression import Span
from smtriage.gates.site import Source
from smtriage.hardware import load_hardware

_TOPIC = re.compile(
    r"(?<![a-z])(?i:sms?|ccs?|caps?|gpu|target|backend)(?![a-z])|(?i:(?<!se)arch|capab|device_capa|major|gencode)|[a-z]S[Mm]"
)
_KNOWS_THE_DEVICE = re2.compile(rb"(?i)capabilit|\bmajor|sm_?version|\bint sm\b|\(sm\b|[\"']\d{2,3}a?[\"']")
_COMPARED = re.compile(r"""(?:[=!<>]=|[^<>][<>]|\bin|\bcase)[\s(\[{"']*(?:[\d"'a]+,\s*["']?)*$""")
_LISTED = re.compile(r"""(?:(?<![\w\])])\(|[\[{,|]|^\s*)["'(]*\s*$|\b[A-Z_]{3,}\s*=?\s*\(?$|\bk[A-Z]\w*\s*=\s*$""")
_ARCHITECTURES = re.compile(rf"(?<![\w.])(?:{'|'.join(map(str, load_hardware().archs))})(?= ?[,:\]}})])")
_ARITHMETIC = re.compile(r"(?:[*%/+]|<<|>>)\s*$")
_PASSED_ON = re.compile(r"""(?:\barch::Sm\d+|(?:[a-z]\(|[a-z] ?= ?)["']sm_\d+)$""")  # a tag, or a name given to a call
_ASKS = re.compile(r"\b(?:if|elif|return)\b|\b(?:is|has)_")
_BEFORE, _AFTER = 240, 60  # characters around a number in which to look for the topic
_JUST_BEFORE = 30  # characters in which to look for an operator


class Hits:
    """A test can tell two architectures apart only by something that lies between them."""

    def __init__(self, *numbers: int) -> None:
        low, high = min(numbers) // 10, max(numbers) // 10
        majors = "|".join(map(str, range(low, high + 1)))
        packed = rf"(?:(?:{majors})\d|{high + 1}0)"
        exact = "|".join(map(str, numbers))
        names = (
            rf"(?i:\b\w*(?:is|has|wants?|use|enable|supports?)_?(?:\w+_)?sm_?(?:{exact}))",  # has_sm100
            rf"(?:\.|::|\bk|[A-Z]_|__\()(?:SM|Sm|sm)_?{packed}[afAF]?(?:_ALL|_ENABLED)?\b",  # Arch.sm_100a
            rf"(?:compute_|[\"'=](?i:sm)_?){packed}[af]?\b|\b{packed}[af]\b",  # "sm_100", 100a
            rf"(?i:sm)_?(?:{exact})a\w*(?:\.cubin)?[\"']",  # a kernel's name
            r"(?i:minor)\w*(?:\(\))? *(?:[=!<>]=|[<>] *\d|(?:not )?in )",
            r"\w(?:\.|->)m?(?i:sm|arch)\w*(?: / 10)? *[=!]= *[a-zA-Z]",  # plan.sm == device_sm
        )
        bare = (
            rf"\b{packed}[09]?[uU]?\b",  # 100, 1000
            rf"\b(?:{majors})(?:\.\d[af]?|, *[\"']?\d[af]?)\b",  # 10.0, (10, 0)
            r"(?:\[1\]|% 10) *[=!]= *\d\b",  # cap[1] == 0
            rf"\b(?:{majors}|{high + 1})\b" if low != high else rf"[=!]= *{low}\b",  # a major number
        )
        self._pattern = re2.compile(f"({'|'.join(names)})|{'|'.join(bare)}".encode())
        self._passed_by_both = re.compile(rf"(?:>=|[^<]<)\s*\(?(?:{min(numbers)}0?|{low}, {min(numbers) % 10}|{low})$")

    def find(self, source: Source) -> list[int]:
        knows_device = _KNOWS_THE_DEVICE.search(source.code) is not None
        spans = ((Span(*match.span()), bool(match.lastindex)) for match in self._pattern.finditer(source.code))
        return [span.end - 1 for span, is_name in spans if self._counts(source, span, is_name, knows_device)]

    def _counts(self, source: Source, span: Span, is_name: bool, knows_device: bool) -> bool:
        line = source.text[max(span.start - _BEFORE, 0) : span.end].rpartition("\n")[2]
        ending = line[-_JUST_BEFORE:]
        is_lower_bound = self._passed_by_both.search(ending) and not source.text.startswith(">", span.end)
        if is_lower_bound or _is_prose(source, line):
            return False
        if is_name:
            return not _PASSED_ON.search(ending) or bool(_ASKS.search(line))
        return _is_on_topic(source, line[: span.start - span.end], span, knows_device)


def uses(names: Iterable[str], sources: Iterable[Source]) -> Iterator[tuple[Source, list[int]]]:
    pattern = re2.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b".encode("ascii", "replace"))
    return ((source, [match.start() for match in pattern.finditer(source.code)]) for source in sources)


def _is_on_topic(source: Source, before: str, number: Span, knows_device: bool) -> bool:
    """For a number that could be anything. `before` is its line up to it."""
    (start, end), text, just_before = number, source.text, before[-_JUST_BEFORE:]
    if _ARITHMETIC.search(just_before):
        return False
    if _TOPIC.search(before + text[start : end + _AFTER].partition("\n")[0]):
        return True
    is_compared = text[start] in "=![%" or just_before.endswith(('"', "'")) or _COMPARED.search(just_before)
    is_script = source.exported is None
    if not (is_compared or is_script or _LISTED.search(just_before)):
        return False
    if knows_device and (is_compared or len(_ARCHITECTURES.findall(text, max(start - _AFTER, 0), end + _AFTER)) > 1):
        return True
    return _TOPIC.search(text, max(start - _BEFORE, 0), end + 2 * _AFTER) is not None


def _is_prose(source: Source, line: str) -> bool:
    return line.lstrip().startswith(("//", "/*", "* ") if source.comment == "//" else ("#", "from ", "import "))
