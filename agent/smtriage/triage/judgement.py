"""One line, weighed against the playbooks that have words for it and against the facts."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from smtriage.hardware import Device, Hardware
from smtriage.knowledge.conditions import all_hold, holds
from smtriage.knowledge.front_matter import Rank
from smtriage.knowledge.library import Library
from smtriage.knowledge.matching import Match, Matcher, captured
from smtriage.knowledge.playbook import Playbook
from smtriage.knowledge.situation import Situation
from smtriage.knowledge.versions import is_within
from smtriage.knowledge.vocabulary import says
from smtriage.logs import Environment, Line, Log
from smtriage.triage.diagnosis import Cause, Certainty, Evidence
from smtriage.triage.voice import MILD, Voice, level_of, voice_of

CERTAINTIES: tuple[Certainty, ...] = ("possible", "likely", "confirmed")
# Of the playbooks for one line, a later rank here prevails.
_RANKS: tuple[Rank, ...] = ("wrapper", "hint", "broad", "symptom", "root", "noise")
_LINES_BEFORE, _LINES_AFTER = 40, 12
_LINES_OF_A_KIND = 100
_MUCH_LATER = 200  # lines


@dataclass(frozen=True, eq=False)
class Judgement:
    log: Log
    line: Line
    playbook: Playbook
    situation: Situation
    certainty: Certainty
    voice: Voice

    @property
    def cause(self) -> Cause:
        return self.playbook.rules.cause or "unknown"

    @property
    def rank(self) -> Rank:
        return self.playbook.rules.rank

    @property
    def cited(self) -> list[Line]:
        """The lines around it from which the playbook read a value."""
        roles = self.playbook.rules.nearby_roles
        return [line for line in _context(self.log, self.line) if captured(roles, line.text)][:1]


def evidence_of(line: Line) -> Evidence:
    return Evidence(line.path, line.number, line.original)


def judge(logs: list[Log], library: Library, environment: Environment, given: Device | None) -> Iterator[Judgement]:
    """The best reading of each line that has one. Harmless lines give none."""
    for log in logs:
        whole_log = _text_of(log.messages)
        for line in _first_of_each_kind(log, library.matcher):
            if not (matches := library.matcher.matches(line.message, line.level == "info")):
                continue
            common = Situation(
                library.hardware,
                environment,
                message=line.message,
                following=_text_of(log.around(line, 0, 1)[1:]),
                nearby=_text_of(_context(log, line)),
                whole_log=whole_log,
            )
            readings = (_reading(log, line, match, common, given) for match in matches)
            best = max(filter(None, readings), key=_precedence, default=None)
            if best and best.rank != "noise":
                yield best


def _first_of_each_kind(log: Log, matcher: Matcher) -> Iterator[Line]:
    seen: Counter[Hashable] = Counter()
    for line in log.messages:
        kind = matcher.kind_of(line.message)
        seen[line.level, kind] += 1
        if not kind or seen[line.level, kind] <= _LINES_OF_A_KIND:
            yield line


def _context(log: Log, line: Line) -> list[Line]:
    """The worker's own lines around it, then the others' among which it stands."""
    index = bisect_left(log.lines, line.number, key=lambda each: each.number)
    adjacent = log.lines[max(index - _LINES_BEFORE, 0) : index + _LINES_AFTER]
    others = (each for each in adjacent if abs(each.number - line.number) <= _LINES_BEFORE)
    return list(dict.fromkeys([*log.around(line, _LINES_BEFORE, _LINES_AFTER), *others]))


def _text_of(lines: list[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _reading(log: Log, line: Line, match: Match, common: Situation, given: Device | None) -> Judgement | None:
    rules, voice = match.playbook.rules, _voice(log, line, match)
    roles = captured(rules.nearby_roles, common.nearby) | match.roles
    device = given or common.environment.device or _named(roles.get("got"), common.hardware)
    situation = replace(common, device=device, is_error=voice == "error", roles=roles, cause=rules.cause)
    certainty = _certainty(match.playbook, situation)
    # Broad signatures also match people's questions and guesses, so in prose they count only as something cited.
    is_hearsay = rules.rank == "broad" and voice == "prose"
    if certainty is None or (is_hearsay and not says("citing", line.message[: match.start])):
        return None
    if rules.at_most or voice in MILD or is_hearsay:
        certainty = "possible"
    return Judgement(log, log.line_of(line, match.start), match.playbook, situation, certainty, voice)


def _voice(log: Log, line: Line, match: Match) -> Voice:
    rules, voice = match.playbook.rules, voice_of(line, level_of(log, line), match.start)
    if voice in MILD and rules.even_as_warning:
        return "error"
    if voice == "info" and rules.rank == "root" and not says("carries-on", line.message):
        return "plain"
    return "warning" if rules.cause == "not-arch" and _was_survived(log, line) else voice


def _was_survived(log: Log, line: Line) -> bool:
    """The same worker says it again much later. Ranks that die of one thing say it together."""
    again = (copy for copy in log.copies(line) if copy.worker == line.worker)
    return not says("raised", line.message) and any(copy.number > line.number + _MUCH_LATER for copy in again)


def _named(got: str | None, hardware: Hardware) -> Device | None:
    candidates = hardware.candidates(got) if got else []
    return candidates[0] if len(candidates) == 1 else None


def _certainty(playbook: Playbook, situation: Situation) -> Certainty | None:
    rules, installed = playbook.rules, situation.environment.packages
    if not all_hold(rules.requires, situation):
        return None
    expected = [holds(condition, situation) for condition in rules.expects]
    affected = [is_within(installed.get(package), versions) for package, versions in rules.affected.items()]
    if False in (*expected, *affected):
        return None
    if None in expected:
        return "possible"
    return "confirmed" if rules.confirms and all_hold(rules.confirms, situation) else "likely"


def _precedence(reading: Judgement) -> tuple[int, ...]:
    playbook = reading.playbook
    return (
        not playbook.built_in,
        _RANKS.index(reading.rank),
        playbook.rules.priority,
        bool(playbook.rules.library),
        CERTAINTIES.index(reading.certainty),
    )
