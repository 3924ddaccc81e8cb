"""Finding directives. A line scanner does it, since tree-sitter loses one #if in ten."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Parser

from smtriage.gates.expression import ALWAYS, Expr, Span
from smtriage.gates.languages.cpp.rules import GRAMMAR, RULES
from smtriage.gates.languages.lowering import Lowering

COMMENT = re.compile(r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")

_LINE = re.compile(
    r"""\n [ \t]*+ (?: /\* (?s:.*?) (?:\*/|\Z)  # a comment may hold what looks like a directive
                     | (?P<whole> \# [ \t]*
                       (?: define [ \t]+ (?P<macro>\w+) (?:\((?P<parameters>[^)]*)\))? | (?P<word>\w+))
                       [ \t]* (?P<rest> (?:[^\n\\]+|\\[ \t]*\n|\\)*+ )))""",
    re.VERBOSE,
)
_GAP = re.compile(rf"\\[ \t]*\n|{COMMENT.pattern}")
_STATEMENTS = re.compile(r"[;{]|\bif\b|CHECK")


@dataclass(frozen=True)
class Directive:
    word: str
    span: Span
    operand: Span  # a condition, or what a macro stands for
    macro: str | None
    parameters: str | None
    holds_code: bool  # a macro made of statements


def scan(text: str) -> Iterator[Directive]:
    for match in _LINE.finditer(f"\n{text}"):
        if match["whole"]:
            whole, rest = (Span(match.start(group) - 1, match.end(group) - 1) for group in ("whole", "rest"))
            holds_code = bool(match["macro"] and _STATEMENTS.search(match["rest"]))
            # A project defines one of the compiler's own macros only for older compilers, which lack it.
            macro = None if (match["macro"] or "").startswith("__CUDA_ARCH") else match["macro"]
            yield Directive(match["word"] or "define", whole, rest, macro, match["parameters"], holds_code)


def parse_operand(text: str, span: Span) -> Expr:
    written = _GAP.sub(lambda gap: " " * len(gap[0]), text[span.start : span.end])
    if not written.strip():
        return ALWAYS
    # `defined` needs a directive around it, and strings and members need a statement.
    before, after = ("#if ", "\n#endif\n") if "defined" in written else ("int x = ", ";")
    root = Parser(GRAMMAR).parse(f"{before}{written}{after}".encode("ascii", "replace")).root_node
    start, end = len(before) + len(written) - len(written.lstrip()), len(before) + len(written.rstrip())
    node = root.named_descendant_for_byte_range(start, end)
    if node is None or node.start_byte < start:
        return Expr("other", span=span, text=written)
    return Lowering(text, RULES, span.start - len(before)).lower(node)


def blank_out(code: bytes, directives: list[Directive]) -> bytes:
    """The code with every offset kept, and with the statements in macros left standing as code."""
    result = bytearray(code)
    for directive in directives:
        (start, end), operand = directive.span, code[directive.operand.start : directive.operand.end]
        if directive.holds_code:
            ending = b"" if end == len(code) or b"//" in operand else b";"
            result[directive.operand.start : end + len(ending)] = operand.replace(b"\\\n", b" \n") + ending
            end = directive.operand.start
        elif b"/*" in operand and b"*/" not in operand:
            end = code.index(b"/*", start)
        result[start:end] = b" " * (end - start)
    return bytes(result)
