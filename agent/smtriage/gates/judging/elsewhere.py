"""A site that leaves the GPU out is no gate where other code takes the GPU in."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from smtriage.gates.expression import Expr
from smtriage.gates.judging.inquiry import Inquiry, Singled
from smtriage.gates.judging.ruling import Ruling
from smtriage.gates.judging.toolkits import oldest_toolkit
from smtriage.gates.site import FURTHEST_ARM, Site, Source
from smtriage.gates.spelling import in_name, respell

_NEAR = 600  # characters between two statements that belong together
_DEFINES = re.compile(r"#\s*define\s+(\w+)")


@dataclass
class Surroundings:
    """The sites of one file."""

    inquiry: Inquiry
    source: Source
    sites: Sequence[Site]
    _peers: dict[object, list[Site]] = field(default_factory=dict)

    def take_gpu(self, ruling: Ruling) -> bool:
        site = ruling.site
        if ruling.denied:
            return False
        return (
            self._has_twin(ruling)
            or self._is_sent_away(site)
            or any(self._diverts(other, ruling) for other in self._arms_near(site) if other is not site)
            or (site.kind != "branch" and self._is_made_up_for(site))
            or (not ruling.taken.refuses and self._names_gpu(self.source.at(ruling.taken.span)[:_NEAR]))
        )

    def weighed(self, ruling: Ruling) -> Ruling:
        """In code that knows of the GPU, another path that works is likelier a choice than an oversight."""
        site = ruling.site
        if ruling.verdict != "excluded" or ruling.denied:
            return ruling
        chooses = site.kind == "branch" and ruling.taken.outcome in ("works", "tunes") and self._knows_gpu
        answers = site.kind == "predicate" and self._names_gpu(self._code_around(site))
        return replace(ruling, verdict="undecided") if chooses or answers else ruling

    def _code_around(self, site: Site) -> str:
        start = site.context.scope.start if site.context.function else site.context.statement.start
        return self.source.text[
            max(start, site.span.start - _NEAR) : site.span.end + _NEAR * (start < site.context.statement.start)
        ]

    @cached_property
    def _knows_gpu(self) -> bool:
        return self._names_gpu(self.source.text)

    def twin(self, name: str) -> str | None:
        """The GPU's own function or variable beside the sibling's: has_sm103 for has_sm100."""
        if all(target.sm != self.inquiry.like.sm for target in in_name(name)):
            return None
        other = respell(name, self.inquiry.like.target, self.inquiry.arch.target)
        return other if other in self.source.text or self.inquiry.project.is_defined(other, self.source) else None

    @cached_property
    def _arms_for_gpu(self) -> list[Site]:
        branches = (
            site for site in self.sites if site.kind == "branch" and site.then.outcome not in ("fails", "skips")
        )
        return [site for site in branches if self.inquiry.takes_gpu(site.condition, self.source)]

    def _arms_near(self, site: Site) -> list[Site]:
        index = bisect_left(self._arms_for_gpu, site.span, key=lambda other: other.span)
        return self._arms_for_gpu[max(index - FURTHEST_ARM, 0) : index + FURTHEST_ARM]

    def _has_twin(self, ruling: Ruling) -> bool:
        site, path = ruling.site, self.source.document.path
        other_path = respell(path, self.inquiry.like.target, self.inquiry.arch.target)
        defined = _DEFINES.findall(self.source.at(ruling.protected.span)[:200])[:1]
        return (other_path != path and other_path in self.inquiry.project.paths) or any(
            map(self.twin, filter(None, (site.defines, site.context.function, *defined)))
        )

    def _is_sent_away(self, site: Site) -> bool:
        """An `else`, where an earlier arm was the GPU's."""
        return any(
            not self.inquiry.chance(condition, self.source, self.inquiry.arch.sm)
            and self.inquiry.singled(condition, self.source) is not Singled.SIBLING
            for condition in site.context.within
        )

    def _diverts(self, other: Site, ruling: Ruling) -> bool:
        site, theirs = ruling.site, other.context
        if not theirs.block.holds(site.span.start) or theirs.statement.holds(site.span.start):
            return False
        body = self.source.at(other.then.span)
        certain = self.inquiry.read(other.condition, self.source, self.inquiry.arch.sm).truth is True
        checks = other.rest[-1].body.outcome == "fails" and not other.then.leaves
        if other.span.start < site.span.start and certain and not checks:
            assigned = re.match(r"\s*([\w.]+)\s*=[^=]", body)
            if other.then.leaves or (assigned and assigned[1] in site.condition.text):
                return True
        if theirs.block != site.context.block or site.kind != "branch" or ruling.taken.refuses or checks:
            return False
        if defined := set(_DEFINES.findall(self.source.at(ruling.protected.span))):
            return defined <= set(_DEFINES.findall(body))
        gap = max(
            theirs.statement.start - site.context.statement.end, site.context.statement.start - theirs.statement.end
        )
        return gap < _NEAR and self.inquiry.lean(other.condition, self.source) < 0

    def _is_made_up_for(self, site: Site) -> bool:
        """By another value of the same variable: an addition, or the list for a newer toolkit."""
        if site.kind == "fixed" and self._scope_knows_gpu(site):
            return True
        needed = self.inquiry.arch.first_toolkit[""]
        toolkit = oldest_toolkit(site.context.within)
        is_new = toolkit is not None and toolkit >= needed
        for peer in self._group(site):
            admits = self.inquiry.chance(peer.condition, self.source, self.inquiry.arch.sm)
            if (
                admits
                and (peer.extends or not is_new)
                and (peer.kind == site.kind or self._lists_gpu(peer) or site.kind != "list")
            ):
                return True
            newer = toolkit is not None and (oldest_toolkit(peer.context.within) or needed) > toolkit
            if (
                newer
                and not (is_new or site.extends or peer.extends)
                and self.inquiry.lean(peer.condition, self.source)
            ):
                return True
        return False

    def _scope_knows_gpu(self, site: Site) -> bool:
        return self._names_gpu(self.source.at(site.context.scope)) if site.context.function else self._knows_gpu

    def _lists_gpu(self, site: Site) -> bool:
        return any(item.value.target.sm == self.inquiry.arch.sm for item in site.condition.args[0].args)

    def _group(self, site: Site) -> list[Site]:
        if not self._peers:
            for other in self.sites:
                if other.kind not in ("branch", "constant") and other.condition.op not in ("name", "attr", "call"):
                    self._peers.setdefault(_variable(other), []).append(other)
        return [peer for peer in self._peers.get(_variable(site), ())[:100] if peer is not site]

    def _names_gpu(self, code: str) -> bool:
        arch, family = self.inquiry.arch.target, f"|{self.inquiry.like.sm}f" if self.inquiry.is_one_family else ""
        pattern = rf"(?i)(?:sm_?|compute_|[\"'])(?:{arch.sm}(?!\d){family})|\({arch.major}, \"?{arch.minor}a?\"?\)"
        return re.search(pattern, code) is not None


def _variable(site: Site) -> object:
    flags = site.kind == "targets" and not site.defines and _is_flag(site.condition)
    return (site.context.scope, site.defines) if site.defines or flags else site


def _is_flag(condition: Expr) -> bool:
    return bool(condition.args[0].args[0].value.flag)
