"""How BT's sweeps use a card: how many warps they run, and where those keep their factors."""

from dataclasses import dataclass, replace

from ..cfd import COMPONENTS, POINT_BYTES
from ..limits import Limits
from ..plan import ceil_div, round_up

WARP = 32
LINES = WARP // 2  # in a warp's group
STAGES = 2
ROW_BYTES = 8 * COMPONENTS * (COMPONENTS + 1)  # a point's factor, or a checkpoint
SLOT_BYTES = WARP * ROW_BYTES
MOST_RESIDENT = 8  # warps on a multiprocessor, at 255 registers a thread
SCHEDULERS = 4  # on a multiprocessor. One warp nearly fills each one's double-precision unit
ELIMINATION_FLOPS, SUBSTITUTION_FLOPS = 585, 75  # a point
SOLVE_FLOPS = 210  # for a recomputed segment's last point


@dataclass(frozen=True)
class Shape:
    """The constants of sweep.cu. A block is one warp."""

    inner: int
    segment: int
    kept: int = 1
    on_chip: bool = True
    spacing: int = 1
    blocks: int = 1

    @property
    def segments(self) -> int:
        """In half a line."""
        return ceil_div(self.inner, 2 * self.segment)

    @property
    def recomputed(self) -> int:
        return self.segments - self.kept

    @property
    def factor_slots(self) -> int:
        return self.kept * self.segment - 1

    @property
    def scratch_slots(self) -> int:
        return max(self.recomputed, 1) if self.on_chip else self.factor_slots

    @property
    def shared_bytes(self) -> int:
        stage_bytes = 2 * WARP * 8 * (self.segment * COMPONENTS | 2)
        return STAGES * stage_bytes + (self.factor_slots * SLOT_BYTES if self.on_chip else 0)

    @property
    def flops_per_point(self) -> float:
        """Of every two recomputed segments, one may first be passed to reach the other."""
        passed = self.recomputed // 2 if self.spacing == 2 else 0
        eliminations = (self.segments + self.recomputed + passed) * self.segment - self.recomputed
        flops = eliminations * ELIMINATION_FLOPS + self.recomputed * SOLVE_FLOPS
        return flops / (self.segments * self.segment) + SUBSTITUTION_FLOPS

    @property
    def bytes_per_point(self) -> float:
        """Two fields are read and one is written. What has left the stages is read again."""
        read_again = (2 if self.recomputed else 1) * (1 - STAGES / self.segments)
        checkpoints = ceil_div(self.recomputed, self.spacing)
        rows = checkpoints / (self.segments * self.segment) if self.on_chip else 1
        return (3 + read_again) * POINT_BYTES + 2 * rows * ROW_BYTES

    def resident(self, limits: Limits) -> int:
        return min(MOST_RESIDENT, limits.resident_blocks(WARP, self.shared_bytes))


def choose_shape(inner: int, limits: Limits) -> Shape:
    short, long = Shape(inner, segment=2), Shape(inner, segment=4)
    if limits.fp64_slowdown > 4:  # memory is cheaper than computing anything twice
        return _spread(replace(short, kept=short.segments, on_chip=False), limits)
    if long.resident(limits) < SCHEDULERS or long.segments <= 2:  # no room, or mostly padding
        return _spread(short, limits)
    shape = _spread(long, limits)
    # On a card that is half idle, memory is no limit, and smaller stages leave room for factors.
    if shape.recomputed and shape.blocks <= SCHEDULERS // 2 * limits.multiprocessors:
        return _spread(short, limits)
    return shape


def _spread(shape: Shape, limits: Limits) -> Shape:
    # The fewest warps that finish in the fewest rounds. That leaves each the most shared memory.
    groups = ceil_div(round_up(shape.inner, 2) * shape.inner, LINES)
    rounds = ceil_div(groups, shape.resident(limits) * limits.multiprocessors)
    warps = ceil_div(groups, rounds * limits.multiprocessors)
    while shape.recomputed and replace(shape, kept=shape.kept + 1).resident(limits) >= warps:
        shape = replace(shape, kept=shape.kept + 1)

    # A card that is full for several rounds is bound by memory, and gains by fewer checkpoints.
    is_full = rounds > 1 and warps >= SCHEDULERS
    return replace(
        shape,
        spacing=2 if is_full and shape.on_chip else 1,
        blocks=min(groups, warps * limits.multiprocessors),
    )
