"""IS: the rank of every value among integer keys, by a bucket pass and a count."""

import functools
from dataclasses import dataclass

import numpy as np

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import MAX_ITERATIONS, require_integer
from ..plan import Buffer, Loop, Plan, Source, Upload, ceil_div
from ..verification import Check
from .shape import COUNT_THREADS, QUARTERS, Shape

TEST_KEYS = 5
THREADS = 256


@dataclass(frozen=True)
class IntegerSort(Problem):
    total_keys_log2: int
    max_key_log2: int
    niter: int
    test_index: tuple[int, ...] | None = None  # by default, evenly spaced from first to last

    name = "is"
    revision = 1
    tolerance = 0
    operation_type = "keys ranked"

    def __post_init__(self) -> None:
        require_integer("total_keys_log2", self.total_keys_log2, 2, 36)
        require_integer("max_key_log2", self.max_key_log2, 2, 31)
        # Iteration t stores the value t, and changes the key at t + niter.
        most = min(self.key_count // 2 - 1, 2**self.max_key_log2 - 1, MAX_ITERATIONS)
        require_integer("niter", self.niter, 1, most)
        if not isinstance(self.test_positions, tuple) or len(self.test_positions) != TEST_KEYS:
            raise ValueError(f"test_index must be {TEST_KEYS} positions, not {self.test_index!r}")
        for position in self.test_positions:
            require_integer("each test_index", position, 0, self.key_count - 1)

    @property
    def key_count(self) -> int:
        return 1 << self.total_keys_log2

    @property
    def test_positions(self) -> tuple[int, ...]:
        if self.test_index is not None:
            return self.test_index
        return tuple(i * (self.key_count - 1) // (TEST_KEYS - 1) for i in range(TEST_KEYS))

    @property
    def operations(self) -> float:
        return float(self.niter * self.key_count)

    def plan(self, limits: Limits) -> Plan:
        count = self.key_count
        shape = Shape.choose(count, 2**self.max_key_log2, limits)
        sizes = {"KEYS_LOG2": self.total_keys_log2, "VALUES_LOG2": self.max_key_log2}
        drawing = Source.of("is_/keys.cu", **sizes)
        sorting = Source.of("is_/sort.cu", **sizes, **shape.defines, NITER=self.niter)
        counting = Source.of("is_/count.cu", **sizes, **shape.defines)
        checking = Source.of("is_/verify.cu", **sizes)

        rank_type = np.uint32 if count < 2**32 else np.uint64
        exact = functools.partial(Buffer, digest="exact")
        keys = exact("keys", count, np.uint32, kept=True)  # `reset` undoes the changes
        test_index = Buffer("test_index", TEST_KEYS, np.int64, kept=True)
        # Remainders, which atomics place within their bucket, and at last the placed keys.
        scratch = Buffer("scratch", count, np.uint32, digest="unordered")
        starts = exact("starts", count // shape.tile * (shape.buckets + 1), np.uint16)
        quarter_counts = exact("quarter_counts", QUARTERS * shape.sort_blocks, np.uint64)
        stripe_totals = exact("stripe_totals", QUARTERS * shape.slices, np.uint64)
        table = exact("table", shape.values, rank_type)
        ranks = Buffer("ranks", self.niter * TEST_KEYS, rank_type)
        tickets = exact("tickets", 1, np.uint64)
        findings = Buffer("findings", 4 + TEST_KEYS, np.uint64)

        between = (tickets, keys, scratch, starts, quarter_counts)
        sorted_bytes = count * shape.remainder_bytes + starts.nbytes
        sort = sorting.launch(
            "sort_tiles",
            shape.sort_blocks,
            shape.sort_threads,
            *between,
            shared_bytes=shape.sort_bytes,
            traffic=keys.nbytes + sorted_bytes,
        )
        tally = counting.launch(
            "count_slices",
            shape.slices,
            COUNT_THREADS,
            *(*between, stripe_totals, test_index, table, ranks),
            shared_bytes=shape.count_bytes,
            traffic=sorted_bytes + table.nbytes,
        )
        grid = min(8 * limits.multiprocessors, ceil_div(count, 16 * THREADS)), THREADS
        return Plan(
            setup=[
                drawing.launch("draw_keys", *grid, count, keys),
                Upload(test_index, lambda: np.array(self.test_positions)),
            ],
            reset=[
                drawing.launch("draw_keys", 1, THREADS, 2 * self.niter + 1, keys),
                drawing.launch("clear_tickets", 1, 1, tickets),
            ],
            timed=[Loop(self.niter, [sort, tally])],
            finish=[
                checking.launch("clear_placed_keys", *grid, keys, test_index, scratch, findings),
                checking.launch("sum_ranks", *grid, table, findings),
                checking.launch("place_keys", *grid, keys, table, scratch),
                checking.launch("check_order", *grid, scratch, findings),
            ],
            results=[ranks, findings],
        )

    def values(self, results: Results) -> Values:
        low, high, out_of_order, lost, *test_keys = results["findings"].tolist()
        return {
            "ranks": results["ranks"].reshape(self.niter, TEST_KEYS).tolist(),
            "rank_sum": (high << 18) + low,
            "test_keys": test_keys,
            "keys_out_of_order": out_of_order,
            "keys_lost": lost,
        }

    def checks(self, values: Values, expected: Values) -> list[Check]:
        return super().checks(values, {**expected, "keys_out_of_order": 0, "keys_lost": 0})


PROBLEM = IntegerSort
