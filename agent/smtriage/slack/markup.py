"""From Slack's markup back to what the person typed."""

import re

# Only Slack's own forms: a slash command's text may arrive unescaped, with `<module>` or `vector<int>` in it.
_LINK = re.compile(r"<(?P<target>(?:[a-z][a-z0-9+.-]{0,15}://|mailto:|tel:)[^\s<>|]+)(?:\|(?P<label>[^<>]*))?>")
_MENTION = re.compile(r"<(?P<sigil>[@#!])(?P<id>\w[\w^]*)(?:\|[@#]?(?P<label>[^<>]*))?>")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}


def typed_text(markup: str) -> str:
    """Mentions of people are dropped: the first of them is our own name, and none is part of a log."""
    text = _LINK.sub(_typed_link, _MENTION.sub(_typed_mention, markup))
    return re.sub("|".join(_ESCAPES), lambda escape: _ESCAPES[escape[0]], text).strip()


def without_fences(text: str) -> str:
    """Slack's fences touch the text that they enclose, and may start in the middle of a line."""
    return re.sub(r"\n?```\n?", "\n", text).strip()


def _typed_link(link: re.Match[str]) -> str:
    """Slack makes a link of anything like a host name: `setup.py` arrives as <http://setup.py|setup.py>."""
    target, label = link["target"], link["label"]
    is_own_link = label and (target.startswith("tel:") or target.endswith(label)) and not target.startswith("https:")
    return label if is_own_link else target


def _typed_mention(mention: re.Match[str]) -> str:
    if mention["sigil"] == "@":
        return ""
    return mention["sigil"].replace("!", "@") + (mention["label"] or mention["id"])
