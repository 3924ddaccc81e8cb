"""A front end on tree-sitter. It climbs from each hit to its statement, and never walks a whole file."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, pairwise
from typing import ClassVar

from tree_sitter import Language, Node, Parser, Range

from smtriage.gates.expression import ALWAYS, MAX_NESTING, NEVER, Expr, Span
from smtriage.gates.languages.bodies import read_body
from smtriage.gates.languages.lowering import Lowering, Rule, children, span_of
from smtriage.gates.languages.statements import assignments, sites_in
from smtriage.gates.site import FURTHEST_ARM, Arm, Body, Context, Definition, Site, Source, otherwise

Branches = list[tuple[Expr, list[Node]]]  # an `else` has the condition ALWAYS

_LONGEST_HELPER = 3000  # characters
_MOST_DEFINITIONS = 200  # of one name in one file


class TreeSource(Source):
    grammar: ClassVar[Language]
    rules: ClassVar[Mapping[str, Rule]]
    blocks: ClassVar[frozenset[str]]  # the nodes whose children are statements
    plain: ClassVar[frozenset[str]] = frozenset()  # statements that cannot hold others
    classes: ClassVar[frozenset[str]]
    defining: ClassVar[re.Pattern[str]]  # what follows a name where it may be defined

    def branches(self, statement: Node) -> Branches:
        """The arms of an `if` or a `switch`. None for any other statement."""
        raise NotImplementedError

    def signature(self, function: Node) -> tuple[str, tuple[Expr, ...]]:
        raise NotImplementedError

    @cached_property
    def parsable(self) -> bytes:
        return self.code

    def pieces(self) -> list[int]:
        """Where the parts that can be parsed on their own begin."""
        return [0]

    def _root(self, offset: int) -> Node:
        index = bisect_right(self._pieces, offset) - 1
        if index not in self._roots:
            piece = Range((0, 0), (2**31, 0), *self._pieces[index : index + 2])
            self._roots[index] = Parser(self.grammar, included_ranges=[piece]).parse(self.parsable).root_node
            self.damaged |= self._roots[index].has_error
        return self._roots[index]

    @cached_property
    def _pieces(self) -> list[int]:
        return [*self.pieces(), len(self.code)]

    @cached_property
    def _roots(self) -> dict[int, Node]:
        return {}

    @cached_property
    def lowering(self) -> Lowering:
        return Lowering(self.text, self.rules)

    @cached_property
    def _lowered(self) -> dict[int, tuple[Branches, Expr]]:
        return {}

    def sites(self, hits: Sequence[int]) -> list[Site]:
        statements: dict[int, tuple[list[Node], list[int]]] = {}
        path: list[Node] = []
        for hit in hits:
            if not (path and path[-1].type in self.plain and hit < path[-1].end_byte):
                path = self._path(hit)
            if path:
                statements.setdefault(path[-1].id, (path, []))[1].append(hit)
        found: list[Site] = []
        for path, inside in statements.values():
            with self.unless_too_deep():
                found += self._sites_of(path, inside)
        return found

    def find_definitions(self, name: str) -> list[Definition]:
        found: dict[int, list[Definition]] = {}
        for offset in islice(self._where_defined(name), _MOST_DEFINITIONS):
            if (path := self._path(offset)) and path[-1].id not in found:
                with self.unless_too_deep():
                    found[path[-1].id] = list(self._definitions_in(path, name))
        return [definition for group in found.values() for definition in group]

    def _where_defined(self, name: str) -> Iterator[int]:
        text, offset = self.text, -1
        while (offset := text.find(name, offset + 1)) >= 0:
            begins = not (offset and (text[offset - 1].isalnum() or text[offset - 1] == "_"))
            if begins and (self.defining.match(text, offset + len(name)) or text.endswith("def ", 0, offset)):
                yield offset

    def _path(self, offset: int) -> list[Node]:
        """From the root down to the innermost statement. Nothing for a comment."""
        root = self._root(offset)
        leaf = root.descendant_for_byte_range(offset, offset + 1)
        if leaf is None or leaf.type == "comment":
            return []
        path, length = [root], 0
        while path[-1] != leaf and (child := path[-1].child_with_descendant(leaf)):
            path.append(child)
            if path[-2].type in self.blocks or child.type.endswith(("_statement", "function_definition")):
                length = len(path)
            if length > 6 * MAX_NESTING:  # a level, or an `else if`, takes several nodes
                self.too_deep = True
                return []
        while length and path[length - 1].type in ("case_statement", "case_clause"):  # a label belongs to its switch
            length -= 2
        return path[: max(length, 0)]

    def _read(self, statement: Node) -> tuple[Branches, Expr]:
        if statement.id not in self._lowered:
            branches = self.branches(statement)
            self._lowered[statement.id] = branches, NEVER if branches else self.lowering.lower(statement)
        return self._lowered[statement.id]

    def _sites_of(self, path: list[Node], hits: list[int]) -> Iterator[Site]:
        branches, expr = self._read(path[-1])
        context = self._context(path)
        if not branches:
            yield from sites_in(self, expr, context, hits)
        for index, (condition, statements) in enumerate(branches):
            if any(map(condition.span.holds, hits)):
                then = self._body(statements)
                rest = [Arm(test, self._body(body)) for test, body in branches[index + 1 :][:FURTHEST_ARM]]
                if not rest or rest[-1].condition is not ALWAYS:
                    rest += self._afterwards(path) if then.leaves else otherwise(Body("nothing"))
                earlier = tuple(test.wrapped("not") for test, _ in branches[:index][-FURTHEST_ARM:])
                answers = re.fullmatch(r"return (?i:true|false);?", self.at(then.span))
                here = replace(context, within=context.within + earlier)
                yield Site(self, "branch", condition, then, tuple(rest), here, context.function if answers else None)
                yield from sites_in(self, condition, here, hits, tested=True)

    def _afterwards(self, path: list[Node]) -> Iterator[Arm]:
        """An `if` that returns goes on in the statements after it."""
        statement = next(node for parent, node in reversed(list(pairwise(path))) if parent.type in self.blocks)
        following: list[Node] = []
        while (after := statement.next_named_sibling) and len(following) < FURTHEST_ARM:
            following += [after] if after.type != "comment" else []
            statement = after
        while following and following[0].type == "if_statement":
            arms = [Arm(test, self._body(body)) for test, body in self._read(following[0])[0]]
            if not all(arm.body.leaves for arm in arms):
                break
            yield from arms
            following.pop(0)
        yield from otherwise(self._body(following))

    def _body(self, statements: list[Node]) -> Body:
        return read_body(self.text, [span_of(statement) for statement in statements])

    def _context(self, path: list[Node]) -> Context:
        offset = path[-1].start_byte
        within: list[Expr] = []
        for node, child in pairwise(path):
            chained = node.type == "else_clause" and child.type == "if_statement"
            for test, body in () if chained or node.type in self.blocks else self._branches_of(node):
                if body and body[0].start_byte <= offset < body[-1].end_byte:
                    within.append(test)
                    break
                if test.span.start >= offset:
                    break
                within.append(test.wrapped("not"))
        function = next((node for node in reversed(path) if node.type == "function_definition"), None)
        if path[-1].type == "decorated_definition":
            function = path[-1].child_by_field_name("definition")
        block = next((node for node in reversed(path[:-1]) if node.type in self.blocks), path[0])
        name = self.signature(function)[0] if function else None
        return Context(
            span_of(path[-1]),
            self.whole if block is path[0] else span_of(block),
            self._scope(path),
            name,
            tuple(within[-MAX_NESTING:]),
        )

    def _branches_of(self, node: Node) -> Branches:
        return self._read(node)[0] if node.type in ("if_statement", "switch_statement", "match_statement") else []

    def _scope(self, path: list[Node], kinds: frozenset[str] = frozenset({"function_definition"})) -> Span:
        owner = next((node for node in reversed(path) if node.type in kinds | self.classes), None)
        return span_of(owner) if owner else self.whole

    def _definitions_in(self, path: list[Node], name: str) -> Iterator[Definition]:
        statement = path[-1]
        if statement.type != "function_definition":
            for target, value, extends in assignments(self._read(statement)[1]):
                if target.name == name and (target.op == "name" or target.args[0].text in ("self", "this")):
                    scope = self._scope(path) if target.op == "name" else self._scope(path, frozenset())
                    yield Definition(self, name, value, span_of(statement), scope, extends=extends)
        elif (signature := self.signature(statement))[0] == name:
            short = statement.end_byte - statement.start_byte <= _LONGEST_HELPER
            body = children(statement.child_by_field_name("body"))
            value = self._returned(body, Expr("const")) if short else Expr("other", text=name)
            yield Definition(self, name, value, span_of(statement), self._scope(path[:-1]), signature[1])

    def _returned(self, statements: list[Node], result: Expr) -> Expr:
        """What a function's body gives, as one expression."""
        for statement in reversed(statements):
            if statement.type in ("raise_statement", "throw_statement"):
                result = NEVER
            elif statement.type == "return_statement":
                result = self._read(statement)[1].args[0]
            elif "return" in self.at(span_of(statement)):
                after = result
                if statement.type in ("try_statement", "with_statement"):
                    result = self._returned(children(statement.child_by_field_name("body")), after)
                elif statement.type.startswith(("for", "while")):
                    result = Expr("other", text=self.at(span_of(statement)))
                for test, body in reversed(self._branches_of(statement)):
                    result = Expr("if", (test, self._returned(body, after), result), text=test.text)
        return result
