"""The tables of times that the sections on GPUs and CPUs share."""

from collections.abc import Iterable
from typing import Any

from ...analysis.by_class import Grid, grids
from ...analysis.platforms import Platform, Statistic, Timing, Work, mixes_implementations
from ...analysis.ratios import PlatformRatios, Ratio
from ...analysis.side_by_side import SideBySide
from ...model.grouping import grouped
from ...model.result import FAILED
from ...model.units import counted
from ..numbers import format_milliseconds, format_number, format_share
from ..ratios import NOT_LIKE_FOR_LIKE
from ..table import Cell, Column, Table, count_column, speedup_column, time_column
from .names import benchmark_name

BLANK = Cell("")


def main_tables(sides: list[Platform], shown: Iterable[Work]) -> list[Table]:
    """Benchmark by class, in milliseconds. That of the rarer mode is folded."""
    found = (each for each in grids(sides, shown) if each.timings)
    return [_main_table(grid, sides, folded=place > 0) for place, grid in enumerate(found)]


def _main_table(grid: Grid, sides: list[Platform], folded: bool) -> Table:
    statistic, several = sides[0].statistic, len(sides) > 1
    columns = [Column("Benchmark"), Column("GPU", prose=True)] if several else [Column("Benchmark")]
    for letter in grid.classes:
        if statistic is Statistic.MEAN:
            columns += [Column(title, str, "ms", f"Class {letter}") for title in ("Mean", "SD")]
        else:
            columns.append(Column(f"Class {letter}", str, "ms"))
    rows = []
    for row in grid.rows:
        names = [benchmark_name(row.benchmark), row.platform.name]
        figures = (figure for each in row.cells for figure in _figures(each, statistic))
        rows.append([*(names if several else names[:1]), *figures])
    notes = [method(grid.timings)]
    if statistic is Statistic.MEAN:
        notes.append("SD is their standard deviation.")
    if mixes_implementations(sides):
        notes.append(f"The rows are of different implementations, so {NOT_LIKE_FOR_LIKE}.")
    if any(each.sample.mode != grid.mode for each in grid.timings):
        notes.append(f"An implementation with no {grid.mode} mode is shown in eager mode.")
    where = "" if several else f" on {sides[0].name}"
    title = f"{statistic.capitalize()} time in ms{where}, {grid.mode} mode"
    return Table(title, columns, rows, " ".join(notes), folded)


def _figures(timing: Timing | str | None, statistic: Statistic) -> list[Cell | None]:
    time = deviation = None
    if isinstance(timing, Timing):
        time = Cell(format_milliseconds(timing.seconds), timing.seconds * 1e3)
        if statistic is Statistic.MEAN and (seconds := timing.deviation) is not None:
            deviation = Cell(format_milliseconds(seconds, digits=2), seconds * 1e3)
    elif timing:
        time = _status_cell(timing)
    return [time, deviation] if statistic is Statistic.MEAN else [time]


def _status_cell(status: str) -> Cell:
    return Cell(status, None, "bad" if status == FAILED else "quiet")


def side_by_side_table(sides: SideBySide, where: str = "") -> Table:
    chosen = sides.chosen
    columns = [Column("Problem"), Column("Mode"), *_time_columns(chosen)]
    rows = [[each.problem, each.mode, *_times(chosen, work)] for work, each in sides.rows.items()]
    last: list[Any] = ["geometric mean", *(BLANK for _ in columns[1:])]
    for side in sides.others + sides.cards:
        found = sides.against_chosen(side)
        ratios = {each.work: each for each in found.ratios} if found else {}
        columns += [*_time_columns(side), speedup_column("Speed", side.name)]
        last += [*(BLANK for _ in _time_columns(side)), found and found.speedup]
        for work, row in zip(sides.rows, rows, strict=True):
            row += [*_times(side, work), ratios[work].speedup if work in ratios else None]
        if found and found.caveats:
            columns.append(Column("Caveat", group=side.name))
            last.append(Cell(NOT_LIKE_FOR_LIKE, NOT_LIKE_FOR_LIKE, "warn"))
            for work, row in zip(sides.rows, rows, strict=True):
                row.append(caveat_cell(ratios.get(work)))
    shown = (side.find(work) for side in [chosen, *sides.others] for work in sides.rows)
    note = f"{method(filter(None, shown))} Speed is against {chosen.name}."
    title = f"{chosen.statistic.capitalize()} time of each case {where}".strip()
    return Table(title, columns, [*rows, last], note)


def pair_table(found: PlatformRatios) -> Table:
    """Of two platforms alone."""
    rows = {each.work: each.sample for each in found.ratios}
    table = side_by_side_table(SideBySide(found.old, [found.new], [], rows))
    title = f"Times of {found.new.name} and {found.old.name}"
    return Table(title, table.columns, table.rows, table.note, folded=True)


def platform_table(side: Platform) -> Table:
    """Each problem in each mode."""
    modes = sorted({each.mode for each in side.results}, key=str)
    columns = [Column("Problem", prose=any(not each.benchmark for each in side.results))]
    for mode in modes:
        columns += [*_time_columns(side, mode), Column("Spread", format_share, "fraction", mode)]
        columns += [time_column("End to end", mode), Column("Rate", format_number, group=mode)]
    rows = []
    for problem, cases in grouped(side.cases.items(), lambda case: case[1].problem).items():
        row: list[Any] = [problem]
        works = {result.mode: work for work, result in cases}
        for work in map(works.get, modes):
            timing = side.timings.get(work) if work else None
            row += _times(side, work)
            row += [timing.spread, timing.end_to_end, timing.rate] if timing else [None, None, None]
        result = cases[0][1]
        rows.append([*row, result.unit if result.operations else None])
    note = f"{method(side.timings.values())} Spread is their interquartile range."
    title = f"{side.statistic.capitalize()} times on {side.name}"
    return Table(title, [*columns, Column("Unit")], rows, note)


def caveat_cell(ratio: Ratio | None) -> Cell:
    if ratio and ratio.caveat:
        return Cell(f"across {ratio.caveat.across}", str(ratio.caveat), "warn")
    return BLANK


def method(timings: Iterable[Timing]) -> str:
    shown = list(timings)
    if not shown:
        return ""
    counts = [len(each.rounds) for timing in shown for each in timing.results]
    rounds = counted(max(counts), "round")
    if min(counts) < max(counts):
        rounds = f"{min(counts)} to {rounds}"
    return f"Each time is the {shown[0].statistic} of {rounds}."


def _time_columns(side: Platform, group: str | None = None) -> list[Column]:
    """With the range, where one time stands for several cards."""
    group = group or side.name
    columns = [time_column("Time", group)]
    if side.cards > 1:
        columns += [time_column("Fastest", group), time_column("Slowest", group)]
        columns.append(count_column("Cards", group))
    return columns


def _times(side: Platform, work: Work | None) -> list[Any]:
    timing = side.find(work) if work else None
    figures: list[Any] = [None, None, None, None]
    if timing:
        figures = [timing.seconds, timing.fastest, timing.slowest, timing.cards]
    elif work and (status := side.statuses.get(work)):
        figures[0] = _status_cell(status)
    return figures if side.cards > 1 else figures[:1]
