"""What a variable is given, and what a function returns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from tree_sitter import Node

from smtriage.gates.expression import NEVER, Expr
from smtriage.gates.languages.lowering import children, span_of
from smtriage.gates.languages.parsed import ParsedSource
from smtriage.gates.languages.statements import ADDS
from smtriage.gates.site import Definition

_LONGEST_HELPER = 3000  # characters
_MOST_DEFINITIONS = 200  # of one name in one file


def find_definitions(source: ParsedSource, name: str) -> list[Definition]:
    found: dict[int, list[Definition]] = {}
    for offset in islice(_where_defined(source, name), _MOST_DEFINITIONS):
        if (path := source.path(offset)) and path[-1].id not in found:
            with source.unless_too_deep():
                found[path[-1].id] = list(_definitions_in(source, path, name))
    return [definition for group in found.values() for definition in group]


def _where_defined(source: ParsedSource, name: str) -> Iterator[int]:
    text, offset = source.text, -1
    while (offset := text.find(name, offset + 1)) >= 0:
        begins = not (offset and (text[offset - 1].isalnum() or text[offset - 1] == "_"))
        if begins and (source.defining.match(text, offset + len(name)) or text.endswith("def ", 0, offset)):
            yield offset


def _definitions_in(source: ParsedSource, path: list[Node], name: str) -> Iterator[Definition]:
    statement = path[-1]
    if statement.type != "function_definition":
        for target, value, extends in _assignments(source.read(statement)[1]):
            if target.name == name and (target.op == "name" or target.args[0].text in ("self", "this")):
                scope = source.scope(path) if target.op == "name" else source.scope(path, frozenset())
                yield Definition(source, name, value, span_of(statement), scope, extends=extends)
    elif (signature := source.signature(statement))[0] == name:
        short = statement.end_byte - statement.start_byte <= _LONGEST_HELPER
        body = children(statement.child_by_field_name("body"))
        value = _returned(source, body, Expr("const")) if short else Expr("other", text=name)
        yield Definition(source, name, value, span_of(statement), source.scope(path[:-1]), signature[1])


def _returned(source: ParsedSource, statements: list[Node], result: Expr) -> Expr:
    """What a function's body gives, as one expression."""
    for statement in reversed(statements):
        if statement.type in ("raise_statement", "throw_statement"):
            result = NEVER
        elif statement.type == "return_statement":
            result = source.read(statement)[1].args[0]
        elif "return" in source.at(span_of(statement)):
            after = result
            if statement.type in ("try_statement", "with_statement"):
                result = _returned(source, children(statement.child_by_field_name("body")), after)
            elif statement.type.startswith(("for", "while")):
                result = Expr("other", text=source.at(span_of(statement)))
            for test, body in reversed(source.branches_of(statement)):
                result = Expr("if", (test, _returned(source, body, after), result), text=test.text)
    return result


def _assignments(statement: Expr) -> Iterator[tuple[Expr, Expr, bool]]:
    """Each target with its value, and whether the value is added to it."""
    if statement.op in ("assign", "extend"):
        target, value = statement.args
        if target.op in ("name", "attr"):
            yield target, value, statement.op == "extend"
        for index, part in enumerate(target.args if target.op == "list" else ()):
            if part.op in ("name", "attr"):
                yield part, replace(value, op="index", args=(value, Expr("const", value=index))), False
    elif statement.op == "call" and statement.name in ADDS and statement.args[0].args and statement.args[1:]:
        if (target := statement.args[0].args[0]).op in ("name", "attr"):
            yield target, statement.args[-1], True
    elif statement.op == "other":
        for part in statement.args:
            yield from _assignments(part)
