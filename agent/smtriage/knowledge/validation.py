"""What `check` says of a playbook in our format. Importing this costs nothing until a file is one."""

import re

from smtriage.files import Document
from smtriage.findings import Finding

_OUR_FRONT_MATTER = re.compile(r"---[ \t]*\n(?:(?!---).*\n)*?playbook: *\d")


def is_playbook(document: Document) -> bool:
    return document.path.lower().endswith(".md") and bool(_OUR_FRONT_MATTER.match(document.text))


def validate_playbook(document: Document) -> list[Finding]:
    return []
