"""The outcome of one health check, or of a soak, on one card. Neither has a timing to gate."""

import dataclasses
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import msgspec

from .environment import Environment, Located, Place
from .figures import Finite, Integer, Positive
from .result import VERIFIED, Digest, Fault, Result, ResultKind, now, without_private

HEALTH, SENSORS, SOAK = "health", "sensors", "soak"

COMPUTE, MEMORY = "health-compute", "health-memory"
BANDWIDTH, FP64, FP32 = "health-bandwidth", "health-fp64", "health-fp32"
PCIE_LINK, PCIE_TRANSFER = "health-pcie-link", "health-pcie-transfer"
PEER_COPY, NVLINK = "health-peer-copy", "health-nvlink"
SLOWDOWN, POWER_LIMIT = "health-slowdown", "health-power-limit"
ECC, REMAPPING = "health-ecc", "health-remapping"
# In the order in which they run: the counters come last, after what may have raised them.
CHECKS = (
    *(BANDWIDTH, FP64, FP32, PCIE_LINK, PCIE_TRANSFER, PEER_COPY, COMPUTE, MEMORY),
    *(SLOWDOWN, NVLINK, POWER_LIMIT, ECC, REMAPPING),
)
NEED_NO_LOAD = (NVLINK, POWER_LIMIT, ECC, REMAPPING)
SENSOR_CHECKS = (PCIE_LINK, SLOWDOWN, *NEED_NO_LOAD)
GROUPS_OF_CHECKS = (HEALTH, SENSORS)


class CheckStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    NOT_CHECKED = "not checked"  # the card cannot report it
    UNFINISHED = "unfinished"  # a soak that still runs, or was killed


class Phase(StrEnum):
    FULL_LOAD = "full load"
    STEPS = "steps"  # between idle and full load
    MIXED = "mixed"  # the cases, every unit, and the pattern test


@dataclass(frozen=True)
class Mark:
    """A reading of one GPU, which later ones are compared with."""

    reading: str
    value: Integer
    at: Finite  # seconds since 1970
    card: str = ""  # these two are set where it comes from the store
    slot: str = ""


@dataclass(frozen=True)
class SoakPoint:
    """Of the time since the point before: the highest temperature, and the means of the rest."""

    seconds: Finite  # from the start
    rate: Finite | None = None  # as a share of that at the start
    sm_clock_mhz: Finite | None = None
    memory_clock_mhz: Finite | None = None
    temperature_celsius: Finite | None = None
    power_watts: Finite | None = None


@dataclass(frozen=True)
class Soak:
    planned_seconds: Positive
    seconds: Finite = 0.0  # for which it has run
    cases: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # chosen, but too large for the card
    rounds: Integer = 0  # of those cases
    covered_bytes: Integer = 0
    free_bytes: Integer = 0  # at the start
    unwatched: list[str] = field(default_factory=list)  # what the card cannot report
    full_load: str = ""  # the unit that it keeps busy, whose rate is the soak's
    full_load_watts: Finite | None = None  # the mean
    series: list[SoakPoint] = field(default_factory=list)
    digests: dict[str, Digest] = field(default_factory=dict)  # by case, once it has passed


@dataclass(frozen=True)
class HealthResult(Located):
    name: str  # one of CHECKS, or SOAK
    status: CheckStatus = CheckStatus.NOT_CHECKED
    measured: str = ""  # or why nothing was
    expected: str = ""
    advice: str = ""  # what to do about a failure
    wrong: bool = False  # whether it failed by a wrong bit
    fault: Fault | None = None
    rate: Positive | None = None  # bytes or operations a second, which twins are compared by
    path: str = ""  # that the bytes took. Rates are compared only where it is the same
    readings: dict[str, Integer] = field(default_factory=dict)  # for later runs and for twins
    passive: bool = False  # only sensors were read, under no load of ours
    blocked: bool = False  # not checked, because another process was in the way
    soak: Soak | None = None
    environment: Environment | None = None  # None if no card could be opened
    place: Place | None = None  # where none could be
    measured_at: str = field(default_factory=now)

    @property
    def kind(self) -> ResultKind:
        return ResultKind.SOAK if self.name == SOAK else ResultKind.CHECK

    @property
    def passed(self) -> bool:
        return self.status == CheckStatus.PASSED

    @property
    def failed(self) -> bool:
        return self.status == CheckStatus.FAILED

    @property
    def is_unfinished(self) -> bool:
        return self.status == CheckStatus.UNFINISHED

    @property
    def soaked_cases(self) -> list[Result]:
        """What a soak's cases computed, as results with no timing."""
        digests = self.soak.digests if self.soak else {}
        where, at = self.environment, self.measured_at
        return [
            Result(name, status=VERIFIED, environment=where, measured_at=at, digest=digest)
            for name, digest in digests.items()
        ]

    @property
    def summary(self) -> str:
        """What was measured, and what was expected."""
        measured = self.measured.partition("\n")[0].removesuffix(".")
        return f"{measured}; expected {self.expected}" if self.expected else measured

    def anonymous(self) -> Self:
        is_error = not (self.expected or self.rate or self.passed)  # a figure's "/s" is no path
        return dataclasses.replace(
            self,
            environment=self.environment and self.environment.anonymous(),
            place=self.place and Place(None, self.place.slot),
            measured=without_private(self.measured, self.host) if is_error else self.measured,
        )

    def to_plain(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        return msgspec.convert(plain, cls)


def check_order(check: HealthResult) -> int:
    return CHECKS.index(check.name) if check.name in CHECKS else len(CHECKS)
