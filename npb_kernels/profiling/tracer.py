"""What can be learnt of single steps, and how the emulated device tells it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..devices import Action
from ..devices.base import Module
from ..plan import Launch


@dataclass(frozen=True)
class Resources:
    """What a launch takes of a multiprocessor. None is unknown."""

    shared_bytes: int  # of a block
    registers: int | None = None  # of a thread
    local_bytes: int | None = None  # of a thread
    occupancy: float | None = None  # the share of its threads that can be resident


class Tracer(Protocol):
    """Each of the first two performs the actions once, in order, and gives seconds for each."""

    def durations(self, actions: Sequence[Action]) -> list[float]: ...
    def gaps(self, actions: Sequence[Action], durations: Sequence[float]) -> list[float]:
        """For how long the device is idle before each, when they are launched eagerly."""

    def resources(self, module: Module, launch: Launch) -> Resources: ...


class EmulatedTracer:
    """A launch has ended when it returns, so the host's clock sees it all."""

    def durations(self, actions: Sequence[Action]) -> list[float]:
        return [end - start for start, end in _spans(actions)]

    def gaps(self, actions: Sequence[Action], durations: Sequence[float]) -> list[float]:
        begun = time.perf_counter()
        starts, ends = zip(*_spans(actions), strict=True)
        return [start - end for start, end in zip(starts, (begun, *ends), strict=False)]

    def resources(self, module: Module, launch: Launch) -> Resources:
        return Resources(launch.shared_bytes)


def waits(issued: Sequence[float], durations: Sequence[float], changeover: float) -> list[float]:
    """The gaps in a queue: a step starts once it is issued and the one before has made way."""
    gaps, free = [], 0.0
    for moment, duration in zip(issued, durations, strict=True):
        gaps.append(max(changeover, moment - free))
        free += gaps[-1] + duration
    return gaps


def _spans(actions: Sequence[Action]) -> list[tuple[float, float]]:
    spans = []
    for action in actions:
        start = time.perf_counter()
        action()
        spans.append((start, time.perf_counter()))
    return spans
