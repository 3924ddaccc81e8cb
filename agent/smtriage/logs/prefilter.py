"""The patterns that pick a long log's interesting lines, and how they narrow when they prove common."""

import re
import string
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import re2

from smtriage.logs.chunks import byte_options, compile_bytes

Role = Literal["specific", "broad", "hint"]

_EXCEPTION = r"[a-z](?-i:Error|Exception):"
_SPELLINGS = {" ": r"(?:\s|\xc2\xa0)+", "'": r"(?:'|\xe2\x80[\x98\x99])", '"': r'(?:\\?"|\xe2\x80[\x9c\x9d])'}
_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in string.punctuation} | _SPELLINGS)
# "KV cache" may stand on every line of a healthy log. Beside one of these it is still looked at.
_TROUBLE = (
    r"(?:\b(?:no|not|only|too|must|needs)\b|n't|cannot|unable|unknown|error|fail|fatal|abort|assert|exception|invalid"
    r"|insufficient|exceed|\xe4\xb8\x8d|\xe6\x97\xa0)"  # the last two are the Chinese for "not"
)
_CLAUSE = r"[^\n,;\[]*?"
# Prompts and counters have those words too. An anchor that is common even so is looked for only after one of these.
_REPORT = r"(?:(?:error|fatal|failed|what\(\)) *:|(?-i:ERROR|FATAL|\[E\]))[^\n]*?"


def _literal(anchor: str) -> str:
    """A pattern for the words, also as a web page or a narrow terminal would have them."""
    return anchor.translate(_ESCAPES)


@dataclass(frozen=True)
class Prefilter:
    """Specific and broad anchors are literals that mark failures. Hints are patterns that mark the environment."""

    specific: Sequence[str]
    broad: Sequence[str]
    hints: Sequence[str]
    kind_of: Callable[[str], Hashable]

    def role(self, index: int) -> Role:
        if index < len(self.specific):
            return "specific"
        return "broad" if index < len(self.specific) + len(self.broad) else "hint"

    def matching(self, line: bytes) -> frozenset[int]:
        return frozenset(self._set.Match(line) or ())

    @cached_property
    def union(self) -> Any:
        """Shared by all the logs of a set, since RE2 is slow until it has seen some text."""
        return self.narrowed((), ())

    def narrowed(self, common: Collection[int], still_common: Collection[int]) -> Any:
        """A common pattern is given up, unless it is specific: then it needs a word of trouble on its line."""
        narrowed = {index for index in common if self.role(index) == "specific"}
        kept = {index for index in narrowed if re.search(_TROUBLE, self.specific[index].lower())}
        patterns = [pattern for index, pattern in enumerate(self._patterns) if index not in common or index in kept]
        if words := self._any_of((narrowed - kept).intersection(still_common)):
            patterns.append(f"{_REPORT}(?:{words})")
        if words := self._any_of((narrowed - kept).difference(still_common)):
            patterns += [f"{_TROUBLE}{_CLAUSE}(?:{words})", f"(?:{words}){_CLAUSE}{_TROUBLE}", f"un(?:{words})"]
        re2.purge()  # or RE2's cache keeps each earlier union, and all the states that it has built
        return compile_bytes([*patterns, _EXCEPTION])

    def _any_of(self, indexes: Collection[int]) -> str:
        return "|".join(self._patterns[index] for index in sorted(indexes))

    @cached_property
    def _patterns(self) -> list[str]:
        return [*map(_literal, self.specific), *map(_literal, self.broad), *self.hints]

    @cached_property
    def _set(self) -> Any:
        patterns = re2.Set.SearchSet(byte_options())
        for pattern in self._patterns:
            patterns.Add(f"(?m){pattern}".encode())
        patterns.Compile()
        return patterns
