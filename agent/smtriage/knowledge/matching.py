"""Which playbooks have words for a line, and what its values are."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from smtriage.knowledge.playbook import Playbook
from smtriage.knowledge.vocabulary import PatternSet, pattern, says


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
        self._literals = list(self._by_anchor)
        self._anchors = PatternSet([re.escape(anchor) for anchor in self._literals])

    def kind_of(self, text: str) -> tuple[str, ...]:
        """Equal for lines that the same signatures match."""
        return tuple(signature for owner in self._anchored(text) for signature in owner.signatures_in(text))

    def matches(self, text: str) -> Iterator[Match]:
        if not self._anchors.found_in(text) and not says("error-mark", text):
            return
        for owner in self._owners:
            if signatures := owner.signatures_in(text):
                start = pattern(signatures[0]).search(text).start()
                roles = captured([*signatures, *owner.rules.roles], text)
                yield from (Match(playbook, start, roles) for playbook in self._users[owner.name])

    def _anchored(self, text: str) -> Iterable[Playbook]:
        hits = self._anchors.found_in(text)
        return dict.fromkeys(playbook for index in hits for playbook in self._by_anchor[self._literals[index]])


def captured(patterns: Iterable[str], text: str) -> dict[str, str]:
    """The named groups. The first pattern to fill a role keeps it."""
    roles: dict[str, str] = {}
    for written in patterns:
        if found := pattern(written).search(text):
            roles = {role: value.strip() for role, value in found.groupdict().items() if value} | roles
    return roles
