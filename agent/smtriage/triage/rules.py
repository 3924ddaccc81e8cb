"""The answer that rules alone give."""

from dataclasses import replace

from smtriage.hardware import Device
from smtriage.knowledge.library import Library
from smtriage.logs import Environment, Log, first_failed, read_environment
from smtriage.triage import ranking
from smtriage.triage.advice import advise
from smtriage.triage.diagnosis import Diagnosis, Evidence, OtherFailure
from smtriage.triage.judgement import Judgement, evidence_of, judge
from smtriage.triage.team import with_team_notes


def first_failure(logs: list[Log], library: Library, given: Device | None) -> Judgement | None:
    found = ranking.failures(list(judge(logs, library, read_environment(logs, library.hardware), given)))
    return ranking.first_cause(found) if found else None


def environment_of_failure(logs: list[Log], library: Library, given: Device | None) -> Environment:
    """Which GPU and which compiler matter depends on the line that failed."""
    failure = first_failure(logs, library, given)
    return read_environment(logs, library.hardware, failure=failure.line if failure else None)


def apply_rules(logs: list[Log], library: Library, environment: Environment, given: Device | None) -> Diagnosis:
    found = ranking.failures(list(judge(logs, library, environment, given)))
    decisive = ranking.first_cause(found) if found else None
    device = decisive.situation.device if decisive else given or environment.device
    healthy = Diagnosis(
        cause="not-arch",
        certainty="likely",
        gpu=device.gpu.name if device and device.gpu else None,
        arch=str(device.arch) if device else None,
        summary="No failure was found in the input.",
        failure_seen=False,
        environment=environment.shown(),
    )
    if not decisive:
        return with_team_notes(healthy, None, logs, library)
    advice = advise(decisive.playbook, decisive.situation, library)
    diagnosis = replace(
        healthy,
        failure_seen=True,
        cause=decisive.cause,
        certainty=decisive.certainty,
        summary=advice.summary,
        explanation=advice.explanation,
        evidence=_evidence(decisive, found),
        playbook=decisive.playbook.name,
        steps=advice.steps,
        missing=advice.missing,
        links=advice.links,
        corrections=advice.corrections,
        first_worker=_first_worker(decisive, found),
        other_failures=tuple(_other(other, library) for other in ranking.independent(decisive, found)),
    )
    return with_team_notes(diagnosis, advice.workaround, logs, library)


def _evidence(decisive: Judgement, found: list[Judgement]) -> tuple[Evidence, ...]:
    """The decisive line, what its playbook read beside it, lines that bear it out, and the one that names the GPU."""
    environment = decisive.situation.environment
    lines = [decisive.line, *decisive.cited, *(each.line for each in ranking.supporting(decisive, found))]
    if environment.device_line and environment.device == decisive.situation.device:
        lines.append(environment.device_line)
    return tuple(dict.fromkeys(map(evidence_of, lines)))


def _other(judgement: Judgement, library: Library) -> OtherFailure:
    summary = advise(judgement.playbook, judgement.situation, library).summary
    return OtherFailure(
        judgement.cause, judgement.certainty, summary, evidence_of(judgement.line), judgement.playbook.name
    )


def _first_worker(decisive: Judgement, found: list[Judgement]) -> str | None:
    """Named only where there are several to tell apart."""
    failed = [copy for judgement in found for copy in judgement.log.copies(judgement.line)]
    first = first_failed(
        [copy for j in found if j.playbook is decisive.playbook for copy in j.log.copies(j.line)] or [decisive.line]
    )
    if len({line.path for line in failed}) > 1:
        return f"{first.worker} in {first.path}" if first.worker else first.path
    return first.worker if len({line.worker for line in failed}) > 1 else None
