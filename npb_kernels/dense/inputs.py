"""Random inputs, made on the host and the same on every machine."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..plan import Block, Buffer, Upload

SEED = 314159265
CHUNK = 2**20  # numbers that one thread draws at a time


def matrix(
    name: str, rows: int, columns: int = 1, dtype: DTypeLike = np.float64, *, kept: bool = False
) -> Block:
    return Block(Buffer(name, rows * columns, dtype, kept), rows, columns, rows)


def given(block: Block, make: Callable[[], NDArray[Any]]) -> Upload:
    return Upload(block.buffer, make, given=True)


def uniform(count: int, series: int = 0) -> NDArray[np.float64]:
    """Numbers in [-0.5, 0.5). Each series is another draw."""
    numbers = np.empty(count)

    def draw(start: int) -> None:
        chunk = numbers[start : start + CHUNK]
        np.random.default_rng([SEED, series, start]).random(out=chunk)
        chunk -= 0.5

    with ThreadPoolExecutor() as pool:
        list(pool.map(draw, range(0, count, CHUNK)))
    return numbers


def probe(n: int) -> NDArray[np.float64]:
    """The vector that checks a matrix. No entry is near zero, which would hide a column."""
    numbers = uniform(n, series=2)
    return numbers + np.copysign(0.5, numbers)
