"""A GPU placed in a generation that is not its own."""

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, either, named, source_of
from smtriage.hardware import Hardware


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    subject = claim.subject
    admitted = {arch.sm for term in claim.values for arch in term.archs}
    if any(arch.sm >= min(admitted) if claim.relation == "at least" else arch.sm in admitted for arch in subject.archs):
        return None
    generations = [arch.generation for arch in subject.archs]
    said = either([named(term) for term in claim.values])
    message = (
        f"{named(subject)} is {either(generations)}, {'older than' if claim.relation == 'at least' else 'not'} {said}"
    )
    has_one_answer = claim.relation == "is" and len(claim.values) == len(set(generations)) == 1
    return Verdict(claim.value, message, source_of(subject), generations[0] if has_one_answer else None)


RULE = Rule(
    "wrong-generation", "A GPU is placed in another generation.", "generation", ("is", "at least", "family"), judge
)
