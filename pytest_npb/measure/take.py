"""One take of one case: set it up, then run and verify its rounds. Runs in the worker."""

import dataclasses

from npb_kernels.devices import OutOfMemory
from npb_kernels.runner import Runner

from ..cases import Case
from ..results.result import VERIFIED, Result
from ..units import format_bytes
from . import cards
from .memory import DoesNotFit, find_room
from .rounds import Rounds
from .serve import tell

MOST_FAILURES_SHOWN = 10


class WrongResult(Exception):
    """The message lists each quantity with its value, reference, error and tolerance."""


def take(case: Case, device: int | str, rounds: Rounds, vram: int | None) -> Result:
    card = cards.opened(device)
    runner = Runner(case.problem(), card, case.mode)
    needed = runner.plan.device_bytes
    find_room(card, vram, cards.describe(device).other_processes).require(needed)
    tell("compiling and setting up")
    try:
        with runner:
            seconds = rounds.sample(lambda: _verified_round(runner), tell)
            environment = cards.describe(device)  # while the clocks are still up
    except OutOfMemory as error:
        raise DoesNotFit(
            f"needs {format_bytes(needed)}, which was free a moment ago: another process took "
            f"the memory ({error})"
        ) from None
    return dataclasses.replace(
        case.blank_result(),
        status=VERIFIED,
        environment=environment,
        takes=[seconds],
        memory_bytes=int(needed),
        overheads=runner.overheads,
    )


def _verified_round(runner: Runner) -> float:
    outcome = runner.round()
    if not outcome.verified:
        lines = [str(check) for check in outcome.failures] or ["there are no reference values"]
        if (hidden := len(lines) - MOST_FAILURES_SHOWN) > 0:
            lines[MOST_FAILURES_SHOWN:] = [f"and {hidden} more"]
        raise WrongResult("Wrong result: " + "\n".join(lines))
    return float(outcome.seconds)
