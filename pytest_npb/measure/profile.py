"""A case's profile, from rounds of its own that are verified too. Runs in the worker."""

import dataclasses
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npb_kernels.devices import Device
from npb_kernels.plan import Launch, unrolled
from npb_kernels.profiling import Probes, open_tracer
from npb_kernels.runner import Runner

from ..results.profile import EMULATED, MEASURED, Ceilings, Kernel, Profile, combine
from .serve import tell

PASSES = 5
PATIENCE = 0.3  # seconds, after which no further pass begins

# Runs and verifies one round, with the given function in place of its timed region.
Round = Callable[[Callable[[], float]], object]


_PROFILERS: dict[Device, "Profiler"] = {}


def profiler_for(device: Device, room: int) -> "Profiler":
    """Ask before the case allocates: the first call measures the ceilings, in `room` bytes."""
    if device not in _PROFILERS:
        tell("measuring the device's ceilings")
        _PROFILERS[device] = Profiler(device, room)
    return _PROFILERS[device]


class Profiler:
    def __init__(self, device: Device, room: int) -> None:
        probes = Probes(device)
        flops = probes.flops()  # first, as it also brings the clocks up
        self._ceilings = Ceilings(probes.bandwidth(room), flops, None, probes.launch_seconds())
        self._tracer = open_tracer(device, probes)
        self._source = EMULATED if device.info.emulated else MEASURED

    def measure(self, runner: Runner, one_round: Round) -> Profile:
        steps = list(unrolled(runner.plan.loops))
        actions = [runner.actions[step] for step in steps]
        passes = _passes(one_round, lambda: self._tracer.durations(actions))
        durations = np.median(passes, axis=0).tolist()
        busy, idle = _sums(steps, durations), {}
        if runner.mode == "eager":  # no event can be set inside a graph
            passes = _passes(one_round, lambda: self._tracer.gaps(actions, durations))
            idle = _sums(steps, sorted(passes, key=sum)[(len(passes) - 1) // 2])
        kernels = [
            self._kernel(runner, step, launches, busy[step], idle.get(step))
            for step, launches in Counter(steps).items()
        ]
        return Profile(self._source, combine(kernels), self._ceilings)

    def _kernel(
        self, runner: Runner, step: Any, launches: int, seconds: float, gap: float | None
    ) -> Kernel:
        traffic, flops = float(launches * step.traffic), float(launches * step.flops)
        kernel = Kernel(step.kernel, launches, seconds, gap, traffic, flops)
        if not isinstance(step, Launch):  # a library keeps its kernels to itself
            return kernel
        resources = self._tracer.resources(runner.modules[step.source], step)
        threads = math.prod(step.grid) * math.prod(step.block)
        return dataclasses.replace(kernel, threads=threads, **dataclasses.asdict(resources))


def _passes(one_round: Round, trace: Callable[[], list[float]]) -> list[list[float]]:
    passes: list[list[float]] = []

    def timer() -> float:
        passes.append(trace())
        return sum(passes[-1])

    start = time.monotonic()
    while not passes or (len(passes) < PASSES and time.monotonic() - start < PATIENCE):
        tell("profiling")
        one_round(timer)
    return passes


def _sums(steps: Sequence[Any], seconds: Sequence[float]) -> dict[Any, float]:
    sums = dict.fromkeys(steps, 0.0)
    for step, each in zip(steps, seconds, strict=True):
        sums[step] += each
    return sums
