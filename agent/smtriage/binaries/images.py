"""What a binary holds, whichever GPU is asked about."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from smtriage.hardware import Target, Version

Kind = Literal["cubin", "ptx", "lto", "unknown"]

_PREFIXES = {"cubin": "sm", "ptx": "compute", "lto": "lto", "unknown": "unknown"}


class Unreadable(Exception):
    """A file is damaged, or past a limit. The message completes a sentence that starts with "it"."""


@dataclass(frozen=True, order=True)
class Image:
    """One build of some kernels."""

    kind: Kind
    target: Target
    ptx: Version | None = None  # the version of the PTX language

    def __str__(self) -> str:
        """As nvcc's `code=` spells it."""
        return f"{_PREFIXES[self.kind]}_{self.target.sm}{self.target.suffix}"


# Builds of the same kernels, of which the driver loads one.
Container = frozenset[Image]


@dataclass
class Code:
    containers: Counter[Container] = field(default_factory=Counter)
    relocatable: frozenset[Image] = frozenset()  # of the parts that were linked into one of the containers
    linked: bool = True  # a library or a program, rather than a part of one
    problem: str | None = None  # why there may be more than this

    @property
    def images(self) -> list[Image]:
        return sorted(self.relocatable.union(*self.containers))
