"""The header and the closing summary."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import pytest

from npb_kernels.catalogue import CLASSES
from npb_kernels.devices import DeviceError

from ..cases import BENCHMARKS
from ..plugin import wants_npb_tests
from ..results.gate import Comparison, tally
from ..results.ratios import by_card, slow_twins
from ..results.result import SKIPPED, Result
from ..tables import comparison_rows, terminal_table
from ..units import counted, format_bytes, format_seconds
from .recorder import Recorder

WIDTH = 100
EMULATED_NOTICE = (
    "EMULATED ON THE CPU: this checks the kernels, but its times say nothing of any GPU."
)


class Summary:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._context = recorder.context

    def pytest_report_header(self, config: pytest.Config) -> list[str]:
        context = self._context
        if not wants_npb_tests(config) or context.dry_run or context.skipping:
            return []
        if config.pluginmanager.has_plugin("dsession"):
            return ["npb: each worker opens its own card, and the closing summary names them"]
        lines = []
        for device in context.station.devices:
            try:
                where = context.station.describe(device, context.progress("npb"))
            except DeviceError:
                lines.append(f"npb: device {device} cannot be used")
            else:
                lines += [f"npb: {where.description}", f"npb: {where.versions}"]
                lines += [EMULATED_NOTICE] if where.emulated else []
        return lines

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = list(self._lines())
        if lines:
            terminalreporter.write_sep("=", "NAS Parallel Benchmarks")
        for text, colour in lines:
            markup = {colour: True, "bold": True} if colour else {}
            for line in text.splitlines() or [""]:
                fitted = textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False)
                terminalreporter.write_line(fitted, **markup)

    def _lines(self) -> Iterator[tuple[str, str | None]]:
        """Each piece of text with its colour."""
        recorder = self._recorder
        cards = by_card(result for result in sorted(recorder.results, key=_order) if result.card)
        for results in sorted(cards.values(), key=lambda results: results[0].where.label):
            where = results[0].where
            yield f"{where.description}\n{where.versions}", None
            yield from ((f"\n{table}", None) for table in _tables(results) if table)
            gated = [each for each in recorder.comparisons if each.new.card == where.card]
            gated.sort(key=lambda each: _order(each.new))
            yield from ((text, None) for text in _gate_lines(gated))
            yield "", None
            for result in results:
                if result.status == SKIPPED:
                    yield f"{result.name} was skipped: {result.reason}", "yellow"
            disturbed = Counter(each for result in results for each in result.where.disturbances)
            for disturbance, count in disturbed.items():
                yield f"{where.label} was {disturbance} in {counted(count, 'case')}", "yellow"
        if any(results[0].where.emulated for results in cards.values()):
            yield EMULATED_NOTICE, "yellow"
        twins = slow_twins(recorder.results, self._context.settings.tolerances)
        yield from ((text, "yellow") for text in [*twins, *recorder.warnings])
        yield from ((text, None) for text in recorder.notices)
        yield from ((text, "red") for text in recorder.errors)


def _order(result: Result) -> tuple[int, int, str]:
    """As collected, however xdist's workers finished."""
    letter = "".join(CLASSES).find(result.problem_class or "")
    place = BENCHMARKS.index(result.benchmark) if result.benchmark else len(BENCHMARKS)
    return letter, place, result.name


def _tables(results: list[Result]) -> Iterator[str]:
    problems: dict[str, dict[str | None, Result]] = defaultdict(dict)
    for result in results:
        if result.benchmark and result.takes:
            problems[result.name.replace(f"-{result.mode}", "")][result.mode] = result
    yield terminal_table([_problem_row(name, modes) for name, modes in problems.items()])
    own = [result for result in results if result.takes and not result.benchmark]
    yield terminal_table(
        [{"Test": each.name, "Mode": each.mode, **_timing_cells(each)} for each in own]
    )


def _problem_row(name: str, modes: dict[str | None, Result]) -> dict[str, Any]:
    eager, graph = modes.get("eager"), modes.get("graph")
    shown = graph or modes["eager"]
    return {
        "Problem": name,
        "Mode": shown.mode,
        **_timing_cells(shown),
        "Mop/s": f"{shown.mops:,.0f}" if shown.mops else None,
        "Eager": format_seconds(eager.median) if eager and graph else None,
        "Graph speed-up": f"{eager.median / graph.median:.2f}x" if eager and graph else None,
        "Memory": format_bytes(shown.memory_bytes or 0),
    }


def _timing_cells(result: Result) -> dict[str, Any]:
    spread = None if result.spread is None else f"{result.spread:.1%}"
    return {"Time": format_seconds(result.median), "Spread": spread}


def _gate_lines(comparisons: list[Comparison]) -> Iterator[str]:
    if comparisons:
        yield f"\n{terminal_table(comparison_rows(comparisons))}"
        yield f"Gate: {tally(comparisons)}"
        yield from dict.fromkeys(f"  {note}" for each in comparisons for note in each.notes)
