"""Compare two runs, or two folders of them. Exit 0: no regression; 1: regression; 2: cannot say."""

import argparse
import statistics
from pathlib import Path
from typing import Any

from ..results.baseline import Baseline
from ..results.files import read_runs
from ..results.gate import Comparison, Gate, Verdict, tally
from ..results.ratios import by_card, latest, pair_models
from ..results.result import Result
from ..sheet import FORMATS, Sheet
from ..tables import comparison_rows
from ..units import counted, format_seconds
from . import add_settings, complain, read_settings

NO_REGRESSION, REGRESSION, CANNOT_COMPARE = 0, 1, 2
HEADLINES = ("No regression", "Regression", "Cannot compare")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", type=Path, help="A run, a baseline, or a folder of them")
    parser.add_argument("new", type=Path, help="The same; in a folder, each case's latest counts")
    parser.add_argument("--format", choices=[*FORMATS, "github"], default="table")
    add_settings(parser, "tolerances", "allow_noisy")


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    obstacles: list[str] = []  # each keeps the answer from being "no regression"
    old = [each for run in read_runs(options.old, obstacles.append) for each in run.results]
    new_runs = list(read_runs(options.new, obstacles.append))
    new = latest(each for run in new_runs for each in run.results)
    if options.new.is_file() and not new_runs[0].complete:
        obstacles.append(f"{options.new}: this run was stopped before its end")

    comparisons = []
    if _models(old) and _models(new) and _models(old).isdisjoint(_models(new)):
        sheet, status = _ratios(old, new), CANNOT_COMPARE
    else:
        gate = Gate(Baseline(old), settings.tolerances, settings.allow_noisy)
        comparisons = [gate.judge(result) for result in new]
        if fleet := options.old.is_dir() and options.new.is_dir():
            obstacles += _missing(old, new)
        if not any(each.change for each in comparisons):
            obstacles.append("no case has a timing on both sides")
        status = _status(comparisons, obstacles)
        sheet = _verdicts(comparisons, HEADLINES[status], fleet)
    sheet.remarks += obstacles

    if options.format == "github":
        print(_annotations([each.message for each in comparisons if not each.passed] + obstacles))
    else:
        print(sheet.render(options.format))
    if options.format == "csv":
        for obstacle in obstacles:
            complain(obstacle)
    return status


def _models(results: list[Result]) -> set[str]:
    return {result.where.device for result in results if result.takes}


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


def _verdicts(comparisons: list[Comparison], headline: str, fleet: bool) -> Sheet:
    sheet = Sheet(f"{headline}: {tally(comparisons)}")
    sheet.data["cases"] = [_record(each) for each in comparisons]
    cards: dict[str | None, list[Comparison]] = {}
    for each in sorted(comparisons, key=lambda each: _label(each.new)):
        cards.setdefault(each.new.card, []).append(each)
    if fleet:
        sheet.tables.append(("Cards", [_card_row(own) for own in cards.values()]))
    for own in cards.values():
        first = own[0].new
        if not fleet:
            title = first.where.description if first.environment else _label(first)
            sheet.tables.append((title, comparison_rows(own)))
        notes = dict.fromkeys(note for each in own for note in each.notes)
        failures = [
            f"{each.new.name}: {each.verdict}: {each.finding}" for each in own if not each.passed
        ]
        prefix = f"{_label(first)}: " if len(cards) > 1 else ""
        sheet.remarks += [prefix + remark for remark in [*failures, *notes]]
    return sheet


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
        "finding": each.finding,
        "notes": "; ".join(each.notes),
    }


def _ratios(old: list[Result], new: list[Result]) -> Sheet:
    sheet = Sheet("No verdict: these are different GPU models")
    records: list[dict[str, Any]] = []
    means: list[dict[str, Any]] = []
    for (before, after), pairs in pair_models(old, new).items():
        models = {"old_device": before, "new_device": after}
        rows: list[dict[str, Any]] = []
        for was, now in pairs:
            speedup = was.median / now.median
            times = {"old_seconds": was.median, "new_seconds": now.median, "speedup": speedup}
            records.append({"case": now.name, **models, **times})
            cells = {"Old": format_seconds(was.median), "New": format_seconds(now.median)}
            rows.append({"Case": now.name, **cells, "Speed-up": f"{speedup:.2f}x"})
            if was.revision != now.revision:
                sheet.remarks.append(f"{now.name}: across kernel revisions, so not like for like")
        mean = statistics.geometric_mean(was.median / now.median for was, now in pairs)
        means.append({**models, "speedup": mean})
        rows.append(
            {"Case": "geometric mean", "Old": None, "New": None, "Speed-up": f"{mean:.2f}x"}
        )
        sheet.tables.append((f"{before} (old) against {after} (new)", rows))
    if not records:
        sheet.remarks.append("No case is in both. Emulated times are never set against a GPU's.")
    sheet.data = {"ratios": records, "geometric_means": means}
    return sheet


def _annotations(messages: list[str]) -> str:
    """GitHub's workflow commands, in which these three characters have a meaning."""
    escapes = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
    return "\n".join(f"::error title=pytest-npb::{text.translate(escapes)}" for text in messages)
