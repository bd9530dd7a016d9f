"""One card's times against another's, where there is no baseline and so no verdict."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..model.grouping import grouped
from ..model.result import Result
from ..model.tolerances import Tolerances
from ..model.units import counted
from .selection import by_card, latest


def platform(result: Result) -> str:
    """The hardware and, unless they are this project's kernels, the code that ran on it."""
    return ", ".join(filter(None, [result.where.model, result.implementation]))


def platform_difference(old: list[Result], new: list[Result]) -> str | None:
    """What keeps the two sides from having any platform in common."""
    before, after = (_gpus(side) or [each for each in side if each.takes] for side in (old, new))
    if not (before and after) or set(map(platform, before)) & set(map(platform, after)):
        return None
    if before[0].on_cpu != after[0].on_cpu:
        return "these are a CPU and a GPU"
    if {each.where.model for each in before} & {each.where.model for each in after}:
        return "these are different implementations"
    return f"these are different {'CPUs or thread counts' if before[0].on_cpu else 'GPU models'}"


def _gpus(results: list[Result]) -> list[Result]:
    return [result for result in results if result.takes and not result.on_cpu]


def compare_platforms(old: list[Result], new: list[Result]) -> list[list[tuple[Result, Result]]]:
    platforms = list(pair_models(old, new).values())
    if _gpus(old) and _gpus(new):  # then one run's GPU against the other's CPU is not the question
        return [pairs for pairs in platforms if pairs[0][0].on_cpu == pairs[0][1].on_cpu]
    return platforms


def compare_revisions(old: list[Result], new: list[Result]) -> list[list[tuple[Result, Result]]]:
    """Cases whose kernels have changed have no verdict, but they do have a ratio."""
    revised = (
        [(was, now) for was, now in pairs if was.revision != now.revision]
        for (before, after), pairs in pair_models(old, new).items()
        if before == after
    )
    return list(filter(None, revised))


def pair_models(
    old: Iterable[Result], new: Iterable[Result]
) -> dict[tuple[str, str], list[tuple[Result, Result]]]:
    """For each old and each new `platform`, the latest timing of the cases that both have.

    A CPU or another implementation has no modes of ours, and is paired with both.
    """
    before, after = map(_by_problem, (old, new))
    pairs = defaultdict(list)
    for problem, timings in after.items():
        for was, now in itertools.product(before.get(problem, []), timings):
            modeless = any(each.on_cpu or each.implementation for each in (was, now))
            alike = (was.contended, was.where.emulated) == (now.contended, now.where.emulated)
            if alike and (modeless or was.mode == now.mode):
                pairs[platform(was), platform(now)].append((was, now))
    return dict(pairs)


def _by_problem(results: Iterable[Result]) -> dict[str, list[Result]]:
    timed = {(platform(each), each.name): each for each in latest(results) if each.takes}
    return grouped(timed.values(), lambda result: result.problem)


def caveat(old: Result, new: Result) -> str | None:
    """Why the ratio of two timings is not one of hardware alone."""
    if old.implementation != new.implementation:
        before, after = (each.implementation or "pytest-npb" for each in (old, new))
        return f"across implementations ({before} and {after}), so not like for like"
    if old.revision != new.revision:
        return f"across kernel revisions ({old.revision} and {new.revision}), so not like for like"
    return None


def slow_twins(results: Iterable[Result], tolerances: Tolerances) -> Iterator[str]:
    """A sentence for each card that is slower than the other cards of its model."""
    timed = [each for each in results if each.takes and not (each.contended or each.on_cpu)]
    twins = grouped(timed, lambda result: (platform(result), result.name))
    for own in by_card(timed).values():
        card, ratios = own[0].where, {}
        for result in own:
            alike = twins[platform(result), result.name]
            others = [each.median for each in alike if each.card != card.card]
            if others:
                ratios[result.name] = result.median / statistics.median(others)
        if ratios and (mean := statistics.geometric_mean(ratios.values())) > 1 + tolerances.default:
            worst = max(ratios, key=ratios.__getitem__)
            yield (
                f"{card.label} is {mean - 1:.1%} slower than its twins over "
                f"{counted(len(ratios), 'case')}, most in {worst} ({ratios[worst] - 1:+.1%})"
            )
