"""Turns the runs of NPB logs into Results, named as the cases that they pair with."""

import dataclasses
from collections.abc import Iterable

from npb_kernels.runner import MODES

from ...model.case import Case
from ...model.environment import Environment
from ...model.result import VERIFIED, Origin, Result
from . import UNNAMED_CPU, UNNAMED_GPU, Imported, Text, card_id
from .npb_log import LeftOut, LoggedRun, logged_runs

SHORT_BT_TIMER = (
    "NPB-GPU's BT stops its clock without waiting for the GPU, so its time is too short (by 27% "
    "at class C on an H100) unless that build was given a synchronisation"
)


def read_logs(logs: Iterable[Text], device: str | None = None) -> Imported:
    """Repeats of a case become its rounds. `device` is the model, for logs that name none."""
    imported = Imported()
    cases: dict[object, Result] = {}
    for log in logs:
        for run in logged_runs(log.content):
            try:
                result = _result(run, device, log.written_at)
            except LeftOut as reason:
                imported.left_out.append(f"{log.name}, line {run.line}: {run.name}: {reason}")
                continue
            if earlier := cases.get(result.key):
                if earlier.where.compiler != result.where.compiler:
                    imported.cautions.append(
                        f"{result.name}: its rounds come from builds with different compilers or "
                        "flags. Import them apart to compare them"
                    )
                earlier.takes[0] += result.rounds
            else:
                cases[result.key] = result
    for result in cases.values():
        if result.benchmark == "bt" and str(result.implementation).startswith("NPB-GPU"):
            result = dataclasses.replace(result, caution=SHORT_BT_TIMER)
            imported.cautions.append(f"{result.name}: {SHORT_BT_TIMER}")
        imported.results.append(result)
    imported.cautions = list(dict.fromkeys(imported.cautions))
    return imported


def _result(run: LoggedRun, device: str | None, written_at: str) -> Result:
    run.require_usable()
    benchmark = run.name.lower()
    mode = run.fields["mode"] if run.fields.get("mode") in MODES else "eager"
    cpu = run.fields.get("cpu device")
    if run.on_gpu:
        model = run.fields.get("gpu device") or device or UNNAMED_GPU
    else:
        model = cpu = cpu or device or UNNAMED_CPU
    return Result(
        name=Case(benchmark, run.problem_class, mode, on_cpu=not run.on_gpu).name,
        benchmark=benchmark,
        problem_class=run.problem_class,
        mode=mode,
        implementation=run.implementation,
        status=VERIFIED,
        origin=Origin.IMPORTED,
        environment=Environment(
            device=model,
            card=card_id(model, run.implementation, run.threads),
            cuda_runtime=run.fields.get("cuda version"),
            compiler=run.compiler,
            cpu=cpu,
            threads=run.threads,
        ),
        measured_at=written_at,
        takes=[[run.seconds]],
        operations=run.operations,
    )
