"""Write one HTML page, with tables and charts, from runs, stores and references."""

import argparse
import itertools
from pathlib import Path

import pytest

from ...analysis.baseline import Baseline
from ...analysis.dataset import Dataset
from ...analysis.gate import Gate
from ...model.result import Result
from ...storage import references
from ...storage.files import FileError, read_run, read_runs
from ...storage.store import Store
from ...views.html import ReportError, require_possible, write_report
from . import add_settings, complain, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=references.locate, metavar="PATH",
        help="Runs, stores or folders of them, or a reference by name: h100 (default: the store)",
    )  # fmt: skip
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.html")
    parser.add_argument(
        "--against", metavar="GPU", help="Take ratios against the GPU whose name contains this"
    )
    parser.add_argument(
        "--mean", action="store_true", help="Compare GPUs and modes by the mean of the rounds"
    )
    parser.add_argument(
        "--baseline", dest="old", type=Path, metavar="PATH",
        help="Look for regressions since this run or folder (default: the stores' baselines)",
    )  # fmt: skip
    add_settings(parser, "store", "tolerances", "allow_noisy", "prices")


def run(options: argparse.Namespace) -> int:
    try:
        require_possible(options.output)
        dataset = _dataset(options)
        write_report(options.output, dataset)
    except ReportError as error:
        raise pytest.UsageError(str(error)) from None
    print(f"Wrote {options.output}")
    return 0


def _dataset(options: argparse.Namespace) -> Dataset:
    settings = read_settings(options)
    dataset = Dataset(settings, options.mean, options.against)

    def leave_out(fault: str) -> None:
        complain(fault)
        dataset.warnings.append(f"Left out: {fault}")

    paths = options.paths or [settings.store]
    own = [path for path in paths if not references.is_reference(path)]
    baseline: list[Result] = []
    if options.old:
        baseline += (each for run in read_runs(options.old, leave_out) for each in run.results)
        if not baseline:
            raise FileError(f"{options.old}: no run is there to be the baseline")
    else:
        for folder in itertools.chain(*map(_baselines, own)):
            baseline += (each for run in read_runs(folder, leave_out) for each in run.results)

    for path in own:
        if path.is_dir() and not any(path.rglob("*.json")):
            raise FileError(f"{path}: no run is stored there")
    dataset.read(run for path in own for run in read_runs(path, leave_out))
    if own and not dataset.runs:
        raise FileError(f"{', '.join(map(str, own))}: no run can be read there")
    for path in filter(references.is_reference, paths):
        dataset.add_reference(path.stem, read_run(path))
    if baseline:
        gate = Gate(Baseline(baseline), settings.tolerances, settings.allow_noisy)
        dataset.judge(gate, every_case=bool(options.old))  # a store also holds runs never gated
    return dataset


def _baselines(path: Path) -> list[Path]:
    """Of a store, or of a fleet's stores gathered in one folder."""
    name = Store(path).baselines.name
    return sorted(each for each in path.rglob(name) if each.is_dir())
