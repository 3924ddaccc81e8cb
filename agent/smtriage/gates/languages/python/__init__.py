"""Python."""

from smtriage.gates.languages.python.source import PythonSource

__all__ = ["PythonSource"]
