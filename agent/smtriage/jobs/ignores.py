"""Comments that silence findings, for `check` and `audit` alike. docs/check.md shows their forms."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from smtriage.files import Document
from smtriage.findings import Finding

UNUSED_IGNORE = {"unused-ignore": "An ignore comment silences nothing."}

_COMMENT = re.compile(
    r"(?<![`\"'])(?P<opener><!--|\{#|/\*|//|#|\.\.|--|;|%)[^\S\n]{0,8}"
    r"(?P<directive>smtriage:[^\S\n]?ignore(?P<file>-file)?(?:[^\S\n]?\[(?P<rules>[\w ,-]{1,200})\])?)(?![\w-])",
)
_NEXT_WORD = re.compile(r"[^\n]*\s*")
_WHOLE_FILE = 0


@dataclass(frozen=True)
class _Ignore:
    span: tuple[int, int]
    rules: frozenset[str]  # none means all


def apply_ignores(
    document: Document, findings: Iterable[Finding], rules: Collection[str] = ()
) -> tuple[list[Finding], list[Finding]]:
    """The findings that no comment silences, and a warning for each comment about these rules that silenced none."""
    by_line: dict[int, list[_Ignore]] = defaultdict(list)
    for line, ignore in _ignores_in(document):
        by_line[line].append(ignore)
    kept, used = [], set[_Ignore]()
    for finding in findings:
        lines = (_WHOLE_FILE, *range(finding.line, finding.end_line + 1))
        silencing = [i for line in lines for i in by_line.get(line, ()) if not i.rules or finding.rule in i.rules]
        used.update(silencing)
        if not silencing:
            kept.append(finding)
    idle = [i for ignores in by_line.values() for i in ignores if i not in used and rules and i.rules.issubset(rules)]
    details = {"rule": "unused-ignore", "severity": "warning", "message": "this comment silences nothing: remove it"}
    return kept, [Finding.at(document, *ignore.span, **details) for ignore in idle]


def _ignores_in(document: Document) -> Iterator[tuple[int, _Ignore]]:
    if document.data.isascii() and b"smtriage:" not in document.data:  # most files, which are then never decoded
        return
    text = document.text
    for match in _COMMENT.finditer(text) if "smtriage:" in text else ():
        line, column = document.position(match.start())
        if match["file"]:
            line = _WHOLE_FILE
        elif column < 200 and not text[match.start() - column + 1 : match.start()].strip():
            # Alone on its line, it speaks of the next line that holds anything.
            line = document.position(_NEXT_WORD.match(text, match.end()).end())[0]  # type: ignore[union-attr]
        names = frozenset((match["rules"] or "").replace(",", " ").split())
        yield line, _Ignore(match.span("directive"), names)
