"""A benchmark's work as data: buffers, kernels and the order of their launches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    """

    name: str
    count: int
    dtype: DTypeLike = np.float64
    kept: bool = False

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

    @classmethod
    def of(cls, path: str, **defines: int | float) -> Source:
        """`path` is relative to this package, as it is in an `#include`."""
        return cls(PACKAGE / path, tuple(defines.items()))

    def launch(
        self,
        kernel: str,
        grid: Shape,
        block: Shape,
        *arguments: Argument,
        shared_bytes: int = 0,
        traffic: float = 0,
        flops: float = 0,
    ) -> Launch:
        """`kernel` is a C++ name, template arguments included: `sweep<2>`."""
        return Launch(
            self, kernel, _xyz(grid), _xyz(block), arguments, shared_bytes, traffic, flops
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


@dataclass(frozen=True)
class Loop:
    times: int
    body: Sequence[Launch]


@dataclass(frozen=True)
class Upload:
    """Fills the start of a buffer from the host. For set-up only."""

    buffer: Buffer
    make: Callable[[], NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class Plan:
    setup: Sequence[Launch | Upload] = ()  # once
    reset: Sequence[Launch] = ()  # before each round's clock starts
    timed: Sequence[Launch | Loop]  # NASA's timed region
    finish: Sequence[Launch] = ()  # after the clock stops
    results: Sequence[Buffer]  # read back after each round

    @property
    def loops(self) -> list[Loop]:
        """The timed region, with each lone launch as a loop of one."""
        return [step if isinstance(step, Loop) else Loop(1, [step]) for step in self.timed]

    @property
    def launches(self) -> list[Launch]:
        """Each distinct launch of every phase."""
        timed = (launch for loop in self.loops for launch in loop.body)
        steps = dict.fromkeys([*self.setup, *self.reset, *timed, *self.finish])
        return [step for step in steps if isinstance(step, Launch)]

    @property
    def kernels(self) -> dict[Source, list[str]]:
        """What has to be compiled."""
        kernels: dict[Source, set[str]] = {}
        for launch in self.launches:
            kernels.setdefault(launch.source, set()).add(launch.kernel)
        return {source: sorted(names) for source, names in kernels.items()}

    @property
    def buffers(self) -> list[Buffer]:
        arguments = (argument for launch in self.launches for argument in launch.arguments)
        return list(dict.fromkeys(each for each in arguments if isinstance(each, Buffer)))

    @property
    def device_bytes(self) -> int:
        """The most device memory that running this plan allocates. Small buffers share pages."""
        sizes = [buffer.nbytes for buffer in self.buffers]
        small = sum(2 * round_up(size, 512) for size in sizes if size <= PAGE_BYTES // 2)
        large = [size for size in sizes if size > PAGE_BYTES // 2]
        return sum(round_up(size, PAGE_BYTES) for size in [small, *large])


def unrolled(loops: Iterable[Loop]) -> Iterator[Launch]:
    for loop in loops:
        for _ in range(loop.times):
            yield from loop.body


def _xyz(shape: Shape) -> tuple[int, ...]:
    return (*((shape,) if isinstance(shape, int) else shape), 1, 1)[:3]
