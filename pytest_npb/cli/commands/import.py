"""Turn NPB text logs and Nsight Compute CSV into a run file, to compare and report."""

import argparse
import dataclasses
from collections import Counter
from pathlib import Path
from typing import Any

from ...analysis.profiles import Profiled
from ...model.result import Result
from ...model.run import Run
from ...model.units import counted
from ...storage.files import FileError, read_run, write_run
from ...storage.importers import Imported, Text
from ...storage.importers.npb_log import logged_runs
from ...storage.importers.npb_results import read_logs
from ...storage.importers.nsight_results import read_counters
from ...views.numbers import format_seconds
from ...views.output import Output
from ...views.profiles import ceilings_line, profile_lines
from ...views.table import Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="RUN.json")
    parser.add_argument(
        "--device", metavar="MODEL", help="The CPU's or GPU's model, for files that do not name it"
    )
    parser.add_argument("--name", help="Of a program profiled by ncu; default its process's name")


def run(options: argparse.Namespace) -> int:
    _require_replaceable(options.output)
    paths = {path.resolve(): path for path in options.files}.values()
    imported = _read(list(map(Text.read, paths)), options.device, options.name)
    output = Output("", remarks=[f"Left out: {each}" for each in imported.left_out])
    output.remarks += [f"Caution: {each}" for each in imported.cautions]
    if not imported.results:
        print(output.render("table"))
        raise FileError(f"{options.output}: not written, as there is nothing to import")
    write_run(options.output, Run(imported.results))

    for result in imported.results:
        if profile := result.profile:
            print(
                *profile_lines(Profiled(result, profile)),
                ceilings_line(profile.ceilings),
                "",
                sep="\n",
            )
    if rows := [_row(result) for result in imported.results if result.benchmark]:
        output.tables.append(Table.of("NPB runs", rows))
    runs = sum(len(result.rounds) for result in imported.results)
    output.headline = (
        f"Wrote {options.output}: {counted(runs, 'run')} of "
        f"{counted(len(imported.results), 'case')}, {len(imported.left_out)} left out"
    )
    print(output.render("table"))
    return 0


def _read(texts: list[Text], device: str | None, name: str | None) -> Imported:
    imported = Imported()
    logs, programs = [], []
    for text in texts:
        # An NPB program that ran under ncu prints a time that is the profiler's doing.
        if counters := read_counters(text, device):
            programs.append((text.name, counters.results[0]))
            imported.left_out += counters.left_out
            imported.cautions += counters.cautions
        elif any(logged_runs(text.content)):
            logs.append(text)
        else:
            imported.left_out.append(f"{text.name}: holds no NPB run and no table of `ncu --csv`")
    uses = Counter(name or program.name for _, program in programs)
    for file, program in programs:
        chosen = name or program.name
        chosen += f" ({file})" if uses[chosen] > 1 else ""
        imported.results.append(dataclasses.replace(program, name=chosen))
    runs = read_logs(logs, device)
    return Imported(
        runs.results + imported.results,
        runs.left_out + imported.left_out,
        runs.cautions + imported.cautions,
    )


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
