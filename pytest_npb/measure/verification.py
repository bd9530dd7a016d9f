"""Whether a round was right, and whether the card reported a fault meanwhile."""

from collections.abc import Iterator
from contextlib import contextmanager

from npb_kernels import digest
from npb_kernels.devices import DeviceError, HardwareErrors
from npb_kernels.runner import Outcome

from ..model.device import DeviceChoice
from ..model.result import Digest
from ..model.units import counted
from . import cards

MAX_FAILURES_SHOWN = 10
MAX_BUFFERS_SHOWN = 3


class WrongResult(Exception):
    """A case gave no result that can be used."""


class WrongAnswer(WrongResult):
    """The message lists each wrong quantity with its reference, or names the buffers."""


class HardwareFault(DeviceError):
    """The card reported an uncorrectable ECC error, or an Xid that no program causes."""


class RoundVerifier:
    """Holds each round of one problem to its reference values, and to the first round's digests."""

    def __init__(self, *, needs_reference: bool = True) -> None:
        self._needs_reference = needs_reference
        self._rounds = 0
        self._first: digest.Digests = {}

    def verify(self, outcome: Outcome) -> Outcome:
        self._rounds += 1
        self._first = self._first or outcome.digests
        lines = [str(check) for check in outcome.failures]
        if (hidden := len(lines) - MAX_FAILURES_SHOWN) > 0:
            lines[MAX_FAILURES_SHOWN:] = [f"and {hidden} more"]
        if self._needs_reference and not (outcome.verified or lines):
            lines.append("there are no reference values")
        if differing := digest.differences(self._first, outcome.digests):
            lines.append(f"round {self._rounds} differs from the first in {_some(differing)}")
        if lines:
            raise WrongAnswer("Wrong result: " + "\n".join(lines))
        return outcome

    def digest(self, fingerprint: str) -> Digest | None:
        buffers = {name: f"{value:016x}" for name, value in digest.at_the_end(self._first).items()}
        return Digest(fingerprint, buffers) if buffers else None


def require_same_digest(first: Digest | None, later: Digest | None) -> None:
    """Of two takes, each of which was set up afresh."""
    comparable = first and later and first.fingerprint == later.fingerprint
    if first and later and comparable and (differing := later.differences(first)):
        raise WrongAnswer(
            f"Wrong result: a later take differs from the first in {_some(differing)}"
        )


def _some(buffers: list[str]) -> str:
    hidden = len(buffers) - MAX_BUFFERS_SHOWN
    return ", ".join(buffers[:MAX_BUFFERS_SHOWN]) + (f" and {hidden} more" if hidden > 0 else "")


def hardware_errors(device: DeviceChoice) -> HardwareErrors:
    return cards.kind_of(device).hardware_errors(device.index)


@contextmanager
def watching_hardware(device: DeviceChoice, since: HardwareErrors | None = None) -> Iterator[None]:
    """A fault fails the work inside. If that failed anyway, the fault is added as its cause."""
    before = since or hardware_errors(device)
    try:
        yield
    except (DeviceError, WrongAnswer) as error:
        if not (faults := _new_faults(before, hardware_errors(device))):
            raise
        kind = WrongAnswer if isinstance(error, WrongAnswer) else HardwareFault
        raise kind(f"Hardware error: {faults}.\n{error}") from None
    if faults := _new_faults(before, hardware_errors(device)):
        raise HardwareFault(f"Hardware error: {faults}.")


def _new_faults(before: HardwareErrors, after: HardwareErrors) -> str:
    faults = list(dict.fromkeys((after.events or ())[len(before.events or ()) :]))
    if before.uncorrectable is not None and (after.uncorrectable or 0) > before.uncorrectable:
        count = (after.uncorrectable or 0) - before.uncorrectable
        faults.insert(0, counted(count, "new uncorrectable ECC error"))
    return ", ".join(faults)
