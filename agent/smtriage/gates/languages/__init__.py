"""The front ends. To add a language, write its Source and give it a line here."""

import re
from pathlib import PurePath

from smtriage.gates.languages.cmake import CMakeSource
from smtriage.gates.languages.cpp import CppSource
from smtriage.gates.languages.python import PythonSource
from smtriage.gates.languages.scripts import ScriptSource
from smtriage.gates.site import Source

_FILE_NAMES: dict[type[Source], str] = {
    PythonSource: r".*\.pyi?",
    CppSource: r".*\.(?:c|cc|cpp|cxx|cu|cuh|h|hh|hpp|hxx|inl|inc|ipp|tpp)",
    CMakeSource: r"CMakeLists\.txt|.*\.cmake(?:\.in)?",
    ScriptSource: r".*\.(?:sh|bash|zsh|bat|ps1|env|ya?ml|toml|cfg|hcl|mk|mak|dockerfile)"
    r"|(?:Dockerfile|Containerfile|(?:GNU)?Makefile)(?:[._-].*)?(?<!\.md)(?<!\.rst)",
}
_PATTERNS = {front_end: re.compile(pattern, re.IGNORECASE) for front_end, pattern in _FILE_NAMES.items()}


def front_end(path: str | PurePath) -> type[Source] | None:
    name = PurePath(path).name
    return next((source for source, pattern in _PATTERNS.items() if pattern.fullmatch(name)), None)


def is_source(path: str | PurePath) -> bool:
    return front_end(path) is not None
