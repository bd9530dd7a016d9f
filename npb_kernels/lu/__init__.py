"""LU: symmetric successive over-relaxation, a lower and an upper triangular sweep a step."""

from dataclasses import dataclass

import numpy as np

from ..benchmark import Results, Values
from ..cfd import COMPONENTS, POINT_BYTES, Flow, FlowProblem
from ..limits import Limits
from ..parameters import require_number
from ..plan import Buffer, Launch, Loop, Plan, ceil_div

TILE_X, TILE_Y = 8, 8
STAGES = 4  # planes on chip or on their way
RESIDENT = 4  # blocks on a multiprocessor
COURIERS = 2  # warps
SWEEP_FLOPS = 195  # a point


@dataclass(frozen=True)
class LowerUpper(FlowProblem):
    omega: float = 1.2

    name = "lu"
    revision = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("omega", self.omega, above=0, below=2)

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (1984.77 * n**3 - 10923.3 * n**2 + 27770.9 * n - 144010)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits, skewed=True)
        lower, upper, last_upper = self._sweeps(flow)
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

    def _sweeps(self, flow: Flow) -> list[Launch]:
        cells = TILE_X * TILE_Y
        shared_bytes = (2 * STAGES * cells + 2 * (2 * cells + TILE_X + TILE_Y)) * POINT_BYTES
        threads = cells + cells // 2 + 32 * COURIERS
        letterboxes = 2 * (2 * self.n) * self.n * COMPONENTS
        mail = Buffer("mail", 2 * letterboxes, np.uint64)  # poisoned, it is addressed to no tile
        source = flow.source(
            "lu/sweep.cu",
            DT=float(self.dt),
            OMEGA=float(self.omega),
            TILE_X=TILE_X,
            TILE_Y=TILE_Y,
            STAGES=STAGES,
            RESIDENT=RESIDENT,
            THREADS=threads,
            COURIERS=COURIERS,
            LETTERBOXES=letterboxes,
            SHARED_BYTES=shared_bytes,
        )
        return [
            source.launch(
                kernel,
                ceil_div(flow.inner, TILE_X) * ceil_div(flow.inner, TILE_Y),
                threads,
                *(flow.u, flow.work, mail, flow.counter),
                shared_bytes=shared_bytes,
                traffic=fields * flow.field_bytes,
                flops=SWEEP_FLOPS * flow.points,
            )
            for kernel, fields in [("sweep<1>", 3), ("sweep<-1>", 3), ("sweep<-1, true>", 4)]
        ]


PROBLEM = LowerUpper
