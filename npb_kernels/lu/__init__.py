"""LU: symmetric successive over-relaxation, a lower and an upper triangular sweep a step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..benchmark import Results, Values
from ..cfd import COMPONENTS, POINT_BYTES, Flow, FlowProblem
from ..limits import Limits
from ..parameters import require_number
from ..plan import Buffer, Launch, Loop, Plan, ceil_div, round_up

# Each kernel, with the fields that it reads or writes, and its operations for a cell.
SWEEPS = [("sweep<1>", 3, 161), ("sweep<-1>", 3, 181), ("sweep<-1, true>", 4, 191)]


class Shape(NamedTuple):
    """A block of the sweeps: its tile, and the warps that move the tile's data."""

    x: int
    y: int
    movers: int
    fetches: int  # planes that each mover has on their way
    idle_warps: int = 0  # they keep the movers off the schedulers of the warps that relax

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
        return stages * 2 * (plane + halo) + 4 * plane + 8 * self.movers + 16


WIDE = Shape(16, 8, movers=4, fetches=2)  # for memory's rate: long rows, and far ahead
NARROW = Shape(8, 8, movers=4, fetches=1, idle_warps=2)  # for the shortest step
SMALL = Shape(8, 8, movers=2, fetches=1)  # where arithmetic is slow enough to hide memory


def choose_shape(inner: int, limits: Limits) -> Shape:
    if limits.fp64_slowdown > 4:
        return SMALL
    crowded = NARROW.tiles(inner) > limits.multiprocessors
    shapes = [WIDE, NARROW] if crowded else [NARROW]
    return next((each for each in shapes if each.shared_bytes <= limits.shared_per_block), SMALL)


@dataclass(frozen=True)
class LowerUpper(FlowProblem):
    omega: float = 1.2

    name = "lu"
    revision = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("omega", self.omega, above=0, below=2)

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (1984.77 * n**3 - 10923.3 * n**2 + 27770.9 * n - 144010)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits, skewed=True)
        lower, upper, last_upper = self._sweeps(flow, choose_shape(flow.inner, limits))
        residual = flow.residual()
        correction, integral = Buffer("correction", COMPONENTS), Buffer("xci", 1)
        surface = flow.source("lu/surface.cu").launch("surface_integral", 1, 1024, flow.u, integral)
        return Plan(
            setup=flow.make_forcing(),
            reset=[flow.initialise(), residual],
            timed=[
                Loop(self.niter - 1, [lower, upper, residual]),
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
        source = flow.source(
            "lu/sweep.cu",
            DT=float(self.dt),
            OMEGA=float(self.omega),
            TILE_X=shape.x,
            TILE_Y=shape.y,
            MOVERS=shape.movers,
            FETCHES=shape.fetches,
            THREADS=shape.threads,
            HALO_SLOTS=slots,
            SHARED_BYTES=shape.shared_bytes,
        )
        return [
            source.launch(
                kernel,
                shape.tiles(flow.inner),
                shape.threads,
                *(flow.u, flow.work, halos, flow.counter),
                shared_bytes=shape.shared_bytes,
                traffic=fields * flow.field_bytes,
                flops=flops * shape.relaxations(flow.inner),
            )
            for kernel, fields, flops in SWEEPS
        ]


PROBLEM = LowerUpper
