"""A place in source that admits a GPU's sibling and not the GPU."""

from dataclasses import dataclass, field
from typing import Literal

from smtriage.edits import Edit

Verdict = Literal["excluded", "justified", "tuning", "undecided"]
Effect = Literal["fails", "skipped", "fallback"]


@dataclass(frozen=True, kw_only=True)
class Gate:
    path: str
    line: int  # the condition or list, not its body
    end_line: int
    verdict: Verdict
    effect: Effect
    rule: str
    arch: str  # who is shut out: "sm_103"
    like: str  # who is admitted: "sm_100"
    condition: str
    reason: str  # one sentence
    comment: str | None = None  # where the source says that it is deliberate
    lacks: str | None = None  # for a justified gate: the feature's name, or "shared-memory"
    in_test: bool = False
    patched: str | None = None  # the condition after the proved edits; None where a person has to decide
    edits: tuple[Edit, ...] = field(default=(), repr=False, metadata={"json": False})
