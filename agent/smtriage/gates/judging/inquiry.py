"""One GPU beside its sibling: how each of them answers a condition."""

import re
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from smtriage.gates.evaluation.evaluator import Evaluator, Frame
from smtriage.gates.evaluation.logic import Truth, chance
from smtriage.gates.evaluation.values import Gpu
from smtriage.gates.expression import Expr, leaves
from smtriage.gates.project import Project
from smtriage.gates.site import Definition, Source
from smtriage.gates.spelling import respell
from smtriage.hardware import Arch, Hardware, Target, runs_on

# Architectures that no code can know: one older than all, and one newer.
STRANGERS = (28, 298)


class Singled(Enum):
    """Whom a condition treats unlike a stranger."""

    SIBLING = "sibling"  # sm == 100
    GPU = "gpu"  # sm == 103
    NEITHER = "neither"  # sm < 103


@dataclass(frozen=True)
class Reading:
    truth: Truth
    followed: list[Definition]
    guessed: list[str]


@dataclass
class Inquiry:
    project: Project
    hardware: Hardware
    arch: Arch
    like: Arch
    _readings: dict[tuple[Expr, int], Reading] = field(default_factory=dict)

    @property
    def is_one_family(self) -> bool:
        """Whether the sibling's code is known to run on the GPU."""
        return runs_on(Target(self.like.sm, "f" if self.like.family else ""), self.arch) is True

    @cached_property
    def name_of_gpu(self) -> re.Pattern[str]:
        """How code shows that it knows of the GPU: sm_103, "103", (10, 3), or its family's target."""
        arch, family = self.arch.target, f"|{self.like.sm}f" if self.is_one_family else ""
        return re.compile(
            rf"(?i)(?:sm_?|compute_|[\"']|[=!]= |case )(?:{arch.sm}(?!\d){family})"
            rf"|\({arch.major}, \"?{arch.minor}a?\"?\)"
        )

    def twin(self, code: str) -> str:
        """The same about the GPU instead of its sibling."""
        return respell(code, self.like.target, self.arch.target)

    def read(self, expr: Expr, source: Source, sm: int) -> Reading:
        if (expr, sm) not in self._readings:
            evaluator = Evaluator(self.project, Gpu(sm), Gpu(self.like.sm))
            truth = evaluator.truth(expr, Frame(source))
            self._readings[expr, sm] = Reading(truth, evaluator.followed, evaluator.guessed)
        return self._readings[expr, sm]

    def chance(self, expr: Expr, source: Source, sm: int) -> float:
        return chance(self.read(expr, source, sm).truth)

    def lean(self, expr: Expr, source: Source) -> float:
        """Above zero where it holds for the sibling sooner than for the GPU, and below zero the other way."""
        return self.chance(expr, source, self.like.sm) - self.chance(expr, source, self.arch.sm)

    def deciding(self, condition: Expr, source: Source) -> list[tuple[Expr, str]]:
        """The tests that tell the two apart, and settle the matter for at least one of them."""
        return [
            (leaf, parent)
            for leaf, parent in leaves(condition)
            if self.lean(leaf, source)
            and any(self.chance(leaf, source, arch.sm) in (0, 1) for arch in (self.arch, self.like))
        ]

    def singled(self, condition: Expr, source: Source) -> Singled:
        """Naming the GPU anywhere in a condition shows that it was thought of."""
        parts = [condition, *(leaf for leaf, _ in self.deciding(condition, source))]
        for side, other in ((Singled.GPU, self.like), (Singled.SIBLING, self.arch)):
            for part in parts:
                usual = self.chance(part, source, other.sm)
                if self.lean(part, source) and all(self.chance(part, source, sm) == usual for sm in STRANGERS):
                    return side
        return Singled.NEITHER

    def takes_gpu(self, condition: Expr, source: Source) -> bool:
        """Whether an arm is meant for the GPU, and not for whoever is left."""
        gpu = self.chance(condition, source, self.arch.sm)
        return self.lean(condition, source) < 0 or all(self.chance(condition, source, sm) < gpu for sm in STRANGERS)

    def starts_at_sibling(self, condition: Expr, source: Source) -> bool:
        """`sm >= 100` is an arm for the sibling's successors, where `sm >= 80` is a fallback."""
        return self.chance(condition, source, self.arch.sm) > self.chance(condition, source, self.like.sm - 1)

    def can_reach(self, within: tuple[Expr, ...], source: Source, arch: Arch) -> bool:
        return all(self.chance(condition, source, arch.sm) for condition in within)
