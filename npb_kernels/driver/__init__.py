"""The group `driver`: what the driver itself does, timed on the host's clock.

These are calls of the driver, which a plan cannot describe. So a plan here only states the memory,
and the kind of device that has a driver runs them: see `devices/cuda/driver_runner.py`.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from ..benchmark import Problem, Results
from ..limits import GIB, MIB, Limits
from ..plan import Plan

LAUNCHES = 1000  # in a burst, and in a graph


@dataclass(frozen=True)
class DriverProblem(Problem):
    """Each has one size, and no classes."""

    size_bytes: ClassVar[int] = 0  # of the buffer that it allocates, migrates or copies
    device_bytes: ClassVar[int] = 16 * MIB

    revision = 1
    tolerance = 0

    @property
    def operations(self) -> float:
        return 0

    @classmethod
    def classes(cls) -> dict[str, Any]:  # type: ignore[override]
        return {}

    def plan(self, limits: Limits) -> Plan:
        needed = self.device_bytes + self.size_bytes
        return Plan(timed=[], results=[], library_bytes=needed, host_bytes=3 * self.size_bytes)

    def values(self, results: Results) -> NoReturn:
        raise ValueError(f"{self.name} is no plan: run it with pytest --npb-bench={self.name}")


class LaunchRate(DriverProblem):
    name = "driver-launch-rate"


class LaunchAndWait(DriverProblem):
    name = "driver-launch-wait"


class GraphInstantiation(DriverProblem):
    name = "driver-graph-instantiate"


class GraphReplay(DriverProblem):
    name = "driver-graph-replay"


class DeviceAllocation(DriverProblem):
    name, size_bytes = "driver-allocate", 256 * MIB


class PinnedAllocation(DriverProblem):
    name, size_bytes = "driver-allocate-pinned", 64 * MIB


class ContextStart(DriverProblem):
    name, device_bytes = "driver-context", 1 * GIB


class PtxCompilation(DriverProblem):
    name = "driver-compile"


class ManagedMigration(DriverProblem):
    name, size_bytes = "driver-managed", 4 * MIB


@dataclass(frozen=True)
class PeerCopy(DriverProblem):
    peer: int | None = None  # the index of the card that it copies to

    name, size_bytes = "driver-peer-copy", 64 * MIB


PROBLEMS: dict[str, type[DriverProblem]] = {
    problem.name: problem for problem in DriverProblem.__subclasses__()
}
