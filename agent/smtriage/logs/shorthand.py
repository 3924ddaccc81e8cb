"""Names of GPUs that only a bug report would use: "my 5090", "50 series", a bare (12, 0)."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

from smtriage.hardware import Hardware, Mention, parse_target
from smtriage.logs.chunks import compile_bytes

_MOST_MENTIONS = 24  # on one line

_BARE_MODEL = re.compile(
    r"""(?<![a-wyz\d.:=#_/-]) \d\d[1-9]0(?:[ ]?(?:ti|super)|d)? (?=(?:s|(?<=[a-z])\d\d?gb?)?(?![a-z\d%_/-]|[.,:]\d))
        (?![ ]?(?:(?!is|has|was|does|run|work|fail|give|get|die|crash|throw|hang|refuse|card|gpu|wheel|user)[a-z]+s\b
          | [kmg]i?b\b | passed | [个条次步]))""",
    re.IGNORECASE | re.VERBOSE,
)
# Without a sign around them (§), four digits are only a number. The weak signs count in a sentence with few numbers.
_SIGN = re.compile(
    r"""(?:\b(?:my|our|nvidia|geforce|gpus?|cards?|graphics)[:*| ]{0,5}|\bhardware\W{0,3}:.*[ ]
        |[\u3000-\u9fff，][ ]?|(?:\b[1248]|rt)[x×*])§(?![ ](?:is|has)[ ]\d)
      | §[ ]?(?:d\b|ti|super|laptop|mobile|gpu|card|\(?\d\d?[ ]?gb?\b|[\u3000-\u9fff]) | ^§$""",
    re.IGNORECASE | re.VERBOSE,
)
_WEAK_SIGN = re.compile(
    r"""\b(?:on|an?|the|with|using|one|dual|two|\d[ ]?[x×*])[ ]?§
        (?![ ](?!run|work|fail|crash|\w*thing)[a-z]+(?:ed|ing)\b)
      | (?:support|upgrad|gpu|card).*\b(?:for|to|from|is|and|or)[ ]§ | §.*(?:support|crash|refuse|wheel|not[ ]work)
      | \b(?:works?|fine|fails?|but)[ ]for[ ]§ | [a-z][ ]\(§\) | [a-z],[ ]§,[ ][a-z]
      | ^(?:[\#\s]*\[[\w ]+\]:?[ ]?)?§
        (?:[ ](?:on|with|under)[ ]|.*(?:fail|error|kernel|issue|problem|cud[an]|torch))""",
    re.IGNORECASE | re.VERBOSE,
)
_MOST_NUMBERS_IN_A_SENTENCE = 5
_CLIPPED_MODEL = re.compile(r"([RG]TX \d{3})\.\.\.")  # by nvidia-smi's table
_SERIES = re.compile(r"\b[RG]TX[ -]?(\d0)(?:xx|x0|\b)|(?<![\d.])(\d0)(?:[ -]series|xx\b| ?系)", re.IGNORECASE)
_CAPABILITY = re.compile(
    r"""major[=:][ ]?(\d\d?,?[ ]minor[=:][ ]?\d)\b
      | (?:^|KeyError:[ ]|_capability\(\d?\)(?:[ ]returns)?[ :=>-]{1,4}
          |(?:got|found|current|is):?[ ]) (\(\d\d?,[ ]?\d\))
      | (?:\bcompute=|Minor[ ]version[ ]number:[ ]{1,9}|\(CC\)[ ]|KeyError:[ ]'? | \b(?:sm|arch)= | target[ ]=[ ]"cuda:
          | _capability:[ ]{5,60} | GPUs[ ]detected:[ ] | detected[ ]CUDA[ ]architecture\(s\):[ ]{1,3} | _NATIVE=
          | \barchitecture[ ]\() (\d\d?\.\d|\d{2,3})[af]?\b(?!\.\d)
      | (?:\b(?:arch|architecture|sm|capability)\b.{0,120}\b(?:got|found|current(?:[ ]one)?(?:[ ]is)?):?
          | \barch\w{0,9}[ ]list[ ](?:set[ ])?to | (?:unsupported|unknown)[ ](?:cuda[ ]|gpu[ ])?(?:arch\w{0,9}|sm):?)
        [ ]\(?(\d\d?\.\d|\d{2,4}|0x\w{3})[af]?\b(?!\.\d|,[ ]?\d\))""",
    re.IGNORECASE | re.VERBOSE,
)
_SPEAKS_OF_CAPABILITY = re.compile(r"capabilit|\bsm|arch|major|compute|keyerror|cuda:|^\(\d+, ?\d\)$")
_SHORTHAND_HINTS = (
    r"(?:\b|_)(?:sm|compute)[ _-]?\d",
    r"capabilit|compute[ _-]?cap|compute=\d|major[=:]|\bcc[ :=]*\d|\barch|cuda[ _-]?arch|unsupported sm|sm[ _]?version",
    r"KeyError|\bsm=\d|target = .cuda:|_NATIVE=|\(\d\d?, ?\d\)\s*$",
    r"\xe7\xae\x97\xe5\x8a\x9b|\xe8\x83\xbd\xe5\x8a\x9b",  # two Chinese words for capability
    r"(?:^|[ x*\x80-\xbf])(?:[1-5]0[5-9]0|16[356]0)(?:[^\d.:]|[.:]\s|\.?$)|\d0(?:[ -]series|xx\b| ?\xe7\xb3\xbb)",
)


@cache
def mention_hints(hardware: Hardware) -> list[str]:
    """Patterns, over bytes, for the lines that may mention a GPU."""
    words = sorted({re.split(r"[^a-z0-9]", name.lower())[0] for name in hardware.names} - {""})
    named = (
        rf"(?:\b|_){word}(?:[^a-z]|$)" if word.isalpha() else rf"(?:\b|_|\dx){word}(?:\b|[_spnx])" for word in words
    )
    return [*named, *_SHORTHAND_HINTS]


@cache
def _any_hint(hardware: Hardware) -> Any:
    return compile_bytes(mention_hints(hardware))


@lru_cache(maxsize=4096)  # a log's environment is read before and after its failure is known
def mentions_in(text: str, hardware: Hardware) -> tuple[Mention, ...]:
    """The scanner's mentions and these, in order."""
    if not _any_hint(hardware).search(text.encode()):
        return ()
    mentions = hardware.mentions(text)[:_MOST_MENTIONS]
    for extra in islice(chain(_models(text, hardware), _capabilities(text, hardware)), _MOST_MENTIONS):
        if not any(extra.start < mention.end and mention.start < extra.end for mention in mentions):
            mentions.append(extra)
    return tuple(sorted(mentions, key=lambda mention: mention.start))


def _models(text: str, hardware: Hardware) -> Iterator[Mention]:
    for match in islice(_BARE_MODEL.finditer(text), _MOST_MENTIONS):
        context = f"{text[: match.start()][-80:]}§{text[match.start() + 4 :][:80]}"
        is_sentence = len(re.findall(r"\b\d[\d.]*", context)) < _MOST_NUMBERS_IN_A_SENTENCE
        if _SIGN.search(context) or (is_sentence and _WEAK_SIGN.search(context)):
            for mention in hardware.mentions(f"RTX {match[0]}") or hardware.mentions(f"GTX {match[0]}"):
                yield replace(mention, start=match.start(), end=match.end())
    for match in _CLIPPED_MODEL.finditer(text):
        for mention in hardware.mentions(f"{match[1]}0"):
            yield replace(mention, start=match.start(), end=match.end())
    for match in _SERIES.finditer(text):
        for mention in hardware.mentions(f"RTX {match[1] or match[2]}80"):  # every series has one
            yield replace(mention, start=match.start(), end=match.end(), kind="generation", gpus=())


def _capabilities(text: str, hardware: Hardware) -> Iterator[Mention]:
    for match in _CAPABILITY.finditer(text) if _SPEAKS_OF_CAPABILITY.search(text.lower()) else ():
        start, end = match.span(match.lastindex or 0)
        target = parse_target(re.sub(r",? minor[=:] ?", ".", text[start:end]))
        if target and target.sm in hardware.archs:
            yield Mention(start, end, text[start:end], "target", (hardware.archs[target.sm],), target=target)
