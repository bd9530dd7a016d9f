"""A V-cycle with one pass over each grid. column.cuh explains how a block marches through one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..limits import KIB, Limits
from ..plan import Argument, Buffer, Launch, Source, ceil_div
from .cycle import Cycle

WARPS, TILE_WIDTH = 8, 64
THREADS = 32 * WARPS
SMALL = 64  # a grid up to this needs thinner tiles to fill the card

# For each point, with each sum that neighbours share counted once.
RESIDUAL_FLOPS, SMOOTHING_FLOPS, TRANSFER_FLOPS = 14, 14, 4


@dataclass(frozen=True)
class March:
    """The shape of one pass over a grid of n^3 points."""

    n: int
    halo: int
    rows: int  # of a thread's patch
    resident: int  # blocks on a multiprocessor, as the pipeline's registers allow
    staged: bool = False

    @property
    def tiles(self) -> int:
        rim = 2 * self.halo
        strips = ceil_div(self.n, self.rows * WARPS - rim)
        return ceil_div(strips * (self.n + rim) - rim, TILE_WIDTH - rim)

    def depth(self, limits: Limits) -> int:
        """Planes for each block: shallow ones fill the last wave, deep ones repeat less halo."""
        wave = self.resident * limits.multiprocessors

        def steps(depth: int) -> int:
            waves = ceil_div(self.tiles * ceil_div(self.n, depth), wave)
            return waves * (depth + 2 * self.halo + 2)

        return min(range(2, self.n + 1, 2), key=steps)


class FusedCycle(Cycle):
    def __init__(self, n: int, smoother: Sequence[float], limits: Limits) -> None:
        super().__init__(n, smoother, limits)
        # Cards with this much shared memory also copy to it asynchronously.
        self._staged = limits.shared_per_block > 96 * KIB
        # A block reads its neighbours' old points, so the solution alternates between two arrays.
        self._solutions = self.u[n], Buffer("other u", n**3)
        self._partials = Buffer("partials", 2 * self._most_finest_blocks())

    def start(self, norms: Buffer) -> list[Launch]:
        return [self._finest(0, norms, correct=False, restrict=True)]

    def finish_cycle(self, done: int, norms: Buffer | None) -> list[Launch]:
        return [self._finest(done, norms, correct=True, restrict=norms is None)]

    def correct(self, m: int) -> list[Launch]:
        large = March(m, halo=2, rows=4, resident=1, staged=self._staged)
        launch = self._launch(
            "mg/correct.cu",
            "interpolate_and_smooth",
            large if m > SMALL else March(m, halo=2, rows=2, resident=2),
            *(m, self.r[m], self.u[m // 2], self.u[m]),
            traffic=17,
            flops=TRANSFER_FLOPS + RESIDUAL_FLOPS + SMOOTHING_FLOPS,
        )
        return [launch]

    def _finest(self, done: int, norms: Buffer | None, *, correct: bool, restrict: bool) -> Launch:
        old, new = self._solutions[done % 2], self._solutions[1 - done % 2]
        below, take_norms = self.n // 2, norms is not None
        correcting = TRANSFER_FLOPS + RESIDUAL_FLOPS + SMOOTHING_FLOPS
        finishing = RESIDUAL_FLOPS + restrict * TRANSFER_FLOPS + 2 * take_norms
        return self._launch(
            "mg/finest.cu",
            f"update_finest_grid<{correct}, {restrict}, {take_norms}>".lower(),
            self._finest_march(correct),
            *(self.charges, old, self.u[below], new, self.r[below]),
            *(self._partials, self.arrivals, norms or self._partials),  # unused without norms
            traffic=8 + 9 * correct + restrict,
            flops=correct * correcting + finishing,
        )

    def _finest_march(self, correct: bool) -> March:
        if correct:
            return March(self.n, halo=4, rows=4, resident=1, staged=self._staged)
        return March(self.n, halo=2, rows=4 if self.n > SMALL else 2, resident=2)

    def _most_finest_blocks(self) -> int:
        return max(self._finest_march(correct).tiles for correct in (False, True)) * self.n // 2

    def _launch(
        self, path: str, kernel: str, march: March, *arguments: Argument, traffic: int, flops: int
    ) -> Launch:
        """The costs are for each point. A halo repeats arithmetic, but comes from L2."""
        shape = {"ROWS": march.rows, "RESIDENT": march.resident, "STAGED": int(march.staged)}
        depth = march.depth(self.limits)
        slabs = ceil_div(march.n, depth)
        computed = march.tiles * THREADS * 2 * march.rows * (march.n + 2 * march.halo * slabs)
        return Source.of(path, **self.defines, **shape, WARPS=WARPS).launch(
            kernel,
            (march.tiles, slabs),
            THREADS,
            *(depth, *arguments),
            shared_bytes=march.staged * 2 * march.rows * THREADS * 16,
            traffic=traffic * march.n**3,
            flops=flops * computed,
        )
