"""Many gates' edits as one patch."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from smtriage.edits import Edit, apply_edits, unified_diff
from smtriage.files import Document
from smtriage.gates.expression import Span
from smtriage.gates.gate import Gate


def patch(documents: Iterable[Document], gates: Iterable[Gate]) -> bytes:
    """A unified diff that `git apply` takes. The gates may be those of several GPUs."""
    groups: dict[str, set[tuple[Edit, ...]]] = defaultdict(set)
    for gate in gates:
        if gate.edits:
            groups[gate.path].add(gate.edits)
    changed = {document.path: document for document in documents if document.path in groups}
    return b"".join(
        unified_diff(document, apply_edits(document, combine(document.text, groups[path])))
        for path, document in sorted(changed.items())
    )


def combine(text: str, groups: Iterable[Sequence[Edit]]) -> list[Edit]:
    """One edit for each span. Insertions share their brackets, and an array's size grows by what each one adds."""
    by_span: dict[Span, list[str]] = defaultdict(list)
    for edit in (edit for group in groups for edit in group):
        by_span[Span(edit.start, edit.end)].append(edit.replacement)
    combined = []
    for (start, end), replacements in sorted(by_span.items()):
        if (size := text[start:end]).isdecimal():
            replacements = [str(int(size) + sum(int(grown) - int(size) for grown in replacements))]
        combined.append(Edit(start, end, "".join(sorted(set(replacements), key=_closing_last))))
    return combined


def spliced(text: str, edits: Sequence[Edit], start: int = 0) -> str:
    """`start` is where this piece of text begins in its file."""
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start - start], edit.replacement]
        position = edit.end - start
    return "".join([*pieces, text[position:]])


class Shifts:
    """Where an offset lies once the edits are made, past whatever was inserted at it."""

    def __init__(self, edits: Sequence[Edit]) -> None:
        self._starts = [edit.start for edit in edits]
        self._growth = [0, *accumulate(len(edit.replacement) - (edit.end - edit.start) for edit in edits)]

    def after(self, offset: int) -> int:
        return offset + self._growth[bisect_right(self._starts, offset)]


def _closing_last(replacement: str) -> tuple[bool, str]:
    return replacement == ")", replacement
