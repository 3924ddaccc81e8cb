"""Edits that let the GPU in beside its sibling, in the code's own style. None is trusted before it is proved.

Each is a series of small insertions, so that those for several GPUs at one place add up.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

from smtriage.edits import Edit
from smtriage.gates.evaluation.values import LOWEST_TIMES_TEN
from smtriage.gates.expression import ORDERINGS, Expr, Span, leaves
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.site import Site
from smtriage.gates.spelling import in_literal, in_symbol, respell
from smtriage.gates.targets import Entry
from smtriage.hardware import Target

_SIZE = re.compile(r"(?:,\s*(\d+)\s*>\s*\w*|\[(\d+)\])\s*=?\s*$")
_LONGEST_DECLARATION = 100  # characters
_IFDEF = re.compile(r"(?P<word>(?:el)?if)(?P<negated>n?)def\s+")
_SEPARATOR = re.compile(r"""[\s;,"'\\|-]+""")


def propose(inquiry: Inquiry, ruling: Ruling) -> list[Edit]:
    site = ruling.site
    if ruling.rule == "enum-range":
        return list(dict.fromkeys(_compare_majors(site.condition)))
    deciding = inquiry.deciding(site.condition, site.source)
    members = {part.name for leaf, _ in deciding for part in leaf.walk() if in_symbol(part.name)}
    declares = inquiry.project.declares
    if any(declares(name) and not declares(inquiry.twin(name)) for name in members):
        return []  # the tree's own enum has no member for the GPU yet
    # `a || b` that both hold for the sibling alone each get their twin; the proof catches any excess.
    edits = [list(_Widener(inquiry, site).widen(leaf, parent)) for leaf, parent in deciding]
    return [edit for group in edits for edit in group] if all(edits) else []


def _compare_majors(condition: Expr) -> Iterator[Edit]:
    for comparison in (part for leaf, _ in leaves(condition) for part in leaf.walk() if part.op in ORDERINGS):
        for member, subject in (comparison.args, comparison.args[::-1]):
            if target := in_symbol(member.name):
                yield Edit(*member.span, str(target.major))
                yield _insert(subject.span.end, ".major")


def _insert(offset: int, text: str) -> Edit:
    return Edit(offset, offset, text)


