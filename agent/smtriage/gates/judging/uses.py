"""Helpers, constants and flag lists, and the places that use them: each is judged in the light of the other."""

import re
from collections import defaultdict
from dataclasses import replace

from smtriage.gates import names
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.trail import Trail
from smtriage.gates.site import Site
from smtriage.gates.spelling import in_name

_WORST_FIRST = ("excluded", "undecided", "justified", "tuning")


def rule_on_reference(inquiry: Inquiry, trail: Trail, site: Site) -> Ruling | None:
    """A use of a flag list, or a call that leaves a hard-wired default as it is."""
    reference = site.condition
    if not trail.is_followed(reference.name) or not inquiry.can_reach(site.context.within, site.source, inquiry.like):
        return None
    for definition in inquiry.project.lookup(reference, site.source)[:1]:
        for origin in trail.origins(definition):
            keeps_default = origin.kind == "fixed" and reference.op == "call" and not reference.args[1:]
            is_flag_list = origin.kind == "targets" and origin.context.function is None
            if keeps_default or (is_flag_list and not site.extends):
                return Ruling(site, "gate-use", "excluded", "fails", site.rest[0].body, site.then, (definition,))
    return None


def settle(inquiry: Inquiry, trail: Trail, rulings: list[Ruling]) -> list[Ruling]:
    """A helper or constant is a gate by what its uses do. One with no known use is taken as it stands."""
    gates = {ruling.site: ruling for ruling in rulings}
    uses: dict[Site, list[Ruling | None]] = defaultdict(list)
    for site in (site for sites in trail.sites.values() for site in sites):
        if site in gates or _depends_on_gpu(inquiry, site):
            for definition in inquiry.read(site.condition, site.source, inquiry.like.sm).followed:
                for origin in set(trail.origins(definition)) - {site}:
                    uses[origin].append(gates.get(site))
    for origin, own_uses in uses.items():
        if settled := _by_its_uses(inquiry, origin, gates.pop(origin, None), own_uses):
            gates[origin] = settled
    return [ruling for ruling in gates.values() if ruling.rule != "gate-use" or _is_worth_telling(ruling)]


def _depends_on_gpu(inquiry: Inquiry, site: Site) -> bool:
    asks = site.kind in ("branch", "predicate") and not site.source.is_test
    return asks and bool(inquiry.deciding(site.condition, site.source))


def _by_its_uses(inquiry: Inquiry, origin: Site, own: Ruling | None, uses: list[Ruling | None]) -> Ruling | None:
    """A use that is None is no gate."""
    gates = filter(None, uses)
    worst = min(gates, key=lambda use: (_WORST_FIRST.index(use.verdict), use.effect != "fails"), default=None)
    if worst and origin.kind == "constant" and not _names_a_gpu(inquiry, origin.defines or ""):
        rule = "arch-list" if origin.condition.op == "in" else "hard-wired-target"
        own = Ruling(origin, rule, "excluded", "fails", origin.rest[0].body, origin.then)
    if not own or not worst:
        return own if own and own.verdict == "tuning" else None
    if own.verdict == "justified" or (own.verdict != "excluded" and worst.taken.refusal is None):
        return own
    settled = replace(own, verdict=worst.verdict, effect=worst.effect, lacks=worst.lacks, detail=worst.detail)
    return replace(settled, has_other_uses=any(use is None or use.verdict == "justified" for use in uses))


def _names_a_gpu(inquiry: Inquiry, constant: str) -> bool:
    """kArchB200 = 100 states a fact, where REQUIRED = 100 makes a choice."""
    return bool(in_name(constant) or inquiry.hardware.mentions(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", constant)))


def _is_worth_telling(use: Ruling) -> bool:
    """Each use that refuses, and each of a flag or a list. A local answer that only picks a path is told once."""
    found = use.followed[0]
    lasting = found.parameters is not None or names.is_flag(found.name) or names.is_constant(found.name)
    return use.taken.refusal is not None or use.site.kind == "reference" or lasting
