"""Python's statements and functions."""

from dataclasses import replace
from typing import ClassVar

import tree_sitter_python
from tree_sitter import Language, Node

from smtriage.gates.expression import ALWAYS, Expr
from smtriage.gates.languages.lowering import children
from smtriage.gates.languages.python.rules import RULES
from smtriage.gates.languages.tree import Branches, TreeSource


class PythonSource(TreeSource):
    language = "python"
    operators: ClassVar = {"or": "or", "and": "and", "==": "==", "!=": "!=", "in": "in", "not in": "not in"}
    exported = r"(?m)^ *def NAME\(|^NAME *(?::[^=\n]*)?="
    grammar = Language(tree_sitter_python.language())
    rules = RULES
    blocks = frozenset({"module", "block", "ERROR"})
    classes = frozenset({"class_definition"})
    defining = r"(?:, *\w+)*\)? *(?::[^=\n]*)?(?: [+|]?=|=(?= )|\+=)(?!=)|\.(?:append|extend|add|update)\("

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
        if self.lowering.written(written) == "_":
            return ALWAYS
        pattern = self.lowering.lower(written)
        options = pattern if pattern.value == " | " else replace(pattern, op="list", args=(pattern,), value=" | ")
        return options.wrapped("in", subject)


def _statements(clause: Node) -> list[Node]:
    return children(clause.child_by_field_name("consequence") or clause.child_by_field_name("body"))
