"""Which playbooks have words for a line, and what its values are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from smtriage.knowledge.playbook import Playbook
from smtriage.knowledge.vocabulary import PatternSet, pattern, says

_REMEMBERED_LINES = 2**14


@dataclass(frozen=True)
class Match:
    playbook: Playbook
    start: int  # of the first signature that matched
    roles: dict[str, str]


class Matcher:
    """Anchors pick the lines that are worth a look, and signatures decide."""

    def __init__(self, playbooks: Sequence[Playbook]) -> None:
        self._by_anchor: dict[str, list[Playbook]] = defaultdict(list)
        self._owners = [playbook for playbook in playbooks if playbook.rules.signatures]
        self._users: dict[str, list[Playbook]] = defaultdict(list)
        for playbook in playbooks:
            for anchor in playbook.rules.anchors:
                self._by_anchor[anchor].append(playbook)
            for name in (playbook.name, *playbook.rules.same_words_as):
                self._users[name].append(playbook)
        remembered = lru_cache(maxsize=_REMEMBERED_LINES)  # a line is sorted when it is read, and judged twice
        self.kind_of, self.matches = remembered(self._kind_of), remembered(self._matches)
        self._literals = list(self._by_anchor)
        self._anchors = PatternSet([re.escape(anchor) for anchor in self._literals])

    def _kind_of(self, text: str) -> tuple[str, ...]:
        """Equal for lines that the same signatures match."""
        return tuple(signature for owner in self._anchored(text) for signature in owner.signatures_in(text))

    def _matches(self, text: str, is_routine: bool) -> list[Match]:
        """A routine line, as at the level INFO, is tried only on the playbooks whose anchors it has."""
        anchored = self._anchored(text)
        tries_all = says("error-mark", text) or (anchored and not is_routine)
        return list(self._matches_of(self._owners if tries_all else anchored, text))

    def _matches_of(self, owners: list[Playbook], text: str) -> Iterator[Match]:
        for owner in owners:
            if signatures := owner.signatures_in(text):
                start = pattern(signatures[0]).search(text).start()
                roles = captured([*signatures, *owner.rules.roles], text)
                yield from (Match(playbook, start, roles) for playbook in self._users[owner.name])

    def _anchored(self, text: str) -> list[Playbook]:
        hits = self._anchors.found_in(text)
        return list(dict.fromkeys(playbook for index in hits for playbook in self._by_anchor[self._literals[index]]))


def captured(patterns: Iterable[str], text: str) -> dict[str, str]:
    """The named groups. The first pattern to fill a role keeps it."""
    roles: dict[str, str] = {}
    for written in patterns:
        if found := pattern(written).search(text):
            roles = {role: value.strip() for role, value in found.groupdict().items() if value} | roles
    return roles
