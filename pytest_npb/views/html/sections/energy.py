"""What the work costs in joules, and in money where the user has given prices."""

import dataclasses
import statistics
from collections.abc import Iterable

from ....analysis.dataset import Dataset
from ....analysis.hardware import Cost, Energy, costs, energies
from ....model.grouping import grouped
from ....model.result import Result, order
from ....model.units import counted
from ...numbers import format_number, format_ratio
from ...table import Column, Table
from ...text import listed
from .. import charts
from ..names import card_names, is_shipped
from ..parts import Chart, Section

FEW = 8  # rows, which are shown without asking


def section(dataset: Dataset) -> Section | None:
    used = [each for each in energies(dataset.timed("energy")) if not each.result.contended]
    used.sort(key=lambda each: order(each.result))
    paid = sorted(_costs(dataset), key=lambda each: order(each.result))
    if not (used or paid):
        return None
    names = card_names([*(each.result for each in used), *(each.result for each in paid)])
    title = " and ".join(["energy"] * bool(used) + ["cost"] * bool(paid)).capitalize()
    findings, parts = [], list[Chart | Table]()
    if used:
        efficiency = _best((each.result, each.mop_per_joule) for each in used)
        by_device = _by_device(efficiency, names)
        findings += [_power(used, names), _lead(by_device, "for each joule")]
        parts += [*_chart("Work for each joule", "Mop/J", by_device), _energy_table(used, names)]
    if paid:
        by_device = _by_device([(each.result, each.rate_per_price) for each in paid], names)
        findings.append(_lead(by_device, "for the money") or _value(paid, names))
        for unit, same in grouped(paid, lambda each: each.result.unit).items():
            values = _by_device([(each.result, each.rate_per_price) for each in same], names)
            parts += _chart(f"{unit} for the money", f"{unit} for one unit of money", values)
        parts.append(_cost_table(paid, names))
    return Section(title, " ".join(filter(None, findings)), parts)


def _costs(dataset: Dataset) -> list[Cost]:
    """A price given for "the GPU" is that of the user's own, not of a reference."""
    prices = dataset.settings.prices
    named = prices and dataclasses.replace(
        prices, entries=tuple(entry for entry in prices.entries if entry[0] != "gpu")
    )
    shipped = grouped(dataset.timed("price") + dataset.timed(), is_shipped)
    return costs(shipped.get(False, []), prices) + costs(shipped.get(True, []), named)


def _best(values: Iterable[tuple[Result, float | None]]) -> list[tuple[Result, float]]:
    """Each problem in its better mode."""
    known = ((result, value) for result, value in values if value)
    modes = grouped(known, lambda each: (each[0].card, each[0].problem))
    return [max(own, key=lambda each: each[1]) for own in modes.values()]


def _by_device(
    values: list[tuple[Result, float]], names: dict[str, str]
) -> dict[str, dict[str, float]]:
    devices = grouped(values, lambda each: names[each[0].where.card])
    return {name: {r.problem: value for r, value in own} for name, own in devices.items()}


def _power(used: list[Energy], names: dict[str, str]) -> str:
    card = min(used, key=lambda each: each.result.on_cpu).result.where.card
    own = sorted((each for each in used if each.result.card == card), key=lambda each: each.watts)
    ends = (f"{each.watts:.0f} W ({each.result.name})" for each in (own[0], own[-1]))
    return f"{names[card]} drew {' to '.join(dict.fromkeys(ends))}."


def _lead(devices: dict[str, dict[str, float]], measure: str) -> str | None:
    """Judged only on the problems that every device ran."""
    shared = set.intersection(*map(set, devices.values())) if len(devices) > 1 else set()
    if not shared:
        return None
    means = {n: statistics.geometric_mean(own[p] for p in shared) for n, own in devices.items()}
    first, second, *_ = sorted(means, key=lambda name: -means[name])
    return (
        f"{first} does {format_ratio(means[first] / means[second])} as much work {measure} "
        f"as {second} (geometric mean of {counted(len(shared), 'problem')})."
    )


def _value(paid: list[Cost], names: dict[str, str]) -> str:
    best = max(paid, key=lambda each: (each.result.mops or 0) / each.price)
    return (
        f"At a price of {best.price:,g}, {names[best.result.where.card]} gives up to "
        f"{format_number(best.rate_per_price)} {best.result.unit} for each unit of money, in "
        f"{best.result.problem}."
    )


def _chart(title: str, unit: str, devices: dict[str, dict[str, float]]) -> list[Chart]:
    rows = list(dict.fromkeys(problem for own in devices.values() for problem in own))
    if sum(map(len, devices.values())) < 2:
        return []
    axis = charts.log_axis(
        f"{unit} (higher is better)", (v for o in devices.values() for v in o.values())
    )
    return [Chart(title, charts.dots(rows, devices, axis, format_number), narrow=True)]


def _energy_table(used: list[Energy], names: dict[str, str]) -> Table:
    columns = [Column("Case"), Column("Joules", format_number), Column("Watts", format_number)]
    columns += [Column("Mop/J", format_number), Column("Device", prose=True)]
    rows = [
        [e.result.name, e.joules, e.watts, e.mop_per_joule, names[e.result.where.card]]
        for e in used
    ]
    note = f"For one run of the timed region, by {listed(str(each.source) for each in used)}."
    return Table("Energy of each case", columns, rows, note, folded=len(rows) > FEW)


def _cost_table(paid: list[Cost], names: dict[str, str]) -> Table:
    columns = [
        Column("Case"),
        Column("Rate", format_number),
        Column("Unit"),
        Column("Price", "{:,g}".format),
    ]
    columns += [Column("Rate over price", format_number), Column("Device", prose=True)]
    rows = [
        [r.name, r.rate, r.unit, each.price, each.rate_per_price, names[r.where.card]]
        for each in paid
        for r in [each.result]
    ]
    return Table("Performance for the money", columns, rows, folded=len(rows) > FEW)
