"""What `diagnose` answers. The fields are the keys of its JSON."""

from dataclasses import dataclass, field
from typing import Literal

from smtriage.findings import Finding
from smtriage.gates.gate import Gate

Cause = Literal[
    "gate-excludes-arch",
    "binary-missing-arch",
    "toolkit-too-old",
    "toolkit-dropped-arch",
    "driver-too-old",
    "wrong-arch-target",
    "hardware-lacks-feature",
    "shared-memory-limit",
    "feature-not-built",
    "kernel-fault",
    "not-arch",
    "unknown",
]
Certainty = Literal["confirmed", "likely", "possible"]


@dataclass(frozen=True)
class Evidence:
    path: str
    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    cause: Cause
    certainty: Certainty
    gpu: str | None
    arch: str | None
    summary: str
    evidence: tuple[Evidence, ...] = ()  # the decisive line first
    playbook: str | None = None
    steps: tuple[str, ...] = ()  # the cheapest first
    missing: tuple[str, ...] = ()
    gates: tuple[Gate, ...] = ()  # the one that fired first
    corrections: tuple[Finding, ...] = ()
    decided_by: Literal["rules", "model"] = "rules"
    notices: tuple[str, ...] = ()
    failure_seen: bool = True  # False for a healthy log
    environment: dict[str, str] = field(default_factory=dict)
    links: tuple[str, ...] = ()  # known upstream reports, from playbooks
    patch: str | None = None  # a unified diff for the gates, relative to the repository
    tokens: int = 0  # spent by a model
