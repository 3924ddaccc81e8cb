"""The compiler that really ran, which is often not the one on the PATH."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from smtriage.hardware import Hardware, Version
from smtriage.logs.line import Line

COMPILER_HINTS = (r"compilation tools", r"compiler identification", r"bin[/\\]+(?:ptxas|nvcc)", r"nvrtc version")

_COMPLAINS = {
    "ptxas": r"\bptxas(?P<variant>-[a-z]+)?(?:\.exe)?\b[^\n]{0,200}?(?:fatal|error|does not support|too old)|PTXASError",
    "nvrtc": r"\bnvrtc(?:\b|_)[^\n]{0,60}?(?:error|fail)",
    "nvcc": r"\bnvcc(?:\.exe)?\b[^\n]{0,20}?(?:fatal|error)",
    "llvm": r"\bLLVM ERROR|is not a recognized processor for this target",
}
_COMPLAINT = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _COMPLAINS.items()), re.IGNORECASE)
_PROGRAM = re.compile(
    r"(?<![^\s'\"`=(\[])(?P<path>(?:[A-Za-z]:\\[^\"':\n]{0,200}?|[\w.~/+-]{0,300})[/\\]"
    r"(?P<name>ptxas(?:-[a-z]+)?|nvcc)(?:\.exe)?)(?![\w/\\-])"
)
_VERSION_IN_PATH = re.compile(r"cuda(?:toolkit)?[-_/\\]+v?(\d\d?\.\d\d?)\b", re.IGNORECASE)
_PACKAGE_IN_PATH = re.compile(r"-packages[/\\]+(\w+)|[/\\](triton)[/\\]")
_NEWEST_PTX = re.compile(r"current version is '(\d{1,2}\.\d)'")
_OWN_VERSION = re.compile(
    r"\b(?P<name>ptxas|nvrtc)\b[ :=(]{1,3}(?:version|is|release)?[ :=]{0,3}v?(\d\d\.\d)\b", re.IGNORECASE
)
# Whose traceback it is when the compiler's path is not shown. Triton's own ptxas wins over the toolkit's.
_RUN_BY_TRITON = re.compile(r"[/\\]triton[/\\]|\btriton\.\w+\.|PTXASError|Triton PTX codegen|NoTritonConfigs")


@dataclass(frozen=True)
class Compiler:
    name: str  # nvcc, ptxas, ptxas-blackwell, nvrtc or llvm
    version: Version | None = None  # of the CUDA toolkit that it comes from
    path: str | None = None
    bundled_with: str | None = None  # the package that brought its own copy

    def __str__(self) -> str:
        return " ".join(
            filter(None, (self.name, str(self.version or ""), self.bundled_with and f"in {self.bundled_with}"))
        )


def find_compiler(
    lines: Sequence[Line], hardware: Hardware, toolkit: Version | None, runtime: Version | None
) -> Compiler | None:
    """From the first complaint among lines that are ordered by their distance from the failure."""
    complaint = next((match for line in lines if (match := _COMPLAINT.search(line.text))), None)
    if not complaint:
        return None
    name = next(name for name in _COMPLAINS if complaint[name])
    text = "\n".join(
        line.text for line in lines if any(word in line.text.lower() for word in ("ptx", "nv", "triton", "version"))
    )
    programs = [] if name in ("llvm", "nvrtc") else list(_PROGRAM.finditer(text))
    own = next((program for program in programs if program["name"].startswith(name)), None)
    by_triton = name in ("ptxas", "llvm") and bool(_RUN_BY_TRITON.search(text))
    program = own or (None if by_triton else next(iter(programs), None))  # nvcc runs the ptxas beside it
    if program:
        package = _PACKAGE_IN_PATH.search(program["path"])
        bundled_with = (package[1] or package[2]) if package else None
    else:
        bundled_with = "triton" if by_triton else None
    # PyTorch and CuPy load the NVRTC of their own CUDA release.
    visible = None if bundled_with or name == "llvm" else runtime if name == "nvrtc" else toolkit
    version = _stated_version(name, text, program["path"] if program else "", hardware) or visible
    return Compiler(
        own["name"] if own else name + (complaint["variant"] or ""), version, own and own["path"], bundled_with
    )


def _stated_version(name: str, text: str, path: str, hardware: Hardware) -> Version | None:
    if (
        name == "ptxas"
        and (ptx := _NEWEST_PTX.search(text))
        and (first := hardware.first_toolkit_with_ptx(Version(ptx[1])))
    ):
        return first.version
    stated = next((match[2] for match in _OWN_VERSION.finditer(text) if match["name"].lower() == name), None)
    in_path = _VERSION_IN_PATH.search(path)
    return Version(stated) if stated else Version(in_path[1]) if in_path else None
