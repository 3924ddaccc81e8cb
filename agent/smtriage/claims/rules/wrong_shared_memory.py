"""A size of shared memory that the GPU does not have."""

import re

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, described, either
from smtriage.hardware import Hardware

_STATIC_KIB = 48  # what a block gets on every GPU without opting in


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    archs = claim.subject.archs
    limits = [sizes for arch in archs for sizes in (arch.shared_memory, arch.oversized_shared_memory) if sizes]
    # KB is sometimes meant in thousands, and then rounded either way.
    right = {size for kib in (_STATIC_KIB, *sum(limits, ())) for size in (kib, int(kib * 1.024), round(kib * 1.024))}
    sizes = [_kibibytes(term.text) for term in claim.values]
    if not archs or any(int(size) in right for size in sizes):
        return None
    per_block, per_sm = (either([str(arch.shared_memory[index]) for arch in archs]) for index in (0, 1))
    message = (
        f"{described(claim.subject)} has {per_sm} KiB of shared memory per SM and {per_block} per block, "
        f"not {sizes[0]:g}"
    )
    return Verdict(claim.value, message, archs[0].sources[0])


def _kibibytes(written: str) -> float:
    amount = float(re.sub(r"[^\d.].*", "", written.replace(",", "")) or 0)
    return amount / 1024 if "bytes" in written.lower() else amount


RULE = Rule(
    "wrong-shared-memory", "A GPU is given a size of shared memory that it does not have.", "size", ("has",), judge
)
