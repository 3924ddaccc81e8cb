"""Build targets and version numbers, and the ways they are written."""

import re
from dataclasses import dataclass

_TARGET = re.compile(
    r"""(?:(?:sm|compute|cc)[ _-]?)?
        (?: 0x(?P<hex>[0-9a-f]{3})                               # TensorRT: 0xa03
          | [(\[]?(?P<major>\d{1,2})(?:\.|,\s*|_)(?P<minor>\d)[)\]]?
          | (?P<number>\d{2,4}) )
        (?P<suffix>[af]?)""",
    re.IGNORECASE | re.VERBOSE,
)
_LOWEST_MACRO_VALUE = 300  # from here up a number is ten times the architecture, as in __CUDA_ARCH__


class Version(tuple[int, ...]):
    """A dotted number that compares part by part: 12.10 is above 12.9."""

    written: str

    def __new__(cls, written: str) -> "Version":
        version = super().__new__(cls, map(int, written.split(".")))
        version.written = written
        return version

    def __getnewargs__(self) -> tuple[str]:
        return (self.written,)

    def __str__(self) -> str:
        return self.written


@dataclass(frozen=True, order=True)
class Target:
    """What code is compiled for, such as sm_103a. It need not exist."""

    sm: int
    suffix: str = ""

    @property
    def major(self) -> int:
        return self.sm // 10

    @property
    def minor(self) -> int:
        return self.sm % 10

    @property
    def dotted(self) -> str:
        return f"{self.major}.{self.minor}{self.suffix}"

    def __str__(self) -> str:
        return f"sm_{self.sm}{self.suffix}"


def parse_target(text: str) -> Target | None:
    """Read sm_103a, compute_103, SM 10.3, 10.3f, (10, 3), 103, 1030 or 0xa03."""
    match = _TARGET.fullmatch(text.strip())
    if not match:
        return None
    if match["hex"]:
        major, minor = divmod(int(match["hex"], 16), 256)
        sm = major * 10 + minor
    elif match["major"]:
        sm = int(match["major"]) * 10 + int(match["minor"])
    else:
        sm = int(match["number"])
        if sm >= _LOWEST_MACRO_VALUE:
            sm, remainder = divmod(sm, 10)
            if remainder:
                return None
    return Target(sm, match["suffix"].lower())
