"""An edit counts only once the edited file has been read again, and says what was meant."""

import re
from collections.abc import Sequence

from smtriage.edits import Edit
from smtriage.files import Document
from smtriage.gates.expression import Span
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.protection import protected_code
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.toolkits import oldest_toolkit
from smtriage.gates.patching.diff import Shifts, combine, spliced
from smtriage.gates.patching.proposals import propose
from smtriage.gates.site import Site, Source


def proved_edits(inquiry: Inquiry, source: Source, rulings: Sequence[Ruling]) -> dict[Site, list[Edit]]:
    """For the rulings of one file."""
    proposals = {ruling.site: propose(inquiry, ruling) for ruling in rulings if _may_be_patched(inquiry, ruling)}
    proposals = _apart({site: edits for site, edits in proposals.items() if edits})
    while proposals:
        edits = combine(source.text, proposals.values())
        shifts = Shifts(edits)
        edited = type(source)(Document.from_text(spliced(source.text, edits), source.document.path))
        spans = {site: shifts.span(site.span) for site in proposals}
        # Each span's last character lies in the new clause or item, where the front end will take it for a hit.
        hits = sorted(
            offset
            for site in proposals
            for offset in (shifts.span(Span(*_first(proposals[site]))).start, spans[site].end - 1)
        )
        after = {site.span.start: site for site in reversed(edited.sites(hits))}
        sound = source.damaged or not edited.damaged
        proved = {
            site: own
            for site, own in proposals.items()
            if sound and _holds(inquiry, site, after.get(spans[site].start))
        }
        if len(proved) == len(proposals):
            break
        proposals = proved
    return proposals


def _first(edits: list[Edit]) -> tuple[int, int]:
    return edits[0].start, edits[0].end


def _may_be_patched(inquiry: Inquiry, ruling: Ruling) -> bool:
    site, like = ruling.site, inquiry.like
    if ruling.verdict != "excluded" or ruling.denied or ruling.has_other_uses or site.kind == "fixed":
        return False
    toolkit = oldest_toolkit(site.context.within) if site.kind in ("list", "targets") else None
    if not inquiry.is_one_family or (toolkit and toolkit < inquiry.arch.first_toolkit[""]):
        return False
    # An arm that builds or loads the sibling's own binary needs a new one for the GPU, not a wider door.
    body = (
        protected_code(ruling)
        .replace(site.condition.text, "")
        .replace(site.source.at(ruling.taken.refusal or Span(0, 0)), "")
    )
    return site.kind != "branch" or not re.search(rf"(?:sm_?|compute_){like.sm}a(?![a-z])", body)


def _apart(proposals: dict[Site, list[Edit]]) -> dict[Site, list[Edit]]:
    """Of two sites one inside the other, the outer."""
    kept, end = {}, 0
    for site in sorted(proposals, key=lambda site: (site.span.start, -site.span.end)):
        if site.span.start >= end:
            kept[site], end = proposals[site], site.span.end
    return kept


def _holds(inquiry: Inquiry, before: Site, after: Site | None) -> bool:
    """The GPU is answered as its sibling is, and every architecture outside its family as it was."""
    if after is None:
        return False
    outside = set(inquiry.hardware.archs) - inquiry.hardware.family_of(inquiry.arch)
    expected = {sm: sm for sm in (*outside, inquiry.like.sm)} | {inquiry.arch.sm: inquiry.like.sm}
    return all(
        inquiry.read(after.condition, after.source, sm).truth
        == inquiry.read(before.condition, before.source, was).truth
        for sm, was in expected.items()
    )
