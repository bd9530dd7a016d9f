"""What is wrong in a fleet now: its runs against its baselines, its past and its twins."""

import dataclasses
import itertools
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from ..model.environment import Environment
from ..model.grouping import grouped
from ..model.health import HealthResult
from ..model.result import FAILED, Origin, Result, timestamp
from .baseline import Baseline
from .evidence import Evidence
from .findings import Card, Finding, Kind, Severity, merged, severity
from .gate import Gate
from .history import History
from .judgement import Judgement, absences, faults, gated
from .selection import same_measurement
from .slowdowns import finding_of, slowdowns

DEFAULT_PERIOD = timedelta(days=7)
SILENT_INTERVALS = 2.5  # of a card's usual interval: it has then missed two runs
RECENT_INTERVALS = 30  # that show a card's schedule
FORGOTTEN_AFTER = timedelta(days=30)  # of silence, for a card with no baseline
STILL_RUNNING = timedelta(hours=1)  # an incomplete run with a result this recent may yet end

CANNOT_TELL = (Kind.UNREADABLE, Kind.FUTURE)


@dataclass(frozen=True)
class Presence:
    """When a card has reported."""

    where: Environment
    moments: list[str]  # in order
    baselined: bool

    @property
    def last(self) -> str:
        return self.moments[-1]

    @property
    def patience(self) -> timedelta | None:
        """How long a silence is normal, going by its schedule. None if it has shown none."""
        days = [datetime.fromisoformat(day) for day in sorted({at[:10] for at in self.moments})]
        gaps = [(later - earlier).days for earlier, later in itertools.pairwise(days)]
        if not gaps:
            return None
        gaps = sorted(gaps[-RECENT_INTERVALS:])
        recurring = gaps[-2] if len(gaps) > 1 else 0  # as a weekend does, and an outage does not
        return timedelta(days=max(SILENT_INTERVALS * statistics.median(gaps), recurring + 1))


@dataclass(frozen=True)
class CardStatus:
    card: Card
    last_report: str | None
    findings: list[Finding]  # worst first

    @property
    def kind(self) -> Kind | None:
        return self.findings[0].kind if self.findings else None


@dataclass(frozen=True)
class Status:
    findings: list[Finding]  # one for each event, worst first
    cards: list[CardStatus]
    heard_from: bool  # whether any card reported within the period

    @property
    def troubled(self) -> bool:
        return any(finding.kind not in CANNOT_TELL for finding in self.findings)

    @property
    def certain(self) -> bool:
        return self.heard_from and not any(each.kind in CANNOT_TELL for each in self.findings)

    @property
    def nodes(self) -> dict[str, Kind | None]:
        """Each host's worst finding."""
        hosts = grouped(self.cards, lambda each: each.card.host or each.card.label)
        return {
            host: next((kind for kind in Kind if any(each.kind == kind for each in own)), None)
            for host, own in hosts.items()
        }


def fleet_status(
    evidence: Evidence, history: History, gate: Gate, now: datetime, period: timedelta
) -> Status:
    """Failures count for `period`. A slowdown counts until it ends, or a baseline accepts it."""
    start, running = timestamp(now - period), timestamp(now - STILL_RUNNING)
    cards = _in_service(evidence, history, gate.baseline, now, period)
    recent = [
        each
        for each in gated(evidence)
        if each.takes and each.card in cards and each.measured_at >= start
    ]
    # Only a case whose median is past the tolerance can be slower, and judging takes time.
    comparisons = [gate.judge(each) for each in recent if gate.suspects(each)]
    current = {(each.card, each.name) for each in recent}
    series = [each for each in history.series if (each.card.card, each.name) in current]
    lost = evidence.lost(each.where for each in cards.values())
    own_tests = {each.name for each in evidence.latest.results if not each.benchmark}

    def counts(finding: Finding) -> bool:
        if finding.kind == Kind.STOPPED and (finding.at or "") > running:
            return False
        unopened = any(card.host and not card.id for card in finding.cards)
        own = own_tests.issuperset(finding.cases) and not unopened
        if finding.kind in (Kind.WRONG, Kind.FAILED) and own:
            return False  # the user's own code may be at fault, and is gated where it changes
        retired = any(card.id and card.id not in cards for card in finding.cards)
        return finding.kind in CANNOT_TELL or not (retired or (finding.at or start) < start)

    findings = merged(
        [
            *filter(counts, faults(evidence, gate.tolerances, gate.baseline)),
            *_bad_baselines(gate.baseline),
            *slowdowns(series, recent, comparisons, gate.tolerances, gate.baseline),
            *lost,
            *_silent(cards.values(), lost, now, period),
        ]
    )
    findings = [each for each in findings if severity([each]) > Severity.NOTE]
    heard_from = any(each.measured_at >= start for each in evidence.reports)
    return Status(findings, _card_statuses(cards.values(), findings), heard_from)


