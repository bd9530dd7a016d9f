"""The launch shapes of a ranking, by a fixed rule."""

from dataclasses import asdict, dataclass
from typing import Self

from ..limits import KIB, Limits

TUNE: dict[str, int] = {}


def power_of_two_within(bound: int) -> int:
    return 1 << max(bound, 1).bit_length() - 1


@dataclass(frozen=True)
class Shape:
    buckets: int
    stripe: int
    tile: int
    copies: int
    sort_threads: int
    sort_resident: int
    sort_blocks: int
    counters: int
    count_threads: int
    count_resident: int
    lanes: int
    loads: int
    narrow: int

    @classmethod
    def choose(cls, keys: int, values: int, limits: Limits) -> Self:
        t = TUNE.get
        values = max(values, 128)
        room = power_of_two_within(limits.shared_per_block - KIB)
        narrow = t("narrow", 0)
        spread = power_of_two_within(limits.multiprocessors)
        counters = min(room // 4, max(values // spread, 128))
        if "buckets" in TUNE:
            counters = values // TUNE["buckets"]
        buckets = min(values // counters, room // 16)
        tile = t("tile", min(keys, max(keys // spread, 1024), room // 8))
        sort_threads = t("sort_threads", min(512, max(tile // 8, 32)))
        copies = t("copies", min(32, room // 16 // buckets))
        copies = max(copies, 4 * sort_threads // buckets)
        sort_resident = t("sort_resident", 2)
        blocks = min(keys // tile, t("waves", 1) * sort_resident * limits.multiprocessors)
        lanes = t("lanes", min(max(tile // buckets // 32, 1), 32))
        return cls(
            buckets,
            values // buckets // 4,
            tile,
            copies,
            sort_threads,
            sort_resident,
            blocks,
            counters,
            t("count_threads", 1024),
            t("count_resident", 1),
            lanes,
            t("loads", 5),
            narrow,
        )

    @property
    def values(self) -> int:
        return 4 * self.stripe * self.buckets

    @property
    def slices(self) -> int:
        return self.values // self.counters

    @property
    def remainder_bytes(self) -> int:
        return 2 if 4 * self.stripe <= 2**16 else 4

    @property
    def sort_bytes(self) -> int:
        return 4 * self.buckets * self.copies + self.tile * self.remainder_bytes

    @property
    def count_bytes(self) -> int:
        return self.counters * (2 if self.narrow else 4)

    @property
    def defines(self) -> dict[str, int]:
        return {name.upper(): value for name, value in asdict(self).items()}
