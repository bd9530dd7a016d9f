"""CG: an eigenvalue of a random sparse matrix, by inverse iteration with conjugate gradients."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import require_integer, require_iterations, require_number
from ..plan import Buffer, Launch, Loop, Plan, Source, ceil_div
from .layout import Layout
from .matrix import Matrix, assemble

STEPS = 25  # of CG, in each outer iteration
# Two would do. But L2's latency depends on the address, so the time would differ between processes.
SHARE_PLACES = 16
L2_SHARE = 0.3  # for the matrix to stay in; any more pushes out the vectors


@dataclass(frozen=True)
class ConjugateGradient(Problem):
    na: int  # the matrix's order
    nonzer: int  # random elements in each of the vectors whose outer products it sums
    niter: int
    shift: float
    rcond: float

    name = "cg"
    revision = 2
    tolerance = 1e-10
    former_kernel_names: ClassVar[Mapping[str, str]] = {
        "begin": "begin_solve",
        "turn": "update_direction",
        "turn_and_multiply": "update_direction_and_multiply",
        "advance": "update_solution",
        "measure": "compute_norms",
    }

    def __post_init__(self) -> None:
        require_integer("na", self.na, 1, 2**26)
        # The vectors' elements and the matrix's bundles are numbered in 32 bits.
        most = min(self.na, (2**31 - 1) // self.na - 2, math.isqrt(2**39 // self.na))
        require_integer("nonzer", self.nonzer, 1, most)
        require_iterations(self.niter)
        require_number("shift", self.shift)
        require_number("rcond", self.rcond, above=0)

    @property
    def operations(self) -> float:
        row = self.nonzer * (self.nonzer + 1)
        return 2.0 * self.niter * self.na * (3 + row + STEPS * (5 + row) + 3)

    def plan(self, limits: Limits) -> Plan:
        layout = Layout.choose(self.na, self.nonzer, limits)
        held = layout.in_registers(limits)
        matrix = assemble(self.na, self.nonzer, self.rcond, self.shift, held or layout, limits)
        return (
            self._held_plan(held, matrix) if held else self._streamed_plan(layout, matrix, limits)
        )

    def _held_plan(self, layout: Layout, matrix: Matrix) -> Plan:
        """A launch for each outer iteration, which reads the matrix once."""
        owned = layout.elements_per_block
        length = owned * layout.blocks
        source = Source.of(
            "cg/iteration.cu",
            NA=self.na,
            STEPS=STEPS,
            OWNED=owned,
            SHARE_PLACES=SHARE_PLACES,
            HELD=layout.packets_per_thread,
            CACHED_BUNDLES=layout.bundles,
            **layout.defines,
        )
        x, report = Buffer("x", length), Buffer("report", 2)
        places = (1 + layout.parts) * length + SHARE_PLACES * layout.threads
        messages = Buffer("messages", 2 * places, np.uint64, digest="exact")
        vector_flops = 6 * self.na + 2 * layout.blocks * (layout.width + 2 * layout.rows)
        iteration = source.launch(
            "solve_and_normalise",
            layout.blocks,
            layout.threads,
            *matrix.storage,
            *(float(self.shift), x, messages, report),
            shared_bytes=layout.shared_bytes,
            traffic=layout.matrix_bytes + 2 * (x.nbytes + messages.nbytes),
            flops=(STEPS + 1) * (2 * layout.entries + vector_flops),
            cooperative=True,
        )
        return Plan(
            setup=matrix.setup,
            reset=[source.launch("reset_vector", layout.blocks, owned, x)],
            timed=[Loop(self.niter, [iteration])],
            results=[report, matrix.nnz],
        )

    def _streamed_plan(self, layout: Layout, matrix: Matrix, limits: Limits) -> Plan:
        """Two or three launches for each step of CG."""
        na = self.na
        threads = 256 if layout.fused else 512
        blocks = ceil_div(layout.span, threads)
        length = blocks * threads
        cached = int(L2_SHARE * limits.l2_bytes / (layout.blocks * layout.bundle_bytes))
        shape = {"LENGTH": length, "VECTOR_THREADS": threads, **layout.defines}
        products = Source.of("cg/product.cu", CACHED_BUNDLES=cached, **shape)
        vectors = Source.of("cg/vectors.cu", NA=na, **shape)

        x, z, r, p = (Buffer(name, length) for name in "xzrp")
        other_p = Buffer("other_p", length) if layout.fused else p
        q_parts = Buffer("q_parts", layout.parts * length)
        rr_shares, pq_shares = Buffer("rr_shares", blocks), Buffer("pq_shares", layout.blocks)
        norm_shares = Buffer("norm_shares", 3 * blocks)
        rho, report = Buffer("rho", STEPS), Buffer("report", 2)

        def sweep(kernel: str, *arguments: Buffer | float, passes: int, flops: int) -> Launch:
            """`passes` counts the vectors read or written, and `flops` are for each element."""
            return vectors.launch(
                kernel,
                blocks,
                threads,
                *arguments,
                traffic=8 * na * passes,
                flops=flops * na,
                early=True,
            )

        def product(kernel: str, *arguments: Buffer | int, passes: int, flops: int) -> Launch:
            return products.launch(
                kernel,
                layout.blocks,
                layout.threads,
                *(*matrix.storage, *arguments, q_parts, pq_shares),
                shared_bytes=layout.shared_bytes,
                traffic=layout.matrix_bytes + 8 * na * (passes + layout.parts),
                flops=2 * layout.entries + flops * na,
                early=True,
            )

        def cg_step(step: int) -> Iterator[Launch]:
            old_p, new_p = (other_p, p) if step % 2 else (p, other_p)
            direction = (step, rr_shares, rho, r, old_p)
            if layout.fused:
                yield product("update_direction_and_multiply", *direction, new_p, passes=3, flops=4)
            else:
                yield sweep("update_direction", *direction, passes=3, flops=2)
                yield product("multiply", p, passes=1, flops=2)
            solution = (step, pq_shares, rho, new_p, q_parts, z, r, rr_shares)
            yield sweep("update_solution", *solution, passes=5 + layout.parts, flops=6)

        solver = (x, z, r, p, rr_shares)
        iteration = [
            *(launch for step in range(STEPS) for launch in cg_step(step)),
            product("multiply", z, passes=1, flops=2),
            sweep("compute_norms", x, z, q_parts, norm_shares, passes=2 + layout.parts, flops=7),
            sweep("normalise", float(self.shift), norm_shares, report, *solver, passes=5, flops=3),
        ]
        return Plan(
            setup=matrix.setup,
            reset=[vectors.launch("reset_vectors", blocks, threads, x, other_p)],
            timed=[sweep("begin_solve", *solver, passes=4, flops=2), Loop(self.niter, iteration)],
            results=[report, matrix.nnz],
        )

    def values(self, results: Results) -> Values:
        zeta, rnorm = results["report"].tolist()
        return {"zeta": zeta, "rnorm": rnorm, "nnz": int(results["nnz"][0])}


PROBLEM = ConjugateGradient
