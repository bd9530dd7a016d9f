"""What a buyer asks: GPU against CPU, the host's influence, energy and cost.

Each function takes any results and uses the latest that suit it. Emulated times suit none that
sets one device against another.
"""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..model.environment import Environment
from ..model.grouping import grouped
from ..model.prices import Prices
from ..model.result import Result
from ..model.units import counted
from .ratios import caveat
from .selection import latest

ONE_THREAD = "one thread is not the CPU's speed, so these speed-ups are inflated"


@dataclass(frozen=True)
class Speedup:
    """The CPU's time over the GPU's, for one problem."""

    gpu: Result
    cpu: Result

    @property
    def timed(self) -> float:
        return self.cpu.median / self.gpu.median

    @property
    def end_to_end(self) -> float | None:
        """None where a side has only its timed region, as an imported log has."""
        cpu, gpu = self.cpu.end_to_end, self.gpu.end_to_end
        return cpu / gpu if cpu and gpu else None

    @property
    def baseline(self) -> str:
        """What every speed-up must be shown with."""
        return f"{self.cpu.where.model}, {self.cpu.implementation}"

    @property
    def warning(self) -> str | None:
        return f"{self.baseline}: {ONE_THREAD}" if self.cpu.where.threads == 1 else None


def speedups(results: Iterable[Result]) -> list[Speedup]:
    """Each GPU in its faster mode against each CPU, number of threads and implementation."""
    timed = _on_hardware(results)
    cpus: dict[str, dict[object, Result]] = defaultdict(dict)
    for each in timed:
        if each.on_cpu:
            cpus[each.problem][each.where.model, each.implementation] = each
    return [
        Speedup(gpu, cpu)
        for gpu in _faster_modes(each for each in timed if not each.on_cpu)
        for cpu in cpus[gpu.problem].values()
    ]


@dataclass(frozen=True)
class Crossover:
    """The least size of a sweep from which the GPU stays ahead. None if it ends behind."""

    sweep: list[Speedup]  # of one benchmark, GPU and baseline, by size
    timed: int | None
    end_to_end: int | None

    @property
    def sentence(self) -> str:
        first, last = self.sweep[0].gpu, self.sweep[-1].gpu

        def where(size: int | None) -> str:
            if size is None:
                return f"not by n={last.size}"
            return f"already at n={size}" if size == first.size else f"at n={size}"

        return (
            f"{first.benchmark}: the GPU overtakes {where(self.timed)} timed, "
            f"and {where(self.end_to_end)} end to end"
        )


def crossovers(ratios: Iterable[Speedup]) -> list[Crossover]:
    sweeps: dict[object, dict[int, Speedup]] = defaultdict(dict)
    for each in ratios:
        if each.gpu.size and each.end_to_end:
            sweeps[each.gpu.card, each.gpu.benchmark, each.baseline][each.gpu.size] = each
    ordered = ([sweep[size] for size in sorted(sweep)] for sweep in sweeps.values())
    return [
        Crossover(
            sweep,
            _ahead_from(sweep, lambda each: each.timed),
            _ahead_from(sweep, lambda each: each.end_to_end or 0),
        )
        for sweep in ordered
        if len(sweep) > 1
    ]


def _ahead_from(sweep: list[Speedup], ratio: Callable[[Speedup], float]) -> int | None:
    ahead = list(itertools.takewhile(lambda each: ratio(each) > 1, reversed(sweep)))
    return ahead[-1].gpu.size if ahead else None


@dataclass(frozen=True)
class HostInfluence:
    """One case with the host free and contended. Each result has its `launch` time."""

    free: Result
    contended: Result

    @property
    def slowdown(self) -> float:
        """Of the means: a core is lost in whole time slices, which a median would leave out."""
        return self.contended.mean / self.free.mean


def host_influences(results: Iterable[Result]) -> list[HostInfluence]:
    timed = [each for each in latest(results) if each.takes and each.benchmark]
    free = {(each.card, each.name, each.revision): each for each in timed if not each.contended}
    keys = ((each.card, f"{each.problem}-{each.mode}", each.revision) for each in timed)
    return [
        HostInfluence(free[key], each)
        for each, key in zip(timed, keys, strict=True)
        if each.contended and key in free
    ]


@dataclass(frozen=True)
class Energy:
    result: Result
    joules: float  # of one run of the timed region
    watts: float
    source: str  # "NVML energy counter", "NVML power samples" or "RAPL"

    @property
    def mop_per_joule(self) -> float | None:
        operations = self.result.operations
        return operations / self.joules / 1e6 if operations else None


def energies(results: Iterable[Result]) -> list[Energy]:
    return [
        Energy(each, energy.joules, energy.watts, energy.source)
        for each in latest(each for each in results if each.takes and each.energy)
        if (energy := each.energy)
    ]


@dataclass(frozen=True)
class Cost:
    result: Result
    price: float  # of its device, in the user's own currency

    @property
    def rate_per_price(self) -> float:
        """In the result's `unit`, for each unit of money."""
        return (self.result.rate or 0) / self.price


def costs(results: Iterable[Result], prices: Prices | None = None) -> list[Cost]:
    """Each problem in its faster mode. `prices` come before those recorded with a run."""
    priced = _on_hardware(each for each in results if price_of(each, prices))
    return [
        Cost(each, price)
        for each in _faster_modes(priced)
        if each.operations and (price := price_of(each, prices))
    ]


def price_of(result: Result, prices: Prices | None) -> float | None:
    return (prices and prices.of(result.where)) or result.price


def host_difference(pairs: Iterable[tuple[Result, Result]]) -> list[str]:
    """For old and new timings of one GPU model: a sentence for each change of host."""
    moved: dict[tuple[str, ...], dict[str | None, list[float]]] = defaultdict(dict)
    for old, new in pairs:
        before, after = old.where, new.where
        alike = before.device == after.device and not caveat(old, new)
        if (
            alike
            and not (new.on_cpu or after.emulated or new.contended)
            and _differ_in_host(before, after)
        ):
            modes = moved[after.device, _host(before), _host(after)]
            modes.setdefault(new.mode, []).append(new.median / old.median)
    return [
        f"The GPU model is the same ({model}); the host is what differs: {before} -> {after}. "
        + "; ".join(
            f"{mode} {statistics.geometric_mean(ratios) - 1:+.1%} over "
            f"{counted(len(ratios), 'case')}"
            for mode, ratios in modes.items()
        ).capitalize()
        for (model, before, after), modes in moved.items()
    ]


def _differ_in_host(before: Environment, after: Environment) -> bool:
    return any(
        old and new and old != new
        for old, new in [(before.host, after.host), (before.cpu, after.cpu)]
    )


def _host(where: Environment) -> str:
    return f"{where.host} ({where.cpu})" if where.host else where.cpu or "unknown"


def _on_hardware(results: Iterable[Result]) -> list[Result]:
    timed = (each for each in results if each.takes and each.benchmark)
    return latest(each for each in timed if not (each.contended or each.where.emulated))


def _faster_modes(results: Iterable[Result]) -> list[Result]:
    modes = grouped(
        results, lambda each: (each.card, each.where.model, each.implementation, each.problem)
    )
    return [min(own, key=lambda each: each.median) for own in modes.values()]
