"""The gate's comparisons, the history's steps and the twins' times, as findings."""

import dataclasses
import itertools
from collections.abc import Iterable

from ..model.result import Result
from ..model.tolerances import Tolerances
from .baseline import Baseline
from .findings import Card, Finding, Kind
from .gate import Comparison, Verdict
from .history import Series, Step
from .twins import slower_than_twins

STANDARD_ERRORS = 2


def finding_of(comparison: Comparison) -> Finding | None:
    """What is amiss with the comparison itself. A slowdown or a failure is found elsewhere."""
    if comparison.verdict == Verdict.INCOMPARABLE:
        return Finding.of(Kind.INCOMPARABLE, comparison.new, comparison.reason)
    if comparison.verdict == Verdict.NOISY and not comparison.passed:
        return _changed(Kind.NOISY, comparison)
    return _changed(Kind.STALE_BASELINE, comparison) if comparison.stale else None


def slowdowns(
    series: Iterable[Series],
    latest: list[Result],
    comparisons: list[Comparison],
    tolerances: Tolerances,
    baseline: Baseline,
) -> list[Finding]:
    """Against the baseline, the past and the twins, with each slowdown told once.

    Where the history shows the step, that gives the date and the cause: all that has changed
    since the baseline would blame too much. A series whose case is not among `latest`, as on a
    replaced card, has steps but no slowdown that still stands.
    """
    slower = {
        (each.new.card, each.new.name): each
        for each in comparisons
        if each.verdict == Verdict.SLOWER
    }
    accepted = {(each.card, each.name): each.measured_at for each in baseline.timings}
    current = {(each.card, each.name) for each in latest}
    findings, explained = [], set()
    for each in series:
        key = each.card.card, each.name
        standing = _standing(each, accepted.get(key, ""), tolerances) if key in current else []
        for step in each.steps:
            kind = Kind.STEP
            if step in standing:
                explained.add(key)
                kind = Kind.SLOWED if step.lasting else Kind.RECENTLY_SLOWED
                kind = Kind.SLOWER if key in slower else kind
            cause = "; ".join(step.causes)
            findings.append(
                Finding(kind, (Card.at(each.card),), (each.name,), step.at, (step.change,), cause)
            )
        if key in slower and key not in explained:
            explained.add(key)
            findings.append(_dated(slower[key], each))
    findings += [_changed(Kind.SLOWER, slower[key]) for key in slower if key not in explained]
    for finding in slower_than_twins(latest, tolerances):
        key = finding.cards[0].id, finding.cases[0]
        if key not in explained and key not in slower:
            findings.append(finding)
    return findings


def _standing(series: Series, accepted_at: str, tolerances: Tolerances) -> list[Step]:
    """The slowdowns past the tolerance that no baseline has accepted and no step has undone.

    As in the gate, it must be past by more than its noise: a fleet has thousands of series.
    """
    allowed = 1 + tolerances.of(series.name)
    steps = [step for step in series.steps if step.index > series.revisions[-1][0]]
    return [
        step
        for place, step in enumerate(steps)
        if step.at > accepted_at
        and 1 + step.change - STANDARD_ERRORS * step.error > allowed
        and all(later.after > step.before * allowed for later in steps[place:])
    ]


def _dated(comparison: Comparison, series: Series) -> Finding:
    """A slowdown that is no step, being too early or too gradual, dates from its first slow run."""
    finding, old = _changed(Kind.SLOWER, comparison), comparison.old
    assert old
    limit = old.median * (1 + comparison.tolerance)
    later = [point for point in series.points if point.measured_at > old.measured_at]
    slow = list(itertools.takewhile(lambda point: point.seconds > limit, reversed(later)))
    if not slow:
        return finding
    before = later[-len(slow) - 1].environment if len(slow) < len(later) else old.where
    cause = "; ".join(slow[-1].environment.causes_since(before))
    return dataclasses.replace(finding, at=slow[-1].measured_at, cause=cause)


def _changed(kind: Kind, comparison: Comparison) -> Finding:
    old, new, change = comparison.old, comparison.new, comparison.change
    assert old
    assert change
    return Finding.of(kind, new, "; ".join(new.where.causes_since(old.where)), change.estimate)
