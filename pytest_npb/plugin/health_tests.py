"""The health checks and the soak as tests. Each observes its GPU in a worker."""

import contextlib
import dataclasses
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pytest

from npb_kernels.devices import DeviceError

from ..analysis.health.checks import advice_on_errors, judge_check
from ..analysis.health.earlier import marks_of
from ..analysis.health.observation import Observation
from ..analysis.health.soak import SoakJudge
from ..measure import health, soak
from ..measure.locks import card_lock
from ..measure.verification import WrongAnswer
from ..measure.worker import SILENCE_SECONDS, Worker
from ..model.case import Case
from ..model.device import DeviceChoice
from ..model.health import PCIE_LINK, PCIE_TRANSFER, PEER_COPY, SOAK, CheckStatus, HealthResult
from ..model.result import now
from ..views.health import failure_message, progress_line
from .context import Context
from .life_cycle import GpuTest, fault_of, skip

T = TypeVar("T")

ON_THE_BUS = (PCIE_LINK, PCIE_TRANSFER, PEER_COPY)
NOT_CHECKED = "not checked: "
MIN_SAVE_SECONDS = 2  # between two saves of a soak that still runs
SAVE_SHARE = 0.01  # of the time so far, if that is longer: pytest keeps each save's report


class CheckTest(GpuTest[HealthResult]):
    @abstractmethod
    def examine(self) -> None:
        """Observes the GPU, and `conclude`s."""

    def run(self) -> None:
        try:
            self.examine()
        except (pytest.fail.Exception, pytest.skip.Exception) as end:
            self.note_end(str(end), end, failed=isinstance(end, pytest.fail.Exception))
            blocked = isinstance(end.__context__, health.MemoryHeld)
            self.result = dataclasses.replace(self.result, blocked=blocked)
        if objection := self.objection():
            pytest.fail(objection, pytrace=False)
        if self.result.status == CheckStatus.NOT_CHECKED:
            raise skip(f"{NOT_CHECKED}{self.result.measured}")

    @contextlib.contextmanager
    def worker(self, peer: DeviceChoice | None = None) -> Iterator[Worker]:
        with self.on_card(peer), self.context.pool.worker(self.device, self.waiting) as worker:
            yield worker

    def conclude(self, verdict: HealthResult) -> None:
        where = self.result.environment
        self.result = dataclasses.replace(verdict, environment=where, measured_at=now())

    def ended_early(self, reason: str, *, failed: bool) -> HealthResult:
        status = CheckStatus.FAILED if failed else CheckStatus.NOT_CHECKED
        measured = reason.removeprefix(NOT_CHECKED)
        return dataclasses.replace(self.result, status=status, measured=measured)

    def objection(self) -> str | None:
        if self.is_final and not self.result.advice:  # other errors carry their own
            self.result = dataclasses.replace(
                self.result, advice=advice_on_errors(self.result.name)
            )
        return failure_message(self.result) if self.result.failed else None


class HealthTest(CheckTest):
    def measure(
        self, function: Callable[..., T], *arguments: Any, peer: DeviceChoice | None = None
    ) -> T:
        settings = self.context.settings
        # GPUs may share a switch, so only one of a host's has its transfers timed at a time.
        bus = card_lock("pcie", settings.lock_timeout, self.waiting)
        with (
            self.worker(peer) as worker,
            bus if self.result.name in ON_THE_BUS else contextlib.nullcontext(),
        ):
            silence = settings.timeout or SILENCE_SECONDS
            return worker.call(
                function, *arguments, settings.vram, silence=silence, waiting=self.waiting
            )

    def read_sensors(self) -> Observation:
        pool = self.context.pool
        with self.explaining():
            pool.describe(self.device, self.waiting)
            self.identify()
            return pool.ask(self.device, health.read_sensors, self.result.name, self.device)

    def judge(self, seen: Observation) -> None:
        marks = [*seen.marks, *marks_of(self.result.where, self.context.marks)]
        seen = dataclasses.replace(seen, marks=marks)
        self.conclude(judge_check(self.result.name, seen, self.context.settings.tolerances))


class SensorTest(HealthTest):
    """Takes no lock, and makes no context."""

    def examine(self) -> None:
        self.judge(self.read_sensors())


class LoadTest(HealthTest):
    def examine(self) -> None:
        self.judge(self.measure(health.observe, self.result.name, self.device))


class PeerCopyTest(HealthTest):
    def examine(self) -> None:
        seen = self.read_sensors()
        if not (peers := self.context.pool.peers_of(self.device, self.waiting)):
            raise skip("it needs two GPUs that work, named with --npb-device")
        copies = [self.measure(health.copy_to_peer, self.device, p, peer=p) for p in peers]
        self.judge(dataclasses.replace(seen, copies=copies, passive=False))


class SoakTest(CheckTest):
    save: Callable[[HealthResult], None]  # stores what it has seen so far

    def __init__(self, context: Context, device: DeviceChoice, cases: Sequence[Case]) -> None:
        super().__init__(context, HealthResult(SOAK), device)
        self._cases = cases

    def examine(self) -> None:
        barrier = self.context.soak_barrier
        together = barrier.together(self.waiting) if barrier else contextlib.nullcontext()
        with together, self.worker() as worker:
            self._soak(worker)
            # pytest's own message waits for the other GPUs, which may soak for hours.
            if self.result.failed and self.context.may_use_several_gpus:
                self.context.say(f"{self.title}: failed {self.result.summary}")

    def _soak(self, worker: Worker) -> None:
        settings, pool = self.context.settings, self.context.pool
        assert settings.soak
        request = soak.SoakRequest(self.device, settings.soak, self._cases, settings.vram)
        silence = settings.timeout or max(
            (pool.patience(case, self.device) for case in self._cases), default=SILENCE_SECONDS
        )
        planned = worker.call(soak.start, request, silence=silence, waiting=self.waiting)
        judge = SoakJudge(planned, settings.tolerances)
        start, due = time.monotonic(), 0.0
        try:
            while not judge.has_ended:
                if (seconds := time.monotonic() - start) >= due:
                    self._save(judge)
                    due = seconds + max(MIN_SAVE_SECONDS, SAVE_SHARE * seconds)
                interval = worker.call(soak.run_interval, silence=silence)
                point = judge.add(time.monotonic() - start, interval)
                self.waiting(progress_line(point, planned.soak))
            worker.call(soak.stop)
        except (DeviceError, WrongAnswer) as error:
            wrong, fault = isinstance(error, WrongAnswer), fault_of(error)
            failure = HealthResult(SOAK, CheckStatus.FAILED, str(error), wrong=wrong, fault=fault)
            judge.fail(time.monotonic() - start, failure)
        finally:
            self._save(judge)

    def _save(self, judge: SoakJudge) -> None:
        self.conclude(judge.result)
        self.save(self.result)
