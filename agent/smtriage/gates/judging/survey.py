"""Every ruling for one GPU: the sites at the hits, then the uses of what those define, and so on."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from smtriage import progress
from smtriage.gates import names
from smtriage.gates.expression import Span
from smtriage.gates.hits import Hits, uses
from smtriage.gates.judging import consistency
from smtriage.gates.judging.elsewhere import Surroundings
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.protection import justified
from smtriage.gates.judging.ruling import Ruling, rule_on
from smtriage.gates.judging.wording import is_test
from smtriage.gates.site import Definition, Site, Source
from smtriage.gates.spelling import in_name
from smtriage.hardware import load_hardware

_ROUNDS = 3  # of helpers that use helpers


@dataclass
class Survey:
    inquiry: Inquiry
    sites: dict[Source, dict[Span, Site]] = field(default_factory=lambda: defaultdict(dict))
    followed: dict[str, list[Site]] = field(default_factory=lambda: defaultdict(list))

    def rulings(self) -> list[Ruling]:
        self._collect()
        found = [ruling for source in list(self.sites) for ruling in self._rulings_in(source)]
        found = self._settle_definitions(found)
        sites = [site for source, own in self.sites.items() if not is_test(source) for site in own.values()]
        disagreements = list(consistency.disagreeing_bounds(self.inquiry, sites))
        right = {ruling.site for ruling in found if ruling.verdict == "justified"}
        disagreements = [ruling for ruling in disagreements if ruling.site not in right]
        renamed = {ruling.site for ruling in disagreements if ruling.about is self.inquiry.arch}
        found = [ruling for ruling in found if ruling.site not in renamed]
        return [*found, *disagreements, *consistency.missing_from_lists(self.inquiry, sites)]

    def _collect(self) -> None:
        project = self.inquiry.project
        finder = Hits(self.inquiry.like.sm, self.inquiry.arch.sm)
        sources = progress.counted(project.sources, f"Looking for gates against {self.inquiry.arch}")
        fresh = [site for source in sources for site in self._add(source, finder.find(source))]
        for _ in range(_ROUNDS):
            shared, local = set(), defaultdict(set)
            for site in fresh:
                if name := self._name_to_follow(site):
                    self.followed[name].append(site)
                    if self._is_shared(site, name):
                        project.learn(name, site.source)
                        shared.add(name)
                    else:
                        local[site.source].add(name)
            found = [uses(shared, project.sources)] if shared else []
            found += [uses(own, [source]) for source, own in local.items()]
            fresh = [site for group in found for source, hits in group.items() for site in self._add(source, hits)]

    def _add(self, source: Source, hits: list[int]) -> list[Site]:
        found = source.sites(hits) if hits else []
        return [site for site in found if self.sites[source].setdefault(site.span, site) is site]

    def _name_to_follow(self, site: Site) -> str | None:
        if site.kind == "constant":
            lasting = site.condition.op == "in" or names.is_constant(site.defines or "")
            return site.defines if lasting else None
        if _is_reference(site) or not self.inquiry.lean(site.condition, site.source):
            return None
        if _is_default(site):
            return site.context.function
        answers = site.kind in ("branch", "predicate") and site.defines == site.context.function
        if answers and not (
            names.is_question(site.defines or "") or self.inquiry.project.is_about_gpus(site.defines or "")
        ):
            return None
        return site.defines or None

    def _is_shared(self, site: Site, name: str) -> bool:
        if site.source.exported is None or is_test(site.source):
            return False
        whole = site.context.function in (None, name)
        return whole and (
            self.inquiry.project.is_about_gpus(name) or (site.kind != "constant" and len(names.words(name)) > 1)
        )

    def _rulings_in(self, source: Source) -> list[Ruling]:
        sites = sorted(self.sites[source].values(), key=lambda site: site.span)
        surroundings = Surroundings(self.inquiry, source, sites)
        found: list[Ruling] = []
        for site in sites:
            ruling = self._rule_on_reference(site) if _is_reference(site) else self._rule_on(site)
            if ruling and not surroundings.take_gpu(ruling) and self._is_reached(site, found) and _matters(ruling):
                found.append(surroundings.weighed(ruling))
        return justified(self.inquiry, source, found)

    def _rule_on(self, site: Site) -> Ruling | None:
        return None if site.kind == "constant" else rule_on(self.inquiry, site)

    def _rule_on_reference(self, site: Site) -> Ruling | None:
        """A use of a flag list, or a call that leaves a hard-wired default as it is."""
        origins = [
            origin for origin in self.followed.get(site.condition.name, ()) if origin.kind in ("targets", "fixed")
        ]
        if not origins or not self.inquiry.can_reach(site.context.within, site.source, self.inquiry.like):
            return None
        for definition in self.inquiry.project.lookup(site.condition, site.source)[:1]:
            for origin in (origin for origin in origins if _is_part_of(origin, definition)):
                defaults = _is_default(origin) and site.condition.op == "call" and len(site.condition.args) == 1
                if defaults or (origin.kind == "targets" and origin.context.function is None and not site.extends):
                    return Ruling(site, "gate-use", "excluded", "fails", site.rest[0].body, site.then, (definition,))
        return None

    def _is_reached(self, site: Site, earlier: list[Ruling]) -> bool:
        """Inside an arm that is the sibling's, only a further test can stop the GPU, and only once that arm opens."""
        if self.inquiry.can_reach(site.context.within, site.source, self.inquiry.arch):
            return True
        outer = (ruling.site.context.statement for ruling in earlier[-20:])
        return site.kind in ("branch", "predicate") and any(span.holds(site.span.start) for span in outer)

    def _is_another_use(self, site: Site) -> bool:
        asks = site.kind in ("branch", "predicate") and not is_test(site.source)
        return asks and bool(self.inquiry.deciding(site.condition, site.source))

    def _settle_definitions(self, found: list[Ruling]) -> list[Ruling]:
        """A helper or constant is a gate by what its uses do. One with no known use is taken as it stands."""
        gates = {ruling.site: ruling for ruling in found}
        verdicts: dict[Site, list[Ruling | None]] = defaultdict(list)
        for own in self.sites.values():
            for site in (site for site in own.values() if site in gates or self._is_another_use(site)):
                for definition in self.inquiry.read(site.condition, site.source, self.inquiry.like.sm).followed:
                    for origin in self.followed.get(definition.name, ()):
                        if origin is not site and _is_part_of(origin, definition):
                            verdicts[origin].append(gates.get(site))
        for origin, results in verdicts.items():
            if settled := _by_its_uses(origin, gates.pop(origin, None), results):
                gates[origin] = settled
        return [ruling for ruling in gates.values() if ruling.rule != "gate-use" or _is_worth_telling(ruling)]


