"""From a ruling to the gate that people read."""

import re

from smtriage.gates.expression import Span
from smtriage.gates.gate import Gate, Place
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.site import Site, Source

_REASONS = {
    "arch-condition": "It admits {like} and not {arch}",
    "arch-list": "The list has {like} and not {arch}",
    "build-targets": "These targets cover {like}, and none of them runs on {arch}",
    "hard-wired-target": "This is built for {like} alone, and does not run on {arch}",
    "gate-use": "{name} admits {like} and not {arch}",
    "enum-range": "Where the upper bound is an alias of an older name, the range has {like} and ends below {arch}",
}
_CONSEQUENCES = {
    "fails": ", which fails here",
    "skipped": ", which is skipped",
    "fallback": ", which takes another path",
}
_VERDICTS = {"tuning": "; only numbers differ", "undecided": ", as far as the source shows"}
_DELIBERATE = re.compile(
    r"(?i)deliberate|intentional|on purpose|by design|do(?: not|n't)|must not|never|exclud|disabled|broken|\bonly\b"
    r"|not (?:yet |been )*(?:support|test|valid|verif|work|enabl|recogni)|untested|unsupported|暂不|不支持|仅"
)
_STRING = re.compile(r"""(?:\b([fF])|\b[rRbBuU])?(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\\n])*)')""")
_ERROR_DIRECTIVE = re.compile(r"(?s)#\s*error\s+(\S.*)")
_FORMAT = re.compile(r"%[-\d.]*l*[dsiufzx]u?|\$?\{[^{}]*\}")
_MOST_LINES = 12  # of a condition. A longer one is reported by the part that decides.
_MOST_LINES_OF_A_LIST = 36  # a longer one, or a table, is reported by the sibling's item
_LONGEST_SHOWN = 300  # characters
_LONGEST_LINE = 1000  # characters in which to look for a comment
_COMMENT_ABOVE, _COMMENT_BELOW, _TO_REFUSAL = 6, 20, 3  # lines

MOST_RELATED = 3


def place(source: Source, span: Span) -> Place:
    document = source.document
    return Place(document.path, document.position(span.start)[0], document.position(max(span.end - 1, span.start))[0])


def one_line(code: str, comment: str) -> str:
    code = re.sub(rf"(?<!\S){comment}+ [^\n]*\n", " ", code)
    line = re.sub(r"(?<=[(\[{]) | (?=[)\]}])", "", " ".join(code.replace("\\\n", " ").split()))
    return line if len(line) <= _LONGEST_SHOWN else f"{line[:_LONGEST_SHOWN]}..."


def describe(inquiry: Inquiry, ruling: Ruling) -> Gate:
    site, source, refusal = ruling.site, ruling.site.source, ruling.taken.refusal
    span = _shown_span(inquiry, ruling)
    (line, column), (end_line, end_column) = map(source.document.position, span)
    used = [place(found.source, found.span) for found in ruling.followed if ruling.rule == "gate-use"]
    return Gate(
        path=source.document.path,
        line=line,
        column=column,
        end_line=end_line,
        end_column=end_column,
        verdict=ruling.verdict,
        effect=ruling.effect,
        rule=ruling.rule,
        arch=str(ruling.about or inquiry.arch),
        like=str(inquiry.like),
        admits=_admitted(inquiry, site),
        condition=one_line(source.at(span), source.comment),
        reason=ruling.detail or _reason(inquiry, ruling),
        function=site.context.function,
        refusal=place(source, refusal) if refusal else None,
        message=_message(source.at(refusal).replace(site.condition.text, "", 1)) if refusal else None,
        related=ruling.related or tuple(dict.fromkeys(used))[:MOST_RELATED],
        comment=_comment(source, line, end_line, refusal),
        lacks=ruling.lacks,
        in_test=source.is_test,
    )


def _shown_span(inquiry: Inquiry, ruling: Ruling) -> Span:
    site = ruling.site
    if site.condition.text.count("\n") < _MOST_LINES:
        return site.span
    part = next((leaf for leaf, _ in inquiry.deciding(site.condition, site.source)), site.condition)
    if part.text.count("\n") >= _MOST_LINES_OF_A_LIST or any(inner.op == "dict" for inner in part.args):
        number = re.compile(rf"{inquiry.like.sm}|{inquiry.like.target.major}\W+{inquiry.like.target.minor}")
        keys = (item.args[0] if item.op == "pair" else item for item in part.args[-1].args) if part.args else ()
        part = next((key for key in keys if number.search(key.text)), part)
    return part.span


def _admitted(inquiry: Inquiry, site: Site) -> tuple[str, ...]:
    answers = {sm: inquiry.read(site.condition, site.source, sm).truth for sm in inquiry.hardware.archs}
    sibling = answers[inquiry.like.sm]
    if sibling == answers[inquiry.arch.sm]:  # the use of a flag list, which the evaluator does not read
        return (str(inquiry.like),)
    return tuple(str(inquiry.hardware.archs[sm]) for sm, answer in answers.items() if answer == sibling)


def _reason(inquiry: Inquiry, ruling: Ruling) -> str:
    name = ruling.followed[0].name if ruling.followed else ""
    template = "It shuts {arch} out by name" if ruling.denied else _REASONS[ruling.rule]
    told = ruling.site.kind == "branch" and ruling.rule != "enum-range" and not ruling.denied
    ending = _VERDICTS.get(ruling.verdict) or (_CONSEQUENCES[ruling.effect] if told else "")
    return f"{template.format(like=inquiry.like, arch=inquiry.arch, name=name)}{ending}."


def _message(statement: str) -> str | None:
    parts, position = [], None
    for match in _STRING.finditer(statement):
        if position is not None and statement[position : match.start()].strip():
            parts.append("{}")
        parts.append(_FORMAT.sub("{}", match[2] or match[3] or "").replace("\\n", " "))
        position = match.end()
    if position is None:
        directive = _ERROR_DIRECTIVE.match(statement)
        return directive[1].strip() if directive else None
    if re.match(r"\s*(?:\+|<<(?!\s*std::endl))", statement[position:]):
        parts.append("{}")
    return " ".join("".join(parts).split()) or None


def _comment(source: Source, line: int, end_line: int, refusal: Span | None) -> str | None:
    """From the lines just above the gate, its own, and those down to its refusal."""
    document, marker = source.document, re.compile(rf"(?:^|\s){source.comment}+ (.*)")
    refusal_line = document.position(refusal.start)[0] if refusal else 0
    first, last = line, min(max(end_line, min(refusal_line, end_line + _TO_REFUSAL)), line + _COMMENT_BELOW)
    while first > max(line - _COMMENT_ABOVE, 1) and document.line(first - 1).lstrip().startswith(source.comment):
        first -= 1
    found = (marker.search(document.line(number)[:_LONGEST_LINE]) for number in range(first, last + 1))
    comment = " ".join(match[1].strip() for match in found if match)
    return comment if _DELIBERATE.search(comment) else None
