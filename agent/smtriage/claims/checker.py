"""From a document to its findings."""

from collections.abc import Sequence
from itertools import pairwise

from smtriage.files import Document
from smtriage.findings import Finding
from smtriage.hardware import Hardware
from smtriage.settings import TeamFact


def check_document(document: Document, hardware: Hardware, team_facts: Sequence[TeamFact] = ()) -> list[Finding]:
    return [
        Finding.at(
            document,
            value.start,
            value.end,
            rule="wrong-arch",
            severity="error",
            fix=str(gpu.arch),
            message=f"{gpu.text} is {gpu.arch}, not {value.text}",
            source=gpu.gpus[0].sources[0],
        )
        for gpu, value in pairwise(hardware.mentions(document.text))
        if gpu.gpus
        and gpu.arch
        and value.target
        and gpu.arch not in value.archs
        and document.text[gpu.end : value.start].strip(" `*") in ("(", "is")
    ]
