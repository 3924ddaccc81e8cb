"""What `diagnose` answers. The fields are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import Literal

from smtriage.findings import Finding
from smtriage.gates.gate import Gate
from smtriage.knowledge.causes import Cause

__all__ = ["Cause", "Certainty", "Diagnosis", "Evidence", "OtherFailure", "Survey", "TeamNote"]

Certainty = Literal["confirmed", "likely", "possible"]


@dataclass(frozen=True)
class Evidence:
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class OtherFailure:
    """One that stands in the same logs and does not follow from the first."""

    cause: Cause
    certainty: Certainty
    summary: str
    evidence: Evidence
    playbook: str


@dataclass(frozen=True)
class TeamNote:
    """The section of a team's free-form playbook that quotes this failure, with its wrong facts corrected."""

    path: str
    line: int
    title: str
    text: str
    disagreements: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    cause: Cause
    certainty: Certainty
    gpu: str | None
    arch: str | None
    summary: str
    explanation: str = ""  # why, in a short paragraph
    evidence: tuple[Evidence, ...] = ()  # the decisive line first
    playbook: str | None = None
    steps: tuple[str, ...] = ()  # the cheapest first
    missing: tuple[str, ...] = ()
    gates: tuple[Gate, ...] = ()  # the one that fired first
    corrections: tuple[Finding, ...] = ()
    decided_by: Literal["rules", "model"] = "rules"
    notices: tuple[str, ...] = ()
    failure_seen: bool = True  # False for a healthy log
    first_worker: str | None = None  # where several logs or ranks failed
    other_failures: tuple[OtherFailure, ...] = ()
    team_notes: tuple[TeamNote, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    links: tuple[str, ...] = ()  # known upstream reports, from playbooks
    patch: str | None = None  # a unified diff for the gates, relative to the repository
    tokens: int = 0  # spent by a model


@dataclass(frozen=True)
class Survey:
    """Many incidents, each diagnosed by itself."""

    logs: dict[str, Diagnosis]  # by path
    notices: tuple[str, ...] = ()
