"""Executes any plan on any device, step by step or as a graph."""

from __future__ import annotations

import statistics
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from . import digest
from .benchmark import Problem, Values
from .devices.base import Action, Device
from .devices.machine import require_memory
from .plan import Buffer, Step, Upload, buffers_of, unrolled
from .verification import Check

MODES = ("eager", "graph")

# A longer run is captured loop by loop and replayed, which bounds the graph's memory.
MAX_GRAPH_NODES = 16_384
MAX_RUNS_KEPT = 1000


@dataclass(frozen=True)
class Outcome:
    """One round of one problem."""

    seconds: float  # NASA's timed region
    values: Values
    verified: bool | None  # None where there is no reference
    failures: Sequence[Check]
    launching: float = 0.0  # seconds that the host spent issuing the timed region
    digests: digest.Digests = field(default_factory=dict, repr=False)


class Runner:
    """A problem made ready on a device. Leaving the `with` block frees its memory."""

    def __init__(self, problem: Problem, device: Device, mode: str) -> None:
        if mode not in MODES:
            raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
        if mode == "graph" and problem.uncapturable:
            raise ValueError(f"{problem.name} has no graph mode: {problem.uncapturable}")
        if device.info.threads and not problem.runs_on_cpu:
            raise ValueError(f"the device 'cpu' runs the dense group alone, not {problem.name}")
        self.problem = problem.for_cpu() if device.info.threads else problem
        self.device = device
        self.mode = mode
        self.plan = self.problem.plan(device.limits)
        self.overheads = {"compile": 0.0, "setup": 0.0, "capture": 0.0}  # seconds
        self.versions: dict[str, str] = {}  # of the libraries that the plan calls
        self.actions: dict[Step, Action] = {}
        self.digests_every_launch = False  # set before entering. Its times are then no benchmark's
        self.fingerprint = ""  # of the code, shapes and inputs, which decide the digests
        self._digester: digest.Digester | None = None
        self._launching = 0.0
        # The last rounds' seconds, with what a user would wait for.
        self._runs: deque[float] = deque(maxlen=MAX_RUNS_KEPT)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if digest.digested_buffers(self.plan):
                self._digester = digest.Digester(self.plan, every_launch=self.digests_every_launch)
            with self._overhead("compile"):
                self._compile()
            with self._overhead("setup"):
                self._memory = {
                    buffer: stack.enter_context(self.device.allocate(buffer))
                    for buffer in self.plan.buffers
                }
                for launch in self.plan.launches:
                    self.actions[launch] = self.modules[launch.source].bind(launch, self._memory)
            stack.callback(self.actions.clear)
            if calls := self.plan.calls:
                require_memory(self.plan.host_bytes, "its inputs and outputs")
                with self._overhead("compile"):  # libraries load and choose their kernels
                    libraries = stack.enter_context(self.device.libraries())
                    self.actions.update(libraries.bind(calls, self._memory).items())
                self.versions = libraries.versions
            if self._digester:  # so that no digest depends on what the memory held before
                for memory in self._memory.values():
                    memory.poison()
                self.device.synchronize()
            with self._overhead("setup"):
                self._set_up()
            self._reset, self._finish = self._bound(self.plan.reset), self._bound(self.plan.finish)
            self._timed = [(loop.times, self._bound(loop.body)) for loop in self.plan.loops]
            if self._digester:
                self._add_digests(self._digester, stack)
            if self.mode == "graph":
                if calls:  # a library finishes starting at its first call, which no graph may hold
                    with self._overhead("compile"):
                        self.repeat()
                with self._overhead("capture"):
                    self._timed = self._graphs()
            for actions in (self._reset, self._timed, self._finish):
                stack.callback(actions.clear)
            self._release = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._release.close()

    @property
    def peak(self) -> float | None:
        """The most FLOP/s that the device could reach on this problem, where that is known."""
        if self.problem.unit != "FLOP":
            return None
        info = self.device.info
        return info.fp64_matrix_peak if self.problem.multiplies_matrices else info.fp64_peak

    def round(self, timed: Action | None = None) -> Outcome:
        """Poison, reset, run under the clock, and verify. A profiler issues the steps itself."""
        self._poison(self._memory)
        if self._digester:
            self._digester.clear()
        self.device.synchronize()
        start = time.perf_counter()
        _perform(self._reset)
        seconds = self.device.time(timed or self._run_timed)
        if not timed:
            self._runs.append(seconds if self.device.info.threads else time.perf_counter() - start)
        _perform(self._finish)
        results = {buffer.name: self._memory[buffer].download() for buffer in self.plan.results}
        values = self.problem.values(results)
        expected = self.problem.expected
        failures = [check for check in self.problem.checks(values, expected) if not check.passed]
        verified = not failures if expected or failures else None
        digests = self._digester.read() if self._digester else {}
        return Outcome(seconds, values, verified, failures, self._launching, digests)

    def repeat(self, times: int = 1) -> float:
        """Resets and runs back to back, unverified, as an energy counter needs. Gives the time."""
        scratch = buffers_of(self.plan.launches)  # a kernel may rely on poison; a library does not

        def work() -> None:
            for _ in range(times):
                self._poison(scratch)
                _perform(self._reset)
                self._run_timed()

        return self.device.time(work)

    def end_to_end(self) -> float:
        """Seconds from inputs on the host to outputs on the host, from the rounds run so far.

        That is set-up, capture, a typical round and the copy back, but not compiling or verifying.
        """
        seconds = statistics.median_low(self._runs)
        if self.device.info.threads:  # a CPU works on the data where it lies
            return seconds
        for buffer in self.plan.outputs or self.plan.results:
            array = np.full(buffer.count, 1, buffer.dtype)  # its pages exist, as a user's would
            start = time.perf_counter()
            self._memory[buffer].download(array)
            seconds += time.perf_counter() - start
            del array
        return seconds + self.overheads["setup"] + self.overheads["capture"]

    def _compile(self) -> None:
        kernels = self.plan.kernels | ({digest.SOURCE: [digest.KERNEL]} if self._digester else {})
        with ThreadPoolExecutor() as pool:
            self._binaries = list(pool.map(self.device.compile, kernels, kernels.values()))
        self.modules = dict(zip(kernels, map(self.device.load, self._binaries), strict=True))

    def _add_digests(self, digester: digest.Digester, stack: ExitStack) -> None:
        self.fingerprint = digest.fingerprint(self.plan, self._binaries, self._input_checksums)
        bound = digester.bound(self.device, self.modules[digest.SOURCE], self._memory)
        following = iter(stack.enter_context(bound))

        def followed(steps: Iterable[Step]) -> list[Action]:
            return [action for step in steps for action in (self.actions[step], *next(following))]

        if self.digests_every_launch:
            self._reset = followed(self.plan.reset)
            self._timed = [(1, followed(unrolled(self.plan.loops)))]
            self._finish = followed(self.plan.finish)
        self._finish += next(following)

    def _bound(self, steps: Iterable[Step]) -> list[Action]:
        return [self.actions[step] for step in steps]

    def _set_up(self) -> None:
        self._input_checksums: list[int] = []
        for step in self.plan.setup:
            if isinstance(step, Upload):
                self._upload(step)
            else:
                self.actions[step]()

    def _upload(self, step: Upload) -> None:
        start = time.perf_counter()
        array = step.make()
        made = time.perf_counter()
        self._memory[step.buffer].upload(array)
        if self._digester:
            uploaded = time.perf_counter()
            self._input_checksums.append(zlib.crc32(np.ascontiguousarray(array).data))
            self.overheads["setup"] -= time.perf_counter() - uploaded
        if step.given:  # neither making it nor freeing it counts
            uploaded = time.perf_counter()
            del array
            self.overheads["setup"] -= (made - start) + (time.perf_counter() - uploaded)

    def _poison(self, buffers: Iterable[Buffer]) -> None:
        for buffer in buffers:
            if not buffer.kept:
                self._memory[buffer].poison()

    def _graphs(self) -> list[tuple[int, list[Action]]]:
        loops = self._timed
        nodes = sum(times * len(body) for times, body in loops)
        if nodes <= MAX_GRAPH_NODES or self.plan.calls:  # streams must join within one graph
            loops = [(1, [action for times, body in loops for action in times * body])]
        return [(times, [self.device.capture(body)]) for times, body in loops]

    def _run_timed(self) -> None:
        start = time.perf_counter()
        for times, actions in self._timed:
            for _ in range(times):
                _perform(actions)
        self._launching = time.perf_counter() - start

    @contextmanager
    def _overhead(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.device.synchronize()
        self.overheads[name] += time.perf_counter() - start


def _perform(actions: Iterable[Callable[[], None]]) -> None:
    for action in actions:
        action()
