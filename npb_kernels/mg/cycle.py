"""The launches of a V-cycle. column.cuh explains how a block marches through a grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..limits import KIB, Limits
from ..plan import Argument, Buffer, Launch, Source, ceil_div

COARSEST = 8  # one block solves from this grid down
CHARGES = 20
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


class Cycle:
    def __init__(self, n: int, smoother: Sequence[float], limits: Limits) -> None:
        self._n = n
        self._limits = limits
        # Cards with this much shared memory also copy to it asynchronously.
        self._staged = limits.shared_per_block > 96 * KIB
        weights = zip(("S_CENTRE", "S_FACE", "S_EDGE", "S_CORNER"), smoother, strict=True)
        self._defines = {"N": n, **{name: float(weight) for name, weight in weights}}
        self._sizes = [n >> k for k in range(1, n.bit_length()) if n >> k >= min(COARSEST, n // 2)]
        self._r = {m: Buffer(f"r{m}", m**3) for m in self._sizes}
        self._u = {m: Buffer(f"u{m}", m**3) for m in self._sizes}
        self._partials = Buffer("partials", 2 * self._most_finest_blocks())
        self.charges = Buffer("charges", 4 * CHARGES, np.int32, kept=True)
        self.arrivals = Buffer("arrivals", 1, np.uint32)
        self.pointwise = Source.of("mg/coarse.cu", **self._defines)
        # From the residual on the second grid to the correction on it.
        self.coarse = [
            *map(self._restrict, self._sizes[1:]),
            self._solve(self._sizes[-1]),
            *map(self._correct, self._sizes[-2::-1]),
        ]

    def finest(
        self,
        old: Buffer,
        new: Buffer,
        norms: Buffer,
        *,
        correct: bool = True,
        restrict: bool,
        take_norms: bool,
    ) -> Launch:
        below = self._n // 2
        correcting = TRANSFER_FLOPS + RESIDUAL_FLOPS + SMOOTHING_FLOPS
        return self._launch(
            "mg/finest.cu",
            f"update_finest_grid<{correct}, {restrict}, {take_norms}>".lower(),
            self._finest_march(correct),
            *(self.charges, old, self._u[below], new, self._r[below]),
            *(self._partials, self.arrivals, norms),
            traffic=8 + 9 * correct + restrict,
            flops=correct * correcting
            + RESIDUAL_FLOPS
            + restrict * TRANSFER_FLOPS
            + 2 * take_norms,
        )

    def _finest_march(self, correct: bool) -> March:
        if correct:
            return March(self._n, halo=4, rows=4, resident=1, staged=self._staged)
        return March(self._n, halo=2, rows=4 if self._n > SMALL else 2, resident=2)

    def _most_finest_blocks(self) -> int:
        return max(self._finest_march(correct).tiles for correct in (False, True)) * self._n // 2

    def _restrict(self, m: int) -> Launch:
        arrays = self._r[2 * m], self._r[m]
        kernel, blocks = f"restrict_residual<{m}>", m**3 // THREADS
        return self.pointwise.launch(
            kernel, blocks, THREADS, *arrays, traffic=72 * m**3, flops=31 * m**3
        )

    def _solve(self, m: int) -> Launch:
        arrays = self._r[m], self._u[m]
        return self.pointwise.launch(
            f"solve_coarsest<{m}>", 1, m**3, *arrays, traffic=16 * m**3, flops=64 * m**3
        )

    def _correct(self, m: int) -> Launch:
        large = March(m, halo=2, rows=4, resident=1, staged=self._staged)
        return self._launch(
            "mg/correct.cu",
            "interpolate_and_smooth",
            large if m > SMALL else March(m, halo=2, rows=2, resident=2),
            *(m, self._r[m], self._u[m // 2], self._u[m]),
            traffic=17,
            flops=TRANSFER_FLOPS + RESIDUAL_FLOPS + SMOOTHING_FLOPS,
        )

    def _launch(
        self, path: str, kernel: str, march: March, *arguments: Argument, traffic: int, flops: int
    ) -> Launch:
        """The costs are for each point. A halo repeats arithmetic, but comes from L2."""
        shape = {"ROWS": march.rows, "RESIDENT": march.resident, "STAGED": int(march.staged)}
        depth = march.depth(self._limits)
        slabs = ceil_div(march.n, depth)
        computed = march.tiles * THREADS * 2 * march.rows * (march.n + 2 * march.halo * slabs)
        return Source.of(path, **self._defines, **shape, WARPS=WARPS).launch(
            kernel,
            (march.tiles, slabs),
            THREADS,
            *(depth, *arguments),
            shared_bytes=march.staged * 2 * march.rows * THREADS * 16,
            traffic=traffic * march.n**3,
            flops=flops * computed,
        )
