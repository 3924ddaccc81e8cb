"""Which GPUs a compiled file runs on, read from its headers. Nothing is loaded, imported or unpacked to disk."""

from smtriage.binaries.results import Binary, Package

__all__ = ["Binary", "Package"]
