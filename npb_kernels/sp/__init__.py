"""SP: approximate factorisation, diagonalised into scalar pentadiagonal systems along each axis."""

from dataclasses import dataclass

import numpy as np

from ..cfd import Flow, FlowProblem
from ..limits import KIB, Limits
from ..plan import Buffer, Launch, Plan, ceil_div, round_up

THREADS = 256
SLOT_BYTES = 88  # a point's five waves and the two bands of its three systems
SWEEP_FLOPS = (173, 154, 215)  # a point, along each axis


@dataclass(frozen=True)
class ScalarPentadiagonal(FlowProblem):
    name = "sp"
    revision = 1

    @property
    def operations(self) -> float:
        n = self.n
        return self.niter * (881.174 * n**3 - 4683.91 * n**2 + 11484.5 * n - 19272.4)

    def plan(self, limits: Limits) -> Plan:
        flow = Flow(self.n, self.dt, limits)
        return flow.factorised_plan(self.niter, self._sweeps(flow, limits))

    def _sweeps(self, flow: Flow, limits: Limits) -> list[Launch]:
        pitch = round_up(flow.inner - 2, 4) + 2

        def resident(lines: int) -> int:
            shared = lines * pitch * SLOT_BYTES
            fits = shared <= limits.shared_per_block
            return limits.shared_per_multiprocessor // (shared + KIB) if fits else 0

        # Eight lines fill the solving warps. A second block moves data while the first solves.
        choices = [(8, 2), (4, 2), (4, 1)]
        lines = next((lines for lines, blocks in choices if resident(lines) >= blocks), None)
        on_chip = lines is not None
        lines = lines or 16
        workspace = lines * pitch * SLOT_BYTES
        tiles = ceil_div(flow.inner, lines) * flow.inner
        blocks = tiles if on_chip else min(tiles, 2 * limits.multiprocessors)
        overflow = Buffer("overflow", 1 if on_chip else blocks * workspace, np.uint8)
        source = flow.source(
            "sp/sweep.cu",
            DT=float(self.dt),
            LINES=lines,
            PITCH=pitch,
            THREADS=THREADS,
            RESIDENT=min(resident(lines), limits.threads_per_multiprocessor // THREADS, 4)
            if on_chip
            else 2,
            ON_CHIP=on_chip,
            WORKSPACE_BYTES=workspace,
        )
        return [
            source.launch(
                f"sweep<{axis}>",
                blocks,
                THREADS,
                *(flow.u, flow.work, overflow),
                shared_bytes=workspace if on_chip else 0,
                traffic=3 * flow.field_bytes,
                flops=flops * flow.points,
            )
            for axis, flops in enumerate(SWEEP_FLOPS)
        ]


PROBLEM = ScalarPentadiagonal
