"""One card's times against another's, where there is no baseline and so no verdict."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ..parsing import Tolerances
from ..units import counted
from .result import Result


def by_card(results: Iterable[Result]) -> dict[str | None, list[Result]]:
    cards = defaultdict(list)
    for result in results:
        cards[result.card].append(result)
    return dict(cards)


def latest(results: Iterable[Result]) -> list[Result]:
    """The last result of each case on each card."""
    ordered = sorted(results, key=lambda result: result.measured_at)
    return list({(result.card, result.name): result for result in ordered}.values())


def pair_models(
    old: Iterable[Result], new: Iterable[Result]
) -> dict[tuple[str, str], list[tuple[Result, Result]]]:
    """For each old and each new GPU model, the latest timing of the cases that both have."""
    before, after = (
        {(each.where.device, each.name): each for each in latest(side) if each.takes}.values()
        for side in (old, new)
    )
    pairs = defaultdict(list)
    for was, now in itertools.product(before, after):
        if was.name == now.name and was.where.emulated == now.where.emulated:
            pairs[was.where.device, now.where.device].append((was, now))
    return dict(pairs)


def slow_twins(results: Iterable[Result], tolerances: Tolerances) -> Iterator[str]:
    """A sentence for each card that is slower than the other cards of its model."""
    timed = [result for result in results if result.takes]
    twins = defaultdict(list)
    for result in timed:
        twins[result.where.device, result.name].append(result)
    for own in by_card(timed).values():
        card, ratios = own[0].where, {}
        for result in own:
            others = [t.median for t in twins[card.device, result.name] if t.card != card.card]
            if others:
                ratios[result.name] = result.median / statistics.median(others)
        if ratios and (mean := statistics.geometric_mean(ratios.values())) > 1 + tolerances.default:
            worst = max(ratios, key=ratios.__getitem__)
            yield (
                f"{card.label} is {mean - 1:.1%} slower than its twins over "
                f"{counted(len(ratios), 'case')}, most in {worst} ({ratios[worst] - 1:+.1%})"
            )
