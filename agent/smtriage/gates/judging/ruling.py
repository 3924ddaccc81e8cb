"""Whether one site shuts the GPU out, going by where it sends the GPU and where it sends the sibling."""

import re
from dataclasses import dataclass

from smtriage.gates import names
from smtriage.gates.evaluation.values import old_number
from smtriage.gates.expression import ALWAYS, ORDERINGS, Expr
from smtriage.gates.gate import Effect, Place, Verdict
from smtriage.gates.judging.inquiry import STRANGERS, Inquiry, Singled
from smtriage.gates.site import Body, Definition, Outcome, Site
from smtriage.gates.spelling import in_literal, in_symbol
from smtriage.hardware import Arch

_EFFECTS: dict[Outcome, Effect] = {"fails": "fails", "restricts": "fails", "skips": "skipped", "nothing": "skipped"}
_RULES = {"list": "arch-list", "targets": "build-targets", "fixed": "hard-wired-target"}
_WORKAROUND = re.compile(
    r"(?i)work[ _-]?around|errat(?:um|a)|(?:wrong|incorrect) (?:result|output)|miscompil"
    r"|(?<![a-z])(?:war|bugs?|buggy|hangs?|broken|quirk)(?![a-z])"
)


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
    if not leaves or _is_about_another_number(inquiry, site):
        return None
    protected = site.then if lean > 0 else _landing(inquiry, site, inquiry.like)
    taken = _landing(inquiry, site, inquiry.arch) if lean > 0 else site.then
    if not taken or not protected or protected.refuses:
        return None
    singled = inquiry.singled(site.condition, source)
    if not (verdict := _verdict(inquiry, site, singled, lean > 0, taken, protected)):
        return None
    reading = inquiry.read(site.condition, source, inquiry.like.sm)
    refuses = taken.outcome in ("fails", "skips")
    if not all(map(names.is_exact_flag, filter(names.is_flag, reading.guessed))):
        verdict = "undecided"  # only a helper's body says what is_sm100a_supported means
    effect = _EFFECTS.get(taken.outcome, "fallback") if site.kind in ("branch", "predicate") else "fails"
    rule = _rule(site, leaves, reading.followed)
    if any(map(_compares_two_architectures, leaves)) and rule != "gate-use" and not refuses:
        verdict = "undecided"
    return Ruling(site, rule, verdict, effect, taken, protected, tuple(reading.followed), singled is Singled.GPU)


def is_aliased_bound(comparison: Expr) -> bool:
    members = (side for side in comparison.args if side.op == "attr" and side.args[0].text.endswith("Arch"))
    targets = filter(None, (in_symbol(member.name) for member in members))
    return comparison.op in ORDERINGS and any(old_number(target.sm) != target.sm for target in targets)


def _is_about_another_number(inquiry: Inquiry, site: Site) -> bool:
    """`minor == 0` is about the sibling only where its major number was asked for first, and not of a toolkit."""
    if not any(names.role(part.name) == "minor" for part in site.condition.walk()):
        return False
    function = site.context.function or ""
    if names.is_about_software(function) and names.is_about_software(site.source.at(site.context.scope)):
        return True
    like, tests = inquiry.like.target, (site.condition, *site.context.within)
    lookalike = STRANGERS[-1] // 10 * 10 + like.minor
    if any(
        inquiry.chance(test, site.source, like.sm) != inquiry.chance(test, site.source, lookalike) for test in tests
    ):
        return False
    before = site.source.text[site.context.scope.start : site.span.end]
    return not re.search(rf"(?i)major\w*\W+{like.major}\b", before)


def _landing(inquiry: Inquiry, site: Site, arch: Arch) -> Body | None:
    """Where the rest of the chain sends one of the two. None where the GPU has an arm of its own."""
    for arm in site.rest:
        if arm.condition is not ALWAYS and arch is inquiry.arch and inquiry.takes_gpu(arm.condition, site.source):
            return arm.body if arm.body.refuses and arm.body.refusal else None
        if inquiry.read(arm.condition, site.source, arch.sm).truth is True:
            return arm.body
    return None


def _verdict(
    inquiry: Inquiry, site: Site, singled: Singled, enters: bool, taken: Body, protected: Body
) -> Verdict | None:
    """`enters` says that it is the sibling for which the condition holds."""
    answers = site.kind != "branch" or site.defines is not None
    if singled is not Singled.SIBLING and answers:
        # `new = sm >= 103` and `is_sm103` are answers, not refusals, unless they are about support.
        supports = re.search(r"(?i)support|can_?[a-z]|allow|enable|avail|use_", site.defines or "")
        return "excluded" if taken.refuses and supports else None
    if taken.refuses:
        return "excluded"
    if singled is Singled.GPU or protected.outcome == "restricts":
        return None
    if singled is Singled.NEITHER and not (enters and protected.outcome == "works"):
        return None
    if {taken.outcome, protected.outcome} <= {"tunes", "nothing"}:
        return "tuning" if "tunes" in (taken.outcome, protected.outcome) else None
    if enters and _is_workaround(site):
        return None
    if singled is Singled.NEITHER and not (inquiry.is_one_family and taken.outcome == "nothing"):
        return "undecided"  # the far side of one bound may as well be the newer and better path
    return "excluded"


def _is_workaround(site: Site) -> bool:
    text = site.source.text
    above = text[max(site.span.start - 200, 0) : site.span.start].split("\n")[-3:-1]
    comments = [line for line in above if line.lstrip().startswith(site.source.comment)]
    code = text[site.span.start : site.then.span.end]
    return bool(_WORKAROUND.search("\n".join([*comments, code if len(code) < 400 else ""])))


def _rule(site: Site, leaves: list[Expr], followed: list[Definition]) -> str:
    if site.kind in _RULES:
        return _RULES[site.kind]
    if any(is_aliased_bound(part) for leaf in leaves for part in leaf.walk()):
        return "enum-range"
    parts = [part for leaf in leaves for part in leaf.walk()]
    spelled = any(part.op in ("const", "defined") or in_literal(part) for part in parts)
    return (
        "gate-use"
        if not spelled and any(found.name == part.name for found in followed for part in parts)
        else "arch-condition"
    )


def _compares_two_architectures(leaf: Expr) -> bool:
    """`plan.sm == device_sm` matters where it refuses. Elsewhere it picks among kernels."""
    return any(part.op == "attr" and names.role(part.name, part.args[0].text) == "kernel" for part in leaf.walk())
