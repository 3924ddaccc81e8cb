"""Finding the source that shuts a GPU out, and widening it.

hits.py says where to look, languages/ reads the sites there, evaluation/ answers a condition for one architecture,
judging/ decides which sites are gates, and patching/ widens them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from smtriage.gates.gate import RULES, Gate, Place, rank

if TYPE_CHECKING:
    from smtriage.gates.languages import is_source
    from smtriage.gates.patching.diff import patch
    from smtriage.gates.search import Codebase, GateSearch, find_gates

__all__ = ["RULES", "Codebase", "Gate", "GateSearch", "Place", "find_gates", "is_source", "patch", "rank"]

_HOMES = {"is_source": "languages", "patch": "patching.diff"}


def __getattr__(name: str) -> object:
    """Those who only show a Gate do not pay for loading the parsers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'search')}"), name)
