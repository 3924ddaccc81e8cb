"""Whether a binary, and the package that it belongs to, runs on one GPU."""

from dataclasses import dataclass, field
from typing import Literal

Runs = Literal["yes", "partly", "no", "uncertain"]


@dataclass(frozen=True, kw_only=True)
class Binary:
    path: str  # a wheel's member follows the wheel's own path: dist/pkg.whl/pkg/_C.so
    targets: tuple[str, ...]  # "sm_100a" for a cubin, "compute_90" for PTX, "lto_90" for link-time IR
    runs: Runs
    via: Literal["cubin", "ptx"] | None  # "ptx" as soon as some of the code has nothing better
    arch: str
    reason: str  # one sentence
    containers: int  # fatbins that hold code: as a rule, one for each .cu file
    running: int  # those of them that the GPU can load
    driver: str | None = None  # the oldest that compiles this PTX
    package: str = ""  # the name of its Package
    covered_by: str | None = None  # the same file built for another architecture, which does run


@dataclass(frozen=True, kw_only=True)
class Package:
    """An installed distribution or a wheel; or, for files of neither, a library or a folder of kernels."""

    name: str
    version: str | None
    path: str
    arch: str
    runs: Runs
    reason: str  # one sentence
    containers: int
    running: int
    advice: str | None = None
    rebuild: dict[str, str] = field(default_factory=dict)  # build system -> its spelling of the targets
    binaries: tuple[Binary, ...] = field(default=(), metadata={"json": False})

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}" if self.version else self.name
