"""EP: Gaussian deviates by Marsaglia's polar method, summed and counted by square annulus."""

from dataclasses import dataclass

import numpy as np

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import require_integer
from ..plan import Buffer, Plan, Source, ceil_div

SUMS = ("sx", "sy", "sx_abs", "sy_abs")
ANNULI = 10
THREADS = 256
RESIDENT = 3  # blocks on a multiprocessor
PAIRS_PER_CHUNK = 16
FLOPS_PER_PAIR = 37  # with no branch, a rejected pair costs as much as an accepted one

# About 0.15 s on a GeForce multiprocessor, well inside a display's watchdog.
CHUNKS_PER_MULTIPROCESSOR_AND_LAUNCH = 2**21


@dataclass(frozen=True)
class EmbarrassinglyParallel(Problem):
    m: int  # 2**m pairs

    name = "ep"
    revision = 1
    tolerance = 1e-8
    operation_type = "Random numbers generated"

    def __post_init__(self) -> None:
        require_integer("m", self.m, 16, 44)

    @property
    def operations(self) -> float:
        return float(2 ** (self.m + 1))

    def plan(self, limits: Limits) -> Plan:
        chunks = 2**self.m // PAIRS_PER_CHUNK
        per_launch = limits.multiprocessors * CHUNKS_PER_MULTIPROCESSOR_AND_LAUNCH
        blocks = min(RESIDENT * limits.multiprocessors, ceil_div(chunks, THREADS))
        source = Source.of(
            "ep/gaussian.cu",
            THREADS=THREADS,
            RESIDENT=RESIDENT,
            BLOCKS=blocks,
            PAIRS_PER_CHUNK=PAIRS_PER_CHUNK,
        )
        totals = Buffer("totals", len(SUMS) + ANNULI)
        partials = Buffer("partials", totals.count * blocks)
        arrivals = Buffer("arrivals", 1, np.uint32)
        spans = [(first, min(first + per_launch, chunks)) for first in range(0, chunks, per_launch)]
        return Plan(
            reset=[source.launch("clear_totals", 1, totals.count, totals, arrivals)],
            timed=[
                source.launch(
                    "tally_deviates",
                    blocks,
                    THREADS,
                    *(first, end, partials, arrivals, totals),
                    flops=(end - first) * PAIRS_PER_CHUNK * FLOPS_PER_PAIR,
                )
                for first, end in spans
            ],
            results=[totals],
        )

    def values(self, results: Results) -> Values:
        sums, tallies = np.split(results["totals"], [len(SUMS)])
        counts = [int(count) for count in np.nan_to_num(tallies, nan=-1)]
        return {
            **dict(zip(SUMS, sums.tolist(), strict=True)),
            "counts": counts,
            "pairs": sum(counts),
        }


PROBLEM = EmbarrassinglyParallel
