"""Cholesky and LU as tile tasks that the host issues, right-looking with a look-ahead of one.

The next panel, and the updates that it waits for, go to urgent streams. So it is factored while
the other streams are still updating the rest of the matrix with the panel before.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..parameters import require_integer
from ..plan import MAIN, Block, Call, Stream, ceil_div
from .factorisations import Cholesky, Lu
from .inputs import matrix
from .problem import CODE_BYTES, HANDLE_BYTES, MatrixProblem
from .routines import cholesky, lu, solve, subtract_product, subtract_square, swap_rows
from .schedule import schedule

TILES, MOST_TILES = 16, 64  # along a side
SMALLEST_TILE = 64
PANEL = Stream("panel", urgent=True)
AHEAD = [Stream(f"ahead {index}", urgent=True) for index in range(2)]
UPDATE = [Stream(f"update {index}") for index in range(3)]
SWAP = Stream("swap")  # of the rows left of a panel, which nothing waits for

Tasks = Iterator[tuple[Stream, Call]]


@dataclass(frozen=True)
class Tiled(MatrixProblem):
    tile: int | None = None  # a tile's side, if not the default

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tile is not None:
            require_integer("tile", self.tile, ceil_div(self.n, MOST_TILES), self.largest)

    @property
    def side(self) -> int:
        """By default a multiple of the smallest that gives at most `TILES` along the matrix."""
        return self.tile or SMALLEST_TILE * ceil_div(self.n, SMALLEST_TILE * TILES)

    @property
    def spans(self) -> list[slice]:
        return [slice(start, start + self.side) for start in range(0, self.n, self.side)]


@dataclass(frozen=True)
class TiledCholesky(Tiled, Cholesky):
    name = "potrf-tiled"

    @property
    def library_bytes(self) -> int:
        blas, solver = [MAIN, PANEL, *AHEAD, *UPDATE], [PANEL]  # the streams with such a handle
        return CODE_BYTES + HANDLE_BYTES * len(blas + solver)

    def for_cpu(self) -> Cholesky:
        return Cholesky(self.n)

    def factorise(self, a: Block) -> list[Call]:
        return schedule(self._tasks(a), self.side)

    def _tasks(self, a: Block) -> Tasks:
        spans = self.spans
        for k, step in enumerate(spans):
            yield PANEL, cholesky(a[step, step])
            for i in range(k + 1, len(spans)):
                yield AHEAD[i % len(AHEAD)], solve("RLTN", a[step, step], a[spans[i], step])
            for j in range(k + 1, len(spans)):
                left = a[spans[j], step]
                stream = PANEL if j == k + 1 else _updater(j, j, k)
                yield stream, subtract_square(left, a[spans[j], spans[j]])
                for i in range(j + 1, len(spans)):
                    tile = a[spans[i], spans[j]]
                    update = subtract_product(a[spans[i], step], left, tile, transpose_b=True)
                    yield _updater(i, j, k), update


@dataclass(frozen=True)
class TiledLu(Tiled, Lu):
    """Partial pivoting over the whole column, as in LAPACK: a panel is one task of many tiles."""

    name = "getrf-tiled"

    @property
    def library_bytes(self) -> int:
        blas, solver = [MAIN, PANEL, *AHEAD, *UPDATE], [PANEL, SWAP, *UPDATE]
        panel = 8 * self.n * min(self.side, self.n)
        return CODE_BYTES + HANDLE_BYTES * len(blas + solver) + panel

    def for_cpu(self) -> Lu:
        return Lu(self.n)

    def pivots(self) -> Block:
        return matrix("pivots", self.n, dtype=np.int32)

    def pivot_rows(self, pivots: NDArray[np.int64]) -> NDArray[np.int64]:
        """Each panel counts from its own first row."""
        return super().pivot_rows(pivots) + np.arange(self.n) // self.side * self.side

    def factorise(self, a: Block, pivots: Block) -> list[Call]:
        return schedule(self._tasks(a, pivots), self.side)

    def _tasks(self, a: Block, pivots: Block) -> Tasks:
        spans = self.spans
        for k, step in enumerate(spans):
            below, swaps = slice(step.start, None), pivots[step, :]
            yield PANEL, lu(a[below, step], swaps)
            for j in range(k + 1, len(spans)):
                top = a[step, spans[j]]
                stream = PANEL if j == k + 1 else UPDATE[j % len(UPDATE)]
                yield stream, swap_rows(a[below, spans[j]], swaps)
                yield stream, solve("LLNU", a[step, step], top)
                for i in range(k + 1, len(spans)):
                    update = subtract_product(a[spans[i], step], top, a[spans[i], spans[j]])
                    yield _updater(i, j, k) if j == k + 1 else stream, update
            if k:
                yield SWAP, swap_rows(a[below, : step.start], swaps)


def _updater(row: int, column: int, step: int) -> Stream:
    if column == step + 1:
        return AHEAD[row % len(AHEAD)]
    return UPDATE[(row + column) % len(UPDATE)]
