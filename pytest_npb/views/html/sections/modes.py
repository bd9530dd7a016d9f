"""Graph against eager, by class."""

from npb_kernels.catalogue import CLASSES

from ....analysis.dataset import Dataset
from ....analysis.hardware import by_class, graph_speedups
from ....analysis.platforms import each_card, each_card_if_few
from ....analysis.ratios import PlatformRatios
from ....analysis.side_by_side import comparable
from ...numbers import format_speedup
from ...table import Column, Table, speedup_column, time_column
from ...text import listed
from .. import charts
from ..names import EMULATED_NOTE
from ..parts import Chart, Section

MOST_CHARTS = 4


def section(dataset: Dataset) -> Section | None:
    platforms = comparable(dataset.results(), dataset.statistic)
    shown = list(filter(None, map(graph_speedups, each_card_if_few(platforms))))
    if not shown:
        return None
    found = Section("Graph against eager", _finding(shown[0]))
    found.parts += filter(None, map(_chart, shown[:MOST_CHARTS]))
    columns = [Column("Problem"), time_column("Eager"), time_column("Graph")]
    columns += [speedup_column("Speed-up"), Column("Card")]
    rows = [
        [each.sample.problem, each.old.seconds, each.new.seconds, each.speedup, card.new.name]
        for card in filter(None, map(graph_speedups, each_card(platforms)))
        for each in card.ratios
    ]
    title = f"{dataset.statistic.capitalize()} times in both modes"
    found.parts.append(Table(title, columns, rows, folded=bool(found.parts)))
    return found


def _finding(found: PlatformRatios) -> str:
    if found.new.where.emulated:
        return f"Both modes ran on the emulated device, which has no launch cost. {EMULATED_NOTE}"
    means = [
        f"{format_speedup(own.speedup)} in class {letter}"
        for letter, own in by_class(found).items()
    ] or [format_speedup(found.speedup)]
    return (
        f"On {found.new.name}, graph mode is {listed(means, len(CLASSES))} (geometric mean). "
        f"At best it is {format_speedup(found.best.speedup)}, in {found.best.sample.problem}."
    )


def _chart(found: PlatformRatios) -> Chart | None:
    classed = (each for own in by_class(found).values() for each in own.ratios)
    if not (values := {charts.class_of(each.sample): each.speedup for each in classed}):
        return None
    chart = charts.stamp_if_emulated(charts.speedup_bars(values), found.new.where)
    return Chart(f"Graph against eager mode on {found.new.name}", chart)
