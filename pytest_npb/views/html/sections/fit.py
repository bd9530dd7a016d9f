"""Which class fits which card: as found where a case was run, and as reckoned where not."""

import functools

from npb_kernels import catalogue
from npb_kernels.catalogue import BENCHMARKS, CLASSES
from npb_kernels.limits import GIB, H100, MIB

from ....analysis.dataset import Dataset
from ....model.grouping import grouped
from ....model.result import SKIPPED, VERIFIED, Result
from ....model.units import format_bytes
from ...table import Cell, Column, Table, Tone
from ...text import listed
from ..names import benchmark_name, model
from ..parts import Section

HELD_BACK = GIB // 2  # of a card's memory: CUDA's context and the plugin's reserve
RAN, FITS, NO_ROOM, TOO_LARGE = "ran", "should fit", "skipped for memory", "too large"
MARKS: dict[str, tuple[str, Tone]] = {
    RAN: ("\N{BLACK CIRCLE}", "good"),
    FITS: ("\N{WHITE CIRCLE}", "plain"),
    NO_ROOM: ("\N{BLACK UP-POINTING TRIANGLE}", "warn"),
    TOO_LARGE: ("\N{MULTIPLICATION SIGN}", "bad"),
}


def section(dataset: Dataset) -> Section | None:
    results = [
        each
        for each in dataset.own() + dataset.shipped()
        if each.benchmark in BENCHMARKS and each.environment and each.where.memory_bytes
        if not (each.implementation or each.on_cpu or each.where.emulated)
    ]
    cards = grouped(results, lambda each: (model(each.where), each.where.memory_bytes or 0))
    if not cards:
        return None
    matrices = {
        f"{name} with {format_bytes(memory)}": _matrix(own, memory)
        for (name, memory), own in sorted(cards.items(), key=lambda card: card[0][1])
    }
    reaches = grouped(matrices, lambda name: _reach(matrices[name]))
    findings = [f"On {listed(names)}, {reach}." for reach, names in reaches.items()]
    return Section(
        "Which class fits which card",
        " ".join(findings),
        [_table(name, matrix) for name, matrix in matrices.items()],
    )


def _matrix(results: list[Result], memory: int) -> dict[tuple[str, str], str]:
    tried = grouped(results, lambda each: (each.benchmark, each.problem_class))
    return {
        (name, letter): _outcome(tried.get((name, letter), []), _needed(name, letter), memory)
        for name in BENCHMARKS
        for letter in CLASSES
    }


def _outcome(tried: list[Result], needed: int, memory: int) -> str:
    if any(each.status == VERIFIED for each in tried):
        return RAN
    if any(each.status == SKIPPED and (each.reason or "").startswith("needs ") for each in tried):
        return NO_ROOM
    return FITS if needed + HELD_BACK <= memory else TOO_LARGE


@functools.cache
def _needed(benchmark: str, letter: str) -> int:
    """As on an H100. It differs little on other cards."""
    return int(catalogue.find_problem(benchmark, letter).plan(H100).device_bytes)


def _reach(matrix: dict[tuple[str, str], str]) -> str:
    for place, letter in enumerate(CLASSES):
        if out := [name for name in BENCHMARKS if matrix[name, letter] in (NO_ROOM, TOO_LARGE)]:
            left = f"{listed(map(benchmark_name, out))} {'does' if len(out) == 1 else 'do'} not fit"
            if len(out) > len(BENCHMARKS) / 2:
                rest = [benchmark_name(name) for name in BENCHMARKS if name not in out]
                left = (
                    f"only {listed(rest)} {'fits' if len(rest) == 1 else 'fit'}"
                    if rest
                    else "none fits"
                )
            whole = f"all eight fit up to class {CLASSES[place - 1]}, but " if place else ""
            return f"{whole}{left} in class {letter}"
    return "every class fits"


def _table(card: str, matrix: dict[tuple[str, str], str]) -> Table:
    columns = [Column("NPB"), *(Column(letter, str) for letter in CLASSES)]
    rows = [
        [benchmark_name(name), *(_cell(matrix[name, c], _needed(name, c)) for c in CLASSES)]
        for name in BENCHMARKS
    ]
    legend = ", ".join(f"{mark} {meaning}" for meaning, (mark, _) in MARKS.items())
    return Table(card, columns, rows, f"GiB needed. {legend}.", narrow=True)


def _cell(outcome: str, needed: int) -> Cell:
    mark, tone = MARKS[outcome]
    size = f"{needed / GIB:.0f}" if needed >= 10 * GIB else f"{needed / GIB:.1f}"
    size = "<0.1" if needed < 100 * MIB else size
    return Cell(f"{size} {mark}", f"{outcome}, needs {format_bytes(needed)}", tone)
