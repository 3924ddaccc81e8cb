"""A variable is given several values: a list is added to further down, or there is one for each toolkit."""

from collections import defaultdict
from collections.abc import Iterable

from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.toolkits import newest_named
from smtriage.gates.site import Site

_MOST_VALUES = 100


class Variables:
    """Those of one file."""

    def __init__(self, inquiry: Inquiry, sites: Iterable[Site]) -> None:
        self._inquiry = inquiry
        self._values: dict[object, list[Site]] = defaultdict(list)
        for site in sites:
            if site.kind in ("predicate", "list", "targets", "fixed"):
                self._values[_variable(site)].append(site)

    def make_up_for(self, site: Site) -> bool:
        """Whether another value admits the GPU, or is the one for a newer toolkit and so the real gate."""
        needed, toolkit = self._inquiry.arch.first_toolkit[""], newest_named(site.context.within)
        could_name_gpu = toolkit is not None and toolkit >= needed
        for other in self._values.get(_variable(site), ())[:_MOST_VALUES]:
            if self._admits_gpu(other, site) and (other.extends or not could_name_gpu):
                return True
            is_newer = toolkit is not None and (newest_named(other.context.within) or needed) > toolkit
            replaces = is_newer and not (could_name_gpu or site.extends or other.extends)
            if replaces and self._inquiry.lean(other.condition, other.source):
                return True
        return False

    def _admits_gpu(self, other: Site, site: Site) -> bool:
        sm = self._inquiry.arch.sm
        if (site.kind, other.kind) == ("list", "targets"):  # an allowlist needs the GPU's own name
            return any(item.value.target.sm == sm for item in other.condition.args[0].args)
        return other is not site and self._inquiry.chance(other.condition, other.source, sm) > 0


def _variable(site: Site) -> object:
    """Compiler flags that no variable holds go to one command."""
    is_flag = site.kind == "targets" and site.condition.args[0].args[0].value.flag
    return (site.context.scope, site.defines) if site.defines or is_flag else site
