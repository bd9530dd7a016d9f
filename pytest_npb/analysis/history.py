"""Each case on each card over time, and the lasting steps in it."""

import importlib.util
import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model.environment import Environment
from ..model.run import Run

LASTING = 3  # runs on each side of a step
SMALLEST_STEP = 0.02
PENALTY = 4  # times variance x log(runs): twice the BIC, as timings are not quite normal
WINDOW, OVERLAP = 500, 50  # runs. The search is quadratic, so it sees only so many at once

NO_SEARCH = "Steps were not looked for: that needs the package ruptures, on Python 3.11 to 3.13."


class Point(NamedTuple):
    measured_at: str
    seconds: float
    revision: int | None
    environment: Environment


@dataclass(frozen=True)
class Step:
    index: int  # of the first point after it
    before: float  # median seconds
    after: float
    causes: list[str]


@dataclass(frozen=True)
class Series:
    name: str
    points: list[Point]  # oldest first

    @property
    def card(self) -> Environment:
        return self.points[-1].environment

    def median(self, start: int, end: int) -> float:
        return statistics.median(point.seconds for point in self.points[start:end])

    def steps(self) -> list[Step]:
        breaks = list(_breaks(np.log([point.seconds for point in self.points])))
        edges = [0, *breaks, len(self.points)]
        levels = [self.median(start, end) for start, end in itertools.pairwise(edges)]
        return [
            Step(index, before, after, self._causes(index))
            for index, (before, after) in zip(breaks, itertools.pairwise(levels), strict=True)
            if abs(after / before - 1) >= SMALLEST_STEP
        ]

    def _causes(self, index: int) -> list[str]:
        """Noise can misplace a step by a run, so the neighbours are asked if it shows nothing."""
        for old, new in (
            self.points[index - 1 : index + 1],
            self.points[index - 2 : index + 2 : 3],
        ):
            causes = new.environment.changes_since(old.environment)
            if old.revision != new.revision:
                causes.insert(0, f"kernel revision {old.revision} -> {new.revision}")
            if causes:
                return causes
        return [f"the card was {each}" for each in self.points[index].environment.disturbances]


def gather(runs: Iterable[Run]) -> list[Series]:
    """Only medians are kept, so that a store of any length can be read."""
    points = defaultdict(list)
    for run in runs:
        for each in run.results:
            if each.takes:
                point = Point(each.measured_at, each.median, each.revision, each.where)
                points[each.card, each.name].append(point)
    series = [
        Series(name, sorted(own, key=lambda point: point.measured_at))
        for (_, name), own in points.items()
    ]
    return sorted(series, key=lambda each: (each.card.label, each.card.card, each.name))


def can_find_steps() -> bool:
    """If not, no series has any, and the reader is to be told `NO_SEARCH`."""
    return importlib.util.find_spec("ruptures") is not None


def _breaks(signal: NDArray[np.float64]) -> Iterator[int]:
    if len(signal) < 2 * LASTING or not can_find_steps():
        return
    import ruptures
    from scipy import ndimage, stats

    # Differences between neighbours show the noise without the steps.
    noise = max(stats.median_abs_deviation(np.diff(signal), scale="normal") / math.sqrt(2), 1e-3)
    penalty = PENALTY * noise**2 * math.log(len(signal))
    # Fewer than LASTING odd runs are outvoted by their neighbours.
    smooth = ndimage.median_filter(signal - signal[0], 2 * LASTING - 1, mode="mirror")
    for start in range(0, len(signal), WINDOW):
        first = max(start - OVERLAP, 0)
        window = smooth[first : start + WINDOW + OVERLAP]
        ends = ruptures.KernelCPD("linear", min_size=LASTING).fit_predict(window, pen=penalty)
        yield from (first + int(end) for end in ends[:-1] if 0 <= first + end - start < WINDOW)
