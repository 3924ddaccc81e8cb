"""The preprocessor's chains and macros."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from smtriage.gates.expression import LOGIC, NEVER, Expr, Span
from smtriage.gates.languages import blocks
from smtriage.gates.languages.blocks import Chains, Marker
from smtriage.gates.languages.bodies import read_body
from smtriage.gates.languages.cpp.directives import COMMENT, Directive, parse_operand, scan
from smtriage.gates.languages.statements import sites_in
from smtriage.gates.site import Body, Context, Definition, Site, Source

_STATEMENT = re.compile(r"\#[^\n]*|[^\s;{}](?:\"[^\"\n]*\"|[^;{}#])*;?")
_DECLARES = re.compile(r"\#\s*define\s+(\w+)[ \t]+\S|\b(?:using|constexpr)\b[^=;(]*?(\w+)\s*=")
_SWITCHES_ON = re.compile(r"\s*\#\s*define\s+\w*(?:IS|HAS|USE|ENABLE|SUPPORT)\w*\s+1\s*")
_MOST_ARMS = 8
_LONGEST_READ = 1500  # characters of a body: a longer one does real work


@dataclass(eq=False)
class Preprocessor:
    source: Source

    @cached_property
    def directives(self) -> list[Directive]:
        return list(scan(self.source.text))

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.source, filter(None, map(self._marker, self.directives)))

    def directive_at(self, offset: int) -> Directive | None:
        index = bisect_right(self.directives, offset, key=lambda directive: directive.span.start) - 1
        found = self.directives[index] if index >= 0 else None
        return found if found and found.span.holds(offset) and not found.holds_code else None

    def sites(self, directive: Directive, hits: Sequence[int]) -> Iterator[Site]:
        span = directive.span
        if arm := self.chains.arm_at(span.start):
            yield self.chains.site_of(arm, self._body, self._missing(arm))
        elif directive.macro:
            value = parse_operand(self.source.text, directive.operand)
            assignment = Expr("assign", (Expr("name", value=directive.macro), value), span=span)
            context = Context(span, span, self.source.whole, within=self.chains.conditions_at(span.start))
            yield from sites_in(self.source, assignment, context, hits)

    def definitions(self, name: str) -> Iterator[Definition]:
        """A macro is its text where the conditions around it hold, and nothing elsewhere."""
        for directive in self._macros.get(name, ()):
            value = parse_operand(self.source.text, directive.operand)
            if around := self.chains.conditions_at(directive.span.start):
                value = Expr("if", (Expr("and", around), value, NEVER), text=name)
            parameters = tuple(Expr("name", value=word) for word in re.findall(r"\w+", directive.parameters or ""))
            yield Definition(self.source, name, value, directive.span, self.source.whole, parameters or None)

    @cached_property
    def _macros(self) -> dict[str, list[Directive]]:
        macros: dict[str, list[Directive]] = {}
        for directive in self.directives:
            if directive.macro and not directive.holds_code:
                macros.setdefault(directive.macro, []).append(directive)
        return macros

    def _marker(self, directive: Directive) -> Marker | None:
        if directive.word in ("else", "endif"):
            return Marker("else" if directive.word == "else" else "end", directive.span)
        if not re.fullmatch(r"(?:el)?if(?:n?def)?", directive.word):
            return None
        kind: blocks.Kind = "if" if directive.word.startswith("if") else "elif"
        return Marker(kind, directive.span, partial(self._condition, directive))

    def _condition(self, directive: Directive, body: Span) -> Expr:
        condition = parse_operand(self.source.text, directive.operand)
        if directive.word.endswith("def"):
            span = Span(self.source.text.index(directive.word, directive.span.start), condition.span.end)
            condition = Expr("defined", (), condition.name, span, self.source.at(span))
        condition = condition.wrapped("not") if directive.word.endswith("ndef") else condition
        return self._first_time(condition, body)

    def _first_time(self, condition: Expr, body: Span) -> Expr:
        """`#ifndef X` around `#define X` holds when it is first met."""
        if condition.op in LOGIC or condition.op == "group":
            return replace(condition, args=tuple(self._first_time(operand, body) for operand in condition.args))
        inside = (body.holds(macro.span.start) for macro in self._macros.get(condition.name, ()))
        return replace(condition, op="const", value=False) if condition.op == "defined" and any(inside) else condition

    def _body(self, arm: Marker) -> Body:
        start, end = arm.body
        if end - start > _LONGEST_READ:
            return Body("works", arm.body)
        code = COMMENT.sub(lambda comment: " " * len(comment[0]), self.source.at(arm.body))
        statements = [Span(start + match.start(), start + match.end()) for match in _STATEMENT.finditer(code)]
        body = replace(read_body(self.source.text, statements), span=arm.body)
        # Nested directives and whole functions may hold refusals of their own.
        nested = body.refuses and re.search(r"\#\s*if|\b(?:if|void|struct)\b", code)
        is_switch = body.outcome == "tunes" and (arm.chain[-1].kind != "else" or _SWITCHES_ON.fullmatch(code))
        return Body("works", arm.body) if nested or is_switch else body

    def _missing(self, arm: Marker) -> Body:
        """Where every arm declares one name, the code that uses it does not compile without them."""
        bodies = (self.source.at(other.body)[:_LONGEST_READ] for other in arm.chain[:_MOST_ARMS])
        declared = [set(_DECLARES.findall(body)) for body in bodies]
        return Body("fails" if len(declared) > 1 and set.intersection(*declared) else "nothing")
