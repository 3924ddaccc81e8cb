"""The opening messages: the model's instructions, and the evidence that code gathered."""

import json

from smtriage.knowledge.causes import MEANINGS
from smtriage.llm.case import Case
from smtriage.llm.prompts import prompt
from smtriage.llm.shown import Shown

_KEYS = ("cause", "certainty", "gpu", "arch", "summary", "explanation", "playbook", "steps", "missing", "environment")
_MOST_ITEMS = 10


def instructions(case: Case) -> str:
    causes = "\n".join(f"- `{cause}`: {meaning}" for cause, meaning in MEANINGS.items())
    return prompt("investigator", causes=causes, calls=case.settings.budget.calls)


def brief(case: Case, shown: Shown) -> str:
    rules = case.rules
    answer = {key: getattr(rules, key) for key in _KEYS} | {
        "corrections": list(dict.fromkeys(finding.message for finding in rules.corrections))[:_MOST_ITEMS],
        "gates": [f"{gate.path}:{gate.line} is {gate.verdict}: {gate.reason}" for gate in rules.gates[:_MOST_ITEMS]],
    }
    return prompt(
        "brief",
        count=len(case.paths),
        logs=shown.show(case.paths[:_MOST_ITEMS]),
        evidence=shown.show([*rules.evidence, *(other.evidence for other in rules.other_failures)]) or "(none)",
        answer=shown.show([json.dumps(answer, indent=1, ensure_ascii=False)]),
        team_notes=shown.show(f"{note.title}\n{note.text}" for note in rules.team_notes) or "(none)",
    )
