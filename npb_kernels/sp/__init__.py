"""SP: approximate factorisation, diagonalised into scalar pentadiagonal systems along each axis."""

from dataclasses import dataclass, replace

import numpy as np

from ..cfd import Flow, FlowProblem
from ..limits import Limits
from ..plan import Buffer, Plan, ceil_div
from .tiling import choose_lag, choose_tiling, has_slow_fp64

ALIGNMENT = 16  # points, which starts each row on a line of the cache
SWEEP_FLOPS = (176, 157, 216)  # a point, along each axis
REPEATED_FLOPS = 33  # more, where each of three lanes factorises the system that they share


@dataclass(frozen=True)
class ScalarPentadiagonal(FlowProblem):
    name = "sp"
    revision = 2

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (881.174 * n**3 - 4683.91 * n**2 + 11484.5 * n - 19272.4)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits, alignment=ALIGNMENT)
        tiling = choose_tiling(flow.inner, limits)
        lag = choose_lag(tiling, limits)
        running = tiling.resident * limits.multiprocessors
        fits_l2 = 3 * flow.field_bytes <= limits.l2_bytes
        # Below eight lines, three lanes share a system. One can factorise it for all, which is
        # slower but saves arithmetic, if the halves of a line have as many pairs of points.
        shared = tiling.lines < 8
        owner_factorises = shared and has_slow_fp64(limits) and flow.inner % 4 != 1
        repeated_flops = REPEATED_FLOPS if shared and not owner_factorises else 0
        source = flow.source(
            "sp/sweep.cu",
            DT=float(self.dt),
            LINES=tiling.lines,
            PITCH=tiling.pitch,
            THREADS=tiling.threads,
            RESIDENT=tiling.resident,
            ON_CHIP=tiling.on_chip,
            WORKSPACE_BYTES=tiling.workspace_bytes,
            PREFETCH_LAYERS=0 if fits_l2 else ceil_div(running, 8 * tiling.per_layer),
            LAG_LAYERS=lag,
            OWNER_FACTORISES=owner_factorises,
        )
        blocks = tiling.per_layer * flow.inner
        shared_bytes, overflow_bytes = tiling.workspace_bytes, 1
        if not tiling.on_chip:
            blocks = min(blocks, running)
            shared_bytes, overflow_bytes = 0, blocks * tiling.workspace_bytes
        overflow = Buffer("overflow", overflow_bytes, np.uint8)
        sweeps = [
            source.launch(
                f"sweep<{axis}>",
                blocks,
                tiling.threads,
                *(flow.u, flow.work, overflow),
                shared_bytes=shared_bytes,
                traffic=3 * flow.field_bytes,
                flops=(flops + repeated_flops) * flow.points,
            )
            for axis, flops in enumerate(SWEEP_FLOPS)
        ]
        if not lag:
            return flow.factorised_plan(self.niter, sweeps)

        finished = Buffer("finished", self.n, np.int32, digest="exact")
        along_x_and_y = source.launch(
            "sweep_x_and_y",
            2 * tiling.per_layer * (flow.inner + lag),
            tiling.threads,
            *(flow.u, flow.work, flow.counter, finished),
            shared_bytes=shared_bytes,
            traffic=4 * flow.field_bytes,  # of six: L2 serves two thirds of the second sweep's
            flops=sweeps[0].flops + sweeps[1].flops,
        )
        plan = flow.factorised_plan(self.niter, [along_x_and_y, sweeps[2]])
        return replace(plan, reset=[*plan.reset, source.launch("clear_counts", 1, 256, finished)])


PROBLEM = ScalarPentadiagonal
