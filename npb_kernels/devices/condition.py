"""What a card promises, and what it says of its own health. None is unknown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Specification:
    """What its bus, clocks and multiprocessors allow."""

    bandwidth: float | None = None  # bytes a second
    fp32: float | None = None  # FLOP/s, without tensor cores
    fp64: float | None = None


@dataclass(frozen=True)
class HardwareErrors:
    """Both only grow while a process lasts."""

    uncorrectable: int | None = None  # ECC errors, since the driver was loaded
    events: tuple[str, ...] | None = None  # that mean a fault, since this process first asked


@dataclass(frozen=True)
class Condition:
    corrected_errors: int | None = None  # by ECC, since the driver was loaded
    remapping_pending: bool | None = None  # of rows or, on older cards, the retirement of pages
    remapping_failed: bool | None = None
    pcie_generation: int | None = None  # at this moment: an idle card drops to 1
    pcie_width: int | None = None
    max_pcie_generation: int | None = None  # that the card and its slot allow
    max_pcie_width: int | None = None
    power_watts: float | None = None
    default_power_limit_watts: float | None = None
