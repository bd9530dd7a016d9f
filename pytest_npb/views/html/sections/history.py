"""Each card over time, with its driver changes and lasting steps marked."""

import itertools
import math
import re
from datetime import datetime
from typing import Any, NamedTuple

import plotly.graph_objects as go

from npb_kernels.catalogue import BENCHMARKS

from ....analysis.dataset import Dataset
from ....analysis.history import (
    LASTING,
    NO_SEARCH,
    SMALLEST_STEP,
    Point,
    Series,
    Step,
    can_find_steps,
)
from ....model.grouping import grouped
from ....model.units import counted
from ...numbers import format_change, format_moment, format_seconds
from ...table import Cell, Column, Table, time_column
from .. import charts
from ..names import benchmark_name, model, typeset
from ..parts import Chart, Section

MOST_CARDS = 8
MOST_STEPS = 4  # with a chart of their own
MOST_POINTS = 20_000  # in one chart
MOST_MARKERS = 24  # on one line
MOST_DRIVER_LABELS = 12


class Found(NamedTuple):
    series: Series
    step: Step

    @property
    def change(self) -> float:
        return self.step.after / self.step.before - 1

    @property
    def point(self) -> Point:
        return self.series.points[self.step.index]

    @property
    def causes(self) -> str:
        return typeset("; ".join(self.step.causes)) or "nothing recorded changed"


def section(dataset: Dataset) -> Section | None:
    series = [each for each in dataset.history if len(each.points) > 1]
    if not series:
        return None
    steps = [Found(each, step) for each in series for step in each.steps()]
    steps.sort(key=lambda each: -abs(each.change))
    found = Section("History", _finding(series, steps))
    if not can_find_steps():
        found.cautions.append(NO_SEARCH)

    cards = grouped(series, lambda each: each.card.card)
    stepped = grouped(steps, lambda each: each.series.card.card)
    for card in list(dict.fromkeys([*stepped, *cards]))[:MOST_CARDS]:
        found.parts.append(_card_chart(cards[card], stepped.get(card, [])))
    if len(cards) > MOST_CARDS:
        found.cautions.append(f"{MOST_CARDS} of {len(cards)} cards are drawn, largest steps first.")
    cases = grouped(steps, lambda each: id(each.series))
    found.parts += [_case_chart(own) for own in list(cases.values())[:MOST_STEPS]]
    if steps:
        found.parts.append(_steps_table(steps))
    found.parts.append(_drivers_table(series))
    return found


def _finding(series: list[Series], steps: list[Found]) -> str:
    longest = max(len(each.points) for each in series)
    if not steps and (longest < 2 * LASTING or not can_find_steps()):
        needs = f" Finding a lasting step takes {2 * LASTING}." * (longest < 2 * LASTING)
        return f"Cases were timed in up to {longest:,} runs.{needs}"
    if not steps:
        return f"No lasting step in {counted(len(series), 'case')}, over up to {longest:,} runs."
    top = steps[0]
    return (
        f"{counted(len(steps), 'lasting step')} over up to {longest:,} runs. The largest: "
        f"{top.series.name} on {_name(top.series)} took {abs(top.change):.1%} "
        f"{'longer' if top.change > 0 else 'less time'} from {top.point.measured_at[:10]} "
        f"({top.causes})."
    )


def _name(series: Series) -> str:
    return f"{model(series.card)} ({series.card.label})"


def _when(point: Point) -> str:
    return point.measured_at[:23]


def _dates(series: list[Series]) -> dict[str, Any]:
    """With its ends fixed, or Plotly moves them back and forth to make room for the labels."""
    ends = [datetime.fromisoformat(_when(each.points[at])) for each in series for at in (0, -1)]
    margin = (max(ends) - min(ends)) / 30
    return {"type": "date", "range": [min(ends) - margin, max(ends) + margin], "tickangle": 0}


