"""A site that leaves the GPU out is no gate where other code takes the GPU in."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from smtriage.gates.expression import Span
from smtriage.gates.judging.inquiry import Inquiry, Singled
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.variables import Variables
from smtriage.gates.site import FURTHEST_ARM, Body, Site, Source
from smtriage.gates.spelling import in_name

_NEAR = 600  # characters between two statements that belong together
_DEFINES = re.compile(r"#\s*define\s+(\w+)")
_ASSIGNS = re.compile(r"\s*([\w.]+)\s*=[^=]")


@dataclass
class Surroundings:
    inquiry: Inquiry
    source: Source
    sites: Sequence[Site]  # all of the file's, in order

    def take_gpu(self, ruling: Ruling) -> bool:
        site = ruling.site
        return not ruling.denied and (
            self._has_twin(ruling)
            or self._is_sent_away(site)
            or any(self._diverts(arm, site) or self._is_beside(arm, ruling) for arm in self._arms_around(site))
            or self._is_defined_anyway(ruling)
            or (site.kind != "branch" and self._variables.make_up_for(site))
            or (site.kind in ("fixed", "reference") and self._scope_names_gpu(site))
            or self._expects_gpu(ruling.taken)
        )

    def weighed(self, ruling: Ruling) -> Ruling:
        """In code that knows of the GPU, another path that works is likelier a choice than an oversight."""
        site = ruling.site
        if ruling.verdict != "excluded" or ruling.denied:
            return ruling
        start, end = site.context.scope if site.context.function else site.context.statement
        around = Span(max(start, site.span.start - _NEAR), min(end, site.span.end + _NEAR))
        chooses = site.kind == "branch" and ruling.taken.outcome in ("works", "tunes") and self._file_names_gpu
        answers = site.kind == "predicate" and self._names_gpu(around)
        return replace(ruling, verdict="undecided") if chooses or answers else ruling

    def _has_twin(self, ruling: Ruling) -> bool:
        """The GPU has a file, function, variable or macro of its own: has_sm103 beside has_sm100."""
        site, project, path = ruling.site, self.inquiry.project, self.source.document.path
        macro = _DEFINES.findall(self.source.text, *ruling.protected.span)[:1] if site.kind == "branch" else []
        own = filter(None, (site.defines, site.context.function, *macro))
        twins = [self.inquiry.twin(name) for name in own if self._is_named_for_sibling(name)]
        has_file = self.inquiry.twin(path) != path and self.inquiry.twin(path) in project.paths
        return has_file or any(twin in self.source.text or project.is_defined(twin, self.source) for twin in twins)

    def _is_sent_away(self, site: Site) -> bool:
        """An `else`, where an earlier arm was the GPU's."""
        return any(
            not self.inquiry.chance(condition, self.source, self.inquiry.arch.sm)
            and self.inquiry.singled(condition, self.source) is not Singled.SIBLING
            for condition in site.context.within
        )

    def _arms_around(self, site: Site) -> list[Site]:
        """Other `if`s that are meant for the GPU, in the site's block or one around it."""
        index = bisect_left(self._arms_for_gpu, site.span, key=lambda arm: arm.span)
        near = self._arms_for_gpu[max(index - FURTHEST_ARM, 0) : index + FURTHEST_ARM]
        at = site.span.start
        return [arm for arm in near if arm.context.block.holds(at) and not arm.context.statement.holds(at)]

    def _diverts(self, arm: Site, site: Site) -> bool:
        """An earlier `if` returns, or turns 103 into 100."""
        inquiry = self.inquiry
        # Both may go through one helper that has a further condition, such as that there is a GPU at all.
        as_surely = inquiry.chance(site.condition, self.source, inquiry.like.sm) or 1
        if arm.span > site.span or inquiry.chance(arm.condition, self.source, inquiry.arch.sm) < as_surely:
            return False
        assigned = _ASSIGNS.match(self.source.text, *arm.then.span)
        return arm.then.leaves or any(assigned and assigned[1] == part.text for part in site.condition.walk())

    def _is_beside(self, arm: Site, ruling: Ruling) -> bool:
        """A neighbouring `if` does for the GPU what this one does for the sibling."""
        ours, theirs = ruling.site.context, arm.context
        if theirs.block != ours.block or ruling.site.kind != "branch" or ruling.taken.refuses:
            return False
        if _DEFINES.search(self.source.text, *ruling.protected.span):
            return False
        gap = max(theirs.statement.start - ours.statement.end, ours.statement.start - theirs.statement.end)
        return gap < _NEAR and self.inquiry.lean(arm.condition, self.source) < 0

    def _is_defined_anyway(self, ruling: Ruling) -> bool:
        """Other directives give the GPU every macro that this one gives the sibling."""
        macros = set(_DEFINES.findall(self.source.text, *ruling.protected.span))
        return ruling.site.kind == "branch" and not ruling.taken.refuses and bool(macros) and macros <= self._macros

    def _expects_gpu(self, body: Body) -> bool:
        opening = Span(body.span.start, min(body.span.end, body.span.start + _NEAR))
        return not body.refuses and self._names_gpu(opening)

    def _is_named_for_sibling(self, name: str) -> bool:
        return any(target.sm == self.inquiry.like.sm for target in in_name(name))

    def _scope_names_gpu(self, site: Site) -> bool:
        return self._names_gpu(site.context.scope) if site.context.function else self._file_names_gpu

    def _names_gpu(self, span: Span) -> bool:
        return self.inquiry.name_of_gpu.search(self.source.text, *span) is not None

    @cached_property
    def _file_names_gpu(self) -> bool:
        return self._names_gpu(self.source.whole)

    @cached_property
    def _macros(self) -> set[str]:
        return {macro for arm in self._arms_for_gpu for macro in _DEFINES.findall(self.source.text, *arm.then.span)}

    @cached_property
    def _variables(self) -> Variables:
        return Variables(self.inquiry, self.sites)

    @cached_property
    def _arms_for_gpu(self) -> list[Site]:
        def is_arm(site: Site) -> bool:
            is_check = site.rest[-1].body.outcome == "fails" and not site.then.leaves
            return site.kind == "branch" and site.then.outcome not in ("fails", "skips") and not is_check

        return [site for site in filter(is_arm, self.sites) if self.inquiry.takes_gpu(site.condition, self.source)]
