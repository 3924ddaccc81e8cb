"""An edit counts only once the edited file has been read again, and says what was meant."""

import re
from collections.abc import Sequence

from smtriage.edits import Edit
from smtriage.files import Document
from smtriage.gates.expression import NOWHERE
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.protection import callees, protected_code
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.toolkits import oldest_toolkit
from smtriage.gates.patching.diff import Shifts, combine, spliced
from smtriage.gates.patching.proposals import propose
from smtriage.gates.site import Site, Source

Proposals = dict[Site, list[Edit]]


def proved_edits(inquiry: Inquiry, source: Source, rulings: Sequence[Ruling]) -> Proposals:
    """For the rulings of one file. What fails is dropped, and the rest is proved again without it."""
    proposals = _apart({one.site: propose(inquiry, one) for one in rulings if _may_be_patched(inquiry, one)})
    while proposals:
        edited = _read_again(source, proposals)
        proved = {site: edits for site, edits in proposals.items() if _holds(inquiry, site, edited.get(site))}
        if len(proved) == len(proposals):
            break
        proposals = proved
    return proposals


def _may_be_patched(inquiry: Inquiry, ruling: Ruling) -> bool:
    site = ruling.site
    if ruling.verdict != "excluded" or ruling.denied or ruling.has_other_uses or not inquiry.is_one_family:
        return False
    if site.kind in ("list", "targets"):
        toolkit = oldest_toolkit(site.context.within)
        return toolkit is None or toolkit >= inquiry.arch.first_toolkit[""]
    return site.kind == "predicate" or (site.kind == "branch" and not _leads_to_siblings_binary(inquiry, ruling))


def _leads_to_siblings_binary(inquiry: Inquiry, ruling: Ruling) -> bool:
    """An arm that builds or loads one needs a new binary for the GPU, not a wider door."""
    site, source = ruling.site, ruling.site.source
    body = protected_code(ruling).replace(site.condition.text, "")
    body = body.replace(source.at(ruling.taken.refusal or NOWHERE), "")
    own_target = rf"(?:sm_?|compute_){inquiry.like.sm}a(?:_nvcc|_flags|\b)"
    own_name = rf"(?:sm_?|compute_){inquiry.like.sm}a(?![a-z])"
    builders = [home for home in inquiry.project.mentioning(own_target) if home is source or source.mentions_file(home)]
    return bool(re.search(own_name, body) or re.search(own_target, callees(ruling, body, builders)))


def _apart(proposals: Proposals) -> Proposals:
    """Of two sites one inside the other, the outer."""
    kept, end = {}, 0
    for site in sorted(proposals, key=lambda site: (site.span.start, -site.span.end)):
        if proposals[site] and site.span.start >= end:
            kept[site], end = proposals[site], site.span.end
    return kept


def _read_again(source: Source, proposals: Proposals) -> dict[Site, Site | None]:
    edits = combine(source.text, proposals.values())
    edited = type(source)(Document.from_text(spliced(source.text, edits), source.document.path))
    shifts = Shifts(edits)
    ends = {site: shifts.after(site.span.end) for site in proposals}
    found = {site.span.end: site for site in reversed(edited.sites(sorted(end - 1 for end in ends.values())))}
    return {} if edited.damaged and not source.damaged else {site: found.get(end) for site, end in ends.items()}


def _holds(inquiry: Inquiry, before: Site, after: Site | None) -> bool:
    """The GPU is answered as its sibling is, and every architecture outside its family as it was."""
    outside = set(inquiry.hardware.archs) - inquiry.hardware.family_of(inquiry.arch)
    expected = {sm: sm for sm in (*outside, inquiry.like.sm)} | {inquiry.arch.sm: inquiry.like.sm}
    return after is not None and all(
        inquiry.read(after.condition, after.source, sm).truth
        == inquiry.read(before.condition, before.source, was).truth
        for sm, was in expected.items()
    )
