"""Which profiles the sections on kernels show, and which of them may share a chart."""

from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.dataset import REFERENCE, Dataset
from ...model.environment import Environment
from ...model.grouping import grouped
from ...model.profile import Profile
from ...model.result import Result
from .names import card_names, is_shipped, model

MOST_DEVICES = 3  # with charts


class Profiled(NamedTuple):
    result: Result
    profile: Profile

    @property
    def name(self) -> str:
        return self.result.problem


@dataclass(frozen=True)
class Device:
    """One card's profiles, with those of other programs that ran on the same model."""

    name: str
    profiles: list[Profiled]  # a problem's modes share their kernels, so eager stands for both

    @property
    def where(self) -> Environment:
        return self.profiles[0].result.where

    @property
    def largest(self) -> list[Profiled]:
        """Each benchmark at its largest size, and every imported program."""
        return list({e.result.benchmark or e.name: e for e in self.profiles}.values())


def profiled_devices(dataset: Dataset) -> list[Device]:
    """Real cards first. A reference's kernels are shown alone, or beside the user's own."""
    results = dataset.timed("profile")
    if dataset.runs and all(map(is_shipped, results)):
        return []
    problems = grouped(results, lambda each: (each.card, each.problem))
    chosen = [min(own, key=lambda e: (e.contended, e.mode != "eager")) for own in problems.values()]
    found = [Profiled(each, profile) for each in chosen if (profile := each.profile)]

    ours = [each for each in found if not each.result.is_program]
    ours.sort(key=lambda each: (each.result.where.emulated, is_shipped(each.result)))
    names = card_names(each.result for each in ours)
    devices = grouped(ours, lambda each: names[each.result.where.card])
    for program in (each for each in found if each.result.is_program):
        wanted = model(program.result.where)
        twins = (
            name
            for name, own in devices.items()
            if model(own[0].result.where).removesuffix(REFERENCE) == wanted
        )
        devices.setdefault(next(twins, wanted), []).append(program)
    return sorted((Device(*each) for each in devices.items()), key=lambda d: d.where.emulated)
