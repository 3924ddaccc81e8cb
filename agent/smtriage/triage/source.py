"""What the source adds to a diagnosis: the gate that fired, those that would fire next, and the cause."""

from collections.abc import Sequence
from dataclasses import replace

from smtriage.gates.gate import Gate
from smtriage.hardware import Device, Hardware, parse_target
from smtriage.triage.diagnosis import Cause, Certainty, Diagnosis
from smtriage.triage.fired import Fired
from smtriage.triage.judgement import evidence_of
from smtriage.triage.trace import Trace, shared_parts

_GATE: Cause = "gate-excludes-arch"
_LACKS: tuple[Cause, ...] = ("hardware-lacks-feature", "shared-memory-limit")
# Where no gate is seen to fire, the others are still worth showing for these causes.
_GATES_MATTER_FOR: tuple[Cause, ...] = (_GATE, "binary-missing-arch", "wrong-arch-target", "unknown")


def with_gates(
    diagnosis: Diagnosis, gates: Sequence[Gate], fired: Fired | None, trace: Trace, device: Device, hardware: Hardware
) -> Diagnosis:
    if fired and fired.is_certain:
        diagnosis = _settled(diagnosis, fired, device, hardware)
    elif diagnosis.cause not in _GATES_MATTER_FOR:
        return diagnosis
    elif fired and fired.gate.verdict == "excluded":
        where = f"{fired.gate.path}:{fired.gate.line}"
        diagnosis = noting(diagnosis, f"the failure was raised near the gate at {where}, and perhaps not by it.")
    else:
        fired = None
        if diagnosis.cause == _GATE:
            diagnosis = noting(diagnosis, "no gate in the source is tied to this failure. Is it the version that ran?")
    first = [fired.gate, *fired.alike] if fired else []
    ahead = [gate for gate in gates if gate.verdict == "excluded" and not gate.in_test]
    # Code on the way to the failure is reached again as soon as the first gate is open.
    ahead.sort(
        key=lambda gate: (gate.effect != "fails", not any(shared_parts(gate.path, f.path) for f in trace.frames))
    )
    return replace(diagnosis, gates=tuple(dict.fromkeys([*first, *ahead])))


def with_patch(diagnosis: Diagnosis, patch: str, folder: str) -> Diagnosis:
    """Only where a gate is the cause: elsewhere a wider gate leads to a worse failure."""
    if not patch or diagnosis.cause != _GATE or diagnosis.gates[0].verdict == "justified":
        return diagnosis
    count = sum(bool(gate.edits) for gate in diagnosis.gates)
    where = "" if folder == "." else f" in {folder}"
    step = (
        f"Apply the patch{where} with `git apply`: it admits {diagnosis.arch} at {count} gate{'s' * (count > 1)}. "
        "Then rebuild, and test the results on the GPU, since a wider gate does not prove that a kernel is right."
    )
    return replace(diagnosis, patch=patch, steps=(*diagnosis.steps, step))


def citing(diagnosis: Diagnosis, trace: Trace) -> Diagnosis:
    """A failure that the rules did not recognise, now that the source has."""
    evidence = tuple(dict.fromkeys([evidence_of(trace.line), *diagnosis.evidence]))
    summary = "A check on the GPU's architecture printed this line."
    return replace(
        diagnosis, cause="unknown", certainty="possible", summary=summary, evidence=evidence, failure_seen=True
    )


def noting(diagnosis: Diagnosis, *notices: str) -> Diagnosis:
    return replace(diagnosis, notices=(*diagnosis.notices, *notices))


def _settled(diagnosis: Diagnosis, fired: Fired, device: Device, hardware: Hardware) -> Diagnosis:
    gate = fired.gate
    if not (verdict := _verdict(gate, diagnosis, device, hardware)):
        return diagnosis
    cause, certainty = verdict
    if any(other.verdict != gate.verdict for other in fired.alike):
        certainty = "possible"
    where = f"{gate.path}:{gate.line}"
    deliberate = f" The source says why: {gate.comment}" if gate.comment else ""
    diagnosis = replace(diagnosis, certainty=certainty, missing=() if certainty == "confirmed" else diagnosis.missing)
    if cause == diagnosis.cause:
        return replace(diagnosis, explanation=f"{diagnosis.explanation} The check is at {where}.{deliberate}".strip())
    if cause == _GATE:
        summary = f"The check at {where} admits {gate.like} and leaves {device} out."
        step = f"Choose another backend for {device.arch}, or a release whose notes name it."
    else:
        summary = f"The check at {where} is right to refuse {device}."
        step = f"Choose another backend, kernel or data type for {device.arch}. Do not widen this check."
    explanation = gate.reason + deliberate
    return replace(
        diagnosis, cause=cause, summary=summary, explanation=explanation, steps=(step,), playbook=None, links=()
    )


def _verdict(gate: Gate, rules: Diagnosis, device: Device, hardware: Hardware) -> tuple[Cause, Certainty] | None:
    """None where the source knows no better than the rules. To find no missing instruction is weak evidence."""
    if gate.verdict == "justified":
        return "shared-memory-limit" if gate.lacks == "shared-memory" else "hardware-lacks-feature", "confirmed"
    rules_object = rules.cause != _GATE and (
        rules.certainty == "confirmed" or (rules.certainty == "likely" and rules.cause in _LACKS)
    )
    if gate.verdict != "excluded" or rules_object:
        return None
    like = parse_target(gate.like)
    if like and like.sm < device.arch.sm and like.sm in hardware.family_of(device.arch):
        return _GATE, "confirmed"
    return (_GATE, "possible") if rules.cause in ("unknown", "not-arch") else None
