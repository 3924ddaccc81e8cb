"""Python's statements and functions."""

import re
from dataclasses import replace
from typing import ClassVar

import tree_sitter_python
from tree_sitter import Language, Node

from smtriage.gates.expression import ALWAYS, Expr
from smtriage.gates.languages.lowering import children
from smtriage.gates.languages.parsed import Branches
from smtriage.gates.languages.python.rules import RULES
from smtriage.gates.languages.tree import TreeSource

_TOP_LEVEL = re.compile(r"\n\n(?=def |class |@)")
_SHORTEST_PIECE = 2000  # characters


class PythonSource(TreeSource):
    language = "python"
    operators: ClassVar = {"or": "or", "and": "and", "==": "==", "!=": "!=", "in": "in", "not in": "not in"}
    exported = r"(?m)^ *def NAME\(|^NAME *(?::[^=\n]*)?="
    grammar = Language(tree_sitter_python.language())
    rules = RULES
    blocks = frozenset({"module", "block", "ERROR"})
    plain = frozenset({"expression_statement", "assert_statement", "return_statement"})
    classes = frozenset({"class_definition"})
    defining = re.compile(
        r"(?:, *\w+)*\)? *(?::[^=\n]*)?(?: [+|:]?=|\+=|=(?![^\n]{0,200},\n))(?!=)"
        r"|\[[^\]\n]{2,12}\] =|\.(?:append|extend|add|update)\("
    )

    def pieces(self) -> list[int]:
        """A long module is cut before top-level functions and classes, so that most of it is never parsed."""
        starts, quotes, position = [0], 0, 0
        while cut := _TOP_LEVEL.search(self.text, max(starts[-1] + _SHORTEST_PIECE, position + 1)):
            quotes += sum(self.text.count(mark, position, cut.end()) for mark in ('"""', "'''"))
            position = cut.end()
            starts += [position] if quotes % 2 == 0 else []
        return starts

    def branches(self, statement: Node) -> Branches:
        if statement.type == "match_statement":
            subject = self.lowering.field(statement, "subject")
            cases = children(statement.child_by_field_name("body"))
            return [(self._case(subject, case), _statements(case)) for case in cases if case.type == "case_clause"]
        if statement.type != "if_statement":
            return []
        clauses = [statement, *statement.children_by_field_name("alternative")]
        return [
            (ALWAYS if clause.type == "else_clause" else self.lowering.field(clause, "condition"), _statements(clause))
            for clause in clauses
        ]

    def signature(self, function: Node) -> tuple[str, tuple[Expr, ...]]:
        parameters = self.lowering.field(function, "parameters").args
        return self.lowering.written(function.child_by_field_name("name")), parameters

    def _case(self, subject: Expr, case: Node) -> Expr:
        written = children(case)[0]
        if self.lowering.written(written).isidentifier():  # `_`, or a name that captures anything
            return ALWAYS
        pattern = self.lowering.lower(written)
        options = pattern if pattern.value == " | " else replace(pattern, op="list", args=(pattern,), value=" | ")
        return replace(options, args=tuple(map(_without_wildcard, options.args))).wrapped("in", subject)


def _without_wildcard(pattern: Expr) -> Expr:
    """`(10, _)` asks for the major number alone."""
    is_open = pattern.op == "list" and len(pattern.args) == 2 and pattern.args[1].op != "const"
    return pattern.args[0] if is_open else pattern


def _statements(clause: Node) -> list[Node]:
    return children(clause.child_by_field_name("consequence") or clause.child_by_field_name("body"))
