"""What can be wrong with a playbook: its front matter, patterns, conditions, examples and placeholders."""

from collections.abc import Callable, Iterator
from functools import partial

from smtriage.errors import InputError
from smtriage.files import Document
from smtriage.hardware import load_hardware
from smtriage.knowledge.built_in import built_in_playbooks
from smtriage.knowledge.conditions import holds
from smtriage.knowledge.front_matter import FrontMatterError, body_offset
from smtriage.knowledge.placeholders import NAMES, PLACEHOLDER
from smtriage.knowledge.playbook import Playbook
from smtriage.knowledge.prose import ASK_FOR, COSTS, Prose, read_prose
from smtriage.knowledge.situation import Situation
from smtriage.knowledge.versions import is_within
from smtriage.knowledge.vocabulary import pattern
from smtriage.logs import Environment

Problem = tuple[str, str]  # the text at fault, and what is wrong with it


def problems_in(document: Document) -> list[Problem]:
    try:
        playbook = Playbook.read(document)
    except FrontMatterError as error:
        return [(f"{error.key}:", str(error))]
    prose = read_prose(document.text[body_offset(document.text) :])
    with_words = {other.name: other for other in built_in_playbooks() if other.rules.signatures}
    if unreadable := list(_unreadable(playbook, prose, with_words)):
        return unreadable
    owners = [playbook, *(with_words[name] for name in playbook.rules.same_words_as)]
    return [*_failed_examples(owners), *_in_prose(prose, owners)]


def _unreadable(playbook: Playbook, prose: Prose, with_words: dict[str, Playbook]) -> Iterator[Problem]:
    rules, nothing_known = playbook.rules, Situation(load_hardware(), Environment())
    guards = [condition for passage in prose.passages for condition in passage.conditions]
    readers: list[tuple[Callable[[str], object], list[str]]] = [
        (pattern, [*rules.signatures, *rules.unless, *rules.roles, *rules.nearby_roles]),
        (partial(holds, situation=nothing_known), [*rules.requires, *rules.expects, *rules.confirms, *guards]),
        (partial(is_within, None), list(rules.affected.values())),
    ]
    for read, texts in readers:
        for text in texts:
            try:
                read(text)
            except InputError as error:
                yield text, str(error)
    for name in rules.same_words_as:
        if name not in with_words:
            yield name, f"`{name}` is no built-in playbook with signatures"


def _failed_examples(owners: list[Playbook]) -> Iterator[Problem]:
    rules = owners[0].rules
    anchors = [anchor for owner in owners for anchor in owner.rules.anchors]
    if rules.signatures and not rules.matches:
        yield "signatures:", "give `matches`: at least one real line that the signatures must match"
    for example in rules.matches:
        if not any(owner.signatures_in(example) for owner in owners):
            yield example, f"no signature matches the example `{example}`"
        elif anchors and not any(anchor in example.lower() for anchor in anchors):
            yield example, f"no anchor stands in the example `{example}`, so a long log would hide it"
    for example in rules.does_not_match:
        if any(owner.signatures_in(example) for owner in owners):
            yield example, f"a signature matches `{example}`, which is under `does_not_match`"


def _in_prose(prose: Prose, owners: list[Playbook]) -> Iterator[Problem]:
    if not prose.title or not (prose.summaries or owners[0].rules.advises):
        yield "playbook:", "the prose must begin with a `# Title` and a one-sentence summary"
    capturing = [written for owner in owners for written in (*owner.rules.signatures, *owner.rules.roles)]
    known = NAMES.union(*(pattern(written).groupindex for written in (*capturing, *owners[0].rules.nearby_roles)))
    for passage in prose.passages:
        for found in PLACEHOLDER.finditer(passage.text):
            if found[1] not in known:
                yield found[0], f"{found[0]} is neither a fact nor a group that a signature captures"
    for heading in dict.fromkeys(item.heading for item in prose.items):
        if heading not in (*COSTS, ASK_FOR):
            yield f"# {heading}", f"steps stand under one of these headings: {', '.join((*COSTS, ASK_FOR))}"
