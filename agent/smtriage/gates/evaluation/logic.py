"""Yes, no or undecided. An undecided answer remembers what it waits for, so that two of them can be compared."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import prod


@dataclass(frozen=True)
class Maybe:
    form: str  # what is left of the condition once the architecture is filled in
    chance: float = 0.5  # that it holds, were each unknown a tossed coin: this orders answers, no more


_LEAST_CHANCE = 1e-6  # so that no undecided answer rounds to yes or no

Truth = bool | Maybe


def chance(truth: Truth) -> float:
    return truth.chance if isinstance(truth, Maybe) else float(truth)


def negate(truth: Truth) -> Truth:
    if isinstance(truth, bool):
        return not truth
    return Maybe(truth.form[1:] if truth.form.startswith("¬") else f"¬{truth.form}", 1 - truth.chance)


def all_of(truths: Iterable[Truth]) -> Truth:
    undecided: dict[str, Maybe] = {}
    for truth in truths:
        if truth is False:
            return False
        if isinstance(truth, Maybe):
            undecided[truth.form] = truth
    if len(undecided) <= 1:
        return next(iter(undecided.values()), True)
    return Maybe(f"({' ∧ '.join(undecided)})", max(prod(truth.chance for truth in undecided.values()), _LEAST_CHANCE))


def any_of(truths: Iterable[Truth]) -> Truth:
    return negate(all_of(map(negate, truths)))
