"""Compare two runs, or two folders of them. Exit 0: no regression; 1: regression; 2: cannot say."""

import argparse
import statistics
from typing import Any

from ...analysis.baseline import Baseline
from ...analysis.gate import Comparison, Gate, Verdict
from ...analysis.hardware import host_difference
from ...analysis.ratios import compare_platforms, compare_revisions, platform_difference
from ...analysis.selection import by_card, latest
from ...model.grouping import grouped
from ...model.result import Result
from ...model.units import counted
from ...storage.files import read_runs
from ...storage.references import is_reference, locate
from ...views.output import FORMATS, Output
from ...views.ratios import add_ratios, ratios_output
from ...views.table import Table
from ...views.verdicts import comparison_table, failure_message, grounds, notes, tally
from . import add_settings, complain, read_settings

NO_REGRESSION, REGRESSION, CANNOT_COMPARE = 0, 1, 2
HEADLINES = ("No regression", "Regression", "Cannot compare")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "old", type=locate, help="A run, a baseline, a folder of them, or the reference h100"
    )
    parser.add_argument("new", type=locate, help="The same; in a folder, each case's latest counts")
    parser.add_argument("--format", choices=[*FORMATS, "github"], default="table")
    add_settings(parser, "tolerances", "allow_noisy", "prices")


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    obstacles: list[str] = []  # each keeps the answer from being "no regression"
    old = [each for run in read_runs(options.old, obstacles.append) for each in run.results]
    new_runs = list(read_runs(options.new, obstacles.append))
    new = latest(each for run in new_runs for each in run.results)
    if options.new.is_file() and not new_runs[0].complete:
        obstacles.append(f"{options.new}: this run was stopped before its end")

    comparisons = []
    reference = is_reference(options.old) or is_reference(options.new)
    if why := "a reference is not a baseline" if reference else platform_difference(old, new):
        output = ratios_output(why, compare_platforms(old, new), settings.prices)
        status = CANNOT_COMPARE
    else:
        old, new = ([each for each in side if not each.contended] for side in (old, new))
        gate = Gate(Baseline(old), settings.tolerances, settings.allow_noisy)
        comparisons = [gate.judge(result) for result in new]
        if fleet := options.old.is_dir() and options.new.is_dir():
            obstacles += _missing(old, new)
        if not any(each.change for each in comparisons):
            obstacles.append("no case has a timing on both sides")
        status = _status(comparisons, obstacles)
        output = _verdicts(comparisons, HEADLINES[status], fleet)
        output.remarks += host_difference(
            (each.old, each.new) for each in comparisons if each.old and each.change
        )
        unjudged = [each.new for each in comparisons if not each.change]
        add_ratios(output, compare_revisions(old, unjudged))
    output.remarks += obstacles

    if options.format == "github":
        print(
            _annotations(
                [failure_message(each) for each in comparisons if not each.passed] + obstacles
            )
        )
    else:
        print(output.render(options.format))
    if options.format == "csv":
        for obstacle in obstacles:
            complain(obstacle)
    return status


def _missing(old: list[Result], new: list[Result]) -> list[str]:
    """A node that never reported is not a node that passed."""
    present = {(result.card, result.name) for result in new}
    absent = [each for each in latest(old) if each.takes and (each.card, each.name) not in present]
    return [
        f"{results[0].where.label} has no new result for {counted(len(results), 'case')}"
        for results in by_card(absent).values()
    ]


def _status(comparisons: list[Comparison], obstacles: list[str]) -> int:
    if any(each.verdict in (Verdict.SLOWER, Verdict.FAILED) for each in comparisons):
        return REGRESSION
    if obstacles or not all(each.passed for each in comparisons):
        return CANNOT_COMPARE
    return NO_REGRESSION


def _verdicts(comparisons: list[Comparison], headline: str, fleet: bool) -> Output:
    output = Output(f"{headline}: {tally(comparisons)}")
    output.data["cases"] = [_record(each) for each in comparisons]
    ordered = sorted(comparisons, key=lambda each: _label(each.new))
    cards = grouped(ordered, lambda each: each.new.card)
    if fleet:
        output.tables.append(Table.of("Cards", [_card_row(own) for own in cards.values()]))
    for own in cards.values():
        first = own[0].new
        if not fleet:
            title = first.where.description if first.environment else _label(first)
            output.tables.append(comparison_table(title, own))
        noted = dict.fromkeys(note for each in own for note in notes(each))
        failures = [
            f"{each.new.name}: {each.verdict}: {grounds(each)}" for each in own if not each.passed
        ]
        prefix = f"{_label(first)}: " if len(cards) > 1 else ""
        output.remarks += [prefix + remark for remark in [*failures, *noted]]
    return output


def _label(result: Result) -> str:
    return result.where.label if result.environment else "no device"


def _card_row(own: list[Comparison]) -> dict[str, Any]:
    first = own[0].new
    ratios = [1 + each.change.estimate for each in own if each.change]
    return {
        "Card": _label(first),
        "Model": first.environment and first.where.device,
        "Mean": f"{statistics.geometric_mean(ratios) - 1:+.1%}" if ratios else None,
        "Worst": f"{max(ratios) - 1:+.1%}" if ratios else None,
        "Verdicts": tally(own),
    }


def _record(each: Comparison) -> dict[str, Any]:
    return {
        "card": _label(each.new),
        "device": each.new.environment and each.new.where.device,
        "case": each.new.name,
        "verdict": each.verdict.value,
        "passed": each.passed,
        "old_seconds": each.old and each.old.median,
        "new_seconds": each.new.median if each.new.takes else None,
        "change": each.change and each.change.estimate,
        "change_low": each.change and each.change.low,
        "change_high": each.change and each.change.high,
        "finding": grounds(each),
        "notes": "; ".join(notes(each)),
    }


def _annotations(messages: list[str]) -> str:
    """GitHub's workflow commands, in which these three characters have a meaning."""
    escapes = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
    return "\n".join(f"::error title=pytest-npb::{text.translate(escapes)}" for text in messages)
