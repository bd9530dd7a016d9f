"""Cuts the matrix into cells that suit a device. layout.cuh describes the storage."""

import math
from dataclasses import dataclass
from typing import Self

from ..limits import KIB, Limits
from ..plan import ceil_div, round_up

PACKET_ENTRIES = 8
BUNDLE_ENTRIES = 32 * PACKET_ENTRIES
TUNE: dict[str, int] = {}


@dataclass(frozen=True)
class Layout:
    entries: int  # an upper bound, and a close one
    groups: int  # of rows
    rows: int  # in a group
    parts: int  # blocks that share a group's width
    tiles: int  # cells that a block takes in turn
    width: int  # of a cell
    threads: int
    gap_bits: int

    @classmethod
    def choose(cls, na: int, nonzer: int, limits: Limits) -> Self:
        entries = na * min(na, nonzer * (nonzer + 1) + 1)
        per_sm = TUNE.get("per_sm", 1)
        slots = limits.multiprocessors * per_sm
        packets = ceil_div(entries, PACKET_ENTRIES)
        threads = TUNE.get("threads", min(1024 if limits.shared_per_block > 100 * KIB else 512, max(128, round_up(ceil_div(packets, slots), 32))))
        blocks = TUNE.get("blocks", min(slots, ceil_div(packets, threads)))
        room = (min(limits.shared_per_block, TUNE.get("kib", 195) * KIB) - 12 * threads - 512) // 8
        parts = TUNE.get("parts", 1)
        groups = blocks // parts
        groups *= ceil_div(na, groups * (room // 2))
        rows = round_up(ceil_div(na, groups), 4)
        tiles = TUNE.get("tiles", ceil_div(na, parts * (room - rows - 16)))
        width = round_up(ceil_div(na, parts * tiles), 16)
        gap_bits = TUNE.get("bits", min(32, round_up(math.ceil(math.log2(5 * na * na / entries)), 4)))
        return cls(entries, ceil_div(na, rows), rows, parts, tiles, width, threads, gap_bits)

    @property
    def blocks(self) -> int:
        return self.groups * self.parts

    @property
    def cells(self) -> int:
        return self.blocks * self.tiles

    @property
    def span(self) -> int:
        """The cells cover no row or column beyond this."""
        return max(self.groups * self.rows, self.parts * self.tiles * self.width)

    @property
    def bundles(self) -> int:
        """An upper bound: a bridging zero crosses the longest gap, and a cell pads one bundle."""
        bridges = self.cells * self.rows * self.width // (2**self.gap_bits - 1)
        return (self.entries + bridges) // BUNDLE_ENTRIES + self.cells

    @property
    def entry_bytes(self) -> float:
        return 8 + self.gap_bits / 8

    @property
    def shared_bytes(self) -> int:
        return 8 * (self.width + self.rows) + 12 * self.threads

    @property
    def defines(self) -> dict[str, int]:
        names = ("groups", "rows", "parts", "tiles", "width", "threads", "gap_bits", "bundles")
        return {name.upper(): getattr(self, name) for name in names}
