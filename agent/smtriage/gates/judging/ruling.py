"""Whether one site shuts the GPU out, going by where it sends the GPU and where it sends the sibling."""

import re
from dataclasses import dataclass

from smtriage.gates import names
from smtriage.gates.evaluation.values import old_number
from smtriage.gates.expression import ALWAYS, ORDERINGS, Expr
from smtriage.gates.gate import Effect, Place, Verdict
from smtriage.gates.judging.inquiry import Inquiry, Singled
from smtriage.gates.judging.lookalikes import is_a_label, is_about_another_number, is_makeshift, is_workaround
from smtriage.gates.site import Arm, Body, Definition, Outcome, Site
from smtriage.gates.spelling import in_literal, in_symbol
from smtriage.hardware import Arch

_EFFECTS: dict[Outcome, Effect] = {"fails": "fails", "restricts": "fails", "skips": "skipped", "nothing": "skipped"}
_RULES = {"list": "arch-list", "targets": "build-targets", "fixed": "hard-wired-target"}
_ABOUT_SUPPORT = re.compile(r"(?i)support|can_?[a-z]|allow|enable|avail|use_")


@dataclass(frozen=True)
class Ruling:
    site: Site
    rule: str
    verdict: Verdict
    effect: Effect
    taken: Body  # by the GPU
    protected: Body  # what the sibling gets
    followed: tuple[Definition, ...] = ()
    denied: bool = False  # the GPU is shut out by name
    has_other_uses: bool = False  # a helper that is right as it is for some of them
    lacks: str | None = None
    detail: str | None = None  # a reason that says more than the rule's own
    related: tuple[Place, ...] = ()
    about: Arch | None = None  # where that is not the GPU that was asked about


def rule_on(inquiry: Inquiry, site: Site) -> Ruling | None:
    source = site.source
    lean = inquiry.lean(site.condition, source)
    # A target matters wherever the GPU gets to it, even in an arm of its own.
    visitors = (inquiry.like, inquiry.arch) if site.kind in ("targets", "fixed") else (inquiry.like,)
    if not lean or not any(inquiry.can_reach(site.context.within, source, arch) for arch in visitors):
        return None
    leaves = [leaf for leaf, _ in inquiry.deciding(site.condition, source)]
    if not leaves or is_about_another_number(inquiry, site):
        return None
    protected = site.then if lean > 0 else _landing(inquiry, site, inquiry.like)
    taken = _landing(inquiry, site, inquiry.arch) if lean > 0 else site.then
    if not taken or not protected or protected.refuses:
        return None
    singled = inquiry.singled(site.condition, source)
    if not (verdict := _verdict(inquiry, site, singled, lean > 0, taken, protected)):
        return None
    reading = inquiry.read(site.condition, source, inquiry.like.sm)
    rule = _rule(site, leaves, reading.followed)
    # Only a helper's body says what is_sm100a_supported means.
    rests_on_a_name = any(names.is_flag(name) and not names.is_exact_flag(name) for name in reading.guessed)
    picks_a_kernel = any(map(_compares_two_architectures, leaves)) and taken.outcome not in ("fails", "skips")
    if rests_on_a_name or (picks_a_kernel and rule != "gate-use"):
        verdict = "undecided"
    effect = _EFFECTS.get(taken.outcome, "fallback") if site.kind in ("branch", "predicate") else "fails"
    return Ruling(site, rule, verdict, effect, taken, protected, tuple(reading.followed), singled is Singled.GPU)


def _is_aliased_bound(comparison: Expr) -> bool:
    members = (side for side in comparison.args if side.op == "attr" and side.args[0].text.endswith("Arch"))
    targets = filter(None, (in_symbol(member.name) for member in members))
    return comparison.op in ORDERINGS and any(old_number(target.sm) != target.sm for target in targets)


def _landing(inquiry: Inquiry, site: Site, arch: Arch) -> Body | None:
    """Where the rest of the chain sends one of the two. None where the GPU has an arm of its own."""
    for arm in site.rest:
        if arch is inquiry.arch and _is_meant_for_gpu(inquiry, site, arm):
            return arm.body if arm.body.refuses and arm.body.refusal else None
        if inquiry.read(arm.condition, site.source, arch.sm).truth is True:
            return arm.body
    return None


def _is_meant_for_gpu(inquiry: Inquiry, site: Site, arm: Arm) -> bool:
    if arm.condition is ALWAYS:
        return False
    succeeds = arm.body.outcome == "works" and inquiry.starts_at_sibling(arm.condition, site.source)
    return succeeds or inquiry.takes_gpu(arm.condition, site.source)


def _verdict(
    inquiry: Inquiry, site: Site, singled: Singled, enters: bool, taken: Body, protected: Body
) -> Verdict | None:
    """`enters` says that it is the sibling for which the condition holds."""
    answers = site.kind != "branch" or site.defines is not None
    if singled is not Singled.SIBLING and answers:
        # `new = sm >= 103` and `is_sm103` are answers, not refusals, unless they are about support.
        return "excluded" if taken.refuses and _ABOUT_SUPPORT.search(site.defines or "") else None
    if taken.refuses:
        return "excluded"
    return _between_two_paths(inquiry, site, singled, enters, taken, protected)


def _between_two_paths(
    inquiry: Inquiry, site: Site, singled: Singled, enters: bool, taken: Body, protected: Body
) -> Verdict | None:
    """Nobody is refused. It is a gate where the sibling is picked out for the better path."""
    is_a_bound = singled is Singled.NEITHER
    if singled is Singled.GPU or protected.outcome == "restricts" or is_a_label(inquiry, site, protected):
        return None
    if is_a_bound and not (enters and protected.outcome == "works"):
        return None
    if {taken.outcome, protected.outcome} <= {"tunes", "nothing"}:
        return "tuning" if "tunes" in (taken.outcome, protected.outcome) else None
    sibling_has_it_worse = is_makeshift(site, protected) and not is_makeshift(site, taken)
    if sibling_has_it_worse or (enters and is_workaround(site)):
        return None
    if is_a_bound and not (inquiry.is_one_family and taken.outcome == "nothing"):
        return "undecided"  # the far side of one bound may as well be the newer and better path
    return "excluded"


def _rule(site: Site, leaves: list[Expr], followed: list[Definition]) -> str:
    if site.kind in _RULES:
        return _RULES[site.kind]
    parts = [part for leaf in leaves for part in leaf.walk()]
    if any(map(_is_aliased_bound, parts)):
        return "enum-range"
    is_spelled_out = any(part.op in ("const", "defined") or in_literal(part) for part in parts)
    uses_a_definition = any(found.name == part.name for found in followed for part in parts)
    return "gate-use" if uses_a_definition and not is_spelled_out else "arch-condition"


def _compares_two_architectures(leaf: Expr) -> bool:
    """`plan.sm == device_sm` matters where it refuses. Elsewhere it picks among kernels."""
    return any(part.op == "attr" and names.role(part.name, part.args[0].text) == "kernel" for part in leaf.walk())
