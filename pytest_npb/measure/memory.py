"""Whether something fits in a card's memory."""

import os
from dataclasses import dataclass

from npb_kernels.devices import DeviceInfo, DeviceUnavailable
from npb_kernels.limits import GIB, MIB

from ..model.units import format_bytes

RESERVE_BYTES = 128 * MIB  # of the free memory, for modules and graphs
MAX_CONTEXT_BYTES = 1 * GIB  # what CUDA itself may hold; more than that is someone else's
CUPY_LIMIT = "CUPY_GPU_MEMORY_LIMIT"


class DoesNotFit(Exception):
    """The message is the reason for a skip."""


@dataclass(frozen=True, order=True)
class MemoryLimit:
    available: int
    set_by: str

    def require(self, needed: int) -> None:
        if needed > self.available:
            raise DoesNotFit(
                f"needs {format_bytes(needed)}, has {format_bytes(self.available)} ({self.set_by})"
            )


def find_memory_limit(
    info: DeviceInfo,
    free: int,
    vram: int | None,
    other_processes: int | None,
    *,
    holds_arrays: bool = False,
) -> MemoryLimit:
    """The least of the free memory, `--npb-vram` and CuPy's own limit.

    A process that `holds_arrays`, as pytest's own does, may itself have taken what is missing.
    """
    total = info.memory_bytes
    set_by = f"free memory less a reserve of {format_bytes(RESERVE_BYTES)}"
    if info.integrated:
        set_by += f"; the card shares the host's {format_bytes(total)}"
    elif other_processes or total - free > MAX_CONTEXT_BYTES:
        holder = "another process"
        if holds_arrays and not other_processes:
            holder = "this process" if other_processes == 0 else "this process or another"
        set_by += f"; {holder} holds some of the {format_bytes(total)}"
    limits = [MemoryLimit(max(free - RESERVE_BYTES, 0), set_by)]
    if vram:
        limits.append(MemoryLimit(vram, "--npb-vram"))
    if cupys := _cupy_limit(total):
        limits.append(MemoryLimit(cupys, CUPY_LIMIT))
    return min(limits)


def _cupy_limit(total: int) -> int:
    """Read as CuPy reads it, which would raise on anything else. 0 is no limit."""
    text = os.environ.get(CUPY_LIMIT, "0")
    try:
        if text.endswith("%"):
            if 0 <= (fraction := float(text[:-1]) / 100) <= 1:
                return int(total * fraction)
        elif (size := int(text)) >= 0:
            return size
    except ValueError:
        pass
    raise DeviceUnavailable(
        f"{CUPY_LIMIT} must be a whole number of bytes or a percentage up to 100%, not {text!r}. "
        "Unset it for no limit. For a size such as 3GiB, use --npb-vram."
    )
