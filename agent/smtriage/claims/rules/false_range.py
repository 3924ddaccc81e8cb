"""An architecture placed outside a range that holds it, or inside one that does not."""

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, described, named, source_of
from smtriage.hardware import Hardware


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    subject = claim.subject
    if len(claim.values) != 2 or not all(term.archs for term in (subject, *claim.values)):
        return None
    low, high = sorted(claim.values, key=lambda term: term.archs[0].sm)
    # Both names of a renamed architecture have to agree.
    numbers = {arch.sm for arch in hardware.archs.values() if arch.current_sm in {a.current_sm for a in subject.archs}}
    places = {"inside" if low.archs[0].sm <= sm <= high.archs[-1].sm else "outside" for sm in numbers}
    if claim.relation in places:
        return None
    message = f"{described(subject)} is {places.pop()} the range {named(low)} to {named(high)}, not {claim.relation} it"
    return Verdict(subject, message, source_of(subject))


RULE = Rule(
    "false-range", "An architecture is placed on the wrong side of a range.", "arch", ("inside", "outside"), judge
)