def review(evidence: Evidence, history: History, gate: Gate, *, every_case: bool) -> Judgement:
    """The same findings for `history` and the report, as of the last run and with none expired.

    A store also holds runs that were never gated, and the baseline's own. Unless `every_case`,
    only the cases that the baseline has seen are compared.
    """
    replaced = evidence.sightings.replaced(gate.baseline.timings)
    latest = [each for each in gated(evidence) if each.card not in replaced]
    judged = (
        gate.judge(each)
        for each in latest
        if each.environment
        and each.status != FAILED
        and not each.is_program
        and (every_case or gate.baseline.holds(each))
    )
    comparisons = [
        each for each in judged if not (each.old and same_measurement(each.old, each.new))
    ]
    findings = [
        each
        for each in faults(evidence, gate.tolerances, gate.baseline)
        if each.kind == Kind.WRONG or replaced.isdisjoint(card.id for card in each.cards)
    ]
    findings += _bad_baselines(gate.baseline)
    findings += filter(None, map(finding_of, comparisons))
    findings += slowdowns(history.series, latest, comparisons, gate.tolerances, gate.baseline)
    absent = list(absences(evidence, gate.baseline, Kind.NOT_RUN))
    if moments := [each.points[-1].measured_at for each in history.series if each.points]:
        now = datetime.fromisoformat(max(moments))
        cards = _in_service(evidence, history, gate.baseline, now, DEFAULT_PERIOD)
        absent += _silent(cards.values(), absent, now, DEFAULT_PERIOD)
    return Judgement(merged(findings + absent), comparisons)


def _bad_baselines(baseline: Baseline) -> list[Finding]:
    return [Finding(Kind.UNREADABLE, cause=fault) for fault in baseline.faults.values()]


def _in_service(
    evidence: Evidence, history: History, baseline: Baseline, now: datetime, period: timedelta
) -> dict[str, Presence]:
    """The user's cards, less those that were replaced, or that have long been gone."""
    results = [*baseline.timings, *evidence.latest.results]
    measured = [each for each in results if each.origin == Origin.MEASURED]
    reports: list[Result | HealthResult] = [*evidence.health.latest, *measured]
    ours = [each for each in reports if each.environment]
    series = grouped(history.series, lambda each: each.card.card)
    baselined = {each.card for each in baseline.results}
    cards = []
    for card, own in grouped(ours, lambda each: each.where.card).items():
        moments = {point.measured_at for each in series.get(card, []) for point in each.points}
        moments |= {each.measured_at for each in own}
        cards.append(Presence(own[-1].where, sorted(moments), card in baselined))
    replaced = evidence.sightings.replaced(baseline.timings)
    forgotten = timestamp(now - max(FORGOTTEN_AFTER, period))
    return {
        each.where.card: each
        for each in cards
        if (each.baselined or each.last > forgotten) and each.where.card not in replaced
    }


def _silent(
    cards: Iterable[Presence], absent: list[Finding], now: datetime, period: timedelta
) -> Iterator[Finding]:
    lost = {finding.cards[0].id for finding in absent if finding.kind == Kind.CARD_LOST}
    hosts = grouped(cards, lambda each: each.where.host)
    for own in hosts.values():
        for each in own:
            # A CPU or the emulator cannot vanish from a host that still reports.
            last = each.last if each.where.is_gpu else max(other.last for other in own)
            patience = each.patience or (period if each.baselined else None)
            if patience and last < timestamp(now - patience) and each.where.card not in lost:
                yield Finding(Kind.SILENT, (Card.at(each.where),), at=each.last)


def _card_statuses(cards: Iterable[Presence], findings: list[Finding]) -> list[CardStatus]:
    """A finding of a host, or of a card that could not be opened, falls on the cards there."""
    statuses = [CardStatus(Card.at(each.where), each.last, []) for each in cards]
    by_id = grouped(statuses, lambda each: each.card.id)
    by_label = grouped(statuses, lambda each: each.card.label)
    by_label |= grouped(statuses, lambda each: each.card.host)
    for finding in findings:
        for card in finding.cards:
            if not (own := by_id.get(card.id) or by_label.get(card.label)):
                own = by_label[card.label] = [CardStatus(card, None, [])]
                statuses += own
            for status in own:
                status.findings.append(dataclasses.replace(finding, cards=(card,)))
    return sorted(statuses, key=lambda each: each.card)
