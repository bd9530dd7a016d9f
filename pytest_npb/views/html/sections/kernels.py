"""Which kernels the time goes to, and how few of them make up most of it."""

import itertools

from ....analysis.dataset import Dataset
from ....analysis.roofline import place
from ....model.profile import Profile
from ....model.units import counted
from ...numbers import format_number, format_seconds, format_share
from ...table import Column, Table, count_column, time_column
from ...text import listed
from .. import charts
from ..names import EMULATED_NOTE
from ..parts import Chart, Section
from ..profiles import MOST_DEVICES, Device, profiled_devices

MARKS = (0.7, 0.9)
FILLS = ("#253494", "#2477b3", "#41b6c4", "#97d6b9", "#d9f0b4")  # from the longest kernel on
WIDE_ENOUGH = 0.07  # of a bar, for a name to be written on


def section(dataset: Dataset) -> Section | None:
    devices = profiled_devices(dataset)
    if not devices:
        return None
    found = Section("Where the time goes", _finding(devices[0]))
    if serialised := [e.name for each in devices for e in each.profiles if e.profile.serialised]:
        found.cautions.append(
            f"In {listed(serialised)}, steps that overlap when timed ran in turn when profiled, so "
            "the kernels can add up to more than the time."
        )
    for device in devices[:MOST_DEVICES]:
        found.parts += filter(None, [_shares(device), _cumulative(device), _gaps(device)])
    for device in devices:
        found.parts += [_summary(device), _kernels(device)]
    return found


def _finding(device: Device) -> str:
    largest = device.largest

    def needed(mark: float) -> str:
        counts = sorted(len(each.profile.dominant(mark)) for each in largest)
        return f"{counts[0]} to " * (counts[0] < counts[-1]) + counted(counts[-1], "kernel")

    each = " of each problem" * (len(largest) > 1)
    text = (
        f"On {device.name}, 70% of the time{each} goes to {needed(0.7)}, and 90% to {needed(0.9)}."
    )
    return f"{text} {EMULATED_NOTE}" if device.where.emulated else text


def _shares(device: Device) -> Chart:
    rows = device.largest
    chart = charts.figure(
        {"title": "Share of the time in kernels", "tickformat": ".0%", "range": [0, 1.002]},
        charts.named_axis((each.name for each in rows), downwards=True),
        charts.rows_height(len(rows), 32) - 30,
    )
    for rank, fill in enumerate([*FILLS, charts.GRID]):
        end = rank + 1 if rank < len(FILLS) else None
        pieces = [
            (row, name, sum(map(profile.share, own)), sum(kernel.seconds for kernel in own))
            for row, (_, profile) in enumerate(rows)
            if (own := profile.kernels[rank:end])
            for name in [own[0].name if len(own) == 1 else f"{len(own)} others"]
        ]
        chart.add_bar(
            orientation="h",
            y=[row for row, *_ in pieces],
            x=[part for _, _, part, _ in pieces],
            text=[
                charts.shortened(name, 16 + int(40 * part)) * (part > WIDE_ENOUGH)
                for _, name, part, _ in pieces
            ],
            textposition="inside",
            insidetextanchor="middle",
            textangle=0,
            textfont={"size": 12, "color": "white" if rank < 2 else charts.INK},
            marker={"color": fill, "line": {"color": "white", "width": 1}},
            **charts.hover(
                f"{n[:80]}\n{format_share(p)}, {format_seconds(s)}" for _, n, p, s in pieces
            ),
        )
    chart.update_layout(
        barmode="stack", showlegend=False, uniformtext={"minsize": 11, "mode": "hide"}
    )
    note = "Each benchmark is shown at the largest size that was profiled."
    return Chart(
        f"Kernel time shares on {device.name}", charts.stamp_if_emulated(chart, device.where), note
    )


def _cumulative(device: Device) -> Chart:
    rows = device.largest
    most = max(3, *(len(each.profile.dominant(0.99)) for each in rows))
    chart = charts.figure(
        {
            "title": "Kernels, longest first",
            "dtick": 1 if most <= 15 else None,
            "range": [0.7, most + 0.3],
        },
        {"title": "Share of the time", "tickformat": ".0%", "range": [0, 1.04]},
        360,
    )
    places = charts.places(each.result.benchmark or each.name for each in rows)
    for each, index in zip(rows, places.values(), strict=True):
        sums = list(itertools.accumulate(map(each.profile.share, each.profile.kernels[:most])))
        chart.add_scatter(
            name=charts.shortened(each.name),
            x=list(range(1, len(sums) + 1)),
            y=sums,
            mode="lines+markers",
            marker=charts.marker(index, size=7),
            line_width=1.5,
            showlegend=True,
            **charts.hover(
                f"{each.name}: {format_share(total)} in {n}" for n, total in enumerate(sums, 1)
            ),
        )
    for mark in MARKS:
        charts.rule(chart, y=mark, dash="dot")
    charts.stamp_if_emulated(chart, device.where)
    return Chart(
        "How few kernels make up the time", chart, "The dotted lines are 70% and 90%.", narrow=True
    )


def _idle(profile: Profile) -> float | None:
    return None if profile.gap_seconds is None else profile.gap_seconds / profile.seconds


def _gaps(device: Device) -> Chart | None:
    values = {
        (result.benchmark, result.problem_class): idle
        for result, profile in device.profiles
        if result.benchmark and result.problem_class and (idle := _idle(profile))
    }
    if not values:
        return None
    chart = charts.class_bars(values, "Share of the time", format_share)
    chart.update_layout(height=360, yaxis_tickformat="~%")
    charts.stamp_if_emulated(chart, device.where)
    mode = device.profiles[0].result.mode
    return Chart("Idle gaps between launches", chart, f"In {mode} mode.", narrow=True)


def _summary(device: Device) -> Table:
    columns = [Column("Problem", prose=any(not e.result.benchmark for e in device.profiles))]
    columns += [Column(title, str, group="Kernels") for title in ("All", "For 70%", "For 90%")]
    columns += [time_column("In kernels"), Column("Idle", format_share, "fraction")]
    columns += [Column("Longest kernel", prose=True), Column("Its share", format_share, "fraction")]
    rows = [
        [
            *(result.problem, len(profile.kernels), *(len(profile.dominant(m)) for m in MARKS)),
            *(profile.kernel_seconds, _idle(profile)),
            *(profile.kernels[0].name, profile.share(profile.kernels[0])),
        ]
        for result, profile in device.profiles
    ]
    return Table(f"Each problem on {device.name}", columns, rows, folded=True)


def _kernels(device: Device) -> Table:
    whole = "{:,.0f}".format
    columns = [
        Column("Problem", prose=any(not each.result.benchmark for each in device.profiles)),
        Column("Kernel", prose=True),
        count_column("Launches"),
        time_column("Time"),
        Column("Share", format_share, "fraction"),
        Column("Registers", whole),
        Column("Shared bytes", whole),
        Column("Occupancy", "{:.0%}".format, "fraction"),
        Column("GB/s", format_number),
        Column("GFLOP/s", format_number),
        Column("Bound by"),
    ]
    rows = [
        [
            *(result.problem, kernel.name, kernel.launches, kernel.seconds, profile.share(kernel)),
            *(kernel.registers, kernel.shared_bytes, kernel.occupancy),
            *(rate / 1e9 if rate else None for rate in (at.bytes_per_second, at.flops_per_second)),
            at.bound and at.bound.value,
        ]
        for result, profile in device.profiles
        for kernel in profile.kernels
        for at in [place(kernel, profile.ceilings)]
    ]
    return Table(f"Each kernel on {device.name}", columns, rows, folded=True)
