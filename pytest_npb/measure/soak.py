"""The work of a soak. It stays in the worker from `start` to `stop`, running an interval a call."""

import contextlib
import math
import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

from npb_kernels import loads, units
from npb_kernels.benchmark import Problem
from npb_kernels.catalogue import BENCHMARKS
from npb_kernels.plan import PAGE_BYTES

from ..analysis.health.rates import why_speed_varies
from ..analysis.health.soak import FULL_LOAD, Interval, Start
from ..model.case import Case
from ..model.device import DeviceChoice
from ..model.health import Phase, Soak
from ..model.result import Digest
from . import cards
from .health import (
    EMULATED_BYTES,
    SHORT_BURST,
    Sampler,
    memory_limit,
    observation,
    require_memory_free,
    runner_for,
)
from .serve import tell
from .verification import RoundVerifier, WrongAnswer, hardware_errors, watching_hardware

COVERAGE = 0.9  # of the free memory
MAX_INTERVAL_SECONDS = 1.0
MAX_CYCLE_SECONDS, MIN_CYCLES = 60.0, 2
CYCLE = 9 * [Phase.FULL_LOAD] + 2 * [Phase.STEPS] + 9 * [Phase.MIXED]  # in equal parts
STEP_SECONDS = 0.25  # of full load, and then as long of none
SAMPLES_PER_INTERVAL = 4
WORK_PER_SET_UP = 4  # where cases take turns in the memory: seconds, for each second of set-up


@dataclass(frozen=True)
class SoakRequest:
    device: DeviceChoice
    seconds: float
    cases: Sequence[Case]  # none leaves the choice to the soak
    vram: int | None = None


class Load:
    """A problem that the soak repeats, with the digests of its first round."""

    def __init__(self, name: str, problem: Problem, device: DeviceChoice, mode: str) -> None:
        self.name = name
        self.runner = runner_for(problem, device, mode)
        self.nbytes = self.runner.plan.device_bytes
        self._verifier = RoundVerifier(needs_reference=not isinstance(problem, loads.Load))
        self.digest: Digest | None = None

    def round(self) -> float:
        try:
            seconds = self._verifier.verify(self.runner.round()).seconds
        except WrongAnswer as error:
            raise WrongAnswer(f"{self.name}: {error}") from None
        self.digest = self.digest or self._verifier.digest(self.runner.fingerprint)
        return seconds

    @property
    def has_rate(self) -> bool:
        """Eager launches and the emulator go at the pace of the host, which is not on trial."""
        return self.runner.mode == "graph" and not self.runner.device.info.emulated


