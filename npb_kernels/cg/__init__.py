"""CG: an eigenvalue of a random sparse matrix, by inverse iteration with conjugate gradients."""

from dataclasses import dataclass

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import require_integer, require_iterations, require_number
from ..plan import Buffer, Launch, Loop, Plan, Source, ceil_div
from .layout import TUNE, Layout
from .matrix import assemble

STEPS = 25  # of CG, in each outer iteration


@dataclass(frozen=True)
class ConjugateGradient(Problem):
    na: int  # the matrix's order
    nonzer: int  # random elements in each of the vectors whose outer products it sums
    niter: int
    shift: float
    rcond: float = 0.1

    name = "cg"
    revision = 1
    tolerance = 1e-10

    def __post_init__(self) -> None:
        require_integer("na", self.na, 1, 2**26)
        require_integer("nonzer", self.nonzer, 1, min(self.na, 1000, (2**31 - 1) // self.na - 2))
        require_iterations(self.niter)
        require_number("shift", self.shift)
        require_number("rcond", self.rcond, above=0)

    @property
    def operations(self) -> float:
        row = self.nonzer * (self.nonzer + 1)
        return 2.0 * self.niter * self.na * (3 + row + STEPS * (5 + row) + 3)

    def plan(self, limits: Limits) -> Plan:
        na = self.na
        layout = Layout.choose(na, self.nonzer, limits)
        matrix = assemble(na, self.nonzer, self.rcond, self.shift, layout, limits)
        threads = TUNE.get("vt", 256 if na < 40000 else 1024)
        blocks = ceil_div(layout.span, threads)
        length = blocks * threads
        shape = {"LENGTH": length, "VECTOR_THREADS": threads}
        matrix_bytes = layout.entries * layout.entry_bytes
        kept = min(256, int(256 * TUNE.get("keep", 20) * 1e6 / matrix_bytes))
        knobs = {k.upper(): TUNE.get(k, v) for k, v in dict(hint=0, ahead=0, ahead_all=1, double=0, hoist=0, noclose=0, per_sm=1, **{"async": 0}).items()}
        products = Source.of("cg/product.cu", KEPT=kept, **knobs, **shape, **layout.defines)
        vectors = Source.of("cg/vectors.cu", NA=na, GROUPS=layout.groups, PARTS=layout.parts, **shape)

        x, z, r = (Buffer(name, length) for name in "xzr")
        directions = [Buffer("p_even", length), Buffer("p_odd", length)]
        q_parts = Buffer("q_parts", layout.parts * length)
        rr_shares, pq_shares = Buffer("rr_shares", blocks), Buffer("pq_shares", layout.blocks)
        norm_shares = Buffer("norm_shares", 3 * blocks)
        rho, report = Buffer("rho", STEPS), Buffer("report", 2)

        def sweep(kernel: str, *arguments: Buffer | float, passes: int, flops: int) -> Launch:
            return vectors.launch(
                kernel, blocks, threads, *arguments, traffic=8 * na * passes, flops=flops * na
            )

        def product(kernel: str, *arguments: Buffer | int, passes: int, flops: int) -> Launch:
            return products.launch(
                kernel,
                layout.blocks,
                layout.threads,
                *(*matrix.storage, *arguments, q_parts, pq_shares),
                shared_bytes=layout.shared_bytes,
                traffic=matrix_bytes + 8 * na * (passes + layout.parts),
                flops=2 * layout.entries + flops * na,
            )

        def cg_step(step: int) -> list[Launch]:
            old_p, p = directions[step % 2], directions[1 - step % 2]
            turn = (step, rr_shares, rho, r, old_p, p)
            if TUNE.get("fused", na < 40000):
                launches = [product("turn_and_multiply", *turn, passes=3, flops=4)]
            else:
                launches = [
                    sweep("turn", *turn, passes=3, flops=2),
                    product("multiply", p, passes=1, flops=2),
                ]
            advance = (step, pq_shares, rho, p, q_parts, z, r, rr_shares)
            return [*launches, sweep("advance", *advance, passes=5 + layout.parts, flops=6)]

        solver = (x, z, r, directions[0], rr_shares)
        iteration = [
            *(launch for step in range(STEPS) for launch in cg_step(step)),
            product("multiply", z, passes=1, flops=2),
            sweep("measure", x, z, q_parts, norm_shares, passes=2 + layout.parts, flops=7),
            sweep("normalise", float(self.shift), norm_shares, report, *solver, passes=5, flops=3),
        ]
        return Plan(
            setup=matrix.setup,
            reset=[vectors.launch("fill_ones", blocks, threads, x), vectors.launch("fill_ones", blocks, threads, directions[1])],
            timed=[sweep("begin", *solver, passes=4, flops=2), Loop(self.niter, iteration)],
            results=[report, matrix.nnz],
        )

    def values(self, results: Results) -> Values:
        zeta, rnorm = results["report"].tolist()
        return {"zeta": zeta, "rnorm": rnorm, "nnz": int(results["nnz"][0])}


PROBLEM = ConjugateGradient
