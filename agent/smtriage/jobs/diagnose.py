"""From logs to a diagnosis: read, apply the rules, and let a model go further if one is named."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from smtriage import progress
from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import Device, load_hardware
from smtriage.knowledge.library import Library, load_library
from smtriage.logs import Environment, Log, LogSet, read_logs
from smtriage.settings import Settings, load_settings
from smtriage.triage.diagnosis import Diagnosis, Survey
from smtriage.triage.reporter import wrong_claims
from smtriage.triage.rules import apply_rules, environment_of_failure

Input = str | Path | Document


@dataclass(frozen=True)
class Diagnostician:
    """What stays the same from one incident to the next."""

    library: Library
    settings: Settings
    given: Device | None = None
    repo: Path | None = None
    here: bool = False
    model: str | None = None
    transcript: Path | None = None

    @classmethod
    def prepare(
        cls,
        *,
        gpu: str | None = None,
        repo: str | Path | None = None,
        here: bool = False,
        playbooks: Iterable[Input] = (),
        model: str | None = None,
        transcript: str | Path | None = None,
        settings: Settings | None = None,
    ) -> "Diagnostician":
        settings = settings or load_settings()
        hardware, model = load_hardware(settings.gpus), model or settings.model
        if transcript and not model:
            raise InputError("a transcript records a model's run: name a model too.")
        if repo and not Path(repo).is_dir():
            raise InputError(f"the repository {repo} is not a folder.")
        library = load_library([*settings.playbooks, *playbooks], hardware, settings.facts)
        given = hardware.resolve(gpu) if gpu else None
        return cls(
            library,
            settings,
            given,
            Path(repo) if repo else None,
            here,
            model,
            Path(transcript) if transcript else None,
        )

    def together(self, inputs: Iterable[Input], presumed_gpu: str | None = None) -> Diagnosis:
        """The logs are one incident. The presumed GPU, as from a CI job's name, counts only if they name none."""
        with LogSet(list(inputs), reread=bool(self.model)) as sources:
            diagnosis = self._diagnose(self.read(sources), sources, presumed_gpu)
            return replace(diagnosis, notices=(*sources.notices, *diagnosis.notices))

    def each(self, inputs: Iterable[Input]) -> Survey:
        """Every log is an incident."""
        if self.transcript:
            raise InputError("a transcript holds one investigation: diagnose one log at a time to keep it.")
        with LogSet(list(inputs), reread=bool(self.model)) as sources:
            logs = progress.counted(self.read(sources), "diagnosing")
            return Survey({log.path: self._diagnose([log], sources) for log in logs}, tuple(sources.notices))

    def read(self, sources: LogSet) -> list[Log]:
        library = self.library
        return read_logs(
            sources, library.anchors, library.hardware, library.matcher.kind_of, broad=library.broad_anchors
        )

    def _diagnose(self, logs: list[Log], sources: LogSet, presumed_gpu: str | None = None) -> Diagnosis:
        hardware = self.library.hardware
        environment, notices = self._environment(logs, presumed_gpu)
        diagnosis = apply_rules(logs, self.library, environment, self.given)
        misstated = wrong_claims(environment.claims, hardware, self.settings.facts)
        diagnosis = replace(diagnosis, notices=tuple(notices), corrections=(*misstated, *diagnosis.corrections))
        if self.repo or self.here:
            from smtriage.jobs.follow import follow

            diagnosis = follow(diagnosis, logs, environment, hardware, self.settings)
        if not self.model:
            return diagnosis

        from smtriage.llm.agent import investigate
        from smtriage.llm.case import Case

        case = Case(
            rules=diagnosis,
            logs=sources,
            environment=environment,
            library=self.library,
            settings=self.settings,
            given=self.given,
            repo=self.repo,
            only=logs[0].path if len(logs) == 1 else None,
        )
        return investigate(case, self.model, self.transcript)

    def _environment(self, logs: list[Log], presumed_gpu: str | None) -> tuple[Environment, list[str]]:
        hardware = self.library.hardware
        environment = replace(environment_of_failure(logs, self.library, self.given), repo=self.repo)
        if presumed_gpu:
            presumed, seen = hardware.resolve(presumed_gpu), environment.device
            if not seen or (not seen.gpu and seen.arch == presumed.arch):
                environment = replace(environment, device=presumed)
        if not self.here:
            return environment, []
        from smtriage.logs.machine import with_local_facts

        return with_local_facts(environment, logs, hardware)


def diagnose(
    *logs: Input,
    gpu: str | None = None,
    repo: str | Path | None = None,
    here: bool = False,
    playbooks: Iterable[Input] = (),
    model: str | None = None,
    transcript: str | Path | None = None,
    settings: Settings | None = None,
) -> Diagnosis:
    """Say what failed in these logs, why, and what to do. Several logs are one incident."""
    diagnostician = Diagnostician.prepare(
        gpu=gpu, repo=repo, here=here, playbooks=playbooks, model=model, transcript=transcript, settings=settings
    )
    return diagnostician.together(logs)
