"""The answer that rules alone give."""

from dataclasses import replace

from smtriage.hardware import Device
from smtriage.knowledge.library import Library
from smtriage.logs import Environment, Line, Log, first_failed, read_environment
from smtriage.triage import ranking
from smtriage.triage.advice import advise
from smtriage.triage.diagnosis import Diagnosis, OtherFailure
from smtriage.triage.judgement import Judgement, evidence_of, judge
from smtriage.triage.team import quoted_lines, team_note

_NO_FAILURE = "No failure was found in the input."


def first_failure(logs: list[Log], library: Library, given: Device | None) -> Judgement | None:
    found = ranking.failures(list(judge(logs, library, read_environment(logs, library.hardware), given)))
    return ranking.first_cause(found) if found else None


def environment_of_failure(logs: list[Log], library: Library, given: Device | None) -> Environment:
    """Which GPU and which compiler matter depends on the line that failed."""
    failure = first_failure(logs, library, given)
    return read_environment(logs, library.hardware, failure=failure.line if failure else None)


def apply_rules(logs: list[Log], library: Library, environment: Environment, given: Device | None) -> Diagnosis:
    found = ranking.failures(list(judge(logs, library, environment, given)))
    if found:
        decisive = ranking.first_cause(found)
        diagnosis, workaround = _explained(decisive, found, library)
        device = decisive.situation.device
    else:
        diagnosis = Diagnosis(
            cause="not-arch", certainty="likely", gpu=None, arch=None, summary=_NO_FAILURE, failure_seen=False
        )
        device, workaround = given or environment.device, None
    diagnosis = _with_team_notes(diagnosis, workaround, logs, library)
    shown = environment.shown()
    gpu, arch = (device.gpu.name if device.gpu else None, str(device.arch)) if device else (None, None)
    return replace(diagnosis, gpu=gpu, arch=arch, environment=shown)


def _explained(decisive: Judgement, found: list[Judgement], library: Library) -> tuple[Diagnosis, str | None]:
    advice = advise(decisive.playbook, decisive.situation, library)
    evidence = [judgement.evidence for judgement in ranking.supporting(decisive, found)]
    evidence[1:1] = map(evidence_of, decisive.cited)
    environment = decisive.situation.environment
    if environment.device_line and environment.device == decisive.situation.device:
        evidence.append(evidence_of(environment.device_line))
    diagnosis = Diagnosis(
        cause=decisive.cause,
        certainty=decisive.certainty,
        gpu=None,
        arch=None,
        summary=advice.summary,
        explanation=advice.explanation,
        evidence=tuple(dict.fromkeys(evidence)),
        playbook=decisive.playbook.name,
        steps=advice.steps,
        missing=advice.missing,
        links=advice.links,
        corrections=advice.corrections,
        first_worker=_first_worker(decisive, found),
        other_failures=tuple(_other(other, library) for other in ranking.independent(decisive, found)),
    )
    return diagnosis, advice.workaround


def _other(judgement: Judgement, library: Library) -> OtherFailure:
    summary = advise(judgement.playbook, judgement.situation, library).summary
    return OtherFailure(judgement.cause, judgement.certainty, summary, judgement.evidence, judgement.playbook.name)


def _first_worker(decisive: Judgement, found: list[Judgement]) -> str | None:
    """Named only where there are several to tell apart."""
    failed = [copy for judgement in found for copy in judgement.log.copies(judgement.line)]
    first = first_failed(
        [copy for j in found if j.playbook is decisive.playbook for copy in j.log.copies(j.line)] or [decisive.line]
    )
    if len({line.path for line in failed}) > 1:
        return f"{first.worker} in {first.path}" if first.worker else first.path
    return first.worker if len({line.worker for line in failed}) > 1 else None


def _with_team_notes(diagnosis: Diagnosis, workaround: str | None, logs: list[Log], library: Library) -> Diagnosis:
    """A note is shown if it quotes the failure. Where the rules know none, any line that it quotes may be one."""
    is_recognised = diagnosis.failure_seen and diagnosis.cause != "unknown"
    quoted = quoted_lines(library, _lines_of_failure(diagnosis, logs) if is_recognised else _all_lines(logs))
    notes = tuple(team_note(name, library, diagnosis.cause, workaround) for name in quoted)
    corrections = (*diagnosis.corrections, *(finding for name in quoted for finding in library.read(name).findings))
    if notes and diagnosis.cause == "unknown":
        evidence = (*map(evidence_of, quoted.values()), *diagnosis.evidence)
        summary = f"The rules do not know this failure, but {notes[0].path} does: {notes[0].title.rstrip('.')}."
        diagnosis = replace(diagnosis, summary=summary, evidence=tuple(dict.fromkeys(evidence)))
    return replace(diagnosis, team_notes=notes, corrections=corrections)


def _all_lines(logs: list[Log]) -> list[Line]:
    return [line for log in logs for line in log.messages]


def _lines_of_failure(diagnosis: Diagnosis, logs: list[Log]) -> list[Line]:
    """The evidence with the traceback above it, since people quote the failing source line as often as the message."""
    cited = {(each.path, each.line) for each in (*diagnosis.evidence, *(o.evidence for o in diagnosis.other_failures))}
    return [
        near for log in logs for line in log.lines if (line.path, line.number) in cited for near in log.around(line)
    ]
