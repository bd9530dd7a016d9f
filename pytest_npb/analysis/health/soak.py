"""The verdict of a soak. It takes no more memory as the soak goes on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from npb_kernels.devices import HardwareErrors

from ...model import health
from ...model.environment import POWER_CAP, TEMPERATURE
from ...model.health import SOAK, CheckStatus, HealthResult, Phase, Soak, SoakPoint
from ...model.result import Digest
from ...model.tolerances import Tolerances
from ...model.units import counted, format_bytes, format_duration
from .checks import COUNTERS, judge_check
from .links import RESEAT, Link, best_link
from .observation import Check, Observation, Sample
from .rates import SLOW_ADVICE, format_rate, why_speed_varies
from .series import Series, merged, point_of

FULL_LOAD = "the full load"  # its name among the loads
REFERENCE_ROUNDS = 3  # the fastest of a load's first rounds is what its later ones are held to
LASTING_INTERVALS = 3  # running, which a hiccup does not last
MIN_PASSES = 2  # over the loads: the first only gives the digests that the others must match
NEAR_THE_LIMIT = 0.8  # of the power limit. Below that, a power cap explains nothing
LOW_CLOCK = 0.5  # of the highest. Only the power limit may hold a loaded GPU below it
COUNTER_SECONDS = 60  # over which a counter's rise is judged


@dataclass(frozen=True)
class Start:
    soak: Soak
    seen: Observation  # of the idle GPU
    full_load_operations: float  # in a round


@dataclass(frozen=True)
class Interval:
    """About a second of a soak, in which every bit was right."""

    phase: Phase
    timings: Sequence[tuple[str, float]]  # a load and its seconds, of each round that has a rate
    samples: Sequence[Sample]  # at least one
    errors: HardwareErrors
    rounds: int  # of the cases, so far
    passes: int
    digests: dict[str, Digest] = field(default_factory=dict)  # of the cases that have run


class SoakJudge:
    """Is given each interval as it ends. `result` is the verdict so far."""

    def __init__(self, start: Start, tolerances: Tolerances) -> None:
        self._start, self._soak, self._tolerances = start, start.soak, tolerances
        self._check = Check(SOAK, start.seen, tolerances)
        self._series = Series()
        self._references: dict[str, float] = {}
        self._rounds: Counter[str] = Counter()
        self._last = self._counted_at = start.seen.last
        self._top_clock = self._last.gpu.sm_clock_mhz or 0
        self._best_link = Link.now(self._last)
        self._began: dict[str, list[float]] = {}  # each interval, of each fault that may yet pass
        self._full_seconds, self._full_watts = Mean(), Mean()
        self._failure: HealthResult | None = None
        self._passes = 0
        self._digests: dict[str, Digest] = {}
        # A limit that was lowered before the soak is a setting, which the health checks report.
        lowered = judge_check(health.POWER_LIMIT, start.seen, tolerances).failed
        self._watched = [
            n for n in health.SENSOR_CHECKS if not (lowered and n == health.POWER_LIMIT)
        ]

    @property
    def has_ended(self) -> bool:
        long_enough = self._soak.seconds >= self._soak.planned_seconds
        return bool(self._failure) or (long_enough and self._passes >= MIN_PASSES)

    def add(self, seconds: float, interval: Interval) -> SoakPoint:
        began, self._passes, self._digests = self._soak.seconds, interval.passes, interval.digests
        self._soak = replace(self._soak, seconds=seconds, rounds=interval.rounds)
        rate = self._rate(interval.timings)
        point = merged([point_of(seconds, rate, sample) for sample in interval.samples])
        self._series.add(point)
        if interval.phase == Phase.FULL_LOAD:
            self._full_watts.add(point.power_watts)
            for _, taken in interval.timings:
                self._full_seconds.add(taken)
        if fault := self._sensors_fault(interval):
            self.fail(seconds, fault)
        for subject, fault in self._under_load(interval, rate):
            self._began[subject] = [*self._began.get(subject, []), began] if fault else []
            if fault and len(self._began[subject]) >= LASTING_INTERVALS and not self._failure:
                self.fail(self._began[subject][0], fault)
        return point

    def fail(self, seconds: float, failure: HealthResult) -> None:
        self._soak = replace(self._soak, seconds=max(seconds, self._soak.seconds))
        measured = f"after {format_duration(seconds)}: {failure.measured}"
        self._failure = replace(failure, name=SOAK, measured=measured, readings={}, passive=False)

    @property
    def result(self) -> HealthResult:
        watts = self._full_watts.value
        soak = replace(
            self._soak, series=self._series.points, full_load_watts=watts and round(watts, 1)
        )
        if self._failure:
            return replace(self._failure, soak=soak)
        length = format_duration(soak.seconds)
        if not self.has_ended:
            measured = f"no fault in {length} of {format_duration(soak.planned_seconds)}"
            return HealthResult(SOAK, CheckStatus.UNFINISHED, measured, soak=soak)
        measured = (
            f"no fault in {length}: {counted(soak.rounds, 'round')}, over "
            f"{format_bytes(soak.covered_bytes)} of the {format_bytes(soak.free_bytes)} free"
        )
        rate = None
        if round_seconds := self._full_seconds.value:
            rate = self._start.full_load_operations / round_seconds
            measured += f"; {soak.full_load} at {format_rate(SOAK, rate)}"
            if watts and (limit := self._last.gpu.power_limit_watts):
                measured += f", drawing {watts:.0f} of {limit:.0f} W"
        rate = None if why_speed_varies(self._start.seen) else rate
        soak = replace(soak, digests=self._digests)
        return HealthResult(SOAK, CheckStatus.PASSED, measured, rate=rate, soak=soak)

    def _sensors_fault(self, interval: Interval) -> HealthResult | None:
        """The first of the checks that read only sensors to fail on this interval."""
        marks = [*self._start.seen.last.marks("nvlinks_up"), *self._counted_at.marks(*COUNTERS)]
        seen = Observation([self._last, *interval.samples], interval.errors, marks, passive=True)
        self._last = seen.last
        if seen.last.at - self._counted_at.at >= COUNTER_SECONDS:
            self._counted_at = seen.last
        results = (judge_check(name, seen, self._tolerances) for name in self._watched)
        return next((result for result in results if result.failed), None)

    def _under_load(
        self, interval: Interval, rate: float | None
    ) -> Iterator[tuple[str, HealthResult | None]]:
        """What this interval can speak of, each with its fault or none."""
        if interval.phase == Phase.STEPS or why_speed_varies(self._start.seen):
            return
        if rate is not None:
            yield "rate", self._sag(rate, interval.samples)
        if interval.phase == Phase.FULL_LOAD:
            yield "clock", self._low_clock(interval.samples)
        if link := best_link(Observation(interval.samples)):
            yield "link", self._fallen_link(link)

    def _rate(self, timings: Sequence[tuple[str, float]]) -> float | None:
        """The time that these rounds would have taken at the start, over the time they took."""
        for load, seconds in timings:
            self._rounds[load] += 1
            if self._rounds[load] <= REFERENCE_ROUNDS:
                self._references[load] = min(self._references.get(load, seconds), seconds)
        taken = sum(seconds for _, seconds in timings)
        return sum(self._references[load] for load, _ in timings) / taken if taken else None

    def _sag(self, rate: float, samples: Sequence[Sample]) -> HealthResult | None:
        clocks = [clock for sample in samples if (clock := sample.gpu.sm_clock_mhz)]
        self._top_clock = max([self._top_clock, *clocks])
        least = self._check.least()
        if clocks and (_at_power_limit(samples) or _at_temperature_target(samples)):
            least *= min(clocks) / self._top_clock
        if rate >= least:
            return None
        measured = f"the rate sagged to {rate:.0%} of that at the start{_state(samples[-1])}"
        return self._check.failed(measured, f"at least {least:.0%}", SLOW_ADVICE)

    def _low_clock(self, samples: Sequence[Sample]) -> HealthResult | None:
        clock = max(sample.gpu.sm_clock_mhz or 0 for sample in samples)
        least = min(LOW_CLOCK, self._check.least()) * (samples[-1].gpu.max_sm_clock_mhz or 0)
        if not clock or clock >= least or _at_power_limit(samples):
            return None
        measured = f"the clock is held down under full load{_state(samples[-1])}"
        advice = (
            "Check the fans and the airflow." if _at_temperature_target(samples) else SLOW_ADVICE
        )
        return self._check.failed(measured, f"at least {least:.0f} MHz", advice)

    def _fallen_link(self, link: Link) -> HealthResult | None:
        best = self._best_link = max(self._best_link or link, link, key=lambda one: one.rate)
        if link.rate >= (1 - self._tolerances.shortfall(health.PCIE_LINK)) * best.rate:
            return None
        return self._check.failed(f"the link fell to {link}", f"{best}, as before", RESEAT)


class Mean:
    def __init__(self) -> None:
        self._total, self._count = 0.0, 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self._total, self._count = self._total + value, self._count + 1

    @property
    def value(self) -> float | None:
        return self._total / self._count if self._count else None


def _at_power_limit(samples: Sequence[Sample]) -> bool:
    """A GPU that reports a power cap and no power is believed."""
    if not any(POWER_CAP in (sample.gpu.throttle_reasons or ()) for sample in samples):
        return False
    watts = max(sample.condition.power_watts or 0 for sample in samples)
    return not watts or watts >= NEAR_THE_LIMIT * (samples[-1].gpu.power_limit_watts or 0)


def _at_temperature_target(samples: Sequence[Sample]) -> bool:
    gpus = (sample.gpu for sample in samples)
    return any(TEMPERATURE in (gpu.throttle_reasons or ()) and gpu.holds_its_target for gpu in gpus)


def _state(sample: Sample) -> str:
    clock, watts, limit = (
        sample.gpu.sm_clock_mhz,
        sample.condition.power_watts,
        sample.gpu.power_limit_watts,
    )
    power = f" and {watts:.0f} of {limit:.0f} W" if watts and limit else ""
    return f", at {clock} MHz{power}" if clock else ""
