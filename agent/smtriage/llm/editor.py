"""Every sentence that a model writes passes here: secrets and links are taken out, and its facts are checked."""

import re
import textwrap
from dataclasses import dataclass, field

from smtriage.claims import Vetted, vet
from smtriage.files import Document
from smtriage.findings import Finding
from smtriage.hardware import Arch, Device
from smtriage.llm.case import Case
from smtriage.llm.links import without_links
from smtriage.redaction import redact

_LONGEST_SENTENCE = 600
_MOST_SENTENCES = 8
_DOTTED = re.compile(r"\d+(?:\.\d+)+")
_THIS_GPU = re.compile(r"\b(?:this|your) (?:GPU|card|device)\b", re.IGNORECASE)


@dataclass
class Editor:
    case: Case
    device: Device | None
    allowed_links: set[str]
    corrections: list[Finding] = field(default_factory=list)

    def each(self, sentences: list[str]) -> tuple[str, ...]:
        return tuple(self.edit(sentence) for sentence in sentences[:_MOST_SENTENCES] if sentence.strip())

    def edit(self, sentence: str) -> str:
        safe = without_links(redact(sentence), self.allowed_links)
        readings = [textwrap.shorten(safe, _LONGEST_SENTENCE, placeholder=" ...")]
        if self.device and self.device.gpu:  # "this GPU has ..." can be judged only under the GPU's name
            readings.append(_THIS_GPU.sub(self.device.gpu.name, readings[0]))
        vetted = max(map(self._vet, readings), key=lambda reading: len(reading.findings))
        self.corrections += vetted.findings
        return vetted.text

    def rests_on_a_mistake(self, edited: str) -> bool:
        """Whether it still names an architecture that the model took the GPU for. Mending one word leaves it false."""
        named = {mention.arch for mention in self.case.hardware.mentions(edited)}
        numbers = _DOTTED.findall(edited)
        return any(arch in named or arch.target.dotted in numbers for arch in self._mistaken())

    def _mistaken(self) -> set[Arch]:
        def archs(value: str) -> set[Arch]:
            return {device.arch for device in self.case.hardware.candidates(value)}

        return {
            arch
            for finding in self.corrections
            if finding.rule == "wrong-arch" and self.device and self.device.arch in archs(finding.fix or "")
            for arch in archs(finding.text[finding.column - 1 : finding.end_column - 1]) - {self.device.arch}
        }

    def _vet(self, sentence: str) -> Vetted:
        return vet(Document.from_text(sentence, "model.md"), self.case.hardware, self.case.settings.facts)
