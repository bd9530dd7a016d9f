"""Each kernel under its device's ceilings, and what holds it there."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import plotly.graph_objects as go

from ....analysis.dataset import Dataset
from ....analysis.roofline import NEAR, Bound, Placement, place
from ....model.grouping import grouped
from ....model.profile import Ceilings
from ...numbers import format_number, format_share
from ...text import listed
from .. import charts
from ..names import EMULATED_NOTE
from ..parts import Chart, Section
from ..profiles import MOST_DEVICES, Device, Profiled, profiled_devices

LEAST_SHARE = 0.01  # of its problem's time, for a kernel to be drawn
GIGA = 1e9


class Dot(NamedTuple):
    owner: Profiled
    name: str
    share: float
    at: Placement


def section(dataset: Dataset) -> Section | None:
    placed = [(device, dots) for device in profiled_devices(dataset) if (dots := _dots(device))]
    parts = [
        chart
        for device, dots in placed[:MOST_DEVICES]
        for chart in (_roofline(device, dots), _utilisation(device, dots))
        if chart
    ]
    return Section("Roofline", _finding(*placed[0]), [*parts]) if parts else None


def _dots(device: Device) -> list[Dot]:
    return [
        Dot(each, kernel.name, each.profile.share(kernel), at)
        for each in device.largest
        for kernel in each.profile.kernels
        if each.profile.share(kernel)
        >= min(LEAST_SHARE, each.profile.share(each.profile.kernels[0]))
        and ((at := place(kernel, each.profile.ceilings)).intensity or at.bound)
    ]


def _finding(device: Device, dots: list[Dot]) -> str:
    bounds: dict[str, dict[Bound, float]] = defaultdict(lambda: defaultdict(float))
    for dot in dots:
        if dot.at.bound:
            bounds[dot.owner.name][dot.at.bound] += dot.share
    mostly = grouped(bounds, lambda name: max(bounds[name], key=bounds[name].__getitem__))
    clauses = [f"{bound}-bound in {listed(mostly[bound], 8)}" for bound in Bound if bound in mostly]
    if not clauses:
        return f"The ceilings of {device.name} are not known, so no kernel is called bound by one."
    text = f"On {device.name}, the time is mostly {'; '.join(clauses)}."
    return f"{text} {EMULATED_NOTE}" if device.where.emulated else text


def _roofline(device: Device, dots: list[Dot]) -> Chart | None:
    drawn = [dot for dot in dots if dot.at.intensity]
    if not drawn:
        return None

    def spot(at: Placement) -> tuple[float, float]:
        return at.intensity or 0, (at.flops_per_second or 0) / GIGA

    roofs = _roofs(drawn)
    bandwidth = (_ceiling(drawn, lambda each: each.bandwidth) or 0) / GIGA
    ridges = [rate / bandwidth for rate in roofs.values()] if bandwidth else []
    xs, ys = map(list, zip(*(spot(dot.at) for dot in drawn), strict=True))
    left, right = min(xs + ridges) / 2, max(xs + ridges) * 4
    chart = charts.figure(
        charts.log_axis("Arithmetic intensity (FLOP/byte)", [left, right]),
        charts.log_axis("GFLOP/s", [*ys, *(1.3 * rate for rate in roofs.values())]),
        400,
    )
    for name, rate in roofs.items():
        ends = [left / 100, rate / bandwidth if bandwidth else left, right * 100]
        chart.add_scatter(
            x=ends,
            y=[min(rate, x * bandwidth) if bandwidth else rate for x in ends],
            mode="lines",
            line={"color": charts.INK, "width": 1.5},
            showlegend=False,
            hoverinfo="skip",
        )
        chart.add_annotation(
            text=f"{name} {format_number(rate)} GFLOP/s", x=1, xref="paper", y=math.log10(rate),
            xanchor="right", yanchor="bottom", showarrow=False,
        )  # fmt: skip
    if ridges:
        x = min(ridges) / 1.6
        chart.add_annotation(
            text=f"{format_number(bandwidth)} GB/s", x=math.log10(x), y=math.log10(x * bandwidth),
            xanchor="right", yanchor="bottom", showarrow=False,
        )  # fmt: skip
    _scatter(chart, device, drawn, spot)
    note = (
        "A marker's area grows with the kernel's share of its problem's time; under 1% is left out."
    )
    note += " The cache can lift a kernel above the slope."
    if absent := [name for name in grouped(dots, _owner) if name not in grouped(drawn, _owner)]:
        note += f" No floating-point work or no traffic is counted for {listed(absent)}."
    return Chart(f"Roofline of {device.name}", chart, note)


def _owner(dot: Dot) -> str:
    return dot.owner.name


def _ceiling(dots: list[Dot], which: Callable[[Ceilings], float | None]) -> float | None:
    """Our own measurement where there is one, as those dots come first."""
    return next(filter(None, (which(dot.owner.profile.ceilings) for dot in dots)), None)


def _roofs(dots: list[Dot]) -> dict[str, float]:
    rates = {
        "FP64": _ceiling([dot for dot in dots if not dot.at.single], lambda each: each.flops),
        "FP32": _ceiling([dot for dot in dots if dot.at.single], lambda each: each.single_flops),
    }
    return {name: rate / GIGA for name, rate in rates.items() if rate}


def _utilisation(device: Device, dots: list[Dot]) -> Chart | None:
    drawn = [dot for dot in dots if None not in (dot.at.memory_share, dot.at.compute_share)]
    if not drawn:
        return None

    def spot(at: Placement) -> tuple[float, float]:
        return at.memory_share or 0, at.compute_share or 0

    x, y = (max(1, *shares) * 1.05 for shares in zip(*(spot(d.at) for d in drawn), strict=True))
    chart = charts.figure(
        {"title": "Share of the memory ceiling", "tickformat": ".0%", "range": [-0.04 * x, x]},
        {"title": "Share of the compute ceiling", "tickformat": ".0%", "range": [-0.05 * y, y]},
        340,
    )
    far = min(x, y)
    border = {"color": charts.GREY, "width": 1, "dash": "dash"}
    chart.add_shape(
        type="path", path=f"M-1,{NEAR} H{NEAR} V-1", opacity=1, line=border, layer="below"
    )
    chart.add_shape(type="line", x0=NEAR, y0=NEAR, x1=far, y1=far, line=border, layer="below")
    for bound, across, up, side in [
        (Bound.LATENCY, NEAR, NEAR, "right"),
        (Bound.COMPUTE, 0, y, "left"),
        (Bound.MEMORY, x, NEAR + 0.1 * y, "right"),
    ]:
        chart.add_annotation(
            text=f"{bound}-bound", x=across, y=up, xanchor=side, yanchor="top", showarrow=False,
            font={"color": charts.GREY},
        )  # fmt: skip
    _scatter(chart, device, drawn, spot)
    note = f"A kernel that reaches {NEAR:.0%} of neither ceiling is called latency-bound."
    return Chart(f"What bounds each kernel on {device.name}", chart, note)


def _scatter(
    chart: go.Figure,
    device: Device,
    dots: list[Dot],
    spot: Callable[[Placement], tuple[float, float]],
) -> None:
    places = charts.places(each.result.benchmark or each.name for each in device.largest)
    for name, own in grouped(dots, _owner).items():
        sizes = [7 + 13 * math.sqrt(dot.share) for dot in own]
        chart.add_scatter(
            name=charts.shortened(name),
            x=[spot(dot.at)[0] for dot in own],
            y=[spot(dot.at)[1] for dot in own],
            mode="markers",
            marker=charts.marker(
                places[own[0].owner.result.benchmark or name], size=sizes, opacity=0.85
            ),
            showlegend=True,
            **charts.hover(
                f"{name}: {dot.name[:80]}\n{format_share(dot.share)} of the time"
                + f", {dot.at.bound}-bound" * bool(dot.at.bound)
                for dot in own
            ),
        )
    charts.stamp_if_emulated(chart.update_layout(legend_itemsizing="constant"), device.where)
