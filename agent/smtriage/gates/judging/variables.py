"""A variable is given several values: a list is added to further down, or there is one for each toolkit."""

from collections import defaultdict
from collections.abc import Iterable

from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.toolkits import newest_named
from smtriage.gates.site import Site
from smtriage.hardware import Version

_MOST_VALUES = 100


class Variables:
    """Those of one file."""

    def __init__(self, inquiry: Inquiry, sites: Iterable[Site]) -> None:
        self._inquiry = inquiry
        self._needed = inquiry.arch.first_toolkit[""]
        self._values: dict[object, list[Site]] = defaultdict(list)
        for site in sites:
            if site.kind in ("predicate", "list", "targets", "fixed"):
                self._values[_variable(site)].append(site)

    def make_up_for(self, site: Site) -> bool:
        """Whether another value admits the GPU, or is the one for a newer toolkit and so the real gate."""
        others = self._values.get(_variable(site), ())[:_MOST_VALUES]
        toolkit = newest_named(site.context.within)
        if toolkit is not None and toolkit >= self._needed:  # it could have named the GPU
            return any(other.extends and self._admits_gpu(other, site) for other in others)
        return any(self._admits_gpu(other, site) or self._replaces(other, site, toolkit) for other in others)

    def _replaces(self, other: Site, site: Site, toolkit: Version | None) -> bool:
        if toolkit is None or site.extends or other.extends:
            return False
        is_newer = (newest_named(other.context.within) or self._needed) > toolkit
        return is_newer and bool(self._inquiry.lean(other.condition, other.source))

    def _admits_gpu(self, other: Site, site: Site) -> bool:
        sm = self._inquiry.arch.sm
        if (site.kind, other.kind) == ("list", "targets"):  # an allowlist needs the GPU's own name
            return any(item.value.target.sm == sm for item in other.condition.args[0].args)
        return other is not site and self._inquiry.chance(other.condition, other.source, sm) > 0


def _variable(site: Site) -> object:
    """Compiler flags that no variable holds go to one command."""
    is_flag = site.kind == "targets" and site.condition.args[0].args[0].value.flag
    return (site.context.scope, site.defines) if site.defines or is_flag else site
