"""An audit for the terminal: in full for one GPU, and as a compact matrix for several."""

from collections import Counter
from collections.abc import Iterator

from smtriage.binaries import Package
from smtriage.gates import Gate, Place
from smtriage.jobs.audit_report import AuditReport
from smtriage.render.audit_grid import grid, marked, shortened
from smtriage.render.matrix import GateRow, PackageRow, binary_state, gate_rows, package_rows, package_state
from smtriage.render.style import paint

TEST_IT = "A widened gate only lets the GPU in: test the code behind it on the hardware before you rely on it."

_LINES_LISTED = 6
_CODE_WIDTH = 160
_HEADINGS = {
    "excluded": "Gates that shut {gpu} out",
    "justified": "Justified: {gpu} lacks what these protect",
    "tuning": "Tuning only",
    "undecided": "For a person to judge",
    "test": "In tests",
}
_RUNS = {
    "no": "with nothing that runs",
    "uncertain": "uncertain",
    "partly": "running in part",
    "yes": "running in full",
}


def render_audit(report: AuditReport) -> str:
    blocks = [*_for_one_gpu(report)] if len(report.gpus) == 1 else [*grid(report)]
    return "\n\n".join([*blocks, "\n".join(_summary(report))])


def patch_notes(report: AuditReport) -> Iterator[str]:
    """What goes beside a patch: the gates that it leaves to a person, and what it does not show."""
    for gate in _unpatched(report):
        yield f"not patched, for a person to decide: {gate.path}:{gate.line}: {gate.reason}"
    widened = sum(bool(gate.edits) for gate in report.gates)
    yield f"the patch widens {_count(widened, 'gate')}. {TEST_IT}" if widened else "there is nothing to patch."


def extent(report: AuditReport) -> str:
    counts = {"source file": report.source_files, "binary file": report.binary_files}
    read = " and ".join(_count(number, noun) for noun, number in counts.items() if number)
    return f"Read {read}." + (f" Left out as accepted: {report.accepted:,}." if report.accepted else "")


def _for_one_gpu(report: AuditReport) -> Iterator[str]:
    gpu = report.gpus[0].name
    sections: dict[str, list[GateRow]] = {name: [] for name in _HEADINGS}
    for row in gate_rows(report):
        sections["test" if row.first.in_test else row.first.verdict].append(row)
    yield from _section("excluded", sections.pop("excluded"), gpu)
    if report.packages:
        yield paint(f"Binaries on {gpu}", "bold")
    advised: set[str | None] = {None}
    for package_row in package_rows(report):
        package = package_row.first
        # A dozen healthy libraries would otherwise repeat one reassurance.
        advice = _advice(package) if package.runs == "no" or package.advice not in advised else ()
        advised.add(package.advice)
        yield "\n".join([*_package(package_row), *advice])
    for name, rows in sections.items():
        yield from _section(name, rows, gpu)


def _section(name: str, rows: list[GateRow], gpu: str) -> list[str]:
    if not rows:
        return []
    heading = paint(_HEADINGS[name].format(gpu=gpu), "bold")
    if name in ("tuning", "test"):
        return [heading, "\n".join(f"{_place(row)}  {paint(shortened(row.first.condition, 80))}" for row in rows)]
    return [heading, *("\n".join(_gate(row)) for row in rows)]


def _gate(row: GateRow) -> Iterator[str]:
    gate = row.first
    yield f"{_place(row)} {paint(f'[{gate.rule}]', 'dim')}"
    yield "  " + paint(gate.reason)
    if gate.comment:
        yield "  " + paint(f"A comment says: {shortened(gate.comment, _CODE_WIDTH)}", "yellow")
    if gate.patched:
        yield "    " + paint(f"- {shortened(gate.condition, _CODE_WIDTH)}", "red")
        yield "    " + paint(f"+ {shortened(gate.patched, _CODE_WIDTH)}", "green")
    else:
        yield "    " + paint(f"| {shortened(gate.condition, _CODE_WIDTH)}")
    for place in gate.related[:_LINES_LISTED]:
        yield "  " + paint(f"see {place.path}:{place.line}", "dim")
    if others := [line for line in row.lines if line != gate.line]:
        listed = ", ".join(map(str, others[:_LINES_LISTED])) + (", ..." if len(others) > _LINES_LISTED else "")
        yield "  " + paint(f"also on {'line' if len(others) == 1 else 'lines'} {listed}", "dim")


def _place(row: GateRow) -> str:
    state = row.state(next(iter(row.cells)))
    repeats = f" ({len(row.lines):,} like lines)" if len(row.lines) > 1 else ""
    return f"{paint(f'{row.first.path}:{row.first.line}', 'cyan')}: {marked(state or '')}{repeats}"


def _package(row: PackageRow) -> Iterator[str]:
    package = row.first
    yield f"{paint(package.title, 'cyan')}: {marked(package_state(package))}"
    yield "  " + paint(package.reason)
    for files in row.binaries:
        binary = files.first
        share = f", {binary.running:,} of {binary.containers:,}" if binary.runs == "partly" else ""
        detail = " ".join(binary.targets) or binary.reason
        yield f"    {paint(files.name)}: {marked(binary_state(binary))}{share}  {paint(detail, 'dim')}"
    if not row.binaries and package.running:
        yield "  " + paint(f"Targets: {' '.join(package.binaries[0].targets)}", "dim")


def _advice(package: Package) -> Iterator[str]:
    yield "  " + paint(package.advice)
    yield from (f"    {system:<8} {paint(flags, 'green')}" for system, flags in package.rebuild.items())


def _summary(report: AuditReport) -> Iterator[str]:
    for gpu in report.gpus:
        excluded = sum(gate.verdict == "excluded" for gate in report.gates if gate.arch == gpu.arch)
        runs = Counter(package.runs for package in report.packages if package.arch == gpu.arch)
        counts = ", ".join(f"{runs[key]:,} {words}" for key, words in _RUNS.items() if runs[key])
        parts = [
            f"shut out by {_count(excluded, 'gate')}, compared with {gpu.like}"
            if report.source_files and gpu.like
            else "",
            f"{_count(runs.total(), 'package')}: {counts}" if runs else "",
        ]
        tone = "red" if excluded or runs["no"] else "yellow" if runs["uncertain"] else "green"
        yield f"{paint(gpu, 'bold', tone)}: {'; '.join(filter(None, parts)) or 'no GPU code was found'}."
    yield paint(extent(report), "dim")
    if widened := sum(bool(gate.edits) for gate in report.gates):
        left = len(_unpatched(report))
        yield f"--patch widens {_count(widened, 'gate')}{f' and leaves {left:,} to a person' if left else ''}."
        yield TEST_IT


def _unpatched(report: AuditReport) -> list[Gate]:
    """A use of a helper is mended by the patch of that helper."""
    patched = {(gate.arch, *line) for gate in report.gates if gate.edits for line in _lines(gate)}
    return [
        gate
        for gate in report.gates
        if gate.verdict == "excluded"
        and not gate.edits
        and patched.isdisjoint((gate.arch, *line) for place in gate.related for line in _lines(place))
    ]


def _lines(place: Gate | Place) -> Iterator[tuple[str, int]]:
    return ((place.path, line) for line in range(place.line, place.end_line + 1))


def _count(number: int, noun: str) -> str:
    return f"{f'{number:,}' if number else 'no'} {noun}{'s' if number > 1 else ''}"
