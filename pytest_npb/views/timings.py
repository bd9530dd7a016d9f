"""The tables of the closing summary."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from ..analysis import hardware
from ..model.case import GROUPS
from ..model.grouping import grouped
from ..model.result import Result, order
from ..model.units import format_bytes
from .numbers import format_joules, format_number, format_ratio, format_seconds
from .table import Table
from .text import terminal_table

T = TypeVar("T")
Row = dict[str, Any]
Line = tuple[str, str | None]  # text and its colour

NO_EMULATED_SPEEDUP = "No speed-up is given: emulated times are never set against a CPU's."


def of_one_card(results: list[Result]) -> Iterator[Line]:
    timed = [each for each in results if each.takes and not each.contended]
    paired = [each for each in timed if each.benchmark in GROUPS["npb"] and not each.on_cpu]
    problems = grouped(paired, lambda each: each.problem).values()
    rows = [_problem_row({each.mode: each for each in own}) for own in problems]
    yield from _table(rows, sparse=True)
    single = (each for each in results if each.takes and each.benchmark and each not in paired)
    influences = _in_order(hardware.host_influences(results), lambda each: each.free)
    shown = [each.contended for each in influences]
    yield from _table([_case_row(each) for each in single if each not in shown], sparse=True)
    own = [each for each in timed if not each.benchmark]
    yield from _table([{"Test": each.name, "Mode": each.mode, **_timing(each)} for each in own])
    yield from _table(
        [_host_row(each) for each in influences],
        "The host's influence: mean times with a free core, and with a shared one",
    )
    measured = _in_order(hardware.energies(results), lambda each: each.result)
    for source, energies in grouped(measured, lambda each: each.source).items():
        title = f"Energy of the timed region ({source})"
        yield from _table([_energy_row(each) for each in energies], title)
    if costs := _in_order(hardware.costs(results), lambda each: each.result):
        title = f"Performance for each unit of money, at a price of {costs[0].price:,g}"
        yield from _table([_cost_row(each) for each in costs], title)


def cpu_against_gpu(results: list[Result]) -> Iterator[Line]:
    speedups = _in_order(hardware.speedups(results), lambda each: each.gpu)
    for own in grouped(speedups, lambda each: (each.gpu.card, each.baseline)).values():
        gpu = own[0].gpu.where
        title = f"Speed-up of {gpu.device} ({gpu.label})\nover {own[0].baseline}"
        yield f"{title}\n{terminal_table(Table.of('', [_speedup_row(each) for each in own]))}", None
        yield from ((each.sentence, None) for each in hardware.crossovers(own))
        if warning := own[0].warning:
            yield warning, "yellow"
        yield "", None
    timed = [each for each in results if each.takes]
    if any(each.on_cpu for each in timed) and any(each.where.emulated for each in timed):
        yield NO_EMULATED_SPEEDUP, "yellow"


def _problem_row(modes: dict[str | None, Result]) -> Row:
    eager, graph = modes.get("eager"), modes.get("graph")
    shown = graph or modes["eager"]
    return {
        "Problem": f"{shown.problem} {shown.mode}",
        **_timing(shown),
        "Mop/s": f"{shown.mops:,.0f}" if shown.mops else None,
        "Eager": format_seconds(eager.median) if eager and graph else None,
        "Graph speed-up": format_ratio(eager.median / graph.median) if eager and graph else None,
        "End to end": _seconds(shown.end_to_end),
        "Memory": format_bytes(shown.memory_bytes or 0),
    }


def _case_row(result: Result) -> Row:
    share = result.share_of_peak
    return {
        "Case": result.name,
        **_timing(result),
        "Rate": result.rate and f"{format_number(result.rate)} {result.unit}",
        "Of peak": share and f"{share:.1%}",
        "End to end": _seconds(result.end_to_end),
        "Memory": result.memory_bytes and format_bytes(result.memory_bytes),
        "Threads": result.where.threads,
    }


def _host_row(influence: hardware.HostInfluence) -> Row:
    free, contended = influence.free, influence.contended
    return {
        "Case": free.name,
        "Free": format_seconds(free.mean),
        "Contended": format_seconds(contended.mean),
        "Slowdown": format_ratio(influence.slowdown),
        "Launching, free": _seconds(free.launch),
        "Launching, contended": _seconds(contended.launch),
    }


def _energy_row(energy: hardware.Energy) -> Row:
    work = energy.result.rate and energy.result.rate / energy.watts
    return {
        "Case": energy.result.name,
        "Energy": format_joules(energy.joules),
        "Power": f"{energy.watts:.0f} W",
        "Work": work and f"{format_number(work)} {energy.result.unit.replace('/s', '/J')}",
    }


def _cost_row(cost: hardware.Cost) -> Row:
    rate = f"{format_number(cost.rate_per_price)} {cost.result.unit}"
    return {"Case": cost.result.name, "Rate / price": rate}


def _speedup_row(speedup: hardware.Speedup) -> Row:
    return {
        "Case": speedup.gpu.name,
        "GPU": format_seconds(speedup.gpu.median),
        "CPU": format_seconds(speedup.cpu.median),
        "Timed": format_ratio(speedup.timed),
        "GPU in all": _seconds(speedup.gpu.end_to_end),
        "CPU in all": _seconds(speedup.cpu.end_to_end),
        "End to end": speedup.end_to_end and format_ratio(speedup.end_to_end),
    }


def _timing(result: Result) -> Row:
    spread = None if result.spread is None else f"{result.spread:.1%}"
    return {"Time": format_seconds(result.median), "Spread": spread}


def _seconds(seconds: float | None) -> str | None:
    return None if seconds is None else format_seconds(seconds)


def _table(rows: list[Row], title: str = "", *, sparse: bool = False) -> Iterator[Line]:
    """A sparse table leaves out its empty columns."""
    table = Table.of(title, rows)
    if rows:
        text = terminal_table(table.without_empty_columns() if sparse else table)
        yield "\n".join(["", *title.splitlines(), text]), None


def _in_order(findings: Iterable[T], result: Callable[[T], Result]) -> list[T]:
    return sorted(findings, key=lambda each: order(result(each)))
