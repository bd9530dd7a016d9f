"""Graph against eager, by class."""

import statistics
from typing import NamedTuple

from npb_kernels.catalogue import CLASSES

from ....analysis.dataset import Dataset
from ....model.grouping import grouped
from ....model.result import Result
from ...numbers import format_ratio
from ...table import Column, Table, time_column
from ...text import listed
from .. import charts
from ..names import EMULATED_NOTE, card_names
from ..parts import Chart, Section

MOST_CHARTS = 4


class Pair(NamedTuple):
    eager: Result
    graph: Result
    speedup: float


def section(dataset: Dataset) -> Section | None:
    timed = [each for each in dataset.timed() if not (each.contended or each.on_cpu)]
    eager = {(e.card, e.problem, e.revision): e for e in timed if e.mode == "eager"}
    pairs = [
        Pair(other, each, dataset.seconds(other) / dataset.seconds(each))
        for each in timed
        if each.mode == "graph" and (other := eager.get((each.card, each.problem, each.revision)))
    ]
    if not pairs:
        return None
    pairs.sort(key=lambda pair: pair.graph.where.emulated)
    names = card_names(pair.graph for pair in pairs)
    cards = grouped(pairs, lambda pair: names[pair.graph.where.card])
    found = Section("Graph against eager", _finding(*next(iter(cards.items()))))
    for name, own in list(cards.items())[:MOST_CHARTS]:
        values = {
            (pair.graph.benchmark, pair.graph.problem_class): pair.speedup
            for pair in own
            if pair.graph.benchmark and pair.graph.problem_class
        }
        if values:
            chart = charts.class_bars(values, "Eager time over graph time")
            charts.stamp_if_emulated(chart, own[0].graph.where)
            found.parts.append(Chart(f"Speed-up from CUDA graphs on {name}", chart))
    columns = [Column("Problem"), time_column("Eager"), time_column("Graph")]
    columns += [Column("Speed-up", format_ratio, "ratio"), Column("Card")]
    rows = [
        [graph.problem, dataset.seconds(eager), dataset.seconds(graph), speedup, name]
        for name, own in cards.items()
        for eager, graph, speedup in own
    ]
    title = f"{dataset.statistic.capitalize()} times in both modes"
    found.parts.append(Table(title, columns, rows, folded=bool(found.parts)))
    return found


def _finding(card: str, pairs: list[Pair]) -> str:
    if pairs[0].graph.where.emulated:
        return f"Both modes ran on the emulated device, which has no launch cost. {EMULATED_NOTE}"
    classes = grouped(pairs, lambda pair: pair.graph.problem_class)
    means = [
        f"{format_ratio(statistics.geometric_mean(pair.speedup for pair in own))} in class {letter}"
        for letter in CLASSES
        if (own := classes.get(letter))
    ] or [format_ratio(statistics.geometric_mean(pair.speedup for pair in pairs))]
    best = max(pairs, key=lambda pair: pair.speedup)
    return (
        f"On {card}, the speed-up from graphs is {listed(means, len(CLASSES))} (geometric mean). "
        f"The largest is {format_ratio(best.speedup)}, in {best.graph.problem}."
    )
