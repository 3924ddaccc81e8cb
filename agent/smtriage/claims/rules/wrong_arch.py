"""A GPU or a generation paired with an architecture that is not its own."""

import re

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, architectures, either, named, source_of
from smtriage.claims.tokens import Token
from smtriage.hardware import Arch, Hardware, Target, runs_on

_CONTRASTS = {
    "is": "not {said}",
    "at least": "below {said}",
    "between": "outside {first} to {last}",
    "family": "outside the {said} family",
}
_NUMBER = re.compile(r"(?P<major>\d+)(?P<between>[._]|,\s*)\d(?P<suffix>[af]?)|\d+(?P<after>[af]?)", re.I)


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    subject, value = claim.subject, claim.value
    if not all(term.archs or term.target for term in claim.values) or subject.tag == "arch":
        return None
    if any(_fits(arch, claim, hardware) for arch in subject.archs):
        return None
    said = either([named(term) for term in claim.values])
    contrast = _CONTRASTS[claim.relation].format(said=said, first=named(claim.values[0]), last=named(claim.values[-1]))
    message = f"{named(subject)} is {architectures(subject)}, {contrast}"
    has_one_answer = claim.relation == "is" and len(claim.values) == 1 and len(architectures(subject).split()) == 1
    fix = _respelled(value, hardware.archs[subject.archs[0].current_sm]) if has_one_answer else None
    return Verdict(value, message, source_of(subject), fix, doubtful=_names_a_family(claim))


def _fits(arch: Arch, claim: Claim, hardware: Hardware) -> bool:
    numbers = [other.sm for term in claim.values for other in term.archs] or [
        t.target.sm for t in claim.values if t.target
    ]
    if claim.relation == "at least":
        return arch.current_sm >= min(numbers)
    if claim.relation == "between":
        return min(numbers) <= arch.sm <= max(numbers)
    if claim.relation == "family":
        return not hardware.family_of(arch).isdisjoint(numbers)
    return any(
        arch.current_sm in {other.current_sm for other in term.archs}
        or (term.target and term.target.suffix == "f" and runs_on(term.target, arch))
        for term in claim.values
    )


def _names_a_family(claim: Claim) -> bool:
    """Kernel libraries write SM100 for every GPU that runs sm_100f code, and then list those GPUs."""
    families = {
        sm
        for term in claim.values
        if re.fullmatch(r"(?i)sm ?\d+", term.text)
        for arch in term.archs
        for sm in arch.family
    }
    return bool(claim.peers or {"generation", "slash"} <= claim.cues) and any(
        arch.sm in families for arch in claim.subject.archs
    )


def _respelled(value: Token, arch: Arch) -> str | None:
    """The right architecture, written the way that the wrong one was."""
    if not value.target or "0x" in value.text.lower():
        return None
    right = Target(arch.sm, value.target.suffix if value.target.suffix in arch.first_toolkit else "")
    is_a_macro_value = f"{value.target.sm:02}0" in value.text  # __CUDA_ARCH__ is ten times the architecture

    def respell(match: re.Match[str]) -> str:
        suffix = (match["suffix"] or match["after"]) if right.suffix else ""
        if match["major"]:
            return f"{right.major}{match['between']}{right.minor}{suffix}"
        return f"{right.sm}{'0' if is_a_macro_value else ''}{suffix}"

    return _NUMBER.sub(respell, value.text, count=1)


RULE = Rule(
    "wrong-arch",
    "A GPU or a generation is paired with an architecture that is not its own.",
    "arch",
    tuple(_CONTRASTS),
    judge,
)