class _Widener:
    def __init__(self, inquiry: Inquiry, site: Site) -> None:
        self.inquiry, self.site, self.source = inquiry, site, site.source

    def widen(self, leaf: Expr, parent: str) -> Iterator[Edit]:
        if leaf.op in ("in", "not in", "runs") and leaf.args[-1].bare.op in ("list", "dict"):
            return self._extend(leaf.args[-1].bare)
        if leaf.op == "defined" and (directive := _IFDEF.match(leaf.text)):
            return self._spell_out(leaf, directive)
        may_list = leaf.op in ("==", "!=") and "in" in self.source.operators and parent != "or"
        if may_list and (value := self._value_for_gpu(leaf.args[1])):
            return self._make_list(leaf, value)
        return self._add_clause(leaf, parent)

    def _extend(self, collection: Expr) -> Iterator[Edit]:
        """A copy of each of the sibling's items, placed so that a sorted list stays sorted."""
        items, arch = collection.args, self.inquiry.arch
        own = [item for item in items if self._is_siblings(item)]
        if not own:
            return
        last = items.index(own[-1])
        while last + 1 < len(items) and self.inquiry.like.sm < (_number(items[last + 1]) or 0) < arch.sm:
            last += 1
        beside = items[last - 1 : last + 1] if last else items[:2]
        between = self.source.at(Span(beside[0].span.end, beside[-1].span.start))
        separator = between if _SEPARATOR.fullmatch(between) else collection.value
        copies = [self.inquiry.twin(item.text) for item in own if not re.search(r"\df\b|-arch[= ]", item.text)]
        if separator and copies:
            yield _insert(items[last].span.end, "".join(separator + copy for copy in copies))
            yield from self._grow_declared_size(collection, len(copies))

    def _grow_declared_size(self, array: Expr, added: int) -> Iterator[Edit]:
        size = _SIZE.search(self.source.text, max(array.span.start - _LONGEST_DECLARATION, 0), array.span.start)
        if size and size.lastindex and int(size[size.lastindex]) == len(array.args):
            yield Edit(*size.span(size.lastindex), str(len(array.args) + added))

    def _is_siblings(self, item: Expr) -> bool:
        """A table's entry can be copied only where its value does not name the sibling too."""
        rest = item.text.replace(item.args[0].text, "", 1) if item.op == "pair" else ""
        return _number(item) == self.inquiry.like.sm and self.inquiry.twin(rest) == rest

    def _make_list(self, comparison: Expr, value: str) -> Iterator[Edit]:
        """`sm == 100` becomes `sm in (100, 103)`."""
        left, right = comparison.args
        yield Edit(left.span.end, right.span.start, f" {'in' if comparison.op == '==' else 'not in'} (")
        yield _insert(right.span.end, f", {value}")
        yield _insert(right.span.end, ")")

    def _spell_out(self, leaf: Expr, directive: re.Match[str]) -> Iterator[Edit]:
        """#ifdef takes one name."""
        test, joiner = ("!defined(", "&&") if directive["negated"] else ("defined(", "||")
        if self._clause(leaf, "=="):
            yield Edit(leaf.span.start, leaf.span.start + directive.end(), f"{directive['word']} {test}")
            yield _insert(leaf.span.end, f") {joiner} {test}{self.inquiry.twin(leaf.name)}")
            yield _insert(leaf.span.end, ")")

    def _add_clause(self, leaf: Expr, parent: str) -> Iterator[Edit]:
        """`|| sm == 103`, or `&& sm != 103` where the sibling is let in by failing the test."""
        admits = self.inquiry.lean(leaf, self.source) > 0
        joiner, operators = "or" if admits else "and", self.source.operators
        clause = self._clause(leaf, "==" if admits else "!=")
        if not clause or joiner not in operators or (leaf.value == "implied" and leaf.op != "in"):
            return
        enclosed = parent not in (joiner, "group")
        if enclosed:
            yield _insert(leaf.span.start, "(")
        last = self._last_below_gpu(leaf) if parent == joiner else leaf
        yield _insert(last.span.end, f" {operators[joiner]} {clause}")
        if enclosed:
            yield _insert(leaf.span.end, ")")

    def _last_below_gpu(self, leaf: Expr) -> Expr:
        """Where a clause goes so that `sm == 100 || sm == 101` stays sorted."""
        chain = next(part.args for part in self.site.condition.walk() if leaf in part.args)
        between = [sm for sm in self.inquiry.hardware.archs if self.inquiry.like.sm < sm < self.inquiry.arch.sm]
        twins = {respell(leaf.text, self.inquiry.like.target, Target(sm, "")) for sm in between}
        return [leaf, *takewhile(lambda clause: clause.text in twins, chain[chain.index(leaf) + 1 :])][-1]

    def _clause(self, leaf: Expr, op: str) -> str | None:
        if leaf.op in ("==", "!=", "chain", *ORDERINGS) and op in self.source.operators:
            sides = leaf.args[-1].args if leaf.op == "chain" else leaf.args
            for subject, bound in (sides, sides[::-1]):
                # A range over an enum spans its suffixes, and equality with one member would not.
                if leaf.op not in ("==", "!=") and bound.op == "attr" and in_symbol(bound.name):
                    return None
                if value := self._value_for_gpu(bound):
                    return f"{subject.text} {op} {value}"
        twin = self.inquiry.twin(leaf.text)
        # A macro that the tree does not define comes from a compiler or a library, which has the GPU's too.
        own = (part.name for part in leaf.walk() if part.op != "defined" or self._is_defined(part.name))
        needed = {self.inquiry.twin(name) for name in own if self.inquiry.twin(name) != name and not in_symbol(name)}
        exists = all(name in self.source.text or self._is_defined(name) for name in needed)
        return twin if twin != leaf.text and exists else None

    def _is_defined(self, name: str) -> bool:
        return bool(name) and self.inquiry.project.is_defined(name, self.source)

    def _value_for_gpu(self, value: Expr) -> str | None:
        """The GPU, in the encoding of this literal or constant."""
        arch = self.inquiry.arch.target
        if value.op in ("name", "attr") and (found := self.inquiry.project.lookup(value, self.source)):
            twin = self.inquiry.twin(value.text)
            if twin != value.text and self._is_defined(self.inquiry.twin(value.name)):
                return twin
            value = found[0].value
        if value.op == "const" and type(value.value) is int:
            packed = arch.sm * 10 if value.value >= LOWEST_TIMES_TEN else arch.sm
            return str(arch.minor if len(str(value.value)) == 1 else packed)
        target = in_literal(value)
        return respell(value.text, target, arch) if target else None


def _number(item: Expr) -> int | None:
    if isinstance(item.value, Entry):
        return item.value.target.sm
    target = in_literal(item.args[0] if item.op == "pair" else item)
    return target.sm if target else None
