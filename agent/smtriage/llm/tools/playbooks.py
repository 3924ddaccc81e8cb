"""Searching and reading playbooks, ours and the team's, after their facts were checked."""

from dataclasses import dataclass

from smtriage.knowledge.placeholders import values_for
from smtriage.knowledge.situation import Situation
from smtriage.llm.case import Case
from smtriage.llm.readable import readable
from smtriage.llm.shown import Shown


@dataclass(frozen=True)
class PlaybookTools:
    case: Case
    shown: Shown

    def search_playbooks(self, query: str) -> list[str]:
        pages = self.case.library.search(query)
        return [f"{page.name}: {page.title} ({page.cause or 'team notes'})" for page in pages]

    def read_playbook(self, name: str) -> list[str]:
        self.shown.playbooks.append(self.case.library.read(name))
        values = values_for(Situation(self.case.hardware, self.case.environment, self.case.device))
        return [readable(self.case.library, name, values)]
