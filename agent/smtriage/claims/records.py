"""Pairing subjects with values across the blocks of a record: a row, a mapping, a list or a section."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from smtriage.claims.claim import Claim, claims_between
from smtriage.claims.fields import Field, Fields
from smtriage.claims.grammar import PAIRINGS
from smtriage.claims.runs import Block
from smtriage.claims.sentences import Reading, cues_of
from smtriage.claims.stance import holds_despite, under_heading
from smtriage.claims.tokens import Token

_REACH = 12  # siblings on either side
_MOST_FIELDS = 50
_FIRST_LINES = 3  # of code under a heading or a comment
_PRODUCTS = frozenset(("artifact", "cubin"))


def claims_about(block: Block, reading: Reading) -> Iterator[Claim]:
    """What the blocks below, beside and above it say of the subject that this block names."""
    tags = reading.field(block).tags
    for pairing in PAIRINGS:
        if tags.isdisjoint(pairing.subjects) or pairing.value in tags:
            continue
        fields = Fields(reading, pairing)
        name = fields.name(block)
        if block.children and (heading := name or fields.heading(block)):
            bare = name is not None or block.run.medium == "code"
            yield from _paired(heading, list(_below(block, fields, bare=bare)), reading.field(block).tokens)
        if name and block.parent:
            values = _beside(name, fields) or _above(name, fields) or _elsewhere(name, fields)
            yield from _paired(name, values, reading.tokens(block.parent.run))


def _below(parent: Block, fields: Fields, *, bare: bool) -> Iterator[Field]:
    """The values of a section or a mapping that names no subject of its own. `bare` ones need no key."""
    children = parent.children[:_MOST_FIELDS]
    if any(fields.name(child) for child in children):
        return
    for child in children:
        is_early_code = child.run.medium == "code" and child.index < _FIRST_LINES
        found = fields.value(child) or (fields.value_in_code(child) if is_early_code else None)
        if found and (bare or found.has_key):
            yield found
        elif child.children and fields.is_neutral(child):
            yield from _below(child, fields, bare="capability" in fields.reading.field(child).tags)


def _beside(name: Field, fields: Fields) -> list[Field]:
    siblings = name.block.siblings(_REACH)
    in_a_row = bool(name.block.parent and name.block.parent.is_row)
    values = [found for sibling in siblings if (found := fields.value(sibling))]
    if not in_a_row:
        values = [value for value in values if _belong_together(name, value)]
    names = [sibling.index for sibling in siblings if values and fields.name(sibling)]
    if len(names) > 1 and not (in_a_row and len(values) == 1):
        values = _own(values, name.block.index, names) if siblings[0].index == 0 else []
    # In a table of kernels or wheels, an architecture is what they were built for.
    about = _PRODUCTS.intersection(token.tag for sibling in siblings for token in fields.reading.tokens(sibling.key))
    values = [replace(value, relation=under_heading(value.relation, about)) for value in values]
    cues = frozenset(tag for sibling in siblings if values for tag in fields.reading.field(sibling).tags)
    return [value for value in values if holds_despite(value.relation, cues)]


def _belong_together(name: Field, value: Field) -> bool:
    """Items of a list do not, and nor do `source_gpu` and `destination_arch`."""
    if not name.has_key:  # a name on a line of its own heads the fields that follow
        follows = value.block.index > name.block.index and value.block.run.medium == "prose"
        return follows and value.key.fits("^ capability+ colon? $")
    first, second = ({t.text.lower() for t in field.key.tokens if t.tag == "word"} for field in (name, value))
    return value.has_key and (not first or not second or bool(first & second))


def _own(values: list[Field], index: int, names: list[int]) -> list[Field]:
    """Where records follow each other with nothing between them, a name has the values up to the next name."""
    if names[0] < values[0].block.index:
        low, high = index, min((other for other in names if other > index), default=index + _REACH + 1)
    else:
        low, high = max((other for other in names if other < index), default=-1), index
    return [value for value in values if low < value.block.index < high]


def _above(name: Field, fields: Fields) -> list[Field]:
    """A value that heads the name."""
    for ancestor in islice(name.block.ancestors(), 2):
        if found := fields.value(ancestor) or (fields.value_in_code(ancestor) if name.block.index == 0 else None):
            return [found]
        if not ancestor.run.text or not fields.is_neutral(ancestor):
            break
    return []


def _elsewhere(name: Field, fields: Fields) -> list[Field]:
    """In data that describes one GPU, its name and its values may stand in different branches."""
    inner = name.block
    while inner.run.medium == "data" and name.has_key and inner.parent and len(inner.parent.children) <= _REACH:
        others = [sibling for sibling in inner.parent.children if sibling is not inner]
        if any(fields.name(other) for other in others):
            break
        branches = [other for other in others if other.run.text and fields.is_neutral(other)]
        if values := [found for branch in branches for found in _below(branch, fields, bare=False)]:
            return values
        if not fields.is_neutral(inner := inner.parent):
            break
    return []


def _paired(name: Field, values: list[Field], heading: list[Token]) -> Iterator[Claim]:
    # Of a list of build targets or bare values, one has to fit.
    pooled = [value for value in values if value.relation == "built for" or not value.has_key]
    if len(pooled) > 1:
        merged = replace(pooled[0], terms=[term for value in pooled for term in value.terms])
        values = [merged, *(value for value in values if value not in pooled)]
    for value in values:
        relation = under_heading(value.relation, cues_of(heading, value.block))
        cues = value.key.tags.union(token.tag for token in heading)
        if relation and holds_despite(relation, cues):
            # A flag with a GPU's name beside it is meant to be that GPU's, not one whose PTX would do.
            cues |= {"cubin"} if "build" in cues and value.block.parent is not name.block else set()
            in_prose = value.block.run.medium == "prose"
            yield from claims_between(name.terms, relation, value.terms, cues, "asserted", in_prose)