def _by_its_uses(origin: Site, own: Ruling | None, results: list[Ruling | None]) -> Ruling | None:
    order = ("excluded", "undecided", "justified", "tuning")
    worst = min(filter(None, results), key=lambda use: (order.index(use.verdict), use.effect != "fails"), default=None)
    if worst and origin.kind == "constant" and not _is_named_for_a_gpu(origin):
        rule = "arch-list" if origin.condition.op == "in" else "hard-wired-target"
        own = Ruling(origin, rule, "excluded", "fails", origin.rest[0].body, origin.then)
    if not own or not worst:
        return own if own and own.verdict == "tuning" else None
    if own.verdict == "justified" or (own.verdict != "excluded" and worst.taken.refusal is None):
        return own
    shared = any(use is None or use.verdict == "justified" for use in results)
    settled = replace(own, verdict=worst.verdict, effect=worst.effect, lacks=worst.lacks, detail=worst.detail)
    return replace(settled, has_other_uses=shared)


def _is_named_for_a_gpu(constant: Site) -> bool:
    """kArchB200 = 100 states a fact, where REQUIRED = 100 makes a choice."""
    name = constant.defines or ""
    return bool(in_name(name) or load_hardware().mentions(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def _is_worth_telling(use: Ruling) -> bool:
    """Each use that refuses, and each of a flag or a list. A local answer that only picks a path is told once."""
    found = use.followed[0]
    lasting = found.parameters is not None or names.is_flag(found.name) or names.is_constant(found.name)
    return use.taken.refusal is not None or use.site.kind == "fixed" or lasting


def _matters(ruling: Ruling) -> bool:
    """A test names architectures all the time. It shuts one out only by skipping it."""
    if not is_test(ruling.site.source) or ruling.site.source.exported is None:
        return True
    site = ruling.site
    return (
        ruling.taken.outcome == "skips"
        or site.source.text[site.context.statement.start] == "#"
        or bool(site.defines and site.kind == "predicate")
    )


def _is_reference(site: Site) -> bool:
    return site.kind == "fixed" and site.condition.op != "runs"


def _is_default(site: Site) -> bool:
    return (
        site.kind == "fixed" and re.compile(r"def\b").match(site.source.text, site.context.statement.start) is not None
    )


def _is_part_of(site: Site, definition: Definition) -> bool:
    return site.source is definition.source and definition.span.holds(site.span.start)
