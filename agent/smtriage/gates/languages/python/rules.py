"""How each Python node is lowered."""

from itertools import pairwise

from tree_sitter import Node

from smtriage.gates.expression import Expr, Span
from smtriage.gates.languages import lowering as common
from smtriage.gates.languages.lowering import Lowering, Rule, children
from smtriage.gates.spelling import in_literal

_SAME_AS = {"is": "==", "is not": "!=", "<>": "!="}


def _string(lowering: Lowering, node: Node) -> Expr:
    parts = [part for part in node.named_children if part.type in ("string_content", "interpolation")]
    if all(part.type == "string_content" for part in parts):
        return lowering.make("const", node, value="".join(map(lowering.written, parts)))
    return lowering.make("format", node, parts)


def _comparison(lowering: Lowering, node: Node) -> Expr:
    operands = [lowering.lower(child) for child in children(node) if child.type != "line_continuation"]
    links = []
    for operator, (left, right) in zip(node.children_by_field_name("operators"), pairwise(operands), strict=False):
        span, op = Span(left.span.start, right.span.end), _SAME_AS.get(operator.type, operator.type)
        links.append(Expr(op, (left, right), None, span, lowering.text[span.start : span.end]))
    return links[0] if len(links) == 1 else lowering.make("chain", node, links)


def _operator(lowering: Lowering, node: Node) -> Expr:
    op = lowering.written(node.child_by_field_name("operator"))
    return lowering.series(op, node) if op in ("and", "or") else common.fields(op, "left", "right")(lowering, node)


def _call(lowering: Lowering, node: Node) -> Expr:
    arguments = node.child_by_field_name("arguments")
    given = children(arguments) if arguments and arguments.type == "argument_list" else [arguments]
    return lowering.make("call", node, [node.child_by_field_name("function"), *given])


def _named(op: str, name: str, operand: str) -> Rule:
    return lambda lowering, node: lowering.make(
        op, node, [node.child_by_field_name(operand)], lowering.written(node.child_by_field_name(name))
    )


def _conditional(lowering: Lowering, node: Node) -> Expr:
    parts = [child for child in children(node) if child.type != "line_continuation"]
    return (
        lowering.make("if", node, [parts[1], parts[0], parts[2]]) if len(parts) == 3 else common.opaque(lowering, node)
    )


def _assignment(lowering: Lowering, node: Node) -> Expr:
    target = lowering.field(node, "left")
    if target.op == "index" and in_literal(target.args[1]):  # one more key in a table
        return lowering.make("extend", node, target.args)
    return lowering.make("assign", node, [target, node.child_by_field_name("right")])


def _statement(lowering: Lowering, node: Node) -> Expr:
    only = children(node)[0]
    return common.opaque(lowering, node) if only.type == "string" else lowering.lower(only)  # a docstring


RULES: dict[str, Rule] = {
    "identifier": common.name,
    "integer": common.number,
    "float": common.number,
    "true": common.constant(True),
    "false": common.constant(False),
    "none": common.constant(None),
    "string": _string,
    "string_content": lambda lowering, node: lowering.make("const", node, value=lowering.written(node)),
    "interpolation": lambda lowering, node: lowering.field(node, "expression"),
    "attribute": _named("attr", "attribute", "object"),
    "subscript": common.fields("index", "value", "subscript"),
    "call": _call,
    "comparison_operator": _comparison,
    "boolean_operator": _operator,
    "binary_operator": _operator,
    "not_operator": common.fields("not", "argument"),
    "conditional_expression": _conditional,
    "parenthesized_expression": common.first("group"),
    "named_expression": lambda lowering, node: lowering.field(node, "value"),
    "generator_expression": lambda lowering, node: lowering.field(node, "body"),  # any() and all() of it
    "dictionary": common.holding("dict", ", "),
    "pair": common.fields("pair", "key", "value"),
    "expression_statement": _statement,
    "assignment": _assignment,
    "list_splat": common.inner,
    "augmented_assignment": common.fields("extend", "left", "right"),
    "return_statement": common.first("return"),
    "assert_statement": lambda lowering, node: lowering.make(
        "call", node, [Expr("name", value="assert"), *children(node)]
    ),
    **dict.fromkeys(
        ("list", "tuple", "set", "expression_list", "pattern_list", "tuple_pattern", "list_pattern"),
        common.holding("list", ", "),
    ),
    **dict.fromkeys(
        ("keyword_argument", "default_parameter", "typed_default_parameter"), _named("keyword", "name", "value")
    ),
    "typed_parameter": lambda lowering, node: lowering.lower(children(node)[0]),
    "function_definition": common.defaults,
    "case_pattern": common.inner,
    "dotted_name": lambda lowering, node: lowering.make("name", node, value=lowering.written(node).rpartition(".")[2]),
    "union_pattern": common.holding("list", " | "),
    **dict.fromkeys(("block", "type", "import_statement", "import_from_statement", "raise_statement"), common.opaque),
}
