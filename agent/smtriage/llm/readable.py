"""A playbook as a model reads it: what its front matter says in words, and no placeholder left in braces."""

import re

from smtriage.knowledge.front_matter import body_offset
from smtriage.knowledge.library import Library
from smtriage.knowledge.placeholders import PLACEHOLDER
from smtriage.llm.prompts import phrase

_GUARDS = re.compile(r"(?:\n[ \t]*If: .*)+")
_VOCABULARY = re.compile(r"\{([a-z][\w-]*)\}")


def readable(library: Library, name: str, values: dict[str, str]) -> str:
    text = library.read(name).text
    if name not in library.playbooks:
        return text
    rules = library.playbooks[name].rules
    fixed = ", ".join(map(" ".join, rules.fixed.items()))
    known = {"fixed": fixed} | values
    prose = _GUARDS.sub(_in_brackets, text[body_offset(text) :])
    prose = PLACEHOLDER.sub(lambda found: known.get(found[1]) or _stand_in(found), prose)
    facts = {
        "cause": rules.cause or ", ".join(rules.advises),
        "example": next(iter(rules.matches), "").strip(),
        "affected": ", ".join(map(" ".join, rules.affected.items())),
        "fixed": fixed,
        "links": " ".join(rules.links),
    }
    listed = (f"- {phrase('playbook', key, value=value)}" for key, value in facts.items() if value)
    return "\n".join([phrase("playbook", "legend"), "", *listed, "", prose])


def _in_brackets(guards: re.Match[str]) -> str:
    lines = _VOCABULARY.sub(r"<\1>", guards[0]).strip().split("\n")
    conditions = (f"`{line.strip().removeprefix('If: ')}`" for line in lines)
    return " " + phrase("playbook", "guard", conditions=" and ".join(conditions))


def _stand_in(placeholder: re.Match[str]) -> str:
    return f"<{placeholder[1].replace('_', ' ')}>" if placeholder[2] is None else placeholder[2]
