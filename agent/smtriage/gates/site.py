"""What a front end finds: places that may test the architecture, and the definitions that they use."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import ClassVar, Literal

from smtriage.files import Document
from smtriage.gates.expression import ALWAYS, NOWHERE, Expr, Span, TooDeepError

# What a body does to whoever enters it. One that "restricts" holds nothing but further checks.
Outcome = Literal["fails", "skips", "declines", "restricts", "tunes", "nothing", "works"]
Kind = Literal[
    "branch",  # an arm of a chain, or a check
    "predicate",  # a test whose answer is kept or returned
    "list",  # of architectures that are allowed
    "targets",  # that are built for
    "fixed",  # one target, hard-wired
    "constant",  # a literal that only its uses can show to be about architectures
    "reference",  # to a name that is being followed
]

_TEST = re.compile(r"(?:^|/)(?:tests?|testing|unit_?tests?|qa)/|(?:^|/)(?:test_|conftest\.)[^/]*$|_tests?\.\w+$")

FURTHEST_ARM = 24  # how far along its chain a site looks, either way


@dataclass(frozen=True)
class Body:
    outcome: Outcome
    span: Span = NOWHERE
    refusal: Span | None = None  # the statement that raises, asserts or prints
    leaves: bool = False  # what follows it is not reached

    @property
    def refuses(self) -> bool:
        return self.outcome in ("fails", "skips", "declines")


@dataclass(frozen=True)
class Arm:
    condition: Expr
    body: Body


@dataclass(frozen=True)
class Context:
    """Where a statement stands."""

    statement: Span
    block: Span  # it and the statements beside it
    scope: Span  # its function, class or file
    function: str | None = None
    within: tuple[Expr, ...] = ()  # what must hold to get there


@dataclass(frozen=True, eq=False)
class Site:
    """Any test as an `if` chain: an assertion has a failing `else`, and a list is a test of membership."""

    source: "Source"
    kind: Kind
    condition: Expr
    then: Body
    rest: tuple[Arm, ...]  # the last is the `else`, written or not
    context: Context
    defines: str | None = None  # the variable or function that has it as its value
    extends: bool = False  # it adds to that variable

    @property
    def span(self) -> Span:
        return self.condition.span


def otherwise(body: Body) -> tuple[Arm, ...]:
    return (Arm(ALWAYS, body),)


@dataclass(frozen=True, eq=False)
class Definition:
    source: "Source"
    name: str
    value: Expr  # for a function, what it returns
    span: Span
    scope: Span
    parameters: tuple[Expr, ...] | None = None  # names and keywords; None for a variable
    extends: bool = False


@dataclass(eq=False)
class Source:
    """One file, as its language's front end reads it. Nothing is parsed until it is asked for."""

    document: Document
    damaged: bool = False  # part of it did not parse
    too_deep: bool = False
    _definitions: dict[str, list[Definition]] = field(default_factory=dict)

    language: ClassVar[str]  # names are shared between the files of one language
    comment: ClassVar[str] = "#"
    operators: ClassVar[dict[str, str]] = {}  # how it spells those that a patch writes
    exported: ClassVar[str | None] = None  # a pattern whose last group is a name that other files may use

    @cached_property
    def text(self) -> str:
        return self.document.text.replace("\N{NO-BREAK SPACE}", " ")

    @cached_property
    def code(self) -> bytes:
        """One byte for each character, so that parsers and RE2 give offsets in the text."""
        return self.text.encode("ascii", "replace")

    @cached_property
    def is_test(self) -> bool:
        return _TEST.search(self.document.path) is not None

    @cached_property
    def folders(self) -> frozenset[PurePath]:
        return frozenset(PurePath(self.document.path).parents)

    def mentions_file(self, other: "Source") -> bool:
        """As it would to import or include it."""
        return PurePath(other.document.path).stem in self.text

    @property
    def whole(self) -> Span:
        return Span(0, len(self.text))

    @contextmanager
    def unless_too_deep(self) -> Iterator[None]:
        try:
            yield
        except TooDeepError:
            self.too_deep = True

    def at(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def sites(self, hits: Sequence[int]) -> list[Site]:
        """The sites at these offsets, which are in order."""
        raise NotImplementedError

    def definitions(self, name: str) -> list[Definition]:
        if name not in self._definitions:
            self._definitions[name] = self.find_definitions(name) if name and name in self.text else []
        return self._definitions[name]

    def find_definitions(self, name: str) -> list[Definition]:
        return []

    def is_template_parameter(self, name: str) -> bool:
        return False
