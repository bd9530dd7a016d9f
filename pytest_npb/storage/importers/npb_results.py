"""Turns other programs' runs of NPB into Results, named as the cases that they pair with."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass

from npb_kernels.runner import MODES

from ...model.case import Case
from ...model.environment import Environment
from ...model.grouping import grouped
from ...model.result import FAILED, VERIFIED, Origin, Result
from . import UNNAMED_CPU, UNNAMED_GPU, Imported, LeftOut, Text, card_id
from .npb_log import LoggedRun, logged_runs

SHORT_BT_TIMER = (
    "NPB-GPU's BT stops its clock without waiting for the GPU, so its time is too short (by 27% "
    "at class C on an H100) unless that build was given a synchronisation"
)


@dataclass(frozen=True)
class Timed:
    """One run of one program."""

    result: Result
    banner: str = ""  # the part that names the edition


def read_logs(logs: Iterable[Text], device: str | None = None) -> Imported:
    """`device` is the model, for logs that name none."""
    imported = Imported()
    add_runs(imported, [run for log in logs for run in read_log(log, device, imported)])
    return imported


def read_log(log: Text, device: str | None, imported: Imported) -> list[Timed]:
    """Runs that give no time are noted in `imported`."""
    runs = []
    for run in logged_runs(log.content, device):
        place = f"{log.name}, line {run.line}: {run.name}"
        try:
            result = _result(run, log.written_at)
        except LeftOut as reason:
            imported.left_out.append(f"{place}: {reason}")
            continue
        if result.wrong:
            imported.left_out.append(f"{place}: not verified, so {result.name} is kept as failed")
        runs.append(Timed(result, run.edition))
    return runs


def add_runs(imported: Imported, runs: list[Timed]) -> None:
    """Repeats of a case become its rounds. Those under different banners are no repeats."""
    for alike in grouped(runs, lambda run: run.result.key).values():
        banners = grouped(alike, lambda run: run.banner)
        if len(banners.keys() - {""}) > 1:
            cases = [[_named_by_banner(run) for run in own] for own in banners.values()]
        else:
            cases = [[run.result for run in alike]]
        for repeats in cases:
            imported.results.append(result := _merged(repeats))
            if len({each.where.compiler for each in repeats}) > 1:
                imported.cautions.append(
                    f"{result.name}: its rounds come from builds with different compilers or "
                    "flags. Import them apart to compare them"
                )
            if result.caution:
                imported.cautions.append(f"{result.name}: {result.caution}")
    imported.cautions = list(dict.fromkeys(imported.cautions))


def imported_result(
    case: Case, implementation: str, model: str, threads: int | None, written_at: str
) -> Result:
    """With no timing yet."""
    is_short = case.benchmark == "bt" and implementation.upper().startswith("NPB-GPU")
    return dataclasses.replace(
        Result.planned(case),
        implementation=implementation,
        revision=None,
        status=VERIFIED,
        origin=Origin.IMPORTED,
        environment=Environment(
            model,
            card_id(model, implementation, threads),
            cpu=model if threads else None,
            threads=threads,
        ),
        measured_at=written_at,
        caution=SHORT_BT_TIMER if is_short else None,
    )


def _merged(repeats: list[Result]) -> Result:
    """One wrong answer fails the case, as it does in a run of our own."""
    wrong = next((each for each in repeats if each.wrong), None)
    rounds = [seconds for each in repeats for seconds in each.rounds]
    return wrong or dataclasses.replace(repeats[0], takes=[rounds])


def _named_by_banner(run: Timed) -> Result:
    result, where = run.result, run.result.where
    name = f"{result.implementation} [{run.banner or 'no banner'}]"
    apart = dataclasses.replace(where, card=card_id(where.device, name, where.threads))
    return dataclasses.replace(result, implementation=name, environment=apart)


def _result(run: LoggedRun, written_at: str) -> Result:
    run.require_usable()
    mode = run.fields["mode"] if run.fields.get("mode") in MODES else "eager"
    case = Case(run.name.lower(), run.problem_class, mode, on_cpu=not run.on_gpu)
    model = run.device or (UNNAMED_GPU if run.on_gpu else UNNAMED_CPU)
    result = imported_result(case, run.implementation, model, run.threads, written_at)
    where = dataclasses.replace(
        result.where,
        cuda_runtime=run.fields.get("cuda version"),
        compiler=run.compiler,
        cpu=result.where.cpu or run.fields.get("cpu device"),
    )
    result = dataclasses.replace(result, environment=where)
    if run.is_wrong:
        reason = f"Wrong result: the log says {run.verification}"
        return dataclasses.replace(result.without_timing(FAILED, reason), wrong=True)
    return dataclasses.replace(result, takes=[[run.seconds]])
