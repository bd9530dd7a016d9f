"""LU: symmetric successive over-relaxation, a lower and an upper triangular sweep a step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..benchmark import Results, Values
from ..cfd import CACHE_LINE, COMPONENTS, POINT_BYTES, REACH, RESIDUAL_FLOPS, Flow, FlowProblem
from ..limits import Limits
from ..parameters import require_number
from ..plan import Buffer, Launch, Loop, Plan, ceil_div, round_up

# The sweeps' operations for a cell. The last upper sweep also keeps its correction.
LOWER_FLOPS, UPPER_FLOPS, LAST_UPPER_FLOPS = 161, 181, 191


class Shape(NamedTuple):
    """A block of the sweeps: its tile, and the warps that move the tile's data."""

    x: int
    y: int
    movers: int
    fetches: int  # planes that each mover has on their way
    idle_warps: int = 0  # they keep the movers off the schedulers of the warps that relax
    prefetches: int = 0  # further planes that each mover has asked L2 for
    with_residual: bool = False  # whether the lower sweep computes it

    def tiles(self, inner: int) -> int:
        return ceil_div(inner, self.x) * ceil_div(inner, self.y)

    def relaxations(self, inner: int) -> int:
        """Every cell of a tile works in every step, also while the wavefront enters and leaves."""
        edges = inner * (ceil_div(inner, self.x) + ceil_div(inner, self.y))
        return self.x * self.y * (self.tiles(inner) * (inner - 2) + edges)

    @property
    def threads(self) -> int:
        return self.x * self.y + 32 * (self.movers + self.idle_warps)

    @property
    def shared_bytes(self) -> int:
        plane = self.x * self.y * POINT_BYTES
        halo = round_up((self.y + 1) * self.x * 8, 128) + round_up(self.x * POINT_BYTES, 128)
        stages = self.movers * self.fetches + 2
        window = plane
        if self.with_residual:
            window = 8 * (self.x * COMPONENTS + 2 * CACHE_LINE) * (self.y + 2 * REACH)
        return stages * (window + plane + 2 * halo) + 4 * plane + 16 * self.movers + 16


FUSED = Shape(16, 8, movers=4, fetches=2, prefetches=1, with_residual=True)  # a third less traffic
WIDE = Shape(16, 8, movers=4, fetches=2)  # for memory's rate: long rows, and far ahead
NARROW = Shape(8, 8, movers=4, fetches=1, idle_warps=2)  # for the shortest step
SMALL = Shape(8, 8, movers=2, fetches=1)  # where arithmetic is slow enough to hide memory


def choose_shape(inner: int, limits: Limits) -> Shape:
    if limits.fp64_slowdown > 4:
        return SMALL
    # Each of the larger shapes has longer steps, which pay only once the one before fills the GPU.
    shapes = [NARROW]
    for larger in (WIDE, FUSED):
        if shapes[-1].tiles(inner) > limits.multiprocessors:
            shapes.append(larger)
    fitting = [shape for shape in shapes if shape.shared_bytes <= limits.shared_per_block]
    return fitting[-1] if fitting else SMALL


@dataclass(frozen=True)
class LowerUpper(FlowProblem):
    omega: float = 1.2

    name = "lu"
    revision = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("omega", self.omega, above=0, below=2)

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (1984.77 * n**3 - 10923.3 * n**2 + 27770.9 * n - 144010)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits, skewed=True, aligned=True)
        shape = choose_shape(flow.inner, limits)
        lower, upper, last_upper = self._sweeps(flow, shape)
        residual = flow.residual(early=True)
        for_next = [] if shape.with_residual else [residual]
        correction, integral = Buffer("correction", COMPONENTS), Buffer("xci", 1)
        surface = flow.source("lu/surface.cu").launch("surface_integral", 1, 1024, flow.u, integral)
        return Plan(
            setup=flow.make_forcing(),
            reset=[flow.initialise(), *for_next],
            timed=[
                Loop(self.niter - 1, [lower, upper, *for_next]),
                *(lower, last_upper, flow.work_norms(correction)),
                *(residual, flow.work_norms(flow.xcr)),
            ],
            finish=[flow.error_norms(), surface],
            results=[flow.xcr, flow.xce, integral, correction],
        )

    def values(self, results: Results) -> Values:
        return {
            **super().values(results),
            "xci": results["xci"].item(),
            "correction": results["correction"].tolist(),
        }

    def _sweeps(self, flow: Flow, shape: Shape) -> list[Launch]:
        slots = 2 * (2 * self.n) * self.n * COMPONENTS
        # Poisoned, it is tagged for no tile. A slot ends with the flow into its line's last tile.
        halos = Buffer("halos", 2 * slots, np.uint64, digest="exact")

        def sweep(kernel: str, shape: Shape, given: Buffer, *, fields: int, flops: int) -> Launch:
            source = flow.source(
                "lu/sweep.cu",
                DT=float(self.dt),
                OMEGA=float(self.omega),
                TILE_X=shape.x,
                TILE_Y=shape.y,
                MOVERS=shape.movers,
                FETCHES=shape.fetches,
                THREADS=shape.threads,
                PREFETCHES=shape.prefetches,
                WITH_RESIDUAL=shape.with_residual,
                HALO_SLOTS=slots,
                SHARED_BYTES=shape.shared_bytes,
            )
            return source.launch(
                kernel,
                shape.tiles(flow.inner),
                shape.threads,
                *(flow.u, given, flow.work, halos, flow.counter),
                shared_bytes=shape.shared_bytes,
                traffic=fields * flow.field_bytes,
                flops=flops * shape.relaxations(flow.inner),
                early=True,
            )

        given, extra = (flow.forcing, RESIDUAL_FLOPS) if shape.with_residual else (flow.work, 0)
        upper = shape._replace(with_residual=False)
        return [
            sweep("sweep<1>", shape, given, fields=3, flops=LOWER_FLOPS + extra),
            sweep("sweep<-1>", upper, flow.work, fields=3, flops=UPPER_FLOPS),
            sweep("sweep<-1, true>", upper, flow.work, fields=4, flops=LAST_UPPER_FLOPS),
        ]


PROBLEM = LowerUpper
