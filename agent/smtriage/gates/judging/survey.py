"""Every ruling for one GPU."""

from smtriage.gates.judging.consistency import disagreeing_bounds, missing_from_lists
from smtriage.gates.judging.elsewhere import Surroundings
from smtriage.gates.judging.inquiry import Inquiry
from smtriage.gates.judging.protection import justified
from smtriage.gates.judging.ruling import Ruling, rule_on
from smtriage.gates.judging.toolkits import is_only_before
from smtriage.gates.judging.trail import Trail
from smtriage.gates.judging.uses import rule_on_reference, settle
from smtriage.gates.site import FURTHEST_ARM, Site, Source


def survey(inquiry: Inquiry) -> list[Ruling]:
    trail = Trail(inquiry)
    found = settle(inquiry, trail, [ruling for source in trail.sites for ruling in _rulings(inquiry, trail, source)])
    sites = [site for source, own in trail.sites.items() if not source.is_test for site in own]
    right = {ruling.site for ruling in found if ruling.verdict == "justified"}
    bounds = [ruling for ruling in disagreeing_bounds(inquiry, sites) if ruling.site not in right]
    told_as_bounds = {ruling.site for ruling in bounds if ruling.about is inquiry.arch}
    others = (ruling for ruling in found if ruling.site not in told_as_bounds)
    return [*others, *bounds, *missing_from_lists(inquiry, sites)]


def _rulings(inquiry: Inquiry, trail: Trail, source: Source) -> list[Ruling]:
    surroundings = Surroundings(inquiry, source, trail.sites[source])
    found: list[Ruling] = []
    for site in (site for site in trail.sites[source] if site.kind != "constant"):
        ruling = rule_on_reference(inquiry, trail, site) if site.kind == "reference" else rule_on(inquiry, site)
        if ruling and not surroundings.take_gpu(ruling) and _is_reached(inquiry, site, found) and _matters(ruling):
            found.append(surroundings.weighed(ruling))
    return justified(inquiry, found)


def _is_reached(inquiry: Inquiry, site: Site, earlier: list[Ruling]) -> bool:
    """Inside an arm that is the sibling's, only a further test can stop the GPU, and only once that arm opens."""
    is_directive = site.source.text.startswith("#", site.context.statement.start)
    if is_directive and is_only_before(site.context.within, inquiry.arch.first_toolkit[""]):
        return False  # no such toolkit compiles for the GPU
    if inquiry.can_reach(site.context.within, site.source, inquiry.arch):
        return True
    outer = (ruling.site.context.statement for ruling in earlier[-FURTHEST_ARM:])
    return site.kind in ("branch", "predicate") and any(span.holds(site.span.start) for span in outer)


def _matters(ruling: Ruling) -> bool:
    """A test names architectures all the time. It shuts one out only by skipping it, or by not being built."""
    site = ruling.site
    if not site.source.is_test or not site.source.exported:
        return True
    is_directive = site.source.text.startswith("#", site.context.statement.start)
    return ruling.taken.outcome == "skips" or is_directive or (site.kind == "predicate" and bool(site.defines))
