"""Make the verified results of a stored run the baseline. Other cases keep theirs."""

import argparse
from pathlib import Path

from ...analysis.baseline import save_baseline
from ...model.result import FAILED
from ...model.units import counted
from ...storage.files import FileError, read_run
from ...storage.store import Store
from . import add_settings, complain, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="RUN", help="A run file, or 'latest' for the store's last")
    add_settings(parser, "store", "baseline")


def run(options: argparse.Namespace) -> int:
    settings = read_settings(options)
    store = Store(settings.store, settings.baseline)
    path = store.latest_run_path() if options.file == "latest" else Path(options.file)
    results = read_run(path).results
    if not (timed := save_baseline(store, results)):
        raise FileError(f"{path}: no case was verified and timed, so the baseline is unchanged")
    for result in results:
        if result.status == FAILED:
            complain(f"{result.name} failed in that run, and is left out")
    print(f"Saved {counted(timed, 'result')} of {path} as the baseline, in {store.baselines}")
    return 0
