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
    step = (
        f"Apply the patch in {folder} with `git apply`: it admits {diagnosis.arch} at {count} gate{'s' * (count > 1)}. "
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
    like = parse_target(gate.like)
    is_in_family = like is not None and like.sm in hardware.family_of(device.arch)
    is_agreed = all(other.verdict == gate.verdict for other in fired.alike)
    cause: Cause
    certainty: Certainty = "confirmed" if is_agreed else "possible"
    if gate.verdict == "justified":
        cause = "shared-memory-limit" if gate.lacks == "shared-memory" else "hardware-lacks-feature"
        summary = f"The check at {gate.path}:{gate.line} is right to refuse {device}."
        steps = (f"Choose another backend, kernel or data type for {device.arch}. Do not widen this check.",)
    elif gate.verdict == "excluded" and (is_in_family or diagnosis.cause in ("unknown", "not-arch")):
        # That no missing instruction was found proves little across families, whose kernels differ.
        cause, certainty = _GATE, certainty if is_in_family else "possible"
        summary = f"The check at {gate.path}:{gate.line} admits {gate.like} and leaves {device} out."
        steps = (f"Ask the maintainers whether the code behind this check is meant to run on {device.arch}.",)
    else:
        return diagnosis
    if cause != diagnosis.cause and diagnosis.certainty == "confirmed" and gate.verdict != "justified":
        return diagnosis
    deliberate = f" The source says why: {gate.comment}" if gate.comment else ""
    if cause == diagnosis.cause:
        explanation = f"{diagnosis.explanation} The check is at {gate.path}:{gate.line}.{deliberate}".strip()
        diagnosis = replace(diagnosis, explanation=explanation, steps=diagnosis.steps or steps)
    else:
        explanation = gate.reason + deliberate
        diagnosis = replace(diagnosis, summary=summary, explanation=explanation, steps=steps, playbook=None, links=())
    return replace(
        diagnosis, cause=cause, certainty=certainty, missing=() if certainty == "confirmed" else diagnosis.missing
    )
