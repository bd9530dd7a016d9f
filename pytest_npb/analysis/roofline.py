"""Where a kernel stands under its device's ceilings, and what holds it there."""

from dataclasses import dataclass
from enum import StrEnum

from ..model.profile import Ceilings, Kernel

# Of the nearer ceiling. Arithmetic with no multiply-add in it is at its own limit at one half.
NEAR = 0.4


class Bound(StrEnum):
    MEMORY = "memory"
    COMPUTE = "compute"
    LATENCY = "latency"  # near neither ceiling: it waits, or is too small to fill the device


@dataclass(frozen=True)
class Placement:
    """None is unknown."""

    bytes_per_second: float | None
    flops_per_second: float | None  # 0 for integer work
    single: bool  # whether those are in single precision
    memory_share: float | None  # of the ceiling; above 1 where the cache serves the traffic
    compute_share: float | None

    @property
    def intensity(self) -> float | None:
        """Operations a byte. None with no operations or no bytes, as a log scale has no 0."""
        if self.flops_per_second and self.bytes_per_second:
            return self.flops_per_second / self.bytes_per_second
        return None

    @property
    def roof_share(self) -> float | None:
        shares = [each for each in (self.memory_share, self.compute_share) if each is not None]
        return max(shares, default=None)

    @property
    def bound(self) -> Bound | None:
        share = self.roof_share
        if share is not None and share >= NEAR:
            return Bound.MEMORY if share == self.memory_share else Bound.COMPUTE
        return None if None in (self.memory_share, self.compute_share) else Bound.LATENCY


def place(kernel: Kernel, ceilings: Ceilings) -> Placement:
    single = (kernel.single_flops or 0) > (kernel.flops or 0)
    bandwidth = _ratio(kernel.traffic, kernel.seconds)
    rate = _ratio(kernel.single_flops if single else kernel.flops, kernel.seconds)
    memory, compute = kernel.memory_utilisation, kernel.compute_utilisation
    if memory is None:
        memory = _ratio(bandwidth, ceilings.bandwidth)
    if compute is None:
        compute = _ratio(rate, ceilings.single_flops if single else ceilings.flops)
    return Placement(bandwidth, rate, single, memory, compute)


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None
