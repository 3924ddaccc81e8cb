"""Faults that show only when sites are set beside each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import PurePath

from smtriage.gates.expression import ORDERINGS, leaves
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.wording import MOST_RELATED, place
from smtriage.gates.site import Site
from smtriage.gates.spelling import in_literal
from smtriage.hardware import Arch

_FEWEST_IN_A_LIST = 3
_FEWEST_PEERS = 2
_MOST_LISTS = 2 / 3
_MOST_RANGES = 50  # in one folder


def disagreeing_bounds(inquiry: Inquiry, sites: Sequence[Site]) -> Iterator[Ruling]:
    """A range in a directive and one in host code beside it, which start together and end apart."""
    ranges: dict[tuple[PurePath, int], list[tuple[Site, set[int]]]] = defaultdict(list)
    for site in filter(_is_range, sites):
        admitted = {sm for sm in inquiry.hardware.archs if inquiry.chance(site.condition, site.source, sm)}
        if inquiry.like.sm in admitted and max(inquiry.hardware.archs) not in admitted:
            ranges[PurePath(site.source.document.path).parent, min(admitted)].append((site, admitted))
    family = sorted(inquiry.hardware.family_of(inquiry.like) | {inquiry.arch.sm}, key=lambda sm: sm != inquiry.arch.sm)
    for group in ranges.values():
        for site, admitted in group[:_MOST_RANGES]:
            others = [pair for pair in group[:_MOST_RANGES] if _is_compile_time(pair[0]) != _is_compile_time(site)]
            disputed = ((sm, other) for sm in family for other, theirs in others if sm in theirs - admitted)
            if found := next(disputed, None):
                yield _disagreement(inquiry, site, *found)


def missing_from_lists(inquiry: Inquiry, sites: Sequence[Site]) -> Iterator[Ruling]:
    """Among the lists that have the sibling, one lacks an architecture of its generation that most others have."""
    lists = {site: named for site in sites if (named := _named(inquiry, site))}
    counts = Counter(sm for named in set(lists.values()) for sm in named)
    others = len(set(lists.values())) - 1
    common = {sm for sm, count in counts.items() if count >= max(_FEWEST_PEERS, others * _MOST_LISTS)}
    expected = [arch for sm, arch in inquiry.hardware.archs.items() if sm in common and _is_peer(inquiry, arch)]
    for (site, named), arch in product(lists.items(), expected):
        if min(named) < arch.sm < max(named) and not inquiry.chance(site.condition, site.source, arch.sm):
            peers = [place(peer.source, peer.span) for peer, theirs in lists.items() if arch.sm in theirs]
            detail = f"It lacks {arch}, which {counts[arch.sm]} of the {others} other lists with {inquiry.like} have."
            ruling = Ruling(site, "missing-from-list", "undecided", "skipped", site.rest[-1].body, site.then)
            yield replace(ruling, detail=detail, related=tuple(peers[:MOST_RELATED]), about=arch)


def _is_peer(inquiry: Inquiry, arch: Arch) -> bool:
    return arch.generation == inquiry.like.generation and arch is not inquiry.arch and not arch.renamed_to


def _disagreement(inquiry: Inquiry, site: Site, sm: int, other: Site) -> Ruling:
    arch, when = inquiry.hardware.archs[sm], ("run", "compile")
    here, there = reversed(when) if _is_compile_time(site) else when
    return Ruling(
        site,
        "bounds-disagree",
        "excluded" if arch is inquiry.arch else "undecided",
        "fails",
        site.rest[-1].body,
        site.then,
        detail=f"The bound at {there} time admits {arch}, and this one at {here} time does not.",
        related=(place(other.source, other.span),),
        about=arch,
    )


def _is_range(site: Site) -> bool:
    bounds = [leaf for leaf, _ in leaves(site.condition) if leaf.op in ORDERINGS and leaf.args[1].op == "const"]
    return site.kind == "branch" and site.source.language == "c++" and len(bounds) == 2


def _is_compile_time(site: Site) -> bool:
    return "__CUDA_ARCH__" in site.condition.text


def _named(inquiry: Inquiry, site: Site) -> frozenset[int] | None:
    """The architectures that an allowlist spells out, in all the arms of its chain."""
    if site.kind not in ("list", "branch", "predicate") or any(part.op in ORDERINGS for part in site.condition.walk()):
        return None
    named = frozenset(target.sm for part in site.condition.walk() if (target := in_literal(part)))
    whole = len(site.rest) == 1 and not site.context.within
    if len(named) < _FEWEST_IN_A_LIST or not whole or inquiry.like.sm not in named:
        return None
    return named if inquiry.chance(site.condition, site.source, inquiry.like.sm) else None
