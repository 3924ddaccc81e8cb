"""Conditions on the build, its toolkit and the driver."""

from smtriage.hardware import runs_on
from smtriage.hardware.flags import fullest_target
from smtriage.knowledge.conditions.answer import Answer, Condition
from smtriage.knowledge.situation import Situation


def _target_exists(situation: Situation, _: str) -> Answer:
    """None for a number that the facts do not have: it may be older or newer than all of them."""
    return situation.hardware.exists(situation.target) if situation.target and situation.target_arch else None


def _target_could_have_feature(situation: Situation, _: str) -> Answer:
    """With a suffix that it was not given."""
    target, arch = situation.target, situation.target_arch
    if not target or not arch:
        return None
    fullest = fullest_target(arch)
    return target != fullest and all(f.exists_on(arch) and target not in f.targets for f in situation.features)


def _target_was_retired(situation: Situation, _: str) -> Answer:
    if situation.built_arch:
        return situation.built_arch.last_toolkit is not None
    return situation.target.sm < min(situation.hardware.archs) if situation.target else None


def _toolkit_predates_target(situation: Situation, _: str) -> Answer:
    first = situation.first_toolkit
    return situation.toolkit[:2] < first if first and situation.toolkit else None


def _toolkit_dropped_target(situation: Situation, _: str) -> Answer:
    last = situation.built_arch and situation.built_arch.last_toolkit
    return situation.toolkit[:2] > last if last and situation.toolkit else None


def _target_is_gpu(situation: Situation, _: str) -> Answer:
    return situation.target.sm == situation.arch.sm if situation.target and situation.arch else None


def _target_runs_on_gpu(situation: Situation, _: str) -> Answer:
    return runs_on(situation.target, situation.arch) if situation.target and situation.arch else None


def _build_runs_on_gpu(situation: Situation, _: str) -> Answer:
    if not situation.arch or not situation.environment.built_for:
        return None
    return any(runs_on(target, situation.arch) is not False for target in situation.environment.built_for)


def _driver_predates_runtime(situation: Situation, _: str) -> Answer:
    environment = situation.environment
    newest = environment.driver and situation.hardware.newest_toolkit_for_driver(environment.driver)
    ceiling = environment.driver_cuda or (newest.version if newest else None)
    needed = situation.runtime_cuda
    return ceiling[:2] < needed[:2] if ceiling and needed else None


CONDITIONS: dict[str, Condition] = {
    "target-exists": _target_exists,
    "target-could-have-feature": _target_could_have_feature,
    "target-was-renamed": lambda situation, _: bool(situation.built_arch and situation.built_arch.renamed_to),
    "target-is-gpu": _target_is_gpu,
    "target-runs-on-gpu": _target_runs_on_gpu,
    "target-was-retired": _target_was_retired,
    "toolkit-predates-target": _toolkit_predates_target,
    "toolkit-dropped-target": _toolkit_dropped_target,
    "build-runs-on-gpu": _build_runs_on_gpu,
    "driver-predates-runtime": _driver_predates_runtime,
}
