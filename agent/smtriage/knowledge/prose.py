"""What a playbook tells its reader: a summary, an explanation, steps by cost, and what to ask for."""

import re
from dataclasses import dataclass

from smtriage.knowledge.outline import outline

# The headings that hold steps, the cheapest first.
WITHOUT_A_BUILD = ("Set a flag", "Change a version")
COSTS = ("Check", *WITHOUT_A_BUILD, "Rebuild", "Patch", "Report")
ASK_FOR = "Ask for"

_GUARD = re.compile(r"\n\s*If: ")


@dataclass(frozen=True)
class Passage:
    text: str
    conditions: tuple[str, ...]  # shown only where all of them hold
    heading: str


@dataclass(frozen=True)
class Prose:
    title: str
    summaries: tuple[Passage, ...]  # the first that applies is shown
    explanation: tuple[Passage, ...]
    items: tuple[Passage, ...]

    @property
    def passages(self) -> tuple[Passage, ...]:
        return (*self.summaries, *self.explanation, *self.items)


def read_prose(body: str) -> Prose:
    sections = outline(body)
    opening = sections[1] if len(sections) > 1 else sections[0]
    paragraphs = [_passage(text, opening.title) for text in opening.paragraphs]
    first_sure = next(
        (index for index, paragraph in enumerate(paragraphs) if not paragraph.conditions), len(paragraphs)
    )
    return Prose(
        title=opening.title,
        summaries=tuple(paragraphs[: first_sure + 1]),
        explanation=tuple(paragraphs[first_sure + 1 :]),
        items=tuple(_passage(text, section.title) for section in sections[2:] for text in section.items),
    )


def _passage(source: str, heading: str) -> Passage:
    text, *conditions = _GUARD.split(source)
    return Passage(" ".join(text.split()), tuple(condition.strip() for condition in conditions), heading)
