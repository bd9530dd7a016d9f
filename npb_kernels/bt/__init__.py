"""BT: approximate factorisation into block-tridiagonal systems along each axis."""

from dataclasses import dataclass

import numpy as np

from ..cfd import Flow, FlowProblem
from ..limits import KIB, Limits
from ..plan import Buffer, Launch, Plan, ceil_div

WARP = 32
FACTOR_BYTES = 240  # a point's inverted block and its solution
ELIMINATION_FLOPS, SUBSTITUTION_FLOPS = 800, 140  # a point
RESIDENT = 8  # warps on a multiprocessor, at 255 registers a thread


def choose_segment(limits: Limits) -> int:
    """Points to a stored factor. Computing the others again pays where doubles are fast."""
    if limits.fp64_slowdown > 4:
        return 1
    room = limits.shared_per_multiprocessor // RESIDENT - KIB
    return min(4, 1 + room // (WARP * FACTOR_BYTES))


@dataclass(frozen=True)
class BlockTridiagonal(FlowProblem):
    name = "bt"
    revision = 1

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (3478.8 * n**3 - 17655.7 * n**2 + 28023.7 * n)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits)
        return flow.factorised_plan(self.niter, self._sweeps(flow, limits))

    def _sweeps(self, flow: Flow, limits: Limits) -> list[Launch]:
        segment = choose_segment(limits)
        warps = ceil_div(2 * flow.inner**2, WARP)
        blocks = ceil_div(warps, ceil_div(warps, RESIDENT * limits.multiprocessors))  # even shares
        segments = ceil_div(flow.inner // 2, segment)
        checkpoints = Buffer("checkpoints", blocks * segments * WARP * FACTOR_BYTES, np.uint8)
        source = flow.source("bt/sweep.cu", DT=float(self.dt), SEGMENT=segment, RESIDENT=RESIDENT)
        return [
            source.launch(
                f"sweep<{axis}>",
                blocks,
                WARP,
                *(flow.u, flow.work, checkpoints),
                shared_bytes=(segment - 1) * WARP * FACTOR_BYTES,
                traffic=(5 - 1 / segment) * flow.field_bytes
                + 2 * FACTOR_BYTES * flow.points / segment,
                flops=((2 - 1 / segment) * ELIMINATION_FLOPS + SUBSTITUTION_FLOPS) * flow.points,
            )
            for axis in range(3)
        ]


PROBLEM = BlockTridiagonal
