"""What the reporter says of their own GPU is checked like any other claim."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from smtriage.claims import vet
from smtriage.files import Document
from smtriage.findings import Finding
from smtriage.hardware import Hardware
from smtriage.logs import Line
from smtriage.settings import TeamFact


def wrong_claims(lines: Sequence[Line], hardware: Hardware, team_facts: Sequence[TeamFact]) -> Iterator[Finding]:
    for line in lines:
        prefix = max(line.original.find(line.text), 0)
        for finding in vet(Document.from_text(line.text, "report.md"), hardware, team_facts).findings:
            yield replace(
                finding,
                path=line.path,
                line=line.number,
                end_line=line.number,
                column=finding.column + prefix,
                end_column=finding.end_column + prefix,
                text=line.original,
            )
