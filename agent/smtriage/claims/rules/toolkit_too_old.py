"""A toolkit that is said to support an architecture which it predates."""

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, described
from smtriage.hardware import Hardware, Version


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    subject = claim.subject
    suffix = subject.target.suffix if subject.target else ""
    # A GPU that was renamed is supported under its older name too.
    meant = {arch.sm for arch in subject.archs}
    archs = [a for a in hardware.archs.values() if a.sm in meant or (a.renamed_to in meant and subject.tag != "arch")]
    firsts = [arch.first_toolkit[suffix] for arch in archs if suffix in arch.first_toolkit]
    said = Version(claim.value.text)
    # NVIDIA's own manual credits architectures to a release that was never published.
    is_unpublished = len(said) > 1 and said > hardware.toolkits[0].version and not hardware.toolkit(said)
    if not firsts or is_unpublished or said[:2] >= min(firsts)[: len(said)]:
        return None
    message = f"{described(subject)} needs CUDA {min(firsts)} or newer, not {'.'.join(map(str, said[:2]))}"
    return Verdict(claim.value, message, archs[0].sources[0])


RULE = Rule(
    "toolkit-too-old",
    "A toolkit is said to support an architecture that it predates.",
    "toolkit",
    ("supported by",),
    judge,
)
