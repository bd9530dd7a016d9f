"""A benchmark's work as data: buffers, kernel launches and library calls, in order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .limits import MIB

PACKAGE = Path(__file__).parent
PAGE_BYTES = 2 * MIB  # the driver hands out device memory in these


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array on the device. Before each round it is filled with 0xFF bytes (NaN, -1)...

    ...unless it is `kept`, which is for the inputs that set-up makes and nothing changes.

    Results and floating-point arrays must repeat bit for bit, and are digested. Inputs, counters
    and raw scratch are not, unless `digest` says that they too repeat after every launch: "exact",
    or "unordered" where atomics decide the places. "none" is for what depends on scheduling.
    """

    name: str
    count: int
    dtype: DTypeLike = np.float64
    kept: bool = False
    place: Literal["device", "pinned", "pageable"] = "device"  # the last two are on the host
    digest: Literal["exact", "unordered", "none"] | None = None

    @property
    def nbytes(self) -> int:
        return self.count * np.dtype(self.dtype).itemsize


Argument = Buffer | int | float
Shape = int | tuple[int, ...]


@dataclass(frozen=True)
class Source:
    """A `.cu` file with values for its compile-time constants."""

    path: Path
    defines: tuple[tuple[str, int | float], ...]
    uses_wgmma: bool = False  # where it can: Hopper then needs a target of its own, sm_90a
    part_number: int = 0

    @classmethod
    def of(cls, path: str, **defines: int | float) -> Source:
        """`path` is relative to this package, as it is in an `#include`."""
        return cls(PACKAGE / path, tuple(defines.items()))

    def part(self, number: int) -> Source:
        """The same source, compiled apart. Slow templates can then compile side by side."""
        return replace(self, part_number=number)

    def launch(
        self,
        kernel: str,
        grid: Shape,
        block: Shape,
        *arguments: Argument,
        shared_bytes: int = 0,
        traffic: float = 0,
        flops: float = 0,
        early: bool = False,
        cooperative: bool = False,
    ) -> Launch:
        """`kernel` is a C++ name, template arguments included: `sweep<2>`."""
        shape = _xyz(grid), _xyz(block)
        return Launch(
            self, kernel, *shape, arguments, shared_bytes, traffic, flops, early, cooperative
        )


@dataclass(frozen=True, eq=False)
class Launch:
    source: Source
    kernel: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    arguments: tuple[Argument, ...]
    shared_bytes: int  # dynamic shared memory
    traffic: float  # bytes of global memory that it reads and writes, each counted once
    flops: float  # double-precision operations; a multiply-add is two
    early: bool = False  # its kernel itself waits for the launch before: see include/overlap.cuh
    cooperative: bool = False  # all its blocks run at once, or CUDA refuses it

    @property
    def name(self) -> str:
        return self.kernel


@dataclass(frozen=True)
class Block:
    """A column-major matrix in a buffer, or a part of one. Its units are elements."""

    buffer: Buffer
    rows: int
    columns: int
    stride: int  # from one column to the next
    offset: int = 0

    def __getitem__(self, index: tuple[slice, slice]) -> Block:
        rows, columns = range(self.rows)[index[0]], range(self.columns)[index[1]]
        offset = self.offset + rows.start + columns.start * self.stride
        return Block(self.buffer, len(rows), len(columns), self.stride, offset)

    @property
    def itemsize(self) -> int:
        return np.dtype(self.buffer.dtype).itemsize

    @property
    def nbytes(self) -> int:
        return self.rows * self.columns * self.itemsize


@dataclass(frozen=True)
class Stream:
    name: str
    urgent: bool = False  # its work goes ahead of other streams' where both are ready


MAIN = Stream("main")  # where kernels are launched and the clock runs


