"""The files that people and agents copy from on every run, where a wrong fact breeds."""

import re

from smtriage.claims.formats import TEMPLATE_SUFFIXES

_RESEEDS = re.compile(
    rf"""(?:^|/) (?: \.(?:claude|cursor|codex|gemini|agents|windsurf|clinerules|github/(?:instructions|agents))
                   | (?:[\w.-]*[_-])?templates? | prompts | skills ) /
       | (?:^|/) (?: claude | agents? | gemini | skill | copilot-instructions | [\w.-]*template[\w.-]* )
         (?:\.local)? \.md$
       | \. (?: {"|".join(TEMPLATE_SUFFIXES)} | mdc | cursorrules | windsurfrules | prompt(?:\.\w+)? ) $""",
    re.IGNORECASE | re.VERBOSE,
)


def reseeds(path: str) -> bool:
    return bool(_RESEEDS.search(path))
