"""Turn NPB text logs and Nsight Compute CSV into a run file, to compare and report."""

import argparse
from pathlib import Path
from typing import Any

from ..importers import Text
from ..importers.npb_results import read_logs
from ..results.files import FileError, read_run, write_run
from ..results.result import Result
from ..results.schema import Run
from ..sheet import Sheet
from ..units import counted, format_seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="RUN.json")
    parser.add_argument(
        "--device", metavar="MODEL", help="The CPU's or GPU's model, for files that do not name it"
    )


def run(options: argparse.Namespace) -> int:
    _require_replaceable(options.output)
    texts = [Text.read(path) for path in {path.resolve(): path for path in options.files}.values()]
    imported = read_logs(texts, options.device)
    sheet = Sheet("", remarks=[f"Left out: {each}" for each in imported.left_out])
    sheet.remarks += [f"Caution: {each}" for each in imported.cautions]
    if not imported.results:
        print(sheet.render("table"))
        raise FileError(f"{options.output}: not written, as there is nothing to import")
    write_run(options.output, Run(imported.results))
    runs = sum(len(result.rounds) for result in imported.results)
    sheet.tables.append(("Imported", [_row(result) for result in imported.results]))
    sheet.headline = (
        f"Wrote {options.output}: {counted(runs, 'run')} of "
        f"{counted(len(imported.results), 'case')}, {len(imported.left_out)} left out"
    )
    print(sheet.render("table"))
    return 0


def _require_replaceable(output: Path) -> None:
    """`--output *.log` would otherwise cost the first log."""
    try:
        if output.exists() and output.stat().st_size:
            read_run(output)
    except FileError:
        raise FileError(f"{output}: exists and is not a run file, so it is not replaced") from None


def _row(result: Result) -> dict[str, Any]:
    return {
        "Case": result.name,
        "Implementation": result.implementation,
        "Device": result.where.device,
        "Threads": result.where.threads,
        "Rounds": len(result.rounds),
        "Time": format_seconds(result.median),
        "Mop/s": f"{result.mops:,.2f}" if result.mops else None,
    }
