"""Mean power while work repeats, from a card's NVML or a CPU's RAPL counters."""

import itertools
import statistics
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pynvml

from ..model.environment import Environment
from ..model.result import Energy
from . import nvml

POWERCAP = Path("/sys/class/powercap")
WINDOW_SECONDS = 1.2  # NVML's counter steps every 0.1 s
POLL_SECONDS = 0.01

Samples = list[tuple[float, float]]  # each a moment and a reading


def watts_from_counter(samples: Samples) -> float | None:
    """From its first step to its last: between steps a counter says nothing of the time."""
    steps = [after for before, after in itertools.pairwise(samples) if after[1] != before[1]]
    if len(steps) < 2:
        return None
    (start, first), (end, last) = steps[0], steps[-1]
    return (last - first) / (end - start)


def watts_from_power(samples: Samples) -> float | None:
    return statistics.fmean(watts for _, watts in samples) if samples else None


@dataclass(frozen=True)
class Meter:
    source: str
    read: Callable[[], float]  # joules so far, or watts now
    watts: Callable[[Samples], float | None]
    settle_seconds: float  # of work before the readings show it


def find_meter(where: Environment) -> Meter | None:
    """The best one that answers."""
    if where.emulated:
        return None
    if where.on_cpu:
        meters = [Meter("RAPL", Rapl().joules, watts_from_counter, 0)]
    elif (card := nvml.attempt(nvml.handle, where)) is None:
        return None
    else:
        counter, power = pynvml.nvmlDeviceGetTotalEnergyConsumption, pynvml.nvmlDeviceGetPowerUsage
        meters = [
            Meter("NVML energy counter", lambda: counter(card) / 1000, watts_from_counter, 0.3),
            # Newer cards report their power as the mean of the last second.
            Meter("NVML power samples", lambda: power(card) / 1000, watts_from_power, 1.0),
        ]
    return next((meter for meter in meters if nvml.attempt(meter.read)), None)


def measure_energy(
    where: Environment, repeat: Callable[[], object], run_seconds: float
) -> Energy | None:
    """Of a run of that length. None if it cannot be measured."""
    if not (meter := find_meter(where)):
        return None
    samples: Samples = []
    done = threading.Event()

    def poll() -> None:
        while not done.wait(POLL_SECONDS):
            if reading := nvml.attempt(meter.read):
                samples.append((time.monotonic(), reading))

    poller = threading.Thread(target=poll)
    settled = time.monotonic() + meter.settle_seconds
    poller.start()
    try:
        repeat()
        while time.monotonic() < settled + WINDOW_SECONDS:
            repeat()
    finally:
        done.set()
        poller.join()
    watts = meter.watts([sample for sample in samples if sample[0] >= settled])
    if not watts or watts < 0:  # a counter that stands still, or was reset
        return None
    return Energy(watts * run_seconds, watts, meter.source, time.monotonic() - settled)


class Rapl:
    """The CPU packages' counters as one that never wraps. Most systems let only root read them."""

    def __init__(self) -> None:
        self._zones = list(POWERCAP.glob("intel-rapl:*"))  # AMD's go by that name too
        self._last: dict[Path, int] = {}
        self._total = 0

    def joules(self) -> float:
        for zone in self._zones:
            # The other zones are parts of a package, or the whole platform.
            if (zone / "name").read_text().startswith("package"):
                now = int((zone / "energy_uj").read_text())
                if (step := now - self._last.get(zone, 0)) < 0:
                    step += int((zone / "max_energy_range_uj").read_text())
                self._total += step
                self._last[zone] = now
        return self._total / 1e6
