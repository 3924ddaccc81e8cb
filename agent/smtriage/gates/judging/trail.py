"""The sites worth judging: those at the hits, then the uses of what those define, and so on."""

from collections import defaultdict
from collections.abc import Iterator

from smtriage import progress
from smtriage.gates import names
from smtriage.gates.expression import Span
from smtriage.gates.hits import Hits, uses
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.site import Definition, Site, Source

_ROUNDS = 3  # of helpers that use helpers


class Trail:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._project = inquiry, inquiry.project
        self._sites: dict[Source, dict[Span, Site]] = defaultdict(dict)
        self._followed: dict[str, list[Site]] = defaultdict(list)
        hits = Hits(inquiry.like.sm, inquiry.arch.sm)
        sources = progress.counted(self._project.sources, f"Looking for gates against {inquiry.arch}")
        fresh = [site for source in sources for site in self._add(source, hits.find(source))]
        for _ in range(_ROUNDS):
            fresh = [site for source, offsets in self._uses_of(fresh) for site in self._add(source, offsets)]
        self.sites = {source: [own[span] for span in sorted(own)] for source, own in self._sites.items()}

    def origins(self, definition: Definition) -> list[Site]:
        """The sites in a definition for whose sake its name was followed."""
        followed = self._followed.get(definition.name, ())
        return [
            site for site in followed if site.source is definition.source and definition.span.holds(site.span.start)
        ]

    def is_followed(self, name: str) -> bool:
        return name in self._followed

    def _add(self, source: Source, hits: list[int]) -> list[Site]:
        found = source.sites(hits) if hits else []
        return [site for site in found if self._sites[source].setdefault(site.span, site) is site]

    def _uses_of(self, sites: list[Site]) -> Iterator[tuple[Source, list[int]]]:
        shared: set[str] = set()
        local: dict[Source, set[str]] = defaultdict(set)
        for site in sites:
            if name := self._name_to_follow(site):
                self._followed[name].append(site)
                if self._is_shared(site, name):
                    self._project.learn(name, site.source)
                    shared.add(name)
                else:
                    local[site.source].add(name)
        yield from uses(shared, self._project.sources) if shared else ()
        for source, own in local.items():
            yield from uses(own, [source])

    def _name_to_follow(self, site: Site) -> str | None:
        name = site.defines or ""
        if site.kind == "constant":
            return name if site.condition.op == "in" or names.is_constant(name) else None
        if site.kind == "reference" or not self._inquiry.lean(site.condition, site.source):
            return None
        # A function that returns False for the GPU may be doing anything. Its name tells whether it is a question.
        answers = site.kind in ("branch", "predicate") and name == site.context.function
        return None if answers and not (names.is_question(name) or self._project.is_about_gpus(name)) else name

    def _is_shared(self, site: Site, name: str) -> bool:
        if not site.source.exported or site.source.is_test or site.context.function not in (None, name):
            return False
        return self._project.is_about_gpus(name) or (site.kind != "constant" and len(names.words(name)) > 1)
