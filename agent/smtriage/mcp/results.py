"""The tools' typed results: those keys of each job's JSON that are worth an agent's context."""

from typing import Literal

from pydantic import BaseModel, Field

from smtriage.binaries.results import Runs
from smtriage.gates.gate import Effect, Verdict
from smtriage.render.json import SCHEMA
from smtriage.triage.diagnosis import Cause, Certainty, Evidence, OtherFailure, TeamNote


class Result(BaseModel):
    version: int = Field(default=SCHEMA, alias="schema")
    truncated: bool = False  # and then a notice says what was cut
    notices: list[str]


class Finding(BaseModel):
    rule: str
    severity: Literal["error", "warning"]
    path: str
    line: int
    column: int
    message: str
    fix: str | None
    reseeds: bool


class Gate(BaseModel):
    path: str
    line: int
    end_line: int
    verdict: Verdict
    effect: Effect
    condition: str
    reason: str
    comment: str | None
    patched: str | None


class Binary(BaseModel):
    path: str
    targets: list[str]
    runs: Runs
    via: Literal["cubin", "ptx"] | None


class Package(BaseModel):
    name: str
    version: str | None
    runs: Runs
    reason: str
    advice: str | None


class Diagnosed(Result):
    cause: Cause
    certainty: Certainty
    gpu: str | None
    arch: str | None
    summary: str
    explanation: str
    evidence: list[Evidence]
    playbook: str | None
    steps: list[str]
    missing: list[str]
    links: list[str]
    other_failures: list[OtherFailure]
    team_notes: list[TeamNote]
    gates: list[Gate]
    corrections: list[Finding]
    environment: dict[str, str]
    decided_by: Literal["rules", "model"]
    tokens: int


class Checked(Result):
    files: int
    findings: list[Finding]


class Audited(Result):
    arch: str
    like: str | None
    source_files: int
    binary_files: int
    gates: list[Gate]
    packages: list[Package]
    binaries: list[Binary]
    patch: str | None = None
