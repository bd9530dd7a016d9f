"""How much of the grid one block transforms at a time."""

from dataclasses import dataclass
from typing import Self

from ..limits import Limits

# Points that fill half of a multiprocessor's registers. The arithmetic needs the other half.
RESIDENT_POINTS = 8192
MOST_RESIDENT_BLOCKS = 4
BAND_ROWS = 16


@dataclass(frozen=True)
class Tiling:
    size: int  # points in a tile
    per_thread: int

    @classmethod
    def of_lines(cls, size: int, *lengths: int) -> Self:
        """Two stages of 16 points serve lines up to 256. Longer ones save a stage with 32."""
        return cls(max(size, *lengths), min(32 if max(lengths) > 256 else 16, *lengths))

    @property
    def threads(self) -> int:
        return self.size // self.per_thread

    @property
    def shared_bytes(self) -> int:
        """One part of each point, and one number of padding for each thread."""
        return 8 * (self.size + self.threads)

    def resident_blocks(self, limits: Limits) -> int:
        fit = limits.resident_blocks(self.threads, self.shared_bytes)
        return min(fit, RESIDENT_POINTS // self.size, MOST_RESIDENT_BLOCKS)

    def defines(self, limits: Limits) -> dict[str, int]:
        resident = self.resident_blocks(limits)
        return {"TILE": self.size, "POINTS": self.per_thread, "RESIDENT": resident}


def largest_tile(limits: Limits) -> int:
    """The largest of the sizes that put the most points on a multiprocessor."""
    sizes = [RESIDENT_POINTS // blocks for blocks in (1, 2, MOST_RESIDENT_BLOCKS)]
    return max(sizes, key=lambda size: size * Tiling(size, BAND_ROWS).resident_blocks(limits))


def count_bands(nx: int, ny: int, nz: int, limits: Limits) -> int:
    """How many bands each plane falls into. One, if bands do not suit this grid."""
    bands, largest = ny // BAND_ROWS, largest_tile(limits)
    # Columns are written at least two abreast, since memory is written 32 bytes at a time.
    fit = BAND_ROWS * nx <= largest and 2 * bands * nz <= largest
    return bands if fit and 1 < bands <= BAND_ROWS <= min(nx, nz) else 1


def column_tiling(length: int, points: int, limits: Limits) -> Tiling:
    """The largest tiles, which have the longest runs in memory, if that leaves enough blocks."""
    size = largest_tile(limits)
    while size > 1024 and points // size < limits.multiprocessors:
        size //= 2
    return Tiling.of_lines(min(size, points), length)


def plane_tiling(nx: int, ny: int, limits: Limits) -> Tiling:
    """Two blocks or more to a multiprocessor, so that one works while another waits."""
    return Tiling.of_lines(min(largest_tile(limits), RESIDENT_POINTS // 2, nx * ny), nx, ny)
