"""The dense kernels' rates over their sizes."""

from npb_kernels.catalogue import TRANSFERS

from ....analysis.dataset import Dataset
from ....model.grouping import grouped
from ....model.result import Result
from ...numbers import format_number, format_share
from ...table import Column, Table, count_column, time_column
from ...text import listed
from .. import charts
from ..names import EMULATED_NOTE, card_names
from ..parts import Chart, Section

MOST_NAMED = 3
FASTER_MODE = "Each size is shown in its faster mode."
COPIES = "Copies between host and device"


def section(dataset: Dataset) -> Section | None:
    dense = [each for each in dataset.timed() if each.size and each.rate and not each.contended]
    if not dense:
        return None
    names = card_names(sorted(dense, key=lambda each: each.on_cpu))
    found = Section("Dense kernels", _finding(dense, names))
    found.parts += filter(None, [_overview(dense, names)])
    sweeps = grouped(dense, lambda each: (_subject(each), each.where.emulated))
    for (subject, _), own in sweeps.items():
        if len({each.size for each in own}) > 1:
            found.parts.append(_chart(subject, own, names))
    columns = [Column("Kernel"), count_column("Size"), Column("Mode"), time_column("Median time")]
    columns += [
        Column("Rate", format_number),
        Column("Unit"),
        Column("Share of peak", format_share, "fraction"),
    ]
    rows = [
        [
            e.benchmark,
            e.size,
            e.mode,
            e.median,
            e.rate,
            e.unit,
            e.share_of_peak,
            names[e.where.card],
        ]
        for e in dense
    ]
    columns.append(Column("Device", prose=True))
    found.parts.append(Table("Each dense case", columns, rows, folded=bool(found.parts)))
    return found


def _finding(dense: list[Result], names: dict[str, str]) -> str:
    real = [each for each in dense if not each.where.emulated]
    if not real:
        return f"The dense kernels ran on the emulated device. {EMULATED_NOTE}"
    card = min(real, key=lambda each: each.on_cpu).where.card
    kernels = grouped((each for each in real if each.card == card), lambda each: each.benchmark)
    bests = [max(own, key=lambda each: each.rate or 0) for own in kernels.values()]
    bests.sort(key=lambda each: (each.unit != "GFLOP/s", -(each.rate or 0)))
    reached = [
        f"{each.benchmark} {format_number(each.rate or 0)} {each.unit}"
        + (f" ({each.share_of_peak:.0%} of peak)" if each.share_of_peak else "")
        for each in bests
    ]
    return f"Best rates on {names[card]}: {listed(reached[:MOST_NAMED])}."


def _overview(dense: list[Result], names: dict[str, str]) -> Chart | None:
    """Of the first GPU's kernels that count floating-point operations."""
    classed = [e for e in dense if e.problem_class and e.unit == "GFLOP/s" and not e.on_cpu]
    if not classed:
        return None
    where = min(classed, key=lambda each: each.where.emulated).where
    problems = grouped((e for e in classed if e.card == where.card), lambda each: each.problem)
    values = {
        (own[0].benchmark or "", own[0].problem_class or ""): max(each.rate or 0 for each in own)
        for own in problems.values()
    }
    if len({benchmark for benchmark, _ in values}) < 2:
        return None
    chart = charts.stamp_if_emulated(charts.class_bars(values, "GFLOP/s", format_number), where)
    return Chart(f"Dense rates on {names[where.card]}", chart, FASTER_MODE)


def _subject(result: Result) -> str:
    return COPIES if result.benchmark in TRANSFERS else str(result.benchmark)


def _chart(subject: str, results: list[Result], names: dict[str, str]) -> Chart:
    unit, several = results[0].unit, len({each.card for each in results}) > 1

    def label(result: Result) -> str:
        words = [str(result.benchmark)] if subject == COPIES else []
        return ", ".join(words + [names[result.where.card]] * (several or not words))

    slowest_first = sorted(results, key=lambda each: (each.on_cpu, each.rate))
    lines = {
        name: {each.size or 0: each.rate or 0 for each in own}
        for name, own in grouped(slowest_first, label).items()
    }
    looks = [] if subject == COPIES else list(names.values())
    axis = charts.log_axis(unit, (each.rate or 0 for each in results))
    chart = charts.sweep(lines, axis, lambda rate: f"{format_number(rate)} {unit}", looks)
    if subject == COPIES:
        chart.update_xaxes(title="Bytes")
    charts.stamp_if_emulated(chart, results[0].where)
    return Chart(f"{subject} by size", chart, FASTER_MODE, narrow=True)
