"""CPU against GPU: every speed-up with its baseline, both timed and end to end."""

import statistics

from ....analysis.dataset import Dataset
from ....analysis.hardware import Crossover, Speedup, crossovers, speedups
from ....model.grouping import grouped
from ....model.result import Result, order
from ....model.units import counted
from ...numbers import format_number, format_ratio
from ...table import Column, Table, time_column
from .. import charts
from ..names import card_names, platform_name, sentence
from ..parts import Chart, Section

MOST_PAIRS = 4  # of a GPU and a CPU, with charts
TIMED, END_TO_END = "timed region", "end to end"


def section(dataset: Dataset) -> Section | None:
    timed = dataset.timed()
    ratios = sorted(speedups(timed), key=lambda each: order(each.gpu))
    if not ratios:
        return _alone([each for each in timed if each.on_cpu and not each.size])
    names = card_names(each.gpu for each in ratios)
    pairs = grouped(ratios, lambda each: (names[each.gpu.where.card], platform_name(each.cpu)))
    pairs = dict(sorted(pairs.items(), key=lambda pair: -len(pair[1])))
    findings = [_finding(*pair, own) for pair, own in list(pairs.items())[:2]]
    found = Section("CPU against GPU", " ".join(findings))
    found.cautions += dict.fromkeys(sentence(each.warning) for each in ratios if each.warning)
    for (gpu, cpu), own in list(pairs.items())[:MOST_PAIRS]:
        sweeps = crossovers(own)
        swept = {each.sweep[0].gpu.benchmark for each in sweeps}
        if single := [each for each in own if each.gpu.benchmark not in swept]:
            found.parts.append(_chart(gpu, cpu, single))
        found.parts += [_sweep_chart(gpu, cpu, each) for each in sweeps]
    found.parts += [_table(*pair, own, folded=len(ratios) > 16) for pair, own in pairs.items()]
    return found


def _finding(gpu: str, cpu: str, ratios: list[Speedup]) -> str:
    timed = statistics.geometric_mean(each.timed for each in ratios)
    text = (
        f"Over {counted(len(ratios), 'problem')}, {gpu} is {format_ratio(timed)} as fast as {cpu}"
    )
    whole = [each.end_to_end for each in ratios if each.end_to_end]
    if not whole:
        return f"{text} in the timed region (geometric mean); no end-to-end time is known."
    some = f" in the {len(whole)} that have such a time" * (len(whole) < len(ratios))
    mean = format_ratio(statistics.geometric_mean(whole))
    return f"{text} in the timed region, and {mean} end to end{some} (geometric means)."


def _chart(gpu: str, cpu: str, ratios: list[Speedup]) -> Chart:
    series = {
        TIMED: {each.gpu.problem: each.timed for each in ratios},
        END_TO_END: {each.gpu.problem: each.end_to_end for each in ratios if each.end_to_end},
    }
    axis = charts.ratio_axis(
        "CPU time over GPU time", (r for s in series.values() for r in s.values())
    )
    chart = charts.dots(list(series[TIMED]), series, axis, format_ratio)
    charts.rule(chart, x=1)
    note = "End to end adds set-up, transfers and launches. Each side runs its own implementation."
    return Chart(f"{gpu} against {cpu}", chart, note)


def _sweep_chart(gpu: str, cpu: str, crossover: Crossover) -> Chart:
    lines = {
        TIMED: {each.gpu.size or 0: each.timed for each in crossover.sweep},
        END_TO_END: {each.gpu.size or 0: each.end_to_end or 0 for each in crossover.sweep},
    }
    axis = charts.ratio_axis(
        "CPU time over GPU time", (r for s in lines.values() for r in s.values())
    )
    chart = charts.sweep(lines, axis, format_ratio)
    charts.rule(chart, y=1)
    title = f"{crossover.sweep[0].gpu.benchmark}: {gpu} against the CPU"
    return Chart(title, chart, f"{crossover.sentence}. The CPU side is {cpu}.", narrow=True)


def _table(gpu: str, cpu: str, ratios: list[Speedup], folded: bool) -> Table:
    columns = [Column("Problem"), Column("GPU mode")]
    for group in ("Timed region", "End to end"):
        columns += [time_column("CPU", group), time_column("GPU", group)]
        columns.append(Column("Speed-up", format_ratio, "ratio", group))
    rows = [
        [
            *(each.gpu.problem, each.gpu.mode),
            *(each.cpu.median, each.gpu.median, each.timed),
            *(each.cpu.end_to_end, each.gpu.end_to_end, each.end_to_end),
        ]
        for each in ratios
    ]
    return Table(f"Times of {gpu} and {cpu}", columns, rows, folded=folded)


def _alone(results: list[Result]) -> Section | None:
    """CPU times, as from imported logs, that no GPU result pairs with."""
    if not results:
        return None
    columns = [Column("Problem"), time_column("Median time"), Column("Mop/s", format_number)]
    rows = [[each.problem, each.median, each.mops, platform_name(each)] for each in results]
    table = Table("CPU times", [*columns, Column("CPU", prose=True)], rows)
    finding = f"{counted(len(rows), 'case')} ran on a CPU, and none of them on a GPU."
    return Section("CPU against GPU", finding, [table])
