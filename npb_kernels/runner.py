"""Executes any plan on any device, launch by launch or as a graph."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self

from .benchmark import Problem, Values
from .devices import Action, Device
from .plan import Launch, Loop, Upload, unrolled
from .verification import Check

MODES = ("eager", "graph")

# A longer run is captured loop by loop and replayed, which bounds the graph's memory.
MAX_GRAPH_NODES = 16_384


@dataclass(frozen=True)
class Outcome:
    """One round of one problem."""

    seconds: float  # NASA's timed region
    values: Values
    verified: bool | None  # None where there is no reference
    failures: Sequence[Check]


class Runner:
    """A problem made ready on a device. Leaving the `with` block frees its memory."""

    def __init__(self, problem: Problem, device: Device, mode: str) -> None:
        if mode not in MODES:
            raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
        self.problem = problem
        self.device = device
        self.mode = mode
        self.plan = problem.plan(device.limits)
        self.overheads = {"compile": 0.0, "setup": 0.0, "capture": 0.0}  # seconds

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            with self._overhead("compile"):
                self._compile()
            with self._overhead("setup"):
                self._memory = {
                    buffer: stack.enter_context(self.device.allocate(buffer))
                    for buffer in self.plan.buffers
                }
                self._actions = {launch: self._bind(launch) for launch in self.plan.launches}
                self._set_up()
            if self.mode == "graph":
                with self._overhead("capture"):
                    self._timed = self._graphs()
            else:
                self._timed = [(loop.times, self._bound(loop.body)) for loop in self.plan.loops]
            stack.callback(self._timed.clear)
            self._release = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._release.close()

    def round(self) -> Outcome:
        """Poison, reset, run under the clock, and verify."""
        for buffer, memory in self._memory.items():
            if not buffer.kept:
                memory.poison()
        _perform(self._bound(self.plan.reset))
        seconds = self.device.time(self._run_timed)
        _perform(self._bound(self.plan.finish))
        results = {buffer.name: self._memory[buffer].download() for buffer in self.plan.results}
        values = self.problem.values(results)
        expected = self.problem.expected
        failures = [check for check in self.problem.checks(values, expected) if not check.passed]
        verified = not failures if expected or failures else None
        return Outcome(seconds, values, verified, failures)

    def _compile(self) -> None:
        kernels = self.plan.kernels
        with ThreadPoolExecutor() as pool:
            binaries = list(pool.map(self.device.compile, kernels, kernels.values()))
        self._modules = dict(zip(kernels, map(self.device.load, binaries), strict=True))

    def _bind(self, launch: Launch) -> Action:
        return self._modules[launch.source].bind(launch, self._memory)

    def _bound(self, launches: Iterable[Launch]) -> list[Action]:
        return [self._actions[launch] for launch in launches]

    def _set_up(self) -> None:
        for step in self.plan.setup:
            if isinstance(step, Upload):
                self._memory[step.buffer].upload(step.make())
            else:
                self._actions[step]()

    def _graphs(self) -> list[tuple[int, list[Action]]]:
        loops = self.plan.loops
        if sum(loop.times * len(loop.body) for loop in loops) <= MAX_GRAPH_NODES:
            loops = [Loop(1, list(unrolled(loops)))]
        return [(loop.times, [self.device.capture(self._bound(loop.body))]) for loop in loops]

    def _run_timed(self) -> None:
        for times, actions in self._timed:
            for _ in range(times):
                _perform(actions)

    @contextmanager
    def _overhead(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.device.synchronize()
        self.overheads[name] = time.perf_counter() - start


def _perform(actions: Iterable[Callable[[], None]]) -> None:
    for action in actions:
        action()
