"""The gates' edits as one patch."""

from collections import defaultdict
from collections.abc import Iterable

from smtriage.edits import Edit, apply_edits, unified_diff
from smtriage.files import Document
from smtriage.gates.gate import Gate


def patch(documents: Iterable[Document], gates: Iterable[Gate]) -> bytes:
    """A unified diff that `git apply` takes. The gates may be those of several GPUs."""
    edits: dict[str, list[Edit]] = defaultdict(list)
    for gate in gates:
        edits[gate.path] += gate.edits
    changed = sorted((document for document in documents if edits.get(document.path)), key=lambda found: found.path)
    return b"".join(unified_diff(document, apply_edits(document, edits[document.path])) for document in changed)
