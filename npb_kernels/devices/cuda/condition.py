"""A card's errors, link and power, from NVML."""

from typing import Any

import pynvml

from ..condition import Condition, HardwareErrors
from .nvml import Sensors, ask

# The Xids that mean a fault of the card. Others, such as 13, 31 and 43, are a program's own doing.
HARDWARE_XIDS = {
    48: "a double-bit ECC error",
    62: "a microcontroller halted",
    64: "a row of memory could not be remapped",
    74: "an NVLink error",
    79: "the card has fallen off the bus",
    94: "a contained ECC error",
    95: "an uncontained ECC error",
    119: "the card's system processor timed out",
    120: "the card's system processor failed",
    140: "an unrecovered ECC error",
}
MAX_EVENTS = 100  # that are read at a time, and that are kept


def read_condition(sensors: Sensors) -> Condition:
    rows = sensors.read("RemappedRows")  # for corrected and uncorrectable errors; pending; failed
    pending = rows[2] if rows else sensors.read("RetiredPagesPendingStatus")
    return Condition(
        corrected_errors=_ecc_errors(sensors, pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
        remapping_pending=None if pending is None else bool(pending),
        remapping_failed=bool(rows[3]) if rows else None,
        pcie_generation=sensors.read("CurrPcieLinkGeneration") or None,
        pcie_width=sensors.read("CurrPcieLinkWidth") or None,
        max_pcie_generation=sensors.read("MaxPcieLinkGeneration") or None,
        max_pcie_width=sensors.read("MaxPcieLinkWidth") or None,
        power_watts=sensors.read_thousandths("PowerUsage"),
        default_power_limit_watts=sensors.read_thousandths("PowerManagementDefaultLimit"),
    )


class ErrorWatch:
    """Listens for one card's Xids from the moment that it is made."""

    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors
        self._seen: list[str] = []
        self._events = None if sensors.is_slice else _listen(sensors.board)

    def read(self) -> HardwareErrors:
        if self._sensors.is_slice:  # the board's errors may be a neighbour's
            return HardwareErrors()
        count = _ecc_errors(self._sensors, pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED)
        if self._events is None:
            return HardwareErrors(count)
        for _ in range(MAX_EVENTS):
            if (event := ask("EventSetWait_v2", self._events, 0)) is None:
                break
            if event.eventData in HARDWARE_XIDS and len(self._seen) < MAX_EVENTS:
                self._seen.append(f"Xid {event.eventData} ({HARDWARE_XIDS[event.eventData]})")
        return HardwareErrors(count, tuple(self._seen))


def _ecc_errors(sensors: Sensors, kind: int) -> int | None:
    count: int | None = sensors.read("TotalEccErrors", kind, pynvml.NVML_VOLATILE_ECC)
    return count


def _listen(board: Any) -> Any:
    if board is None or (events := ask("EventSetCreate")) is None:
        return None
    try:
        pynvml.nvmlDeviceRegisterEvents(board, pynvml.nvmlEventTypeXidCriticalError, events)
    except Exception:  # as in `ask`, which cannot tell a failure from a call that returns nothing
        ask("EventSetFree", events)
        return None
    return events
