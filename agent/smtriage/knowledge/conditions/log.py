"""Conditions on what the log says."""

from collections.abc import Callable

from smtriage.errors import InputError
from smtriage.knowledge.causes import MEANINGS
from smtriage.knowledge.conditions.answer import Answer, Condition
from smtriage.knowledge.situation import Situation
from smtriage.knowledge.versions import is_within
from smtriage.knowledge.vocabulary import pattern


def _stands_in(text_of: Callable[[Situation], str]) -> Condition:
    return lambda situation, written: bool(pattern(written).search(text_of(situation)))


def _package(situation: Situation, requirement: str) -> Answer:
    name, _, versions = requirement.partition(" ")
    return is_within(situation.environment.packages.get(name), versions)


def _cause(situation: Situation, names: str) -> Answer:
    if unknown := [name for name in names.split() if name not in MEANINGS]:
        raise InputError(f"`{unknown[0]}` is no cause")
    return situation.cause in names.split()


def _is_known(situation: Situation, what: str) -> Answer:
    """Any of these: the GPU, the toolkit, the driver, the source or binaries to look into, or a role."""
    environment = situation.environment
    known = {
        "gpu": situation.arch,
        "source": environment.repo,
        "binaries": environment.repo or environment.installed,
        "toolkit": situation.toolkit,
        "driver": environment.driver or environment.driver_cuda,
    }
    return any((known | situation.roles).get(each) for each in what.split())


CONDITIONS: dict[str, Condition] = {
    "says": _stands_in(lambda situation: situation.message),
    "followed-by": _stands_in(lambda situation: situation.following),
    "near": _stands_in(lambda situation: situation.nearby),
    "anywhere": _stands_in(lambda situation: situation.whole_log),
    "is-error": lambda situation, _: situation.is_error,
    "known": _is_known,
    "package": _package,
    "cause": _cause,
}
