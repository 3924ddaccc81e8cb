"""Directives. A line scanner finds them, since tree-sitter loses one #if in ten."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from tree_sitter import Parser

from smtriage.gates.expression import ALWAYS, NEVER, Expr, Span, TooDeepError
from smtriage.gates.languages import blocks
from smtriage.gates.languages.blocks import Marker
from smtriage.gates.languages.bodies import read_body
from smtriage.gates.languages.cpp.rules import GRAMMAR, RULES
from smtriage.gates.languages.lowering import Lowering
from smtriage.gates.languages.statements import sites_in
from smtriage.gates.site import Body, Context, Definition, Site, Source

_DIRECTIVE = re.compile(r"\#(?<![^\s]\#)[ \t]*(\w+)[ \t]*((?:[^\n\\]+|\\[ \t]*\n|\\)*+)")
_MACRO = re.compile(r"(\w+)(?:\(([^)]*)\))?[ \t]*")
_COMMENT = re.compile(r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_STATEMENT = re.compile(r"\#[^\n]*|[^\s;{}](?:\"[^\"\n]*\"|[^;{}#])*;?")
_DECLARES = re.compile(r"(?:\#\s*define\s+|using\s+|constexpr\b[^=;(]*?)(\w+)\b(?=\s*=|[ \t]+\S)(?!\s+\w+\s*=)")
_HOLDS_STATEMENTS = re.compile(r";|\bif\b|CHECK|\{")
_LONGEST_READ = 1500  # characters of a body: a longer one does real work


@dataclass(eq=False)
class Preprocessor:
    source: Source

    @cached_property
    def directives(self) -> list[re.Match[str]]:
        text = self.source.text
        found = _DIRECTIVE.finditer(text)
        return [match for match in found if not text[text.rfind("\n", 0, match.start()) + 1 : match.start()].strip()]

    @cached_property
    def arms(self) -> list[Marker]:
        return blocks.link(filter(None, map(self._marker, self.directives)), self.source)

    def directive_at(self, offset: int) -> re.Match[str] | None:
        index = bisect_right(self.directives, offset, key=re.Match.start) - 1
        found = self.directives[index] if index >= 0 else None
        return found if found and offset < found.end() and not _is_code(found) else None

    def sites(self, hits: Sequence[int]) -> Iterator[Site]:
        arms = {arm.span.start: arm for arm in self.arms}
        for directive in dict.fromkeys(filter(None, map(self.directive_at, hits))):
            try:
                if arm := arms.get(directive.start()):
                    yield blocks.site_of(self.source, arm, self._body, self._missing(arm))
                elif directive[1] == "define" and (macro := _MACRO.match(self.source.text, directive.start(2))):
                    span = Span(*directive.span())
                    value = self._parse(Span(macro.end(), span.end))
                    assignment = Expr("assign", (Expr("name", value=macro[1]), value), span=span)
                    context = Context(span, span, Span(0, len(self.source.text)), within=self.conditions_at(span.start))
                    yield from sites_in(self.source, assignment, context, hits)
            except TooDeepError:
                self.source.too_deep = True

    def definitions(self, name: str) -> Iterator[Definition]:
        """A macro is its text where the conditions around it hold, and nothing elsewhere."""
        for directive in self.directives:
            macro = _MACRO.match(self.source.text, directive.start(2)) if directive[2].startswith(name) else None
            if macro and directive[1] == "define" and macro[1] == name and not _is_code(directive):
                span = Span(*directive.span())
                value = self._parse(Span(macro.end(), span.end))
                around = [test for test in self.conditions_at(span.start) if test.text.strip() != name]
                value = Expr("if", (Expr("and", tuple(around)), value, NEVER), text=name) if around else value
                parameters = tuple(Expr("name", value=word) for word in re.findall(r"\w+", macro[2] or ""))
                yield Definition(self.source, name, value, span, Span(0, len(self.source.text)), parameters or None)

    def conditions_at(self, offset: int) -> tuple[Expr, ...]:
        arm = blocks.innermost(self.arms, offset)
        return (*arm.path(), arm.condition) if arm else ()

    def without_directives(self) -> bytes:
        """The code with every offset kept, and with the statements in macros left standing as code."""
        code = bytearray(self.source.code)
        for directive in self.directives:
            start, end = directive.span()
            if _is_code(directive) and (macro := _MACRO.match(self.source.text, directive.start(2))):
                code[macro.end() : end] = code[macro.end() : end].replace(b"\\\n", b" \n")
                if end < len(code) and "//" not in directive[2]:
                    code[end] = ord(";")
                end = macro.end()
            elif "/*" in directive[2] and "*/" not in directive[2]:
                end = self.source.text.index("/*", start)
            code[start:end] = b" " * (end - start)
        return bytes(code)

    def _marker(self, directive: re.Match[str]) -> Marker | None:
        word, span, operand = directive[1], Span(*directive.span()), Span(*directive.span(2))
        if word in ("else", "endif"):
            return Marker("else" if word == "else" else "end", span)
        if not re.fullmatch(r"(?:el)?if(?:n?def)?", word):
            return None
        parse = partial(self._ifdef, word, operand) if word.endswith("def") else partial(self._parse, operand)
        return Marker("if" if word.startswith("if") else "elif", span, parse)

    def _ifdef(self, word: str, operand: Span) -> Expr:
        defined = replace(self._parse(operand), op="defined", args=())
        return defined.wrapped("not") if word.endswith("ndef") else defined

    def _parse(self, span: Span) -> Expr:
        written = re.sub(r"\\[ \t]*\n|" + _COMMENT.pattern, lambda gap: " " * len(gap[0]), self.source.at(span))
        if not written.strip():
            return ALWAYS
        # `defined` needs a directive around it, and strings and members need a statement.
        before, after = ("#if ", "\n#endif\n") if "defined" in written else ("x = ", ";")
        root = Parser(GRAMMAR).parse(f"{before}{written}{after}".encode("ascii", "replace")).root_node
        node = root.named_descendant_for_byte_range(
            len(before) + len(written) - len(written.lstrip()), len(before) + len(written.rstrip())
        )
        if node is None or node.start_byte < len(before):
            return Expr("other", span=span, text=written)
        return Lowering(self.source.text, RULES, span.start - len(before)).lower(node)

    def _body(self, arm: Marker) -> Body:
        start, end = arm.body
        if end - start > _LONGEST_READ:
            return Body("works", arm.body)
        code = _COMMENT.sub(lambda comment: " " * len(comment[0]), self.source.at(arm.body))
        statements = [Span(start + match.start(), start + match.end()) for match in _STATEMENT.finditer(code)]
        body = replace(read_body(self.source.text, statements), span=arm.body)
        # Nested directives and whole functions may hold refusals of their own. A number with no `else` is a switch.
        nested = body.refuses and re.search(r"\#\s*if|\b(?:if|void|struct)\b", code)
        return Body("works", arm.body) if nested or (body.outcome == "tunes" and arm.chain[-1].kind != "else") else body

    def _missing(self, arm: Marker) -> Body:
        """Where every arm declares one name, the code that uses it does not compile without them."""
        declared = [set(_DECLARES.findall(self.source.at(other.body)[:_LONGEST_READ])) for other in arm.chain[:8]]
        return Body("fails" if len(declared) > 1 and set.intersection(*declared) else "nothing")


def _is_code(directive: re.Match[str]) -> bool:
    return directive[1] == "define" and _HOLDS_STATEMENTS.search(directive[2]) is not None
