"""A feature ascribed to a GPU that lacks it."""

from smtriage.claims.claim import Claim
from smtriage.claims.grammar import WORDS
from smtriage.claims.rules.verdict import Rule, Verdict, described
from smtriage.hardware import Hardware


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    for term in claim.values:
        feature = hardware.features[term.feature or ""]
        if claim.subject.archs and not any(feature.exists_on(arch) for arch in claim.subject.archs):
            # "FP8 is supported on A100" is true of a library that converts it.
            may_be_software = feature.name in WORDS["number_formats"] and "hardware" not in claim.cues
            if may_be_software and claim.relation == "uses" and "supports" not in claim.cues:
                continue
            doubtful = may_be_software and (claim.relation == "uses" or claim.subject.tag == "arch")
            message = f"{described(claim.subject)} lacks {feature.title}"
            return Verdict(term, message, feature.sources[0], doubtful=doubtful)
    return None


RULE = Rule("missing-feature", "A GPU is said to have a feature that it lacks.", "feature", ("has", "uses"), judge)
