"""The closed table of conditions that a playbook may state."""

from collections.abc import Iterable

from smtriage.errors import InputError
from smtriage.knowledge.conditions import build, gpu, log
from smtriage.knowledge.conditions.answer import Answer
from smtriage.knowledge.situation import Situation

CONDITIONS = log.CONDITIONS | gpu.CONDITIONS | build.CONDITIONS


def holds(condition: str, situation: Situation) -> Answer:
    """A condition is a name, with an argument where it takes one. Before it may stand `not`, and `maybe` or `shows`,
    which read an undecided answer as yes and as no."""
    name, _, argument = condition.partition(" ")
    if name == "not":
        answer = holds(argument, situation)
        return None if answer is None else not answer
    if name == "maybe":
        return holds(argument, situation) is not False
    if name == "shows":
        return holds(argument, situation) is True
    if name not in CONDITIONS:
        raise InputError(f"`{name}` is no condition; there are: {', '.join(CONDITIONS)}")
    return CONDITIONS[name](situation, argument.strip())


def all_hold(conditions: Iterable[str], situation: Situation) -> bool:
    return all(holds(condition, situation) for condition in conditions)
