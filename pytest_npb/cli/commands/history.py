"""Show each case on each card over time and over drivers, with its lasting steps."""

import argparse
import itertools
from pathlib import Path
from typing import Any

from ...analysis.history import NO_SEARCH, Series, Step, can_find_steps, gather
from ...model.units import counted
from ...storage.files import FileError, read_runs
from ...views.numbers import format_seconds
from ...views.output import FORMATS, Output
from ...views.table import Table
from . import add_settings, complain, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, help="Stores or runs (default: the store)")
    parser.add_argument("--case", default="", metavar="TEXT", help="Only names that contain this")
    parser.add_argument("--format", choices=FORMATS, default="table")
    add_settings(parser, "store")


def run(options: argparse.Namespace) -> int:
    paths = options.paths or [read_settings(options).store]
    everything = gather(run for path in paths for run in read_runs(path, complain))
    chosen = [each for each in everything if options.case.lower() in each.name.lower()]
    if not chosen:
        which = f" of a case like {options.case!r}" if everything else ""
        raise FileError(f"{', '.join(map(str, paths))}: no timed results{which}")

    tables: list[Table] = []
    all_spans, all_steps = [], []
    for _, same_card in itertools.groupby(chosen, lambda series: series.card.card):
        spans = []
        for series in same_card:
            steps = series.steps()
            spans += _spans(series, steps)
            all_steps += [_step_record(series, step) for step in steps]
        tables.append(Table.of(series.card.description, [_span_row(span) for span in spans]))
        all_spans += spans
    headline = f"{counted(len(all_steps), 'lasting step')} in {counted(len(chosen), 'case')}"
    if not can_find_steps():
        headline = NO_SEARCH
    remarks = [_step_sentence(step) for step in all_steps]
    output = Output(headline, tables, remarks, {"spans": all_spans, "steps": all_steps})
    print(output.render(options.format))
    return 0


def _spans(series: Series, steps: list[Step]) -> list[dict[str, Any]]:
    """The stretches of runs with one driver, one kernel revision and no step."""
    points = series.points
    setups = [(point.environment.driver, point.revision) for point in points]
    edges = {index for index in range(1, len(points)) if setups[index] != setups[index - 1]}
    edges |= {0, len(points), *(step.index for step in steps)}
    spans, previous = [], None
    for start, end in itertools.pairwise(sorted(edges)):
        seconds = series.median(start, end)
        spans.append(
            {
                "card": series.card.label,
                "case": series.name,
                "driver": points[start].environment.driver,
                "revision": points[start].revision,
                "first": points[start].measured_at,
                "last": points[end - 1].measured_at,
                "runs": end - start,
                "seconds": seconds,
                "change": previous and seconds / previous - 1,
            }
        )
        previous = seconds
    return spans


def _span_row(span: dict[str, Any]) -> dict[str, Any]:
    return {
        "Case": span["case"],
        "Driver": span["driver"],
        "From": span["first"][:10],
        "To": span["last"][:10],
        "Runs": span["runs"],
        "Median": format_seconds(span["seconds"]),
        "Change": None if span["change"] is None else f"{span['change']:+.1%}",
    }


def _step_record(series: Series, step: Step) -> dict[str, Any]:
    return {
        "card": series.card.label,
        "case": series.name,
        "at": series.points[step.index].measured_at,
        "change": step.after / step.before - 1,
        "causes": step.causes,
    }


def _step_sentence(step: dict[str, Any]) -> str:
    causes = "; ".join(step["causes"]) or "nothing recorded changed"
    return (
        f"{step['case']} on {step['card']}: {step['change']:+.1%} from {step['at'][:10]}: {causes}"
    )
