"""The verdict on a result, which is the same in a test and in `pytest-npb compare`."""

import statistics
from dataclasses import dataclass, field
from enum import StrEnum

from ...model.causes import MEMORY, SPAN, Cause
from ...model.result import GateOutcome, Result
from ...model.tolerances import Tolerances
from ..selection import same_measurement
from .baseline import RECORD, Baseline, NotInBaseline, UnknownCase
from .change import TWIN_SPREAD, Change, measure_change
from .digests import disagreement
from .growth import growths


@dataclass(frozen=True, kw_only=True)
class Takes:
    for_a_baseline: int
    before_slower: int
    before_too_noisy: int


STEADY = Takes(for_a_baseline=3, before_slower=2, before_too_noisy=7)
UNSTEADY = Takes(for_a_baseline=7, before_slower=5, before_too_noisy=15)
LAUNCH_HEAVY = Takes(for_a_baseline=9, before_slower=5, before_too_noisy=25)
AGREEMENT = 0.25  # of the tolerance, within which steady takes lie
LAUNCH_SHARE = 0.5  # of a round, above which a case is launch-heavy


class Verdict(StrEnum):
    FASTER = "faster"
    SAME = "same"
    SLOWER = "slower"
    MORE_MEMORY = "more memory"
    LONGER_SPAN = "longer span"
    NOISY = "too noisy"
    NEW = "new"  # a user's own benchmark that the baseline lacks
    SKIPPED = "skipped"  # then and now
    FAILED = "failed"
    INCOMPARABLE = "cannot compare"


GROWN = {MEMORY: Verdict.MORE_MEMORY, SPAN: Verdict.LONGER_SPAN}


@dataclass(frozen=True)
class Comparison:
    new: Result
    verdict: Verdict
    passed: bool
    reason: str = ""  # for the verdict, where there are not two timings
    old: Result | None = None
    change: Change | None = None
    tolerance: float = 0.0
    growths: tuple[Cause, ...] = ()

    @property
    def stale(self) -> bool:
        """Whether the case is so much faster that it could lose a good deal and still pass."""
        return bool(self.change and (1 + self.change.high) * (1 + 2 * self.tolerance) < 1)

    @property
    def outcome(self) -> GateOutcome:
        old = self.old
        causes = self.new.where.causes_since(old.where) if old and self.change else []
        return GateOutcome(
            verdict=self.verdict.value,
            passed=self.passed,
            reason=self.reason,
            change=self.change.estimate if self.change else None,
            limit=old.median * (1 + self.tolerance) if old else None,
            causes=(*self.growths, *causes),
        )


@dataclass(frozen=True)
class Gate:
    baseline: Baseline = field(default_factory=Baseline)
    tolerances: Tolerances = field(default_factory=Tolerances)
    allow_noisy: bool = False

    def judge(self, new: Result) -> Comparison:
        if new.failed:
            return Comparison(new, Verdict.FAILED, False, new.summary)
        if not new.environment:
            return Comparison(new, Verdict.INCOMPARABLE, False, new.reason or "")
        try:
            old = self.baseline.find(new)
        except NotInBaseline as absence:
            if isinstance(absence, UnknownCase) and not new.benchmark:
                verdict = Verdict.NEW if new.takes else Verdict.SKIPPED
                return Comparison(new, verdict, True, "not in the baseline")
            return Comparison(new, Verdict.INCOMPARABLE, False, str(absence))
        if old.takes and same_measurement(old, new):
            reason = "One measurement is on both sides. Name an earlier run, or the baselines."
            return Comparison(new, Verdict.INCOMPARABLE, False, reason, old)
        if old.takes and old.card == new.card and new.measured_at < old.measured_at:
            reason = "The new result is older than the old one. Name the earlier side first."
            return Comparison(new, Verdict.INCOMPARABLE, False, reason, old)
        if cause := disagreement(old, new):
            return Comparison(new, Verdict.FAILED, False, cause, old)
        if old.takes and new.takes:
            return self._judge_timings(old, new)
        if old.takes:
            reason = (
                f"The baseline holds this case, but it was skipped: {new.reason}. "
                "Let it run again, or deselect it."
            )
            tolerance = self.tolerances.of(new.name)
            return Comparison(new, Verdict.INCOMPARABLE, False, reason, old, tolerance=tolerance)
        if not new.takes:
            return Comparison(new, Verdict.SKIPPED, True, new.reason or "")
        reason = f"It was skipped when the baseline was recorded: {old.reason}. {RECORD}"
        verdict = Verdict.INCOMPARABLE if new.benchmark else Verdict.NEW
        return Comparison(new, verdict, verdict == Verdict.NEW, reason)

    def limit(self, new: Result) -> float:
        """The seconds that the baseline and the tolerance allow, or 0. This is quick."""
        try:
            old = self.baseline.find(new)
        except NotInBaseline:
            return 0
        return old.median * (1 + self.tolerances.of(new.name)) if old.takes else 0

    def _judge_timings(self, old: Result, new: Result) -> Comparison:
        change, tolerance = measure_change(old, new), self.tolerances.of(new.name)
        grown = tuple(growths(old, new, self.tolerances))
        if change.is_slower(tolerance):
            verdict, passed = Verdict.SLOWER, False
        elif grown:
            verdict, passed = GROWN[grown[0].field], False
        elif change.high > tolerance:
            verdict, passed = Verdict.NOISY, self.allow_noisy
        else:
            verdict, passed = Verdict.FASTER if change.high < -tolerance else Verdict.SAME, True
        if old.card != new.card:  # the verdict is against the twin, which this GPU may never equal
            change = measure_change(old, new, between_gpus=TWIN_SPREAD)
        return Comparison(new, verdict, passed, "", old, change, tolerance, grown)


def takes_wanted(result: Result, gate: Gate | None, tolerances: Tolerances) -> int:
    """How often to measure a case, going by its takes so far. With no gate, it is a baseline."""
    takes = _takes_for(result, tolerances.of(result.name))
    if gate is None:
        return takes.for_a_baseline
    suspect = {
        Verdict.SLOWER: takes.before_slower,
        Verdict.LONGER_SPAN: LAUNCH_HEAVY.before_slower,
        Verdict.NOISY: takes.before_too_noisy,
    }
    return suspect.get(gate.judge(result).verdict, 1)


def _takes_for(result: Result, tolerance: float) -> Takes:
    # The cost of a launch settles at one of a few levels in each process: on an H100 they lie
    # 4% apart. Three takes can meet the same level by chance.
    if not result.where.emulated and (result.launch or 0) > LAUNCH_SHARE * result.median:
        return LAUNCH_HEAVY
    medians = [statistics.median(take) for take in result.takes]
    return STEADY if max(medians) / min(medians) - 1 <= AGREEMENT * tolerance else UNSTEADY
