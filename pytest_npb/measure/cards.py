"""Opens and describes cards. This starts CUDA in the process that calls it."""

import ctypes
import functools
import hashlib
import platform
import re
import uuid
from pathlib import Path
from typing import Any

from npb_kernels import devices
from npb_kernels.devices import Device, DeviceUnavailable, diagnosis

from .. import __version__
from ..results.environment import EMULATED, Environment
from . import nvml


@functools.cache
def opened(device: int | str) -> Device:
    return devices.open_device(device)


def count() -> int:
    return diagnosis.gpu_count()


def identify(device: int | str) -> str:
    """The card's UUID. No context is made, so this does not disturb a case that is running."""
    if isinstance(device, str):
        return EMULATED
    diagnosis.require_gpu(device)
    return f"GPU-{uuid.UUID(bytes=_uuid_bytes(device))}"


def describe(device: int | str) -> Environment:
    return nvml.with_readings(_fixed_facts(device))


@functools.cache
def _fixed_facts(device: int | str) -> Environment:
    info, identity = opened(device).info, identify(device)
    versions: dict[str, Any] = info.versions
    unique = f"{identity} {platform.node()}" if info.emulated else identity
    return Environment(
        device=info.name,
        card=hashlib.sha256(unique.encode()).hexdigest()[:12],
        index=device if isinstance(device, int) else None,
        uuid=None if info.emulated else identity,
        pci_bus_id=info.pci_bus_id,
        memory_bytes=info.memory_bytes,
        compute_capability=info.compute_capability,
        python=platform.python_version(),
        pytest_npb=__version__,
        host=platform.node(),
        cpu=_cpu_model(),
        os=f"{platform.system()} {platform.release()}",
        **versions,
    )


def _uuid_bytes(index: int) -> bytes:
    """From the driver: CuPy's copy stops at a zero byte, and NVML may be broken."""
    driver = ctypes.CDLL("libcuda.so.1")
    card, raw = ctypes.c_int(), ctypes.create_string_buffer(16)
    if status := (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(card), index)
        or driver.cuDeviceGetUuid_v2(raw, card)
    ):
        raise DeviceUnavailable(
            f"The driver gives no UUID for GPU {index} (status {status}). Check it with nvidia-smi."
        )
    return raw.raw


def _cpu_model() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return model[1] if model else platform.machine()
