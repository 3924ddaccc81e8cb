"""From an accepted verdict to what the reader sees."""

from dataclasses import replace
from itertools import filterfalse

from smtriage.knowledge.causes import MEANINGS
from smtriage.llm.case import Case
from smtriage.llm.editor import Editor
from smtriage.llm.links import REMOVED, URL, URL_OR_HOST
from smtriage.llm.shown import Shown
from smtriage.llm.verifier import Verified
from smtriage.triage.diagnosis import Certainty, Diagnosis, Evidence


def answer(verified: Verified, case: Case, shown: Shown) -> Diagnosis:
    verdict, device = verified.verdict, verified.device
    agrees = verdict.cause == case.rules.cause and device == case.device
    base = case.rules if agrees else _overturned(case.rules, verified)
    editor = Editor(case, device, _trusted_links(case.rules, shown))
    summary, steps, missing = editor.edit(verdict.summary), editor.each(verdict.steps), editor.each(verdict.missing)
    steps, missing = (tuple(filterfalse(editor.rests_on_a_mistake, edited)) for edited in (steps, missing))
    if editor.rests_on_a_mistake(summary):
        summary = base.summary if agrees else f"The cause: {MEANINGS[verdict.cause]}."
    in_playbooks = [finding for playbook in shown.playbooks for finding in playbook.findings]
    return replace(
        base,
        decided_by="model",
        cause=verdict.cause,
        certainty=_certainty(verified, case.rules),
        gpu=device.gpu.name if device and device.gpu else None,
        arch=str(device.arch) if device else None,
        summary=summary,
        evidence=tuple(line if line in case.rules.evidence else _without_urls(line) for line in verified.evidence),
        gates=verified.gates,
        playbook=verdict.playbook if verdict.playbook in case.library.pages else base.playbook,
        steps=steps or base.steps,
        missing=missing or base.missing,
        corrections=tuple(dict.fromkeys([*case.rules.corrections, *in_playbooks, *editor.corrections])),
    )


def _overturned(rules: Diagnosis, verified: Verified) -> Diagnosis:
    """What stays of the rules' answer when their cause or their GPU does not."""
    cause = verified.verdict.cause
    gates_stand = cause == "gate-excludes-arch" and verified.device and str(verified.device.arch) == rules.arch
    said = f"Without the model, the answer is {rules.cause} ({rules.certainty}) on {rules.arch or 'an unknown GPU'}."
    return replace(
        rules,
        explanation="",
        playbook=None,
        steps=(),
        missing=(),
        links=(),
        first_worker=None,
        patch=rules.patch if gates_stand else None,
        failure_seen=rules.failure_seen or cause not in ("not-arch", "unknown"),
        other_failures=tuple(other for other in rules.other_failures if other.evidence not in verified.evidence),
        team_notes=tuple(replace(note, disagreements=()) for note in rules.team_notes),
        notices=rules.notices if rules.cause == "unknown" else (*rules.notices, said),
    )


def _certainty(verified: Verified, rules: Diagnosis) -> Certainty:
    """Only facts confirm a cause; a model's confidence does not."""
    if rules.certainty == "confirmed":
        return "confirmed"
    verdict = verified.verdict
    is_doubtful = verdict.cause == "unknown" or verdict.certainty == "possible" or _is_disputed_gate(verified, rules)
    return "possible" if is_doubtful else "likely"


def _is_disputed_gate(verified: Verified, rules: Diagnosis) -> bool:
    """Widening a right check does harm, so against a cause that the rules recognised, the source has to show it."""
    recognised_another = rules.failure_seen and rules.cause not in ("unknown", "gate-excludes-arch")
    in_source = bool(verified.gates) and verified.gates[0].verdict == "excluded"
    return verified.verdict.cause == "gate-excludes-arch" and recognised_another and not in_source


def _trusted_links(rules: Diagnosis, shown: Shown) -> set[str]:
    playbooks = [*(note.text for note in rules.team_notes), *(playbook.text for playbook in shown.playbooks)]
    return set(URL_OR_HOST.findall("\n".join([*rules.links, *rules.steps, *playbooks])))


def _without_urls(line: Evidence) -> Evidence:
    return replace(line, text=URL.sub(REMOVED, line.text))
