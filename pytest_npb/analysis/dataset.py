"""What a report is made from: as little of many runs as its sections need."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..model.environment import Environment
from ..model.grouping import grouped
from ..model.result import Origin, Result, order
from ..model.run import Run
from ..model.settings import Settings
from .baseline import belongs_in_a_baseline
from .gate import Comparison, Gate
from .history import Series, gather
from .platforms import Statistic, model_name
from .selection import Identity, Latest, identity

PARTS = ("energy", "price", "profile")
HOST_EXPERIMENT = "host experiment"  # stands as an extra for the results of a run with one
# What differs from case to case, and so does not tell one set-up from another.
READINGS = ("sm_clock_mhz", "temperature_celsius", "throttle_reasons", "other_processes")
PASSING: dict[str, Any] = dict.fromkeys([*READINGS, "compiler", "libraries"])


@dataclass
class Setup:
    """One card with one set of software, and the runs that it took part in."""

    environment: Environment
    first: str
    last: str
    is_reference: bool
    runs: int = 0
    programs: set[tuple[str | None, ...]] = field(default_factory=set)  # name, compiler, libraries

    @property
    def model(self) -> str:
        return model_name(self.environment, self.is_reference)


@dataclass
class Dataset:
    settings: Settings = field(default_factory=Settings)
    mean: bool = False  # of the rounds, in place of their median
    against: str | None = None  # the GPU that ratios are taken against
    references: dict[str, list[Result]] = field(default_factory=dict)  # shipped runs, by name
    comparisons: list[Comparison] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what the verdict must not leave unsaid
    runs: int = 0
    history: list[Series] = field(default_factory=list)
    setups: dict[tuple[bool, Environment], Setup] = field(default_factory=dict)
    # The latest of each case on each card: of any kind under None, else with that extra.
    _latest: dict[str | None, Latest] = field(default_factory=lambda: defaultdict(Latest))
    _stopped: set[str] = field(default_factory=set)  # when results of unfinished runs were measured

    def read(self, runs: Iterable[Run]) -> None:
        """Takes the runs one at a time, so that a store of any length fits in memory."""
        self.history = gather(self._noting(runs))

    def add_reference(self, name: str, run: Run) -> None:
        """It is there to be compared with: it has no history, and no say in the verdict."""
        if name not in self.references:
            self.references[name] = sorted(run.results, key=order)
            self._note_setups(self.references[name])

    def judge(self, gate: Gate, every_case: bool = True) -> None:
        """Every case, or those that the baseline has seen. None is compared with itself."""
        seen = {(each.where.device, each.name) for each in gate.baseline.results}
        judged = (
            gate.judge(each)
            for each in filter(belongs_in_a_baseline, self.own())
            if not each.is_program and (every_case or (each.where.device, each.name) in seen)
        )
        self.comparisons = [
            each for each in judged if not (each.old and each.old.takes == each.new.takes)
        ]

    def own(self, extra: str | None = None) -> list[Result]:
        """The latest result of each case on each card, or the latest that has this extra."""
        return sorted(self._latest[extra].results, key=order)

    def results(self, extra: str | None = None) -> list[Result]:
        """The user's, then the references'."""
        return self.own(extra) + [e for e in self.shipped() if not extra or getattr(e, extra)]

    def profiles(self) -> list[Result]:
        """A reference's are shown alone, or beside the user's own."""
        return self.results("profile") if self.own("profile") or not self.runs else []

    def shipped(self) -> list[Result]:
        return [result for results in self.references.values() for result in results]

    @property
    def statistic(self) -> Statistic:
        return Statistic.MEAN if self.mean else Statistic.MEDIAN

    @property
    def stopped(self) -> list[Result]:
        """The latest results whose run did not reach its end."""
        return [each for each in self.own() if each.measured_at in self._stopped]

    def _noting(self, runs: Iterable[Run]) -> Iterator[Run]:
        seen: set[tuple[Identity, str]] = set()  # a run may be named twice, or copied
        for run in runs:
            fresh = [each for each in run.results if (identity(each), each.measured_at) not in seen]
            seen.update((identity(each), each.measured_at) for each in fresh)
            self.runs += bool(fresh)
            self._note_setups(fresh)
            experiment = [HOST_EXPERIMENT] * any(each.contended for each in fresh)
            for result in fresh:
                parts = [part for part in PARTS if result.takes and getattr(result, part)]
                for kind in (None, *experiment, *parts):
                    self._latest[kind].add(result)
            if not run.complete:
                self._stopped.update(each.measured_at for each in fresh)
            yield dataclasses.replace(run, results=fresh)

    def _note_setups(self, results: list[Result]) -> None:
        reached = (each for each in results if each.environment)
        setups = grouped(reached, lambda each: dataclasses.replace(each.where, **PASSING))
        for fixed, own in setups.items():
            times = [each.measured_at for each in own]
            shipped = own[0].origin == Origin.REFERENCE
            setup = self.setups.setdefault(
                (shipped, fixed), Setup(fixed, min(times), max(times), shipped)
            )
            setup.first, setup.last = min(setup.first, *times), max(setup.last, *times)
            setup.runs += 1
            setup.programs |= {(e.implementation, e.where.compiler, e.where.libraries) for e in own}
