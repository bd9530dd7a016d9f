"""Digests of a plan's buffers, taken on the device. A healthy GPU repeats them in each round."""

import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ..devices.base import Action, Device, Memory, Module
from ..plan import Buffer, Launch, Plan, Source, Step, buffers_of, ceil_div, unrolled

THREADS = 256
RESIDENT = 4  # blocks on a multiprocessor
BYTES_PER_BLOCK = 128 * THREADS  # at least, so that a small buffer takes few blocks
SOURCE = Source.of("digest/digest.cu", THREADS=THREADS)
KERNEL = "digest_buffers"
AFTER_LAUNCH = " after launch "

Digests = Mapping[str, int]  # by buffer, and by launch where each is followed by one


def digested_buffers(plan: Plan) -> list[Buffer]:
    """Those that repeat by construction. A vendor's library makes no such promise."""
    if plan.calls:
        return []

    def repeats(buffer: Buffer) -> bool:
        if buffer.digest:
            return buffer.digest != "none"
        floating = np.issubdtype(buffer.dtype, np.inexact)
        return buffer in plan.results or (floating and not buffer.kept)

    timed = (step for loop in plan.loops for step in loop.body)
    return list(filter(repeats, buffers_of([*plan.reset, *timed, *plan.finish])))


def differences(first: Digests, later: Digests) -> list[str]:
    """In the order in which they were taken."""
    return [name for name, digest in later.items() if digest != first[name]]


def at_the_end(digests: Digests) -> Digests:
    """Those that every round has, whether or not it also takes them after each launch."""
    return {name: digest for name, digest in digests.items() if AFTER_LAUNCH not in name}


def fingerprint(plan: Plan, binaries: Iterable[Path], input_checksums: Iterable[int]) -> str:
    """Of all that decides the digests, besides the model of card.

    A binary's name stands for its source, constants, compiler and options. The inputs count since
    the host makes them, and hosts may round a power differently.
    """

    def described(steps: Iterable[object]) -> list[object]:
        launches = (step for step in steps if isinstance(step, Launch))
        return [(launch.kernel, launch.grid, launch.block, launch.arguments) for launch in launches]

    recipe = [
        [described(phase) for phase in (plan.setup, plan.reset, plan.finish)],
        [(loop.times, described(loop.body)) for loop in plan.loops],
        [binary.name for binary in binaries],
        list(input_checksums),
        (sys.platform, platform.machine()),
    ]
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]


class Digester:
    """Takes the digests of one plan: `clear`, run the round with what it adds, then `read`.

    It adds one launch at the round's end. With `every_launch` it also adds one after each of the
    plan's own, for the buffers that that one was given, and so sees an error before a later launch
    overwrites or corrects it.
    """

    def __init__(self, plan: Plan, *, every_launch: bool) -> None:
        digested = digested_buffers(plan)
        self._groups: list[tuple[str, Sequence[Buffer]]] = []
        if every_launch:
            for number, step in enumerate(_steps_of_a_round(plan), 1):
                own = [buffer for buffer in buffers_of([step]) if buffer in digested]
                self._groups.append((f"{AFTER_LAUNCH}{number} ({step.name})", own))
        self._groups.append(("", digested))
        self._names = [buffer.name + when for when, own in self._groups for buffer in own]

    @contextmanager
    def bound(
        self, device: Device, module: Module, memory: Mapping[Buffer, Memory]
    ) -> Iterator[list[list[Action]]]:
        """What to do after each step of a round, if there is `every_launch`; then at its end."""
        spans = Buffer("spans", 3 * len(self._names), np.uint64)
        digests = Buffer("digests", len(self._names), np.uint64)
        rows = [
            (memory[buffer].address, buffer.nbytes, buffer.digest == "unordered")
            for _, own in self._groups
            for buffer in own
        ]
        with device.allocate(spans) as table, device.allocate(digests) as self._sums:
            table.upload(np.array(rows, np.uint64))
            actions, first = [], 0
            for _, own in self._groups:
                largest = max((buffer.nbytes for buffer in own), default=0)
                blocks = min(
                    ceil_div(largest, BYTES_PER_BLOCK), RESIDENT * device.limits.multiprocessors
                )
                launch = SOURCE.launch(KERNEL, (blocks, len(own)), THREADS, first, spans, digests)
                bound = [module.bind(launch, {spans: table, digests: self._sums})] if own else []
                actions.append(bound)
                first += len(own)
            yield actions

    def clear(self) -> None:
        self._sums.poison()  # any fixed start will do

    def read(self) -> Digests:
        return dict(zip(self._names, self._sums.download().tolist(), strict=True))


def _steps_of_a_round(plan: Plan) -> Iterator[Step]:
    yield from plan.reset
    yield from unrolled(plan.loops)
    yield from plan.finish
