"""A file under tree-sitter. It is parsed piece by piece, and read by climbing from an offset, never by walking."""

import re
from bisect import bisect_right
from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

from tree_sitter import Language, Node, Parser, Range

from smtriage.gates.expression import MAX_NESTING, NEVER, Expr, Span
from smtriage.gates.languages.lowering import Lowering, Rule, span_of
from smtriage.gates.site import Source

Branches = list[tuple[Expr, list[Node]]]  # an `else` has the condition ALWAYS

_LONGEST_PATH = 6 * MAX_NESTING  # a level, or an `else if`, takes several nodes


class ParsedSource(Source):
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

    def may_be_valid(self) -> bool:
        """Whether the parser's errors may be its own fault."""
        return False

    def _root(self, offset: int) -> Node:
        index = bisect_right(self._pieces, offset) - 1
        if index not in self._roots:
            piece = Range((0, 0), (2**31, 0), *self._pieces[index : index + 2])
            self._roots[index] = Parser(self.grammar, included_ranges=[piece]).parse(self.parsable).root_node
            self.damaged |= self._roots[index].has_error and not self.may_be_valid()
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

    def path(self, offset: int) -> list[Node]:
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
            if length > _LONGEST_PATH:
                self.too_deep = True
                return []
        self.damaged |= _is_garbled(path[max(length - 1, 0) :])
        while length and path[length - 1].type in ("case_statement", "case_clause"):  # a label belongs to its switch
            length -= 2
        return path[: max(length, 0)]

    def read(self, statement: Node) -> tuple[Branches, Expr]:
        if statement.id not in self._lowered:
            branches = self.branches(statement)
            self._lowered[statement.id] = branches, NEVER if branches else self.lowering.lower(statement)
        return self._lowered[statement.id]

    def branches_of(self, node: Node) -> Branches:
        return self.read(node)[0] if node.type in ("if_statement", "switch_statement", "match_statement") else []

    def scope(self, path: list[Node], kinds: frozenset[str] = frozenset({"function_definition"})) -> Span:
        owner = next((node for node in reversed(path) if node.type in kinds | self.classes), None)
        return span_of(owner) if owner else self.whole


def _is_garbled(to_leaf: list[Node]) -> bool:
    """From a statement down to a hit. Errors elsewhere, as macros cause in valid code, hide no gate."""
    if len(to_leaf) == 1:  # a token that belongs to no statement; or a block, where a directive was blanked out
        return to_leaf[0].is_error or not to_leaf[0].children
    return any(child.is_error or child.is_missing for node in to_leaf for child in (node, *node.children))
