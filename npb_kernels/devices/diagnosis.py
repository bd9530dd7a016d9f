"""Finds out why a GPU cannot be used, and says how to mend it."""

import os
import sys
from pathlib import Path
from typing import Any

from .cache import cache_folder, is_writable
from .errors import DeviceUnavailable

INSTALL = "In pytest-npb's source folder, run: pip install '.[cuda12]'"
EMULATE = "To try the benchmarks on the CPU instead, use the device 'emulated' with class S."

INSUFFICIENT_DRIVER, NO_DEVICE, DRIVER_MISMATCH = 35, 100, 803  # CUDA's status codes


def has_nvidia_card() -> bool:
    """Whether the machine holds a card, whatever the state of its driver."""
    for device in Path("/sys/bus/pci/devices").glob("*"):
        vendor, kind = ((device / name).read_text().strip() for name in ("vendor", "class"))
        if vendor == "0x10de" and kind.startswith("0x03"):
            return True
    # Containers and WSL2 may hide the PCI bus.
    return any(Path(path).exists() for path in ("/dev/nvidiactl", "/usr/lib/wsl/lib/libcuda.so.1"))


def require_linux() -> None:
    if sys.platform != "linux":
        raise DeviceUnavailable(
            f"The benchmarks run on Linux and WSL2, not on {sys.platform}. "
            "Results recorded elsewhere can still be read and compared here."
        )


def require_gpu(index: int) -> None:
    """Raises `DeviceUnavailable` unless kernels can be compiled for this card and run on it."""
    count = gpu_count()
    if index >= count:
        raise DeviceUnavailable(
            f"There is no GPU {index}: CUDA sees {count}{_visible_devices()}. "
            f"Choose from {', '.join(map(str, range(count)))}."
        )
    cupy = import_cupy()
    require_nvrtc(cupy, int(cupy.cuda.Device(index).compute_capability))


def gpu_count() -> int:
    """How many cards CUDA sees. Raises `DeviceUnavailable` rather than return 0."""
    require_linux()
    runtime = import_cupy().cuda.runtime
    try:
        return int(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        raise DeviceUnavailable(_driver_fault(error, runtime.driverGetVersion())) from None


def import_cupy() -> Any:
    # CuPy's import raises if it cannot write its own cache, which the kernels here do not use.
    own_cache = os.environ.get("CUPY_CACHE_DIR") or os.path.expanduser("~/.cupy/kernel_cache")  # noqa: PTH111
    if not is_writable(Path(own_cache)):
        os.environ["CUPY_CACHE_DIR"] = str(cache_folder() / "cupy")
    try:
        import cupy
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        fault = "CuPy is not installed" if absent else f"CuPy cannot be imported ({error})"
        no_card = "" if has_nvidia_card() else f"\nNo NVIDIA GPU was found either. {EMULATE}"
        raise DeviceUnavailable(f"{fault}. {INSTALL}{no_card}") from None
    return cupy


def require_nvrtc(cupy: Any, architecture: int) -> None:
    try:
        major, minor = cupy.cuda.nvrtc.getVersion()
        supported = cupy.cuda.nvrtc.getSupportedArchs()
    except (ImportError, OSError, RuntimeError):
        raise DeviceUnavailable(f"NVRTC, CUDA's compiler library, is missing. {INSTALL}") from None
    if architecture < min(supported):
        raise DeviceUnavailable(
            f"NVRTC {major}.{minor} is too new for this card (sm_{architecture}). CUDA 12 builds "
            f"for sm_61 and later: run pip uninstall cupy-cuda{major}x. {INSTALL}"
        )
    if architecture not in supported:
        raise DeviceUnavailable(
            f"NVRTC {major}.{minor} is too old for this card (sm_{architecture}). Run: "
            f"pip install --upgrade 'cuda-toolkit[nvrtc]=={major}.*', or move to the extra cuda13."
        )


def _driver_fault(error: Any, driver_version: int) -> str:
    if driver_version == 0:
        if has_nvidia_card():
            return (
                "The NVIDIA driver is not installed or not loaded. Install it and check it with "
                "nvidia-smi; start a container with --gpus all."
            )
        return f"No NVIDIA GPU or driver was found. Run on a machine that has both. {EMULATE}"
    if error.status == INSUFFICIENT_DRIVER:
        return (
            f"The NVIDIA driver is too old: it supports CUDA {cuda_version(driver_version)}. "
            "Upgrade it: the extra cuda12 needs driver 525 or later, and cuda13 needs 580."
        )
    if error.status == NO_DEVICE:
        return (
            f"The NVIDIA driver sees no GPU{_visible_devices()}. Check that nvidia-smi lists one, "
            "and that CUDA_VISIBLE_DEVICES does not hide it."
        )
    if error.status == DRIVER_MISMATCH:
        return (
            "The NVIDIA driver's library and its kernel module are of different versions, as "
            "after an upgrade. Reboot, or reload the nvidia module."
        )
    return f"CUDA does not start ({error}). Check the driver with nvidia-smi."


def cuda_version(number: int) -> str:
    return f"{number // 1000}.{number % 1000 // 10}"


def _visible_devices() -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return "" if visible is None else f" with CUDA_VISIBLE_DEVICES={visible!r}"
