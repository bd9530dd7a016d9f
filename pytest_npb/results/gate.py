"""The verdict on a result, which is the same in a test and in `pytest-npb compare`."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ..analysis.regression import explain
from ..parsing import Tolerances
from ..units import format_seconds
from .baseline import RECORD, Baseline, NotInBaseline, UnknownCase
from .result import FAILED, Result

if TYPE_CHECKING:
    from .change import Change


class Effort(NamedTuple):
    """The takes that a baseline gets, and those before each bad verdict stands."""

    baseline: int
    slower: int
    noisy: int


STEADY, UNSTEADY, LAUNCH_HEAVY = Effort(3, 2, 7), Effort(7, 5, 7), Effort(9, 5, 15)
AGREEMENT = 0.25  # of the tolerance, within which steady takes lie
LAUNCH_SHARE = 0.5  # of a round, above which a case is launch-heavy


class Verdict(StrEnum):
    FASTER = "faster"
    SAME = "same"
    SLOWER = "slower"
    NOISY = "too noisy"
    NEW = "new"  # a user's own benchmark that the baseline lacks
    SKIPPED = "skipped"  # then and now
    FAILED = "failed"
    INCOMPARABLE = "cannot compare"


@dataclass(frozen=True)
class Comparison:
    new: Result
    verdict: Verdict
    passed: bool
    finding: str  # the verdict's grounds, in a sentence
    old: Result | None = None
    change: "Change | None" = None

    @property
    def notes(self) -> list[str]:
        """What else a reader should know before believing the verdict."""
        if not self.old:
            return []
        before, after = self.old.where, self.new.where
        notes = after.changes_since(before)
        if before.card != after.card:
            notes.append(f"no baseline of its own: used that of {before.label}, the same model")
        notes += [f"the card was {each}" for each in after.disturbances]
        return notes + [f"the baseline's card was {each}" for each in before.disturbances]

    @property
    def message(self) -> str:
        lines = [f"{self.new.name}: {self.verdict}: {self.finding}"]
        if self.old:
            lines.append(f"Environment: {'; '.join(self.notes) or 'nothing recorded has changed'}")
        return "\n".join(lines)


def tally(comparisons: Iterable[Comparison]) -> str:
    counts = Counter(each.verdict for each in comparisons)
    return ", ".join(f"{counts[each]} {each}" for each in Verdict if each in counts) or "no cases"


@dataclass(frozen=True)
class Gate:
    baseline: Baseline
    tolerances: Tolerances
    allow_noisy: bool

    def judge(self, new: Result) -> Comparison:
        if new.status == FAILED:
            return Comparison(new, Verdict.FAILED, False, (new.reason or "").partition("\n")[0])
        if not new.environment:
            return Comparison(new, Verdict.INCOMPARABLE, False, new.reason or "")
        try:
            old = self.baseline.find(new)
        except NotInBaseline as absence:
            if isinstance(absence, UnknownCase) and not new.benchmark:
                verdict = Verdict.NEW if new.takes else Verdict.SKIPPED
                return Comparison(new, verdict, True, "not in the baseline")
            return Comparison(new, Verdict.INCOMPARABLE, False, str(absence))
        if old.takes and new.takes:
            return self._judge_timings(old, new)
        if old.takes:
            finding = (
                f"The baseline holds this case, but it was skipped: {new.reason}. "
                "Let it run again, or deselect it."
            )
            return Comparison(new, Verdict.INCOMPARABLE, False, finding, old)
        if not new.takes:
            return Comparison(new, Verdict.SKIPPED, True, new.reason or "")
        finding = f"It was skipped when the baseline was recorded: {old.reason}. {RECORD}"
        verdict = Verdict.INCOMPARABLE if new.benchmark else Verdict.NEW
        return Comparison(new, verdict, verdict == Verdict.NEW, finding)

    def _judge_timings(self, old: Result, new: Result) -> Comparison:
        from .change import CONFIDENCE, measure_change  # SciPy is slow to import

        change, tolerance = measure_change(old, new), self.tolerances.of(new.name)
        finding = (
            f"{format_seconds(old.median)} -> {format_seconds(new.median)}, {change.estimate:+.1%} "
            f"({CONFIDENCE:.0%} interval {change.interval}), tolerance {tolerance * 100:g}%"
        )
        if change.low > tolerance:
            verdict, passed = Verdict.SLOWER, False
            if cause := explain(old, new):
                finding += f". {cause}"
        elif change.high > tolerance:
            verdict, passed = Verdict.NOISY, self.allow_noisy
            finding += ". Quieten the machine, raise --npb-rounds, or set npb_allow_noisy."
        else:
            verdict, passed = Verdict.FASTER if change.high < -tolerance else Verdict.SAME, True
        return Comparison(new, verdict, passed, finding, old, change)


def takes_wanted(result: Result, gate: Gate | None, tolerances: Tolerances) -> int:
    """How often to measure a case, going by its takes so far. With no gate, it is a baseline."""
    effort = _effort(result, tolerances.of(result.name))
    if gate is None:
        return effort.baseline
    suspect = {Verdict.SLOWER: effort.slower, Verdict.NOISY: effort.noisy}
    return suspect.get(gate.judge(result).verdict, 1)


def _effort(result: Result, tolerance: float) -> Effort:
    # The cost of a launch settles at one of a few levels in each process: on an H100 they put
    # cg-A-eager 4% apart. Three takes can meet the same level by chance.
    if not result.where.emulated and (result.launch or 0) > LAUNCH_SHARE * result.median:
        return LAUNCH_HEAVY
    medians = [statistics.median(take) for take in result.takes]
    return STEADY if max(medians) / min(medians) - 1 <= AGREEMENT * tolerance else UNSTEADY
