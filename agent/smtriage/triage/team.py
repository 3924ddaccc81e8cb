"""A team's free-form notes on this failure, and where they differ from our answer."""

from collections.abc import Iterator, Sequence

from smtriage.claims import Vetted
from smtriage.knowledge.causes import MEANINGS
from smtriage.knowledge.freeform import rare_words
from smtriage.knowledge.library import Library
from smtriage.knowledge.vocabulary import entries_in, says
from smtriage.logs import Line
from smtriage.triage.diagnosis import Cause, TeamNote

_MOST_NOTES = 2


def quoted_lines(library: Library, lines: Sequence[Line]) -> dict[str, Line]:
    """The sections that quote one of these lines, by name, the closest first."""
    if not library.notes:
        return {}
    words = [(line, rare_words(line.message)) for line in lines]
    pairs = [(note.closeness(its), name, line) for name, note in library.notes.items() for line, its in words]
    closest: dict[str, Line] = {}
    for _, name, line in sorted((pair for pair in pairs if pair[0]), key=lambda pair: -pair[0]):
        closest.setdefault(name, line)
    return dict(list(closest.items())[:_MOST_NOTES])


def team_note(name: str, library: Library, cause: Cause, workaround: str | None) -> TeamNote:
    page, vetted = library.pages[name], library.read(name)
    body = vetted.text.partition("\n")[2].strip() if library.notes[name].section.title else vetted.text
    return TeamNote(page.path, page.line, page.title, body, tuple(_disagreements(vetted, cause, workaround)))


def _disagreements(vetted: Vetted, cause: Cause, workaround: str | None) -> Iterator[str]:
    for finding in vetted.findings:
        yield f"Line {finding.line} was wrong, and is corrected here: {finding.message}."
    text = " ".join(vetted.text.split())
    blamed = [meaning for other, meaning in MEANINGS.items() if other in entries_in("blames-", text)]
    if blamed and cause != "unknown" and MEANINGS[cause] not in blamed:
        yield f"It suggests that {blamed[0]}; the log says that {MEANINGS[cause]}."
    if workaround and says("no-workaround", text):
        yield f"It knows of no workaround. There is one: {workaround}"