@dataclass(frozen=True, eq=False)
class Call:
    """A library routine, one of those that `devices.libraries.Routines` lists."""

    name: str
    arguments: tuple[Block | str | int | complex, ...] = ()
    writes: tuple[Block, ...] = ()  # it only reads its other blocks
    traffic: float = 0  # as for a launch
    flops: float = 0
    stream: Stream = MAIN
    after: tuple[Call, ...] = field(default=(), repr=False)  # earlier calls on other streams

    @property
    def blocks(self) -> list[Block]:
        return [argument for argument in self.arguments if isinstance(argument, Block)]


Step = Launch | Call


@dataclass(frozen=True)
class Loop:
    times: int
    body: Sequence[Step]


@dataclass(frozen=True)
class Upload:
    """Fills the start of a buffer from the host. For set-up only."""

    buffer: Buffer
    make: Callable[[], NDArray[Any]]
    given: bool = False  # stands for data that a user has already, so making it is not set-up


@dataclass(frozen=True, kw_only=True)
class Plan:
    setup: Sequence[Step | Upload] = ()  # once
    reset: Sequence[Step] = ()  # before each round's clock starts
    timed: Sequence[Step | Loop]  # NASA's timed region
    finish: Sequence[Step] = ()  # after the clock stops
    results: Sequence[Buffer]  # read back after each round
    outputs: Sequence[Buffer] = ()  # what a user would read back, if that is not the results
    library_bytes: int = 0  # the most that a GPU's libraries allocate: workspace, handles, code
    host_bytes: int = 0  # host memory for making inputs and checking outputs, where it matters

    @property
    def loops(self) -> list[Loop]:
        """The timed region, with each lone step as a loop of one."""
        return [step if isinstance(step, Loop) else Loop(1, [step]) for step in self.timed]

    @property
    def steps(self) -> list[Step]:
        """Each distinct step of every phase."""
        timed = (step for loop in self.loops for step in loop.body)
        steps = dict.fromkeys([*self.setup, *self.reset, *timed, *self.finish])
        return [step for step in steps if isinstance(step, Step)]

    @property
    def launches(self) -> list[Launch]:
        return [step for step in self.steps if isinstance(step, Launch)]

    @property
    def calls(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call)]

    @property
    def kernels(self) -> dict[Source, list[str]]:
        """What has to be compiled."""
        kernels: dict[Source, set[str]] = {}
        for launch in self.launches:
            kernels.setdefault(launch.source, set()).add(launch.kernel)
        return {source: sorted(names) for source, names in kernels.items()}

    @property
    def buffers(self) -> list[Buffer]:
        return buffers_of(self.steps)

    @property
    def buffer_bytes(self) -> int:
        """What the buffers take of the device's memory. Small ones share pages."""
        sizes = [buffer.nbytes for buffer in self.buffers if buffer.place == "device"]
        small = sum(2 * round_up(size, 512) for size in sizes if size <= PAGE_BYTES // 2)
        large = [size for size in sizes if size > PAGE_BYTES // 2]
        return sum(round_up(size, PAGE_BYTES) for size in [small, *large])

    @property
    def device_bytes(self) -> int:
        """The most device memory that running this plan allocates."""
        return self.buffer_bytes + self.library_bytes

    def on_one_stream(self) -> Plan:
        """The same work with nothing side by side, so that each step can be timed."""
        timed = [
            replace(step, stream=MAIN, after=()) if isinstance(step, Call) else step
            for step in self.timed
            if not isinstance(step, Call) or step.arguments  # the others only join streams
        ]
        return replace(self, timed=timed)


def buffers_of(steps: Iterable[Step]) -> list[Buffer]:
    arguments = (argument for step in steps for argument in step.arguments)
    named = (argument.buffer if isinstance(argument, Block) else argument for argument in arguments)
    return list(dict.fromkeys(buffer for buffer in named if isinstance(buffer, Buffer)))


def unrolled(loops: Iterable[Loop]) -> Iterator[Step]:
    for loop in loops:
        for _ in range(loop.times):
            yield from loop.body


def _xyz(shape: Shape) -> tuple[int, ...]:
    return (*((shape,) if isinstance(shape, int) else shape), 1, 1)[:3]
