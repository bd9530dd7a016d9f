"""How much a busy host slows each mode."""

import statistics

from ....analysis.dataset import HOST_EXPERIMENT, Dataset
from ....analysis.hardware import HostInfluence, host_influences
from ....model.grouping import grouped
from ....model.result import order
from ...numbers import format_ratio
from ...table import Column, Table, time_column
from .. import charts
from ..names import EMULATED_NOTE, card_names
from ..parts import Chart, Section

MOST_CHARTS = 4


def section(dataset: Dataset) -> Section | None:
    influences = host_influences(dataset.own(HOST_EXPERIMENT))
    if not influences:
        return None
    influences.sort(key=lambda each: (each.free.where.emulated, order(each.free)))
    names = card_names(each.free for each in influences)
    cards = grouped(influences, lambda each: names[each.free.where.card])
    found = Section("The host's influence", _finding(*next(iter(cards.items()))))
    found.parts += [_chart(name, own) for name, own in list(cards.items())[:MOST_CHARTS]]
    columns = [Column("Problem"), Column("Mode"), Column("Slowdown", format_ratio, "ratio")]
    for group in ("Mean time", "Host's time launching"):
        columns += [time_column("Free", group), time_column("Contended", group)]
    rows = [
        [
            *(each.free.problem, each.free.mode, each.slowdown),
            *(each.free.mean, each.contended.mean, each.free.launch, each.contended.launch, name),
        ]
        for name, own in cards.items()
        for each in own
    ]
    found.parts.append(Table("Free and contended", [*columns, Column("Card")], rows, folded=True))
    return found


def _finding(card: str, influences: list[HostInfluence]) -> str:
    if influences[0].free.where.emulated:
        return f"The experiment ran on the emulated device. {EMULATED_NOTE}"
    means = [
        f"{format_ratio(statistics.geometric_mean(each.slowdown for each in own))} "
        f"as long in {mode} mode"
        for mode, own in grouped(influences, lambda each: each.free.mode).items()
    ]
    worst = max(influences, key=lambda each: each.slowdown)
    return (
        f"When the launching thread must share its core, {card} takes {' and '.join(means)} "
        f"(geometric mean). The worst is {worst.free.name}, at {format_ratio(worst.slowdown)}."
    )


def _chart(card: str, influences: list[HostInfluence]) -> Chart:
    series = {
        str(mode): {each.free.problem: each.slowdown for each in own}
        for mode, own in grouped(influences, lambda each: each.free.mode).items()
    }
    rows = list(dict.fromkeys(each.free.problem for each in influences))
    axis = charts.ratio_axis("Contended time over free time", (e.slowdown for e in influences))
    chart = charts.dots(rows, series, axis, format_ratio)
    charts.rule(chart, x=1)
    charts.stamp_if_emulated(chart, influences[0].free.where)
    return Chart(f"Slowdown from a busy host on {card}", chart)
