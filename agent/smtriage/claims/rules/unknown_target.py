"""A build target that does not exist."""

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, either
from smtriage.hardware import Hardware


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    term, target = claim.value, claim.value.target
    if not target or hardware.exists(target):
        return None
    if term.archs:
        message = f"{target} does not exist: use {either([str(other) for other in term.archs[0].targets])}"
        return Verdict(term, message, term.archs[0].sources[0])
    # Older architectures are not in the fact base, and newer ones may not be yet. "SM 78" may count them.
    siblings = [arch for arch in hardware.archs.values() if arch.target.major == target.major]
    if not siblings or not term.text.startswith(("sm_", "compute_")):
        return None
    message = f"{target} is no known architecture: use {either([str(arch) for arch in siblings])}"
    return Verdict(term, message, siblings[0].sources[0], doubtful="build" not in claim.cues)


RULE = Rule("unknown-target", "A build target does not exist.", "arch", ("exists",), judge)
