"""Of all the lines that were judged: the first cause, what bears it out, and what failed besides."""

import re
from collections.abc import Callable, Sequence

from smtriage.logs import first_failed
from smtriage.triage.judgement import CERTAINTIES, Judgement
from smtriage.triage.voice import MILD, is_reported

_TELLING = 7  # from this weight up, a line is a failure in its own right
_WEIGHTS = {
    "root": {"error": 9, "plain": 9, "prose": 7, "warning": 3, "info": 3},
    "broad": {"error": 9, "plain": 6, "prose": 5, "warning": 3, "info": 3},
    "symptom": {"error": 8, "plain": 8, "prose": 5, "warning": 3, "info": 3},
    "hint": {"error": 5, "plain": 4, "prose": 4},
    "wrapper": {"error": 2, "plain": 1, "prose": 1},
}
_COUNTER = re.compile(r"(?<=\[)\d+|(?<=line )\d+")
_BESIDE = 60  # lines
_MOST_EVIDENCE = 3
_MOST_OTHER_FAILURES = 3


def failures(judgements: Sequence[Judgement]) -> list[Judgement]:
    weighty = [judgement for judgement in judgements if _weight(judgement)]
    grave = [judgement for judgement in weighty if judgement.voice not in MILD]
    return [judgement for judgement in weighty if judgement.voice not in MILD or _warning_counts(judgement, grave)]


def first_cause(found: Sequence[Judgement]) -> Judgement:
    """The earliest of the weightiest lines names the cause; the line that says most about that cause stands for it."""
    weightiest = _best(found, lambda j: (_weight(j),))
    # Within one log, errors that have nothing to do with the GPU were more often survived.
    of_each_log = (
        _best([j for j in weightiest if j.log is log], _pertinence) for log in dict.fromkeys(j.log for j in weightiest)
    )
    earliest = _earliest([judgement for best in of_each_log for judgement in best])
    agreeing = [j for j in found if j.cause == earliest.cause and _weight(j) >= min(_weight(earliest), _TELLING)]
    return _earliest(_best(agreeing, _informativeness))


def supporting(decisive: Judgement, found: Sequence[Judgement]) -> list[Judgement]:
    """The decisive line, then others of its cause, then what followed from it."""
    related = [j for j in found if j.cause == decisive.cause or _follows_from(j, decisive)]
    related.sort(key=lambda j: (j is not decisive, j.cause != decisive.cause, -_weight(j), j.voice != "error"))
    distinct: dict[str, Judgement] = {}
    for judgement in related:
        distinct.setdefault(_COUNTER.sub("", judgement.line.text), judgement)
    return list(distinct.values())[:_MOST_EVIDENCE]


def independent(decisive: Judgement, found: Sequence[Judgement]) -> list[Judgement]:
    """One line for each further cause that a program reported as an error."""
    others = [
        j
        for j in found
        if j.cause != decisive.cause
        and j.voice == "error"
        and _weight(j) >= _TELLING
        and not _follows_from(j, decisive)
    ]
    causes = list(dict.fromkeys(j.cause for j in others))[:_MOST_OTHER_FAILURES]
    return [first_cause([j for j in others if j.cause == cause]) for cause in causes]


def _warning_counts(warning: Judgement, grave: Sequence[Judgement]) -> bool:
    """Healthy logs are full of warnings, so one counts only if it is about the GPU and stands beside a failure or a
    reporter's words. But a gate may only warn and fall back: that counts where it turns this very GPU away."""
    is_borne_out = warning.voice == "warning" and not warning.playbook.rules.at_most
    if warning.cause == "gate-excludes-arch" and (is_borne_out or "got" in warning.situation.roles):
        return True
    distances = (abs(other.line.number - warning.line.number) for other in grave if other.log is warning.log)
    is_beside_failure = any(distance <= _BESIDE for distance in distances)
    return warning.cause != "not-arch" and (is_beside_failure or is_reported(warning.log, warning.line))


def _follows_from(later: Judgement, decisive: Judgement) -> bool:
    """Once a kernel has failed to load or has trapped, the next CUDA call reports a fault of its own."""
    is_aftermath = later.rank != "root" and later.cause == "kernel-fault"
    return is_aftermath and (later.log is not decisive.log or later.line.number > decisive.line.number)


def _weight(judgement: Judgement) -> int:
    return _WEIGHTS[judgement.rank].get(judgement.voice, 0)


def _pertinence(judgement: Judgement) -> tuple[int, ...]:
    return judgement.cause != "not-arch", judgement.voice == "error", judgement.certainty != "possible"


def _informativeness(judgement: Judgement) -> tuple[int, ...]:
    playbook = judgement.playbook
    certainty = CERTAINTIES.index(judgement.certainty)
    return (
        not playbook.built_in,
        certainty,
        _weight(judgement),
        judgement.voice == "error",
        bool(playbook.rules.library),
    )


def _best(found: Sequence[Judgement], key: Callable[[Judgement], tuple[int, ...]]) -> list[Judgement]:
    highest = max(map(key, found))
    return [judgement for judgement in found if key(judgement) == highest]


def _earliest(found: Sequence[Judgement]) -> Judgement:
    first = first_failed([judgement.line for judgement in found])
    return next(judgement for judgement in found if judgement.line is first)
