"""Where plans run: a CUDA card, or the CPU standing in for one."""

from .base import Action, Device, DeviceInfo
from .errors import DeviceError, DeviceUnavailable, OutOfMemory

__all__ = [
    "Action",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceUnavailable",
    "OutOfMemory",
    "open_device",
]


def open_device(device: int | str) -> Device:
    """A GPU by its CUDA index, or "emulated". Raises `DeviceUnavailable` with the cure."""
    if device == "emulated":
        from .emulated import EmulatedDevice

        return EmulatedDevice()
    if type(device) is not int or device < 0:
        raise ValueError(f"device must be a GPU's index or 'emulated', not {device!r}")
    from .diagnosis import require_gpu

    require_gpu(device)
    from .cuda import CudaDevice

    return CudaDevice(device)
