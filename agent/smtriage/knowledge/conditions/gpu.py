"""Conditions on the GPU: what it has, and how it stands to what a refusal admits."""

from collections.abc import Callable

from smtriage.errors import InputError
from smtriage.hardware import Arch, Feature, parse_target, runs_on
from smtriage.knowledge.conditions.answer import Answer, Condition
from smtriage.knowledge.situation import Situation


def _features(situation: Situation, names: str) -> list[Feature]:
    known = situation.hardware.features
    if unknown := [name for name in names.split() if name not in known]:
        raise InputError(f"`{unknown[0]}` is no feature; there are: {', '.join(known)}")
    return [known[name] for name in names.split()]


def _has_any(arch: Arch, features: list[Feature]) -> bool:
    return any(feature.exists_on(arch) for feature in features)


def _gpu_has(situation: Situation, names: str) -> Answer:
    features = _features(situation, names)
    return _has_any(situation.subject, features) if situation.subject else None


def _gpu_lacks(situation: Situation, features: list[Feature]) -> Answer:
    if not features or not situation.subject:
        return None
    return not all(feature.exists_on(situation.subject) for feature in features)


def _runs(situation: Situation, written: str) -> Answer:
    if not (target := parse_target(written)):
        raise InputError(f"`{written}` is no target, such as `sm_100f`")
    return runs_on(target, situation.arch) if situation.arch else None


def _gpu_has_older_sibling(situation: Situation, _: str) -> Answer:
    return min(situation.hardware.family_of(situation.arch)) < situation.arch.sm if situation.arch else None


def _wants_more_than_gpu_has(situation: Situation, _: str) -> Answer:
    wanted = situation.size("wanted")
    return wanted > situation.arch.shared_memory[0] * 1024 if wanted and situation.arch else None


def _about_admitted(question: Callable[[Situation, Arch, set[int]], bool]) -> Condition:
    def ask(situation: Situation, _: str) -> Answer:
        if not situation.arch or not situation.admitted or not situation.admitted.archs:
            return None
        return question(situation, situation.arch, {arch.current_sm for arch in situation.admitted.archs})

    return ask


def _runs_admitted_code(situation: Situation, arch: Arch, admitted: set[int]) -> bool:
    """A sibling with more shared memory may be admitted for that very reason."""
    siblings = (situation.hardware.archs[sm] for sm in situation.hardware.family_of(arch) & admitted)
    return any(sibling.sm <= arch.sm and sibling.shared_memory <= arch.shared_memory for sibling in siblings)


def _admitted_all_have(situation: Situation, names: str) -> Answer:
    features = _features(situation, names)
    return all(_has_any(arch, features) for arch in situation.admitted.archs) if situation.admitted else None


CONDITIONS: dict[str, Condition] = {
    "gpu-is-named": lambda situation, _: True if situation.subject else None,
    "gpu-has": _gpu_has,
    "gpu-has-older-sibling": _gpu_has_older_sibling,
    "names-feature": lambda situation, _: bool(situation.features),
    "gpu-lacks-feature": lambda situation, _: _gpu_lacks(situation, situation.features),
    "gpu-lacks-nearby-feature": lambda situation, _: _gpu_lacks(situation, situation.features_in(situation.nearby)),
    "gpu-was-retired": lambda situation, _: bool(situation.arch.last_toolkit) if situation.arch else None,
    "runs": _runs,
    "gpu-is-admitted": _about_admitted(lambda _, arch, admitted: arch.current_sm in admitted),
    "gpu-is-of-admitted-family": _about_admitted(_runs_admitted_code),
    "gpu-is-older-than-admitted": _about_admitted(lambda _, arch, admitted: arch.current_sm < min(admitted)),
    "admits-a-minimum": lambda situation, _: situation.admitted.open_ended if situation.admitted else None,
    "admitted-all-have": _admitted_all_have,
    "wants-more-than-gpu-has": _wants_more_than_gpu_has,
}
