"""Patterns that pass over nearly all of a source tree at the speed of a search. They read lower-case ASCII bytes."""

import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import Any

import re2

from smtriage.claims.grammar import WORDS, phrases_in
from smtriage.hardware import Hardware, Target
from smtriage.patterns import re2_options

_ARCH = r"\b(?:sm|compute)[ _?-]?\d[\d.]{1,3}[afx]?\b"
_NUMBER = r"(?:1[0-2]|[5-9])(?:\.|,\s?)?[\dx]0?[af]?\b"
_FIGURE = r"\d\s?(?:ki?b|bytes)\b|(?:cuda|nvcc|toolkit)\W{1,4}\d\d"
_CARD = r"rtx\W+\d{4}|[1-5]0[5-9]0\W{1,3}(?:sm|cc|compute|is)"
_LABEL = r"(?:sm|compute|arch|cap|cc)[a-z_]{0,12}+(?:\W{0,12}+(?:in|is)\b)?\W{0,12}?"
_LABELLED = rf"{_LABEL}({_NUMBER}(?:\W{{1,4}}{_NUMBER})*)"
_CLOSE_BY = 60  # characters
_AN_ARCH = re.compile(_ARCH.encode())
_NUMBER_AFTER = re.compile(rf"[\w -]{{0,24}}[\"'\])]*\s*[:=,]>?\s*+\W{{0,4}}{_NUMBER}".encode())
_NUMBER_BEFORE = re.compile(rf"\b{_NUMBER}\W{{0,3}}[:#/]\W*(?:\w+\W+){{0,2}}\w*$".encode())


class Prefilter:
    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self._meaning = lru_cache(4096)(self._meaning_of)
        generations = {name for arch in hardware.archs.values() for name in (arch.variant, arch.generation) if name}
        products = (n for n in hardware.names - generations if len(n) > 2 or not hardware.mentions(n)[0].everyday)
        numbers = range(min(hardware.archs), max(hardware.archs) + 9)
        unreal = "|".join(f"{n}{x}" for n in numbers for x in ("", "a", "f") if not hardware.exists(Target(n, x)))
        features, formats = _any_of(WORDS["features"].values()), _any_of(WORDS["number_formats"].values())
        verbs = _any_of(WORDS["tags"][tag] for tag in ("has", "supports", "use", "added", "min"))
        places = _any_of(WORDS["tags"][tag] for tag in ("runs", "runs on", "inside", "outside", "range"))

        self._names = rf"""(?:^|[^a-z0-9]|\dx|\\[nt]|\\u00..)(?:{_spelled(products)}|{_CARD})
                (?:s?$|s?[^a-z0-9]|x\d|sxm|pcie|nvl)
            |\b(?:{_spelled(generations)})s?\b
            |\b(?:sm|compute)_?(?:{unreal})\b"""

        # A name, or an architecture with something that can be claimed of it.
        self.subjects = _compiled(
            rf"""(?s){self._names}
            |{_ARCH}(?:.{{0,30}}{places}.{{0,30}}{_ARCH}|.{{0,12}}{verbs}.{{0,20}}{features}|.{{0,40}}(?:{_FIGURE}))
            |(?:{features}.{{0,16}}{verbs}.{{0,8}}|(?:{_FIGURE}).{{0,40}}){_ARCH}"""
        )
        self.archs = _compiled(rf"{_ARCH}|(capability|\bcc)(?: is)?\W{{1,3}}\d\d?\.\d")
        self._other_values = _compiled(
            rf"""(?s){_FIGURE}|{verbs}.{{0,20}}(?:{features}|{formats})|{features}.{{0,30}}\b(?:on|yes)\b
            |capabilit\w+ [a-z]+ |major\W+\d|\?\?\?"""
        )
        self._values = re.compile(rf"{_LABELLED}|({_spelled(generations)})\b".encode())

    @cached_property
    def names(self) -> Any:
        return _compiled(self._names)

    def is_about_an_arch(self, subject: bytes) -> bool:
        return bool(_AN_ARCH.search(subject))

    def may_be_wrong(self, name: bytes, before: bytes, after: bytes) -> bool:
        """Whether anything around a name could be a value that does not fit it."""
        is_a_generation = name.isalpha()  # these are common, and what is said of one stands close to it
        own = self._meaning(name)
        around = before[-_CLOSE_BY:] + after[:_CLOSE_BY] if is_a_generation else before + after
        found = self._values.findall(around)
        values = (b"sm " + numbers if numbers else other for numbers, other in found if numbers or not is_a_generation)
        return any(own.isdisjoint(self._meaning(value)) for value in values) or bool(
            _NUMBER_AFTER.match(after) or _NUMBER_BEFORE.search(before[-40:]) or self._other_values.search(around)
        )

    def _meaning_of(self, written: bytes) -> frozenset[int]:
        """Nothing for a list of numbers, which takes the pairer to read."""
        is_a_list = re.match(rb"sm [\w.]+\W", written)
        mentions = [] if is_a_list else self._hardware.mentions(written.decode())
        return frozenset(arch.sm for mention in mentions[:1] for arch in mention.archs)


prefilter_for = cache(Prefilter)


def _spelled(names: Iterable[str]) -> str:
    return "|".join("[^a-z0-9]?".join(re.findall(r"[a-z]+|\d+", name.lower())) or "\\?" for name in sorted(names)[::-1])


def _any_of(lists: Iterable[str]) -> str:
    words = (phrase.replace(" ", ".") for listed in lists for phrase in phrases_in(listed) if phrase[0].isalpha())
    return rf"\b(?:{'|'.join(word for word in words if word.isascii())})s?\b"


def _compiled(pattern: str) -> Any:
    return re2.compile(re.sub(r"\n\s*", "", pattern).encode(), re2_options(for_bytes=True))