class Soaker:
    """Goes through the phases by the time of day, so all GPUs of a node step together.

    A pass of the mixed phase is a round of each case, of every unit, and of the pattern test, which
    holds the rest of the memory. Cases that do not fit together are set up in turn.
    """

    def __init__(self, request: SoakRequest) -> None:
        self._device, self._gpu = request.device, cards.opened(request.device)
        self._cycle = min(request.seconds / MIN_CYCLES, MAX_CYCLE_SECONDS)
        self._interval = min(self._cycle / len(CYCLE), MAX_INTERVAL_SECONDS)
        self._seen = observation(self._device, [])
        self._rounds = self._passes = 0
        require_memory_free(self._device, request.vram)
        limit, free = memory_limit(self._device, request.vram), self._gpu.free_bytes()

        full = units.FullLoad.of(self._gpu.info)
        self._full = Load(FULL_LOAD, full, self._device, "graph")
        self._arithmetic = [self._full, *self._known_answers()]
        held = sum(load.nbytes for load in self._arithmetic)
        fixed = held + 2 * PAGE_BYTES  # the least that the pattern test takes
        chosen = self._loads_of(request.cases) or self._own_choice(limit.available - fixed)
        limit.require(fixed + min(load.nbytes for load in chosen))
        self._cases = [load for load in chosen if fixed + load.nbytes <= limit.available]
        sizes = [load.nbytes for load in self._cases]
        self._together = fixed + sum(sizes) <= limit.available
        held += sum(sizes) if self._together else max(sizes)
        rest = min(math.ceil(COVERAGE * free) + 2 * PAGE_BYTES, limit.available) - held
        pattern = loads.PatternTest.within(EMULATED_BYTES if self._gpu.info.emulated else rest)
        self._pattern = Load("the pattern test", pattern, self._device, "graph")
        soak = Soak(
            request.seconds,
            cases=[load.name for load in self._cases],
            left_out=[load.name for load in chosen if load not in self._cases],
            covered_bytes=held + pattern.nbytes,
            free_bytes=free,
            unwatched=list(self._unwatched()),
            full_load=full.units[0],
        )
        self.start = Start(soak, self._seen, full.operations)

    def set_up(self, stack: contextlib.ExitStack) -> None:
        for load in [*(self._cases if self._together else []), *self._arithmetic, self._pattern]:
            tell(f"setting up {load.name}")
            stack.enter_context(load.runner)
        self._mixed = stack.enter_context(contextlib.closing(self._passes_in_turn()))
        period = self._interval / SAMPLES_PER_INTERVAL
        self._sampler = stack.enter_context(Sampler(self._device, period))
        self._end = time.monotonic() + self.start.soak.planned_seconds

    def run_interval(self) -> Interval:
        now = time.time()
        middle = now + self._interval / 2
        phase = CYCLE[int(middle / self._cycle * len(CYCLE)) % len(CYCLE)]
        if not self._passes or time.monotonic() > self._end:  # for the passes that it needs
            phase = Phase.MIXED
        end = (middle // self._interval + 1) * self._interval
        deadline = time.monotonic() + end - now  # whatever is done to the time of day meanwhile
        timings: list[tuple[str, float]] = []
        with watching_hardware(self._device, since=self._seen.errors):
            while True:
                load, seconds = self._round_of(phase)
                timings += [(load.name, seconds)] if load.has_rate else []
                if time.monotonic() >= deadline:
                    break
        samples, errors = self._sampler.take(), hardware_errors(self._device)
        digests = {load.name: load.digest for load in self._cases if load.digest}
        return Interval(phase, timings, samples, errors, self._rounds, self._passes, digests)

    def _round_of(self, phase: Phase) -> tuple[Load, float]:
        if phase == Phase.MIXED:
            return next(self._mixed)
        step = min(STEP_SECONDS, self._interval / 2)
        if phase == Phase.STEPS and (idle := step - time.time() % (2 * step)) > 0:
            time.sleep(idle)
        return self._full, self._full.round()

    def _passes_in_turn(self) -> Generator[tuple[Load, float], None, None]:
        while True:
            for load in [*self._arithmetic, *self._cases, self._pattern]:
                with contextlib.closing(self._turn(load)) as turn:
                    for seconds in turn:
                        self._rounds += load in self._cases
                        yield load, seconds
            self._passes += 1

    def _turn(self, load: Load) -> Generator[float, None, None]:
        if self._together or load not in self._cases:
            yield load.round()
            return
        start = time.monotonic()
        with load.runner:
            end = time.monotonic() + WORK_PER_SET_UP * (time.monotonic() - start)
            yield load.round()
            while time.monotonic() < end:
                yield load.round()

    def _known_answers(self) -> list[Load]:
        info = self._gpu.info
        single = loads.MultiplyAdd.filling(info.limits, SHORT_BURST)
        if info.emulated:
            single = loads.MultiplyAdd(single.blocks, loads.UNROLL, launches=1)
        problems = {
            "every unit": units.KnownAnswers.beside_traffic(info),
            "FP32 at full rate": single,
        }
        return [Load(name, problem, self._device, "graph") for name, problem in problems.items()]

    def _loads_of(self, cases: Sequence[Case]) -> list[Load]:
        """One for each problem, as a graph if that mode is among those chosen."""
        eager_first = sorted(cases, key=lambda case: case.mode == "graph")
        chosen = {case.problem_name: case for case in [*cases, *eager_first]}
        found = [Load(c.name, c.problem(), self._device, c.mode) for c in chosen.values()]
        for load in found:
            load.runner.digests_every_launch = True
        return found

    def _own_choice(self, available: int) -> list[Load]:
        """NPB's eight, at the largest class that fits and whose pass takes only seconds."""
        fast = self._gpu.limits.fp64_slowdown <= 4
        for letter in "S" if self._gpu.info.emulated else "BAWS" if fast else "AWS":
            found = self._loads_of([Case(name, letter, "graph") for name in BENCHMARKS])
            if sum(load.nbytes for load in found) <= available:
                break
        return found

    def _unwatched(self) -> Iterator[str]:
        if self._seen.errors.uncorrectable is None:
            yield "ECC errors"
        if self._seen.errors.events is None:
            yield "Xids"
        if self._seen.last.gpu.throttle_reasons is None:
            yield "slowdowns"
        if not self._full.has_rate or why_speed_varies(self._seen):
            yield "the rate"


_running = contextlib.ExitStack()
_soaker: Soaker | None = None


def start(request: SoakRequest) -> Start:
    global _soaker
    _soaker = Soaker(request)
    with watching_hardware(request.device):
        _soaker.set_up(_running)
    return _soaker.start


def run_interval() -> Interval:
    assert _soaker
    return _soaker.run_interval()


def stop() -> None:
    global _soaker
    _soaker = None
    _running.close()
