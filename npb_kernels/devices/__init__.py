"""Where plans run: a CUDA card, the CPU standing in for one, or the CPU as itself."""

from .base import Action, Device, DeviceInfo
from .errors import DeviceError, DeviceUnavailable, MissingLibrary, OutOfMemory

__all__ = [
    "Action",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceUnavailable",
    "MissingLibrary",
    "OutOfMemory",
    "open_device",
]


def open_device(device: int | str) -> Device:
    """A GPU by its CUDA index, "emulated" or "cpu". Raises `DeviceUnavailable` with the cure."""
    if device == "emulated":
        from .emulated import EmulatedDevice

        return EmulatedDevice()
    if device == "cpu":
        from .cpu import CpuDevice

        return CpuDevice()
    if type(device) is not int or device < 0:
        raise ValueError(f"device must be a GPU's index, 'emulated' or 'cpu', not {device!r}")
    from .diagnosis import require_gpu

    require_gpu(device)
    from .cuda import CudaDevice

    return CudaDevice(device)
