"""Opens and describes cards. This starts CUDA in the process that calls it."""

import ctypes
import functools
import hashlib
import platform
import uuid
from typing import Any

from npb_kernels import devices
from npb_kernels.devices import Device, DeviceUnavailable, diagnosis
from npb_kernels.devices.cpu import available_cores, cpu_model

from .. import __version__
from ..model.environment import CPU, Environment
from . import nvml


@functools.cache
def opened(device: int | str) -> Device:
    if device == CPU:
        from npb_kernels.devices.host_libraries import blas_libraries

        # Clusters often set OMP_NUM_THREADS=1, which would flatter the GPU.
        blas_libraries().limit(limits=available_cores())
    return devices.open_device(device)


def count() -> int:
    return diagnosis.gpu_count()


def identify(device: int | str) -> str:
    """The card's UUID. No context is made, so this does not disturb a case that is running."""
    if isinstance(device, str):
        return device
    diagnosis.require_gpu(device)
    return f"GPU-{uuid.UUID(bytes=_uuid_bytes(device))}"


def describe(device: int | str) -> Environment:
    return nvml.with_readings(_fixed_facts(device))


@functools.cache
def _fixed_facts(device: int | str) -> Environment:
    info, identity = opened(device).info, identify(device)
    versions: dict[str, Any] = info.versions
    unique = identity if isinstance(device, int) else f"{identity} {platform.node()}"
    if info.threads:  # a part of a CPU has a history of its own
        versions, unique = {"libraries": listed(versions)}, f"{unique} {info.threads}"
    return Environment(
        device=info.name,
        card=hashlib.sha256(unique.encode()).hexdigest()[:12],
        index=device if isinstance(device, int) else None,
        uuid=identity if isinstance(device, int) else None,
        pci_bus_id=info.pci_bus_id,
        memory_bytes=info.memory_bytes,
        compute_capability=info.compute_capability,
        python=platform.python_version(),
        pytest_npb=__version__,
        host=platform.node(),
        cpu=cpu_model(),
        threads=info.threads,
        os=f"{platform.system()} {platform.release()}",
        **versions,
    )


def listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in sorted(versions.items()))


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
