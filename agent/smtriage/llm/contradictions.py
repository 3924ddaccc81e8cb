"""For each cause, the facts that rule it out. Silence means that they do not, not that the cause is right."""

from collections.abc import Iterator, Sequence

from smtriage.gates import Gate
from smtriage.hardware import Device
from smtriage.knowledge.causes import Cause
from smtriage.knowledge.conditions import all_hold
from smtriage.knowledge.situation import Situation
from smtriage.llm.case import Case
from smtriage.llm.prompts import phrase
from smtriage.triage.diagnosis import Evidence

# In the playbooks' own conditions. A cause is out where, for some line, all those of one row hold.
_RULED_OUT: tuple[tuple[Cause, tuple[str, ...]], ...] = (
    ("gate-excludes-arch", ("gpu-lacks-feature",)),
    ("wrong-arch-target", ("gpu-lacks-feature",)),
    ("hardware-lacks-feature", ("known instruction", "not gpu-lacks-feature")),
    ("hardware-lacks-feature", ("gpu-is-of-admitted-family", "maybe not gpu-lacks-feature")),
    # A PTX version or an instruction can be too new for a compiler that knows the target.
    ("toolkit-too-old", ("known target", "not toolkit-predates-target", "not names-feature", "not says version")),
    ("toolkit-dropped-arch", ("not target-was-retired",)),
    ("toolkit-dropped-arch", ("not toolkit-dropped-target",)),
    ("driver-too-old", ("not driver-predates-runtime", "not says ptx|toolchain")),
)


def contradiction(
    cause: Cause, device: Device | None, evidence: Sequence[Evidence], gates: Sequence[Gate], case: Case
) -> str | None:
    rules = case.rules
    if rules.certainty == "confirmed":
        return None if cause == rules.cause else phrase("facts", "confirmed", cause=rules.cause)
    if cause == "gate-excludes-arch" and gates and gates[0].verdict == "justified":
        return gates[0].reason
    if cause == rules.cause and device == case.device:
        return None  # the rules have weighed it against these same facts
    # With the rules' decisive line, so that leaving an awkward line out does not help.
    for line in (*evidence[:1], *rules.evidence[:1]):
        for situation in _readings(line.text, device, case):
            for ruled_out, conditions in _RULED_OUT:
                if ruled_out == cause and all_hold(conditions, situation):
                    return phrase("facts", cause, gpu=device or situation.subject, line=f"{line.path}:{line.line}")
    return None


def _readings(line: str, device: Device | None, case: Case) -> Iterator[Situation]:
    """With the values that each matching signature captures, and with those that any message gives away."""
    targets = [mention.text for mention in case.hardware.mentions(line) if mention.target]
    plain = {"target": targets[0]} if len(targets) == 1 else {}
    if case.hardware.feature_of(line):
        plain["instruction"] = line
    for roles in (*(match.roles for match in case.library.matcher.matches(line, is_routine=False)), plain):
        yield Situation(case.hardware, case.environment, device, message=line, roles=roles)
