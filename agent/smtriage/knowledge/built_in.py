"""The playbooks that ship with smtriage."""

from functools import cache

from smtriage.files import Document
from smtriage.knowledge.playbook import Playbook
from smtriage.knowledge.vocabulary import BUILT_IN


@cache
def built_in_playbooks() -> tuple[Playbook, ...]:
    documents = (
        Document(path.relative_to(BUILT_IN.parent).as_posix(), path.read_bytes())
        for path in sorted(BUILT_IN.rglob("*.md"))
    )
    # `smtriage playbooks new LOG > playbooks/NAME.md` makes an empty file before it runs.
    return tuple(Playbook.read(document, built_in=True) for document in documents if document.data)
