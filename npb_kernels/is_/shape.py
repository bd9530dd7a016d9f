"""The launch shapes of a ranking, by a fixed rule. buckets.cuh explains the terms."""

from dataclasses import asdict, dataclass
from typing import Self

from ..limits import KIB, Limits

QUARTERS = 4
COUNT_THREADS = 1024
FEWEST_COUNTERS = 128  # four for each warp to turn into ranks
SMALLEST_TILE = 1024


def power_of_two_within(bound: int) -> int:
    return 1 << max(bound, 1).bit_length() - 1


@dataclass(frozen=True)
class Shape:
    buckets: int
    stripe: int  # values that a bucket has in each quarter
    remainder_bytes: int
    tile: int  # keys that a block sorts at a time
    copies: int  # of each bucket's cursor, so that a warp's lanes do not collide
    sort_threads: int
    sort_blocks: int
    counters: int  # values that one block counts
    lanes: int  # threads that share one bucket's run in a tile

    @classmethod
    def choose(cls, keys: int, values: int, limits: Limits) -> Self:
        """Few buckets and large tiles make long runs. There must be enough to fill the card."""
        values = max(values, FEWEST_COUNTERS)
        room = power_of_two_within(limits.shared_per_block - KIB)
        spread = power_of_two_within(limits.multiprocessors)
        counters = min(room // 4, max(values // spread, FEWEST_COUNTERS))
        buckets = min(values // counters, room // 16)
        remainder_bytes = 2 if values // buckets <= 2**16 else 4
        # Half of the room for the sorted tile, and a quarter for the cursors.
        tile = min(keys, max(keys // spread, SMALLEST_TILE), room // 2 // remainder_bytes, 2**15)
        sort_threads = min(max(tile // 8, 32), 1024)
        vectors_in_run = tile // buckets * remainder_bytes // 16
        return cls(
            buckets=buckets,
            stripe=values // buckets // QUARTERS,
            remainder_bytes=remainder_bytes,
            tile=tile,
            copies=max(min(32, room // 16 // buckets), 4 * sort_threads // buckets),
            sort_threads=sort_threads,
            sort_blocks=min(keys // tile, limits.multiprocessors),
            counters=counters,
            lanes=min(max(vectors_in_run // 2, 1), 32),
        )

    @property
    def values(self) -> int:
        return QUARTERS * self.stripe * self.buckets

    @property
    def slices(self) -> int:
        return self.values // self.counters

    @property
    def sort_bytes(self) -> int:
        return 4 * self.buckets * self.copies + max(self.tile * self.remainder_bytes, 16)

    @property
    def count_bytes(self) -> int:
        return 4 * (self.counters + 1)

    @property
    def defines(self) -> dict[str, int]:
        own = {name.upper(): value for name, value in asdict(self).items()}
        return own | {"COUNT_THREADS": COUNT_THREADS}
