"""Finding the source that shuts a GPU out, and widening it."""

from smtriage.gates.gate import RULES, Gate, Place, rank
from smtriage.gates.languages import is_source
from smtriage.gates.patching.diff import patch
from smtriage.gates.search import Codebase, GateSearch, find_gates

__all__ = ["RULES", "Codebase", "Gate", "GateSearch", "Place", "find_gates", "is_source", "patch", "rank"]
