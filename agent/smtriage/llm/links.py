"""A model may repeat a link that a playbook gave it. It may not pass on any other."""

import re
from collections.abc import Collection

REMOVED = "[link removed]"

_REST = r"""[^\s<>"'`]*(?<![.,;:!?)\]])"""
_URL = rf"(?:\b[a-z][a-z0-9+.-]{{,20}}:)?//[\w\[]{_REST}|\b(?:mailto:|www\.){_REST}"
# Chat programs make a link of a bare host too. File names can look the same, so this is for prose only.
_HOST = rf"(?<![\w.@-])[\w.@-]{{1,200}}\.(?:com|org|net|io|ai|dev|app|co|me|info|xyz|ru|cn|ly|example)\b{_REST}"

URL = re.compile(_URL, re.IGNORECASE)
URL_OR_HOST = re.compile(f"{_URL}|{_HOST}", re.IGNORECASE)


def without_links(prose: str, allowed: Collection[str]) -> str:
    unmarked = prose.replace("](", "] (")  # so that no words hide a link's target
    return URL_OR_HOST.sub(lambda link: link[0] if link[0] in allowed else REMOVED, unmarked)
