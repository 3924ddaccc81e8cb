"""How many right verdicts the verifier accepts, and how many wrong ones: python -m evals.verifier

A scripted model gives each labelled report its label's cause, and then every other cause, always with a real quote.
"""

import os
from collections import Counter

from evals.reports import read_cases
from smtriage.files import Document
from smtriage.jobs.diagnose import Diagnostician
from smtriage.knowledge.causes import MEANINGS
from smtriage.settings import Budget, Settings
from tests.support.scripted_model import ScriptedModel, verdict


def is_accepted(cause: str, case: dict, model: ScriptedModel, diagnostician: Diagnostician) -> bool:
    quote = case["evidence"] or max(case["text"].splitlines(), key=len)
    arch = None if case["arch"] == "any" else case["arch"]
    model.steps = [verdict(cause=cause, arch=arch, summary="As labelled.", evidence=[quote])]
    return diagnostician.together([Document.from_text(case["text"], "report.md")]).decided_by == "model"


def main() -> None:
    diagnostician = Diagnostician.prepare(model="scripted", settings=Settings(budget=Budget(calls=1)))
    outcomes = Counter()
    with ScriptedModel() as model:
        os.environ.update(model.env)
        for case in read_cases():
            for cause in MEANINGS.keys() - {*case["also_ok"], "unknown"} | {case["cause"]}:
                is_right, accepted = cause == case["cause"], is_accepted(cause, case, model, diagnostician)
                outcomes[is_right, accepted] += 1
                if is_right and not accepted:
                    print(f"rejected though right: {case['id']}, {cause}")
    for is_right, name in ((True, "right"), (False, "wrong")):
        accepted = outcomes[is_right, True]
        print(f"{name} causes accepted: {accepted} of {accepted + outcomes[is_right, False]}")


if __name__ == "__main__":
    main()