def _start(series: Series) -> float:
    return series.median(0, min(LASTING, len(series.points) // 2))


def _card_chart(series: list[Series], steps: list[Found]) -> Chart:
    chart = charts.figure(_dates(series), {"title": "Change in time", "tickformat": "+~%"}, 380)
    families = grouped(sorted(series, key=_rank), _family)
    stride = math.ceil(sum(len(each.points) for each in series) / MOST_POINTS)
    for family, place in charts.places(families).items():
        for index, each in enumerate(families[family]):
            points, start = each.points[::-stride][::-1], _start(each)
            chart.add_scatter(
                name=charts.shortened(benchmark_name(family)),
                legendgroup=family,
                showlegend=index == 0,
                x=[_when(point) for point in points],
                y=[round(point.seconds / start - 1, 4) for point in points],
                mode="lines+markers",
                marker=charts.marker(place, size=7, maxdisplayed=MOST_MARKERS),
                line={"color": charts.marker(place)["color"], "width": 1},
                hovertext=each.name,
                hoverinfo="text+x+y",
            )
    _mark_steps(chart, steps, [each.step.after / _start(each.series) - 1 for each in steps])
    _mark_drivers(chart, series)
    _leave_headroom(chart, 2 * SMALLEST_STEP)
    note = "A line for each case, from the level of its first runs: up is slower."
    note += f" One run in {stride} is drawn." * (stride > 1)
    return Chart(
        f"All cases on {_name(series[0])}", charts.stamp_if_emulated(chart, series[0].card), note
    )


def _family(series: Series) -> str:
    """The benchmark. A user's own are named by their test ids, and share one colour."""
    case = re.match(r"([\w-]+?)-(?:[A-Z]|n\d+)-", series.name)
    return case[1] if case else "own"


def _case_chart(steps: list[Found]) -> Chart:
    series = steps[0].series
    unit, scale = ("s", 1) if _start(series) >= 1 else ("ms", 1000)
    chart = charts.figure(_dates([series]), {"title": f"Time ({unit})"}, 280)
    points = series.points[:: -math.ceil(len(series.points) / MOST_POINTS)]
    chart.add_scatter(
        x=[_when(point) for point in points],
        y=[float(f"{point.seconds * scale:.5g}") for point in points],
        mode="markers",
        marker={"color": charts.BLUE, "size": 6 if len(points) < 100 else 3},
        hoverinfo="x+y",
    )
    edges = [0, *sorted(each.step.index for each in steps), len(series.points)]
    for start, end in itertools.pairwise(edges):
        chart.add_scatter(
            x=[_when(series.points[start]), _when(series.points[end - 1])],
            y=[series.median(start, end) * scale] * 2,
            mode="lines",
            line={"color": charts.INK, "width": 2},
            hoverinfo="y",
        )
    _mark_steps(chart, steps, [each.step.after * scale for each in steps])
    _mark_drivers(chart, [series])
    _leave_headroom(chart, 0)
    charts.stamp_if_emulated(chart.update_layout(showlegend=False), series.card)
    top = steps[0]
    levels = f"{format_seconds(top.step.before)} to {format_seconds(top.step.after)}"
    note = f"{levels} ({format_change(top.change)}): {top.causes}."
    return Chart(f"{series.name} on {series.card.label}", chart, note, narrow=True)


def _mark_steps(chart: go.Figure, steps: list[Found], heights: list[float]) -> None:
    if steps:
        chart.add_scatter(
            name="lasting step",
            x=[_when(each.point) for each in steps],
            y=heights,
            mode="markers",
            marker={"symbol": "circle-open", "size": 13, "color": charts.INK, "line_width": 2},
            **charts.hover(
                f"{e.series.name}: {format_change(e.change)}\n{e.causes}" for e in steps
            ),
        )


def _mark_drivers(chart: go.Figure, series: list[Series]) -> None:
    points = sorted((p for each in series for p in each.points), key=lambda p: p.measured_at)
    known = (point for point in points if point.environment.driver)
    firsts = [next(same) for _, same in itertools.groupby(known, lambda p: p.environment.driver)]
    for index, point in enumerate(firsts[1:][-MOST_DRIVER_LABELS:]):
        charts.rule(chart, x=_when(point), dash="dash")
        late = point.measured_at > points[len(points) * 2 // 3].measured_at
        chart.add_annotation(
            text=charts.shortened(f"driver {point.environment.driver}"), x=_when(point), y=1,
            yref="paper", xanchor="right" if late else "left", yanchor="top",
            yshift=-16 * (index % 2), showarrow=False, font={"size": 11}, bgcolor="white",
        )  # fmt: skip


def _leave_headroom(chart: go.Figure, least_span: float) -> None:
    """For the drivers' names. The least span keeps mere noise from filling the chart."""
    heights = [y for trace in chart.data for y in trace.y]
    middle, span = (max(heights) + min(heights)) / 2, max(max(heights) - min(heights), least_span)
    chart.update_yaxes(range=[middle - 0.58 * span, middle + 0.75 * span])


def _steps_table(steps: list[Found]) -> Table:
    columns = [Column("Case"), Column("Change", format_change, "fraction"), Column("From")]
    columns += [time_column("Before"), time_column("After")]
    columns += [Column("What changed", prose=True), Column("Card")]
    rows = [
        [
            each.series.name,
            Cell(format_change(each.change), each.change, "bad" if each.change > 0 else "good"),
            format_moment(each.point.measured_at),
            *(each.step.before, each.step.after, each.causes, each.series.card.label),
        ]
        for each in steps
    ]
    return Table("Lasting steps", columns, rows)


def _drivers_table(series: list[Series]) -> Table:
    columns = [Column("Case"), Column("Driver"), Column("Revision", str), Column("Runs", str)]
    columns += [Column("From"), time_column("Median"), Column("Change", format_change, "fraction")]
    rows = []
    for each in sorted(series, key=lambda each: (each.card.label, _rank(each), each.name)):
        start, previous = 0, 0.0
        for setup, same in itertools.groupby(
            each.points, lambda p: (p.environment.driver, p.revision)
        ):
            count = len(list(same))
            median = each.median(start, start + count)
            since = format_moment(each.points[start].measured_at)
            moved = median / previous - 1 if previous else None
            rows.append([each.name, *setup, count, since, median, moved, each.card.label])
            start, previous = start + count, median
    return Table("Each case under each driver", [*columns, Column("Card")], rows, folded=True)


def _rank(series: Series) -> int:
    return (
        BENCHMARKS.index(family) if (family := _family(series)) in BENCHMARKS else len(BENCHMARKS)
    )
