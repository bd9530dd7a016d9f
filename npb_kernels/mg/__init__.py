"""MG: V-cycles of multigrid for Poisson's equation on a periodic cube."""

from dataclasses import dataclass

import numpy as np

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import require_iterations, require_number, require_power_of_two
from ..plan import Buffer, Launch, Loop, Plan, Source, Upload, ceil_div, round_up

SMOOTHER_A = (-3 / 8, 1 / 32, -1 / 64, 0.0)  # for classes S, W and A
SMOOTHER_B = (-3 / 17, 1 / 33, -1 / 61, 0.0)  # for every other problem
CANDIDATES = 1024
COARSEST = 8

FUSED = False
# rows, warps, blocks, prefetch, late, depth
BOTH = (4, 8, 1, 0, 0, 0, 0, 0)
UP = (4, 8, 1, 0, 0, 0, 0, 0)
DOWN = (4, 8, 2, 0, 0, 0, 0, 0)
MID = (4, 8, 1, 0, 0, 0, 0, 0)
SMALL = (2, 8, 2, 0, 0, 0, 0, 0)
SMALL_N = 64


@dataclass(frozen=True)
class MultiGrid(Problem):
    n: int
    niter: int
    smoother: tuple[float, ...] | None = None

    name = "mg"
    revision = 1
    tolerance = 1e-8

    def __post_init__(self) -> None:
        require_power_of_two("n", self.n, 8, 4096)
        require_iterations(self.niter)
        if self.smoother is None:
            small_class = self.n in (32, 128, 256) and self.niter == 4
            object.__setattr__(self, "smoother", SMOOTHER_A if small_class else SMOOTHER_B)
        if not isinstance(self.smoother, tuple) or len(self.smoother) != 4:
            raise ValueError(f"smoother must be four numbers, not {self.smoother!r}")
        for weight in self.smoother:
            require_number("smoother", weight)

    @property
    def operations(self) -> float:
        return 58.0 * self.niter * self.n**3

    def plan(self, limits: Limits) -> Plan:
        n = self.n
        names = ("S_CENTRE", "S_FACE", "S_EDGE", "S_CORNER")
        defines = {"N": n, **dict(zip(names, map(float, self.smoother)))}
        sizes = [n >> k for k in range(1, n.bit_length()) if n >> k >= min(COARSEST, n // 2)]
        r = {m: Buffer(f"r{m}", m**3) for m in sizes}
        u = {m: Buffer(f"u{m}", m**3) for m in sizes}
        us = Buffer("u", n**3), Buffer("other u", n**3)
        charges = Buffer("charges", 80, np.int32, kept=True)
        candidates, count = (
            Buffer("candidates", CANDIDATES, np.int64),
            Buffer("count", 1, np.uint32),
        )
        arrivals, partials = Buffer("arrivals", 1, np.uint32), Buffer("partials", 2**16)
        first, last = Buffer("first norms", 2), Buffer("norms", 2)

        def march(kernel, config, m, halo, *arguments, traffic):
            rows, warps, blocks, prefetch, late, depth, asy, shuf = config if m > SMALL_N else SMALL
            source = Source.of(
                "mg/correct.cu" if kernel == "correct" else "mg/march.cu",
                **defines,
                ROWS=rows,
                WARPS=warps,
                BLOCKS=blocks,
                PREFETCH=prefetch,
                LATE=late,
                ASYNC=asy,
                SHUF=shuf,
            )
            gx, gy = (
                ceil_div(
                    ceil_div(m, rows * warps - 2 * halo) * (m + 2 * halo) - 2 * halo, 64 - 2 * halo
                ),
                1,
            )
            resident = blocks * limits.multiprocessors
            depth = depth or min(
                range(2, m + 1, 2),
                key=lambda d: ceil_div(gx * gy * ceil_div(m, d), resident) * (d + 2 * halo + 2),
            )
            return source.launch(
                kernel,
                (gx, gy, ceil_div(m, depth)),
                32 * warps,
                depth,
                *arguments,
                traffic=traffic * m**3,
                shared_bytes=asy * rows * warps * 512,
            )

        def finest(c, re, me, old, new, norms):
            config = BOTH if c and (re or me) else UP if c else DOWN
            return march(
                f"finest<{c},{re},{me}>",
                config,
                n,
                2 * c + 2 * (re or me),
                charges,
                old,
                u[n // 2],
                new,
                r[n // 2],
                partials,
                arrivals,
                norms,
                traffic=8 + 9 * c + re,
            )

        coarse = Source.of("mg/coarse.cu", **defines)
        low = sizes[-1]
        cycle = [
            *(
                coarse.launch(
                    f"restrict_residual<{m}>", m**3 // 256, 256, r[2 * m], r[m], traffic=72 * m**3
                )
                for m in sizes[1:]
            ),
            coarse.launch(f"solve_coarsest<{low}>", 1, low**3, r[low], u[low]),
            *(
                march("correct", MID, m, 2, m, r[m], u[m // 2], u[m], traffic=17)
                for m in sizes[-2::-1]
            ),
        ]

        def iteration(k, final=0):
            old, new = us[k % 2], us[1 - k % 2]
            if FUSED:
                return [*cycle, finest(1, 1 - final, final, old, new, last)]
            return [
                *cycle,
                finest(1, 0, 0, old, new, last),
                finest(0, 1 - final, final, new, old, last),
            ]

        pairs, odd = divmod(self.niter - 1, 2)
        setup = Source.of("mg/charges.cu", N=n, CANDIDATES=CANDIDATES)
        blocks = min(8 * limits.multiprocessors, n**3 // 256)
        return Plan(
            setup=[
                Upload(count, lambda: np.zeros(1)),
                setup.launch("find_candidates", blocks, 256, candidates, count),
                setup.launch("place_charges", 1, CANDIDATES, candidates, count, charges),
            ],
            reset=[coarse.launch("clear", blocks, 256, us[0], arrivals)],
            timed=[
                finest(0, 1, 1, *us, first),
                *([Loop(pairs, iteration(0) + iteration(1))] if pairs else []),
                *(iteration(0) if odd else []),
                *iteration(odd, 1),
            ],
            results=[first, last],
        )

    def values(self, results: Results) -> Values:
        rnm2, rnmu = results["norms"].tolist()
        old2, oldu = results["first norms"].tolist()
        return {"rnm2": rnm2, "rnmu": rnmu, "initial_rnm2": old2, "initial_rnmu": oldu}


PROBLEM = MultiGrid
