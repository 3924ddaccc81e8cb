"""C, C++ and CUDA, with the preprocessor."""

from smtriage.gates.languages.cpp.source import CppSource

__all__ = ["CppSource"]
