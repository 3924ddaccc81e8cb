"""The compiler that really ran, which is often not the one on the PATH."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from smtriage.hardware import Hardware, Version
from smtriage.logs.patterns import table

COMPILER_HINTS = (r"compilation tools|compiler identification|nvrtc version", r"bin[/\\]+(?:ptxas|nvcc)")

_COMPLAINT = re.compile(
    r"""\b(?P<ptxas>ptxas(?:-[a-z]+)?)(?:\.exe)?\b.{0,200}?(?:fatal|error|does[ ]not[ ]support|too[ ]old)
      | \b(?P<nvrtc>nvrtc)(?:\b|_).{0,60}?(?:error|fail)
      | \b(?P<nvcc>nvcc)(?:\.exe)?\b.{0,20}?(?:fatal|error)
      | \b(?P<llvm>LLVM[ ]ERROR|is[ ]not[ ]a[ ]recognized[ ]processor)""",
    re.IGNORECASE | re.VERBOSE,
)
_PROGRAM = re.compile(
    r"(?<![^\s'\"`=(\[])(?P<path>(?:[A-Za-z]:\\[^\"':\n]{0,200}?|[\w.~/+-]{0,300})[/\\]"
    r"(?P<name>ptxas(?:-[a-z]+)?|nvcc)(?:\.exe)?)(?![\w/\\-])"
)
_PTXAS_VARIANT = re.compile(r"\bptxas-[a-z]+(?= +(?:fatal|error))")
_VERSION_IN_PATH = re.compile(r"cuda(?:toolkit)?[-_/\\]+v?(\d\d?\.\d\d?)\b", re.IGNORECASE)
_PACKAGE_IN_PATH = re.compile(r"(?<=-packages[/\\])\w+|(?<=[/\\])triton(?=[/\\])")
_NEWEST_PTX = re.compile(r"current version is '(\d{1,2}\.\d)'")
_OWN_VERSION = r"\b[ :=(]{1,3}(?:version|is|release)?[ :=]{0,3}v?(\d\d\.\d)\b"
_RUN_BY_TRITON = re.compile(r"[/\\]triton[/\\]|\btriton\.\w+\.|PTXASError|Triton PTX codegen|NoTritonConfigs")


@dataclass(frozen=True)
class Compiler:
    name: str  # nvcc, ptxas, ptxas-blackwell, nvrtc or llvm
    version: Version | None = None  # of the CUDA toolkit that it comes from
    path: str | None = None
    bundled_with: str | None = None  # the package that brought its own copy

    def __str__(self) -> str:
        owner = self.bundled_with and f"in {self.bundled_with}"
        return " ".join(str(part) for part in (self.name, self.version, owner) if part)

    def as_shipped(self, packages: Mapping[str, str]) -> "Compiler":
        """With the version that this release of its package is known to bundle."""
        release = ".".join(packages.get(self.bundled_with or "", "").split(".")[:2])
        known = table("versions")["bundled"].get(f"{self.bundled_with} {release}", {}).get(self.name)
        return replace(self, version=Version(known)) if known and not self.version else self


def find_compiler(
    texts: Sequence[str], hardware: Hardware, toolkit: Version | None, runtime: Version | None
) -> Compiler | None:
    """From the first complaint. `toolkit` is the visible release, and `runtime` the framework's own."""
    text = "\n".join(text for text in texts if re.search("ptx|nv[cr]|triton|llvm|processor", text.lower()))
    if not (complaint := _COMPLAINT.search(text)):
        return None
    tool = complaint.lastgroup or ""
    if tool == "nvrtc":  # PyTorch and CuPy load the NVRTC of the release that they were built with
        return Compiler(tool, _stated_version(tool, text, hardware) or runtime)
    by_triton = "triton" if tool != "nvcc" and _RUN_BY_TRITON.search(text) else None
    if tool == "llvm":
        return Compiler(tool, bundled_with=by_triton)
    programs = list(_PROGRAM.finditer(text))
    own = next((program for program in programs if program["name"].startswith(tool)), None)
    # nvcc runs the ptxas beside it, and Triton runs its own unless it is told otherwise.
    folder = own["path"] if own else programs[0]["path"] if programs and not by_triton else ""
    bundled_with = _first(_PACKAGE_IN_PATH, folder) if folder else by_triton
    in_path = _first(_VERSION_IN_PATH, folder)
    version = _stated_version(tool, text, hardware) or (Version(in_path) if in_path else None)
    name = own["name"] if own else (tool == "ptxas" and _first(_PTXAS_VARIANT, text)) or tool
    return Compiler(name, version or (None if bundled_with else toolkit), own["path"] if own else None, bundled_with)


def _stated_version(tool: str, text: str, hardware: Hardware) -> Version | None:
    ptx = _first(_NEWEST_PTX, text) if tool == "ptxas" else None
    if ptx and (toolkit := hardware.first_toolkit_with_ptx(Version(ptx))):
        return toolkit.version
    stated = _first(re.compile(rf"\b{tool}{_OWN_VERSION}", re.IGNORECASE), text)
    return Version(stated) if stated else None


def _first(pattern: re.Pattern[str], text: str) -> str | None:
    match = pattern.search(text)
    return match[match.lastindex or 0] if match else None
