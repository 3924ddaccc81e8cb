"""Everything that the model was shown, which is all that it may quote or link to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from smtriage.claims import Vetted
from smtriage.gates import Gate
from smtriage.hardware import Device
from smtriage.redaction import redact
from smtriage.triage.diagnosis import Evidence

Item = Evidence | str  # a line of the user's files, or our own words: facts, playbooks and what code concluded

_LONGEST_LINE = 1000


@dataclass
class Shown:
    lines: list[Evidence] = field(default_factory=list)
    statements: list[str] = field(default_factory=list)
    playbooks: list[Vetted] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)

    def gates_quoted_in(self, evidence: Iterable[Evidence], device: Device | None) -> tuple[Gate, ...]:
        quoted = (
            gate
            for line in evidence
            for gate in self.gates
            if device
            and gate.arch == str(device.arch)
            and gate.path == line.path
            and gate.line <= line.line <= gate.end_line
        )
        return tuple(dict.fromkeys(quoted))

    def show(self, items: Iterable[Item]) -> str:
        return "\n".join(map(self._show, items))

    def _show(self, item: Item) -> str:
        if isinstance(item, str):
            self.statements.append(redact(item))
            return self.statements[-1]
        self.lines.append(item)
        cut = " [...]" if len(item.text) > _LONGEST_LINE else ""
        return redact(f"{item.path}:{item.line}: {item.text[:_LONGEST_LINE]}{cut}")
