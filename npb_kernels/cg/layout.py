"""Cuts the matrix into cells that suit a device. layout.cuh describes the storage."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ..limits import KIB, Limits
from ..plan import ceil_div, round_up

PACKET_ENTRIES = 8
BUNDLE_ENTRIES = 32 * PACKET_ENTRIES
MAX_PARTS = 6
MAX_SHARED = 195 * KIB  # any more leaves too little L1 for the loads in flight
STATIC_SHARED = 256
SHARED_PER_THREAD = 12  # its open row and sum
HOLDING_THREADS = 256  # as few as this may have 255 registers each
REGISTERS_FOR_DATA = 208  # of those, for a thread's packets and the values that it receives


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
    def choose(cls, na: int, nonzer: int, limits: Limits) -> Layout:
        # A vector has at most nonzer + 1 elements, and their squares all fall on the diagonal.
        entries = na * min(na, nonzer * (nonzer + 1) + 1)
        # Five times the mean gap: under 1% of gaps are longer.
        gap_bits = round_up(math.ceil(math.log2(5 * na * na / entries)), 4)

        shared = min(limits.shared_per_block, MAX_SHARED)
        wave = limits.multiprocessors * (limits.shared_per_multiprocessor // shared)
        packets = ceil_div(entries, PACKET_ENTRIES)
        threads = min(max(round_up(packets // (2 * wave), 32), 128), 512)
        blocks = min(wave, ceil_div(packets, 2 * threads))
        room = (shared - STATIC_SHARED - SHARED_PER_THREAD * threads) // 8  # for rows and width

        def in_parts(parts: int) -> Layout:
            groups = round_up(ceil_div(na, room // 2), blocks // parts)
            rows = round_up(ceil_div(na, groups), 4)
            tiles = ceil_div(na, parts * (room - rows - 16))
            width = round_up(ceil_div(na, parts * tiles), 16)
            return cls(entries, ceil_div(na, rows), rows, parts, tiles, width, threads, gap_bits)

        return min(
            map(in_parts, range(1, min(MAX_PARTS, blocks) + 1)),
            key=lambda layout: (
                not layout.fused,
                ceil_div(layout.blocks, wave) * layout.cost_of_block,
            ),
        )

    def in_registers(self, limits: Limits) -> Layout | None:
        """The same cells for iteration.cu, if the GPU holds them all at once."""
        held = replace(self, threads=HOLDING_THREADS)
        received = ceil_div(held.width, held.threads) + ceil_div(held.rows, held.threads)
        registers = held.packets_per_thread * held.bundle_bytes // 128 + 4 * received
        fits = (
            held.tiles == 1
            and held.blocks <= limits.multiprocessors
            and max(held.blocks, held.elements_per_block) <= held.threads
            and registers <= REGISTERS_FOR_DATA
        )
        # Before Ampere, which has this much, some systems refuse a cooperative launch.
        return held if fits and limits.shared_per_block > 96 * KIB else None

    @property
    def packets_per_thread(self) -> int:
        """In a cell of the mean density that lies on the diagonal."""
        return ceil_div(self.entries // self.cells + self.rows, PACKET_ENTRIES * self.threads)

    @property
    def elements_per_block(self) -> int:
        return ceil_div(self.span, self.blocks)

    @property
    def fused(self) -> bool:
        """Whether the product also updates p, which needs two vectors' slices in registers."""
        return self.tiles == 1 and self.width + self.rows <= 8 * self.threads

    @property
    def cost_of_block(self) -> float:
        """In bytes read. With more parts a block reads less of p, but has more rows to finish."""
        columns = self.tiles * self.width * (2 if self.fused else 1)
        return self.matrix_bytes / self.blocks + 8 * columns + 64 * self.rows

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
        """An upper bound: each bridging zero crosses a longest gap, and a cell pads one bundle."""
        bridges = self.cells * self.rows * self.width // ((1 << self.gap_bits) - 1)
        return (self.entries + bridges) // BUNDLE_ENTRIES + self.cells

    @property
    def bundle_bytes(self) -> int:
        return BUNDLE_ENTRIES * (64 + self.gap_bits) // 8

    @property
    def matrix_bytes(self) -> float:
        return self.entries / BUNDLE_ENTRIES * self.bundle_bytes

    @property
    def shared_bytes(self) -> int:
        return 8 * (self.width + self.rows) + SHARED_PER_THREAD * self.threads

    @property
    def defines(self) -> dict[str, int]:
        names = ("groups", "rows", "parts", "tiles", "width", "threads", "gap_bits", "bundles")
        return {name.upper(): getattr(self, name) for name in names}
