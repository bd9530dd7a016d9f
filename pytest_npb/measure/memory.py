"""Whether something fits in a card's memory."""

import os
from dataclasses import dataclass

from npb_kernels.devices import Device, DeviceUnavailable
from npb_kernels.limits import GIB, MIB

from ..model.units import format_bytes, parse_bytes, parse_percentage

RESERVE = 128 * MIB  # of the free memory, for modules and graphs
LARGEST_CONTEXT = 1 * GIB  # what CUDA itself may hold; more than that is someone else's
CUPY_LIMIT = "CUPY_GPU_MEMORY_LIMIT"


class DoesNotFit(Exception):
    """The message is the reason for a skip."""


@dataclass(frozen=True, order=True)
class Room:
    available: int
    set_by: str

    def require(self, needed: int) -> None:
        if needed > self.available:
            raise DoesNotFit(
                f"needs {format_bytes(needed)}, has {format_bytes(self.available)} ({self.set_by})"
            )


def find_room(device: Device, vram: int | None, other_processes: int | None) -> Room:
    """The least of the free memory, `--npb-vram` and CuPy's own limit."""
    total, free = device.info.memory_bytes, device.free_bytes()
    set_by = f"free memory less a reserve of {format_bytes(RESERVE)}"
    if other_processes or total - free > LARGEST_CONTEXT:
        set_by += f"; another process holds some of the {format_bytes(total)}"
    rooms = [Room(max(free - RESERVE, 0), set_by)]
    if vram:
        rooms.append(Room(vram, "--npb-vram"))
    if limit := _cupy_limit(total):
        rooms.append(Room(limit, CUPY_LIMIT))
    return min(rooms)


def _cupy_limit(total: int) -> int:
    """0 is no limit, as it is to CuPy."""
    text = os.environ.get(CUPY_LIMIT, "").strip()
    if text in ("", "0"):
        return 0
    try:
        return int(total * parse_percentage(text)) if "%" in text else parse_bytes(text)
    except ValueError:
        raise DeviceUnavailable(
            f"{CUPY_LIMIT} must be a number of bytes or a percentage, not {text!r}."
        ) from None
