"""From documents to ranked gates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from smtriage.files import Document
from smtriage.gates.expression import MAX_NESTING
from smtriage.gates.gate import Gate, rank
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.survey import survey
from smtriage.gates.judging.wording import describe, one_line
from smtriage.gates.languages import front_end
from smtriage.gates.patching.diff import combine, spliced
from smtriage.gates.patching.proof import proved_edits
from smtriage.gates.project import Project
from smtriage.gates.site import Source
from smtriage.hardware import Arch, Hardware

_NAMED_IN_A_NOTICE = 3


@dataclass(frozen=True)
class GateSearch:
    gates: list[Gate]
    notices: list[str]


class Codebase:
    """Source that is parsed once and can then be asked about any number of GPUs."""

    def __init__(self, documents: Iterable[Document], hardware: Hardware) -> None:
        self._hardware = hardware
        sources = (source(document) for document in documents if (source := front_end(document.path)))
        self._project = Project(sources, hardware)

    def gates(self, arch: Arch, like: Arch) -> list[Gate]:
        inquiry = Inquiry(self._project, self._hardware, arch, like)
        by_file: dict[Source, list[Ruling]] = defaultdict(list)
        for ruling in survey(inquiry):
            by_file[ruling.site.source].append(ruling)
        return sorted((gate for source, own in by_file.items() for gate in _gates(inquiry, source, own)), key=rank)

    @property
    def notices(self) -> list[str]:
        """About the files that have been parsed so far."""
        sources = self._project.sources
        troubles = {
            "did not parse in full, and what did was read": [one for one in sources if one.damaged],
            f"had code nested over {MAX_NESTING} deep, which was not read": [one for one in sources if one.too_deep],
        }
        return [_notice(trouble, found) for trouble, found in troubles.items() if found]


def find_gates(documents: Iterable[Document], arch: Arch, like: Arch, hardware: Hardware) -> GateSearch:
    codebase = Codebase(documents, hardware)
    return GateSearch(codebase.gates(arch, like), codebase.notices)


def _gates(inquiry: Inquiry, source: Source, rulings: list[Ruling]) -> Iterator[Gate]:
    proved = proved_edits(inquiry, source, rulings)
    for ruling in rulings:
        gate, span = describe(inquiry, ruling), ruling.site.span
        if ruling.verdict == "excluded" and (edits := proved.get(ruling.site)):
            inside = [edit for edit in combine(source.text, [edits]) if edit.start >= span.start]
            gate = replace(
                gate, edits=tuple(edits), patched=one_line(spliced(source.at(span), inside, span.start), source.comment)
            )
        yield gate


def _notice(trouble: str, sources: list[Source]) -> str:
    paths = [source.document.path for source in sources]
    listed = ", ".join(paths[:_NAMED_IN_A_NOTICE]) + (", ..." if len(paths) > _NAMED_IN_A_NOTICE else "")
    return f"{len(paths)} source file{'s' * (len(paths) > 1)} {trouble}: {listed}"
