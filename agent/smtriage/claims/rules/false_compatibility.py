"""Code said to run on a GPU that cannot load it, or the reverse."""

from typing import Literal

from smtriage.claims.claim import Claim
from smtriage.claims.rules.verdict import Rule, Verdict, described, either, named, source_of
from smtriage.claims.tokens import Token
from smtriage.hardware import Hardware, runs_on
from smtriage.hardware.facts import read_data


def judge(claim: Claim, hardware: Hardware) -> Verdict | None:
    subject = claim.subject
    if not subject.archs or not all(term.archs for term in claim.values):
        return None
    answers = {
        runs_on(term.target or built_for.target, arch, image)
        for term in claim.values
        for built_for in term.archs
        for arch in subject.archs
        for image in _images(claim)
    }
    if "with" in claim.cues and not _suffix(claim.value):  # "compatible with" has no direction
        answers |= {runs_on(arch.target, other) for arch in subject.archs for other in claim.value.archs}
    said = either([named(term) for term in claim.values])
    source = read_data("sources")["binary-compatibility"] if subject.tag == "arch" else source_of(subject)
    if claim.relation != "cannot run":
        message = f"{described(subject)} cannot run code built for {said}"
        return Verdict(claim.value, message, source) if answers == {False} else None
    if answers == {True} and (_suffix(claim.value) == "f" or claim.cues & {"cubin", "ptx"}):
        return Verdict(claim.value, f"{described(subject)} can run code built for {said}", source)
    return None


def _images(claim: Claim) -> list[Literal["cubin", "ptx"]]:
    """Unless the text says which, either may be meant."""
    if "ptx" in claim.cues or all(term.text.startswith("compute") for term in claim.values):
        return ["ptx"] if claim.relation == "cannot run" else ["cubin", "ptx"]
    return ["cubin"] if "cubin" in claim.cues else ["cubin", "ptx"]


def _suffix(term: Token) -> str:
    return term.target.suffix if term.target else ""


RULE = Rule(
    "false-compatibility",
    "Code is said to run on a GPU that cannot load it, or the reverse.",
    "arch",
    ("runs", "cannot run", "built for"),
    judge,
)
