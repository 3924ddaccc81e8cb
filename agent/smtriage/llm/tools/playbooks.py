"""Searching and reading playbooks, ours and the team's, after their facts were checked."""

from dataclasses import dataclass

from smtriage.knowledge.front_matter import body_offset
from smtriage.knowledge.placeholders import PLACEHOLDER, values_for
from smtriage.knowledge.situation import Situation
from smtriage.llm.case import Case
from smtriage.llm.shown import Shown


@dataclass(frozen=True)
class PlaybookTools:
    case: Case
    shown: Shown

    def search_playbooks(self, query: str) -> list[str]:
        pages = self.case.library.search(query)
        return [f"{page.name}: {page.title} ({page.cause or 'team notes'})" for page in pages]

    def read_playbook(self, name: str) -> list[str]:
        vetted = self.case.library.read(name)
        self.shown.playbooks.append(vetted)
        if name not in self.case.library.playbooks:
            return [vetted.text]
        values = values_for(Situation(self.case.hardware, self.case.environment, self.case.device))
        prose = vetted.text[body_offset(vetted.text) :]
        return [PLACEHOLDER.sub(lambda found: values.get(found[1]) or found[2] or found[0], prose)]
