"""What `check` says of a playbook in our format. Importing this costs nothing until a file is one."""

import re

from smtriage.files import Document
from smtriage.findings import Finding

_OUR_FRONT_MATTER = re.compile(r"---[ \t]*\n(?:(?!---).*\n){0,400}?playbook: *\d")


def is_playbook(document: Document) -> bool:
    return document.path.lower().endswith(".md") and bool(_OUR_FRONT_MATTER.match(document.text))


def validate_playbook(document: Document) -> list[Finding]:
    if not is_playbook(document):
        return []
    from smtriage.knowledge.problems import problems_in

    return [_finding(document, culprit, message) for culprit, message in problems_in(document)]


def _finding(document: Document, culprit: str, message: str) -> Finding:
    """Placed on the culprit's text, or on the first line where YAML's quoting hides it."""
    line, column = document.position(max(document.text.find(culprit), 0))
    text = document.line(line)
    return Finding(
        rule="invalid-playbook",
        severity="error",
        path=document.path,
        line=line,
        column=column,
        end_line=line,
        end_column=min(column + len(culprit), len(text) + 1),
        message=message,
        text=text,
    )
