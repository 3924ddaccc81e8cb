"""The sites of a language that tree-sitter parses: each statement with a hit, and the chain that it is part of."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from smtriage.gates.expression import ALWAYS, COMPARISONS, LOGIC, MAX_NESTING, Expr
from smtriage.gates.languages.bodies import read_body
from smtriage.gates.languages.definitions import find_definitions
from smtriage.gates.languages.lowering import span_of
from smtriage.gates.languages.parsed import Branches, ParsedSource
from smtriage.gates.languages.statements import sites_in
from smtriage.gates.site import FURTHEST_ARM, Arm, Body, Context, Definition, Site, otherwise

_ANSWERS = re.compile(r"return (?i:true|false);?")


class TreeSource(ParsedSource):
    def find_definitions(self, name: str) -> list[Definition]:
        return find_definitions(self, name)

    def sites(self, hits: Sequence[int]) -> list[Site]:
        statements: dict[int, tuple[list[Node], list[int]]] = {}
        path: list[Node] = []
        for hit in hits:
            if not (path and path[-1].type in self.plain and hit < path[-1].end_byte):
                path = self.path(hit)
            if path:
                statements.setdefault(path[-1].id, (path, []))[1].append(hit)
        found: list[Site] = []
        for path, inside in statements.values():
            with self.unless_too_deep():
                found += self._sites_of(path, inside)
        return found

    def _sites_of(self, path: list[Node], hits: list[int]) -> Iterator[Site]:
        branches, expr = self.read(path[-1])
        context = self._context(path)
        if not branches:
            yield from sites_in(self, expr, context, hits)
        for index, (condition, statements) in enumerate(branches):
            if any(map(condition.span.holds, hits)):
                earlier = tuple(test.wrapped("not") for test, _ in branches[:index][-FURTHEST_ARM:])
                here = replace(context, within=context.within + earlier)
                then = self._body(statements)
                rest = self._rest(path, then, branches[index + 1 :][:FURTHEST_ARM])
                defines = context.function if _ANSWERS.fullmatch(self.at(then.span)) else None
                yield Site(self, "branch", condition, then, rest, here, defines)
                yield from sites_in(self, condition, here, hits, tested=True)

    def _rest(self, path: list[Node], then: Body, later: Branches) -> tuple[Arm, ...]:
        """The later arms, which always end in an `else`."""
        arms = tuple(Arm(test, self._body(body)) for test, body in later)
        if arms and arms[-1].condition is ALWAYS:
            return arms
        return (*arms, *(self._afterwards(path) if then.leaves else otherwise(Body("nothing"))))

    def _afterwards(self, path: list[Node]) -> Iterator[Arm]:
        """An `if` that returns goes on in the statements after it."""
        statement = next(node for parent, node in reversed(list(pairwise(path))) if parent.type in self.blocks)
        following: list[Node] = []
        while (after := statement.next_named_sibling) and len(following) < FURTHEST_ARM:
            following += [after] if after.type != "comment" else []
            statement = after
        while following and following[0].type == "if_statement":
            arms = [Arm(test, self._body(body)) for test, body in self.read(following[0])[0]]
            if not all(arm.body.leaves for arm in arms):
                break
            yield from arms
            following.pop(0)
        last = self._body(following)
        if following and following[0].type == "return_statement":  # `return sm == 103` is one more arm
            answer = self.read(following[0])[1].args[0]
            yield from [Arm(answer, last)] if answer.op in LOGIC | COMPARISONS else []
        yield from otherwise(last)

    def _body(self, statements: list[Node]) -> Body:
        return read_body(self.text, [span_of(statement) for statement in statements])

    def _context(self, path: list[Node]) -> Context:
        function = next((node for node in reversed(path) if node.type == "function_definition"), None)
        if path[-1].type == "decorated_definition":
            function = path[-1].child_by_field_name("definition")
        block = next((node for node in reversed(path[:-1]) if node.type in self.blocks), path[0])
        name = self.signature(function)[0] if function else None
        return Context(
            span_of(path[-1]),
            self.whole if block is path[0] else span_of(block),
            self.scope(path),
            name,
            tuple(self._conditions_above(path))[-MAX_NESTING:],
        )

    def _conditions_above(self, path: list[Node]) -> Iterator[Expr]:
        offset = path[-1].start_byte
        for node in path[:-1]:
            for test, body in self.branches_of(node):
                if body and body[0].start_byte <= offset < body[-1].end_byte:
                    yield test
                    break
                if test.span.start >= offset:
                    break
                yield test.wrapped("not")
