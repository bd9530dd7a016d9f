"""GPUs side by side, with ratios to a chosen one. Emulated times stand apart."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from plotly.graph_objects import Figure

from npb_kernels.catalogue import BENCHMARKS

from ....analysis.dataset import Dataset
from ....analysis.ratios import caveat, slow_twins
from ....model.grouping import grouped
from ....model.result import FAILED, Result, order
from ....model.units import counted
from ...numbers import format_number, format_ratio, format_share
from ...table import Cell, Column, Table, time_column
from ...text import listed
from .. import ReportError, charts
from ..names import EMULATED_NOTE, card_names, is_shipped, platform_name, sentence
from ..parts import Chart, Section

MOST_CARDS = 6  # with a column each; beyond that, cards of one model share theirs
MOST_CHARTS = 6

Row = tuple[str, str | None]  # a problem and a mode


@dataclass(frozen=True)
class Side:
    """One column of the comparison."""

    name: str
    results: dict[Row, Result]

    @property
    def sample(self) -> Result:
        return next(iter(self.results.values()))

    def find(self, row: Row) -> Result | None:
        """Another implementation has no modes of ours, and stands beside both."""
        other = self.results.get((row[0], "eager")) if self.sample.implementation else None
        return self.results.get(row, other)


class Ratio(NamedTuple):
    row: Row
    result: Result
    speed: float  # above 1 is faster than the chosen GPU
    caveat: str | None


def section(dataset: Dataset) -> Section | None:
    results = [
        each
        for each in dataset.own() + dataset.shipped()
        if each.environment and not (each.contended or each.on_cpu or each.is_program)
    ]
    real = _sides(dataset, [each for each in results if not each.where.emulated])
    emulated = _sides(dataset, [each for each in results if each.where.emulated])
    chosen = _choose(real, dataset.against)
    if not (real or emulated):
        return None
    if chosen and len(real) > 1:
        found = _side_by_side(dataset, chosen, [side for side in real if side is not chosen])
        found.parts += [_timings(dataset, side) for side in emulated]
    else:
        found = Section("Timings", _pace(dataset, (real or emulated)[0]))
        for side in real + emulated:
            found.parts += filter(None, [_rates(dataset, side), _timings(dataset, side)])
    found.cautions += dict.fromkeys(sentence(each.caution) for each in results if each.caution)
    found.cautions += [f"{each}." for each in slow_twins(results, dataset.settings.tolerances)]
    if emulated and real:
        found.cautions.append("Emulated times stand apart: they are never set against a GPU's.")
    return found


def _sides(dataset: Dataset, results: list[Result]) -> list[Side]:
    cards = grouped(results, lambda result: result.where.card)
    timed = [own for own in cards.values() if any(result.takes for result in own)]
    if len(timed) <= MOST_CARDS:
        names = card_names(own[0] for own in timed)
        return [Side(names[own[0].where.card], {_row(e): e for e in own}) for own in timed]
    sides = []
    for name, own in grouped((each for card in timed for each in card), platform_name).items():
        count = len({result.card for result in own})
        middles = {row: _middle(dataset, twins) for row, twins in grouped(own, _row).items()}
        sides.append(Side(f"{name} (median of {count} cards)" if count > 1 else name, middles))
    return sides


def _row(result: Result) -> Row:
    return result.problem, result.mode


def _middle(dataset: Dataset, twins: list[Result]) -> Result:
    timed = sorted((each for each in twins if each.takes), key=dataset.seconds) or twins
    return timed[len(timed) // 2]


def _choose(sides: list[Side], wanted: str | None) -> Side | None:
    """Unless the user says: a reference, else another implementation, else the first card."""
    if wanted is None:
        return min(
            sides,
            key=lambda side: (not is_shipped(side.sample), not side.sample.implementation),
            default=None,
        )
    text = " ".join(wanted.lower().split())
    named = [side for side in sides if side.name.lower() == text] or [
        side
        for side in sides
        if any(text in each.lower() for each in (side.name, side.sample.where.description))
    ]
    if len(named) != 1:
        choices = "; ".join(side.name for side in named or sides) or "none was measured"
        problem = "fits several GPUs" if named else "is not one of the GPUs"
        raise ReportError(f"--against: {wanted!r} {problem}: {choices}")
    return named[0]


def _side_by_side(dataset: Dataset, chosen: Side, others: list[Side]) -> Section:
    rows = _rows([chosen, *others])
    ratios = {side.name: _ratios(dataset, rows, side, chosen) for side in others}
    shared = {name: own for name, own in ratios.items() if own}
    findings = [_finding(name, chosen.name, own) for name, own in shared.items()]
    if len(findings) > 2:
        means = sorted((_mean(own), name) for name, own in shared.items())
        (least, slowest), (most, fastest) = means[0], means[-1]
        findings = [
            f"Against {chosen.name}, speeds run from {format_ratio(least)} ({slowest}) "
            f"to {format_ratio(most)} ({fastest}), as geometric means."
        ]
    if apart := [name for name in ratios if name not in shared]:
        findings.append(f"No case was timed both on {chosen.name} and on {listed(apart)}.")
    found = Section("GPUs side by side", " ".join(findings))
    for name, own in shared.items():
        for why, same in grouped(own, lambda each: each.caveat).items():
            if why:
                found.cautions.append(
                    f"{name}: the ratios of {counted(len(same), 'case')} are {why}."
                )
    if len(shared) > 1:
        found.parts += filter(None, [_overview(shared, chosen)])
    drawn = (_ratio_chart(name, chosen, own) for name, own in list(shared.items())[:MOST_CHARTS])
    found.parts += [*filter(None, drawn), _table(dataset, rows, chosen, others, ratios)]
    return found


def _rows(sides: list[Side]) -> list[Row]:
    """What the user ran: the rest of a reference would be compared with nothing."""
    own = [each for side in sides for each in side.results.values()]
    own = [each for each in own if not is_shipped(each)] or own
    ours = {each.problem for each in own if not each.implementation}
    own = [each for each in own if not (each.implementation and each.problem in ours)]
    return list(dict.fromkeys(map(_row, sorted(own, key=order))))


def _ratios(dataset: Dataset, rows: list[Row], side: Side, chosen: Side) -> list[Ratio]:
    pairs = ((row, side.find(row), chosen.find(row)) for row in rows)
    return [
        Ratio(row, own, dataset.seconds(base) / dataset.seconds(own), caveat(base, own))
        for row, own, base in pairs
        if own and base and own.takes and base.takes
    ]


def _mean(ratios: list[Ratio]) -> float:
    return statistics.geometric_mean(each.speed for each in ratios)


def _finding(name: str, chosen: str, ratios: list[Ratio]) -> str:
    mean = _mean(ratios)
    pace = (
        f"is {format_ratio(mean)} as fast as"
        if mean >= 1
        else f"takes {format_ratio(1 / mean)} as long as"
    )
    unlike = ", not like for like" if any(each.caveat for each in ratios) else ""
    text = f"{name} {pace} {chosen} (geometric mean of {counted(len(ratios), 'case')}{unlike})."
    if len(ratios) > 1:
        worst, *_, best = sorted(ratios, key=lambda each: each.speed)
        text += (
            f" Its relative speed runs from {format_ratio(worst.speed)} in {worst.result.name} "
            f"to {format_ratio(best.speed)} in {best.result.name}."
        )
    return text


def _commoner_mode(modes: Iterable[str | None]) -> str | None:
    """The one to draw: graph, unless more cases ran eagerly."""
    return statistics.mode(sorted(modes, key=lambda mode: mode != "graph") or [None])


def _one_mode(ratios: list[Ratio]) -> list[Ratio]:
    classed = [each for each in ratios if each.result.problem_class]
    mode = _commoner_mode(each.row[1] for each in classed)
    return [each for each in classed if each.row[1] == mode]


def _against(chart: Figure, ratios: list[Ratio]) -> Figure:
    if why := listed(each.caveat.partition(" (")[0] for each in ratios if each.caveat):
        charts.stamp(chart, f"Ratios {why}")
    return chart


def _overview(shared: dict[str, list[Ratio]], chosen: Side) -> Chart | None:
    means = {
        (name, letter or ""): _mean(same)
        for name, own in shared.items()
        for letter, same in grouped(_one_mode(own), lambda each: each.result.problem_class).items()
    }
    if not means:
        return None
    chart = charts.bars(means, "Relative speed (higher is faster)")
    return Chart(
        f"Each GPU against {chosen.name}",
        _against(chart, [each for own in shared.values() for each in _one_mode(own)]),
        "Each bar is the geometric mean of the benchmarks that both GPUs ran in that class.",
    )


def _ratio_chart(name: str, chosen: Side, ratios: list[Ratio]) -> Chart | None:
    if not (drawn := _one_mode(ratios)):
        return None
    values = {(e.result.benchmark or "", e.result.problem_class or ""): e.speed for e in drawn}
    chart = charts.class_bars(values, "Relative speed (higher is faster)")
    return Chart(f"{name} against {chosen.name}, {drawn[0].row[1]} mode", _against(chart, drawn))


def _table(
    dataset: Dataset,
    rows: list[Row],
    chosen: Side,
    others: list[Side],
    ratios: dict[str, list[Ratio]],
) -> Table:
    columns = [Column("Problem"), Column("Mode"), time_column("Time", chosen.name)]
    cells: list[list[Any]] = [[*row, _time(dataset, chosen.find(row))] for row in rows]
    last: list[Any] = ["geometric mean", Cell(""), Cell("")]
    for side in others:
        own = {each.row: each for each in ratios[side.name]}
        columns += [
            time_column("Time", side.name),
            Column("Speed", format_ratio, "ratio", side.name),
        ]
        last += [Cell(""), _mean(list(own.values())) if own else None]
        for row, line in zip(rows, cells, strict=True):
            line += [_time(dataset, side.find(row)), own[row].speed if row in own else None]
        if any(each.caveat for each in own.values()):
            columns.append(Column("Caveat", group=side.name))
            last.append(Cell("not like for like", "not like for like", "warn"))
            for row, line in zip(rows, cells, strict=True):
                why = own[row].caveat if row in own else None
                line.append(Cell(why.partition(" (")[0], why, "warn") if why else Cell(""))
    shown = [side.find(row) for side in [chosen, *others] for row in rows]
    note = f"{_method(dataset, shown)} Speed is the time on {chosen.name} over the GPU's own."
    return Table(
        f"{dataset.statistic.capitalize()} time of each case", columns, [*cells, last], note
    )


def _time(dataset: Dataset, result: Result | None) -> float | Cell | None:
    if result and not result.takes:
        return Cell(result.status, None, "bad" if result.status == FAILED else "quiet")
    return dataset.seconds(result) if result else None


def _method(dataset: Dataset, results: list[Result | None]) -> str:
    counts = [len(each.rounds) for each in results if each and each.takes] or [0]
    span = f"{min(counts)} to " * (min(counts) < max(counts))
    return f"Each time is the {dataset.statistic} of {span}{counted(max(counts), 'round')}."


def _rate(dataset: Dataset, result: Result) -> float | None:
    return result.rate and result.rate * result.median / dataset.seconds(result)


def _pace(dataset: Dataset, side: Side) -> str:
    timed = [each for each in side.results.values() if each.takes]
    if side.sample.where.emulated:
        return f"{counted(len(timed), 'case')} ran on the emulated device. {EMULATED_NOTE}"
    text = f"{counted(len(timed), 'case')} ran on {side.name}."
    if rates := [
        (r, e.name) for e in timed if e.benchmark in BENCHMARKS and (r := _rate(dataset, e))
    ]:
        text += f" The top rate is {format_number(max(rates)[0])} Mop/s, in {max(rates)[1]}."
    return text


def _rates(dataset: Dataset, side: Side) -> Chart | None:
    npb = [each for each in side.results.values() if each.benchmark in BENCHMARKS and each.rate]
    mode = _commoner_mode(each.mode for each in npb)
    if not (drawn := [each for each in npb if each.mode == mode]):
        return None
    values = {(e.benchmark or "", e.problem_class or ""): _rate(dataset, e) or 0 for e in drawn}
    chart = charts.class_bars(values, "Mop/s (higher is faster)", format_number)
    return Chart(
        f"Rates on {side.name}, {drawn[0].mode} mode",
        charts.stamp_if_emulated(chart, side.sample.where),
        "NPB counts each benchmark's operations in its own way: keys in IS, random numbers in EP.",
    )


def _timings(dataset: Dataset, side: Side) -> Table:
    results = [*side.results.values()]
    modes = sorted({each.mode for each in results}, key=str)
    columns = [Column("Problem", prose=any(not each.benchmark for each in results))]
    for mode in modes:
        columns += [time_column("Time", mode), Column("Spread", format_share, "fraction", mode)]
        columns += [time_column("End to end", mode), Column("Rate", format_number, group=mode)]
    rows = []
    for problem, own in grouped(results, lambda each: each.problem).items():
        row: list[Any] = [problem]
        for each in (side.results.get((problem, mode)) for mode in modes):
            if each and each.takes:
                row += [dataset.seconds(each), each.spread, each.end_to_end, _rate(dataset, each)]
            else:
                row += [_time(dataset, each), None, None, None]
        rows.append([*row, own[0].unit if own[0].operations else None])
    note = f"{_method(dataset, [*results])} Spread is their interquartile range."
    title = f"{dataset.statistic.capitalize()} times on {side.name}"
    return Table(title, [*columns, Column("Unit")], rows, note)
