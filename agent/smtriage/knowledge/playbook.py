"""One playbook in our format."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from smtriage.files import Document
from smtriage.knowledge.front_matter import FrontMatter, read_front_matter
from smtriage.knowledge.vocabulary import PatternSet, expand, pattern


@dataclass(frozen=True, eq=False)
class Playbook:
    name: str
    document: Document
    rules: FrontMatter
    built_in: bool = False

    @classmethod
    def read(cls, document: Document, *, built_in: bool = False) -> "Playbook":
        return cls(PurePosixPath(document.path).stem, document, read_front_matter(document.text), built_in)

    def signatures_in(self, text: str) -> list[str]:
        found = self._signatures.found_in(text)
        if found and any(pattern(exception).search(text) for exception in self.rules.unless):
            return []
        return [self.rules.signatures[index] for index in found]

    @cached_property
    def _signatures(self) -> PatternSet:
        return PatternSet([expand(signature) for signature in self.rules.signatures])
