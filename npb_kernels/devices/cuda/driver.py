"""What the CUDA driver says of itself and its cards. Nothing here makes a context.

CuPy cannot be asked: it makes contexts as it answers, and cuts a UUID short at a zero byte.
"""

import uuid
from typing import Any

from ...limits import Limits
from ..base import DeviceInfo
from ..errors import DeviceError, DeviceUnavailable
from ..machine import require_system
from . import installation, nvml
from .installation import cuda_version
from .peak import fp64_peaks

NAME_BYTES, BUS_ID_BYTES = 256, 16


class DriverError(DeviceError):
    def __init__(self, function: str, status: Any) -> None:
        super().__init__(function, status)
        self.status = int(status)

    def __str__(self) -> str:
        function, status = self.args
        return f"{function} failed with {status.name}"


def call(function: str, *arguments: Any) -> Any:
    """What a function of the driver gives besides its status: nothing, a value or a list."""
    status, *values = getattr(installation.import_bindings(), function)(*arguments)
    if status:
        raise DriverError(function, status)
    return values[0] if len(values) == 1 else values


def supported_cuda() -> str:
    """NVML is asked too, so that a missing extra does not hide a missing driver."""
    try:
        return cuda_version(call("cuDriverGetVersion"))
    except DeviceUnavailable:
        if version := nvml.supported_cuda():
            return cuda_version(version)
    except RuntimeError:  # cuda-bindings could not load the driver's library
        pass
    raise DeviceUnavailable(installation.missing_driver())


def count_cards() -> int:
    """Starts the driver, or explains why it does not start."""
    require_system()
    cupy = installation.import_cupy()
    installation.require_new_enough(supported_cuda(), cupy)
    try:
        call("cuInit", 0)
        return int(call("cuDeviceGetCount"))
    except DriverError as error:
        raise DeviceUnavailable(installation.driver_fault(error.status, str(error))) from None


def describe_card(index: int) -> DeviceInfo:
    bindings, card = installation.import_bindings(), call("cuDeviceGet", index)

    def attribute(name: str) -> int:
        key = getattr(bindings.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(call("cuDeviceGetAttribute", key, card))

    major, minor = attribute("COMPUTE_CAPABILITY_MAJOR"), attribute("COMPUTE_CAPABILITY_MINOR")
    name, architecture = _text(call("cuDeviceGetName", NAME_BYTES, card)), 10 * major + minor
    limits = Limits(
        multiprocessors=attribute("MULTIPROCESSOR_COUNT"),
        shared_per_block=attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        shared_per_multiprocessor=attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
        threads_per_multiprocessor=attribute("MAX_THREADS_PER_MULTIPROCESSOR"),
        l2_bytes=attribute("L2_CACHE_SIZE"),
        fp64_slowdown=attribute("SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO"),
    )
    hertz = attribute("CLOCK_RATE") * 1e3
    peak, matrix_peak = fp64_peaks(name, architecture, limits.multiprocessors, hertz)
    # The second version tells MIG slices apart. From CUDA 13 it has the plain name.
    get_uuid = next(f for f in ("cuDeviceGetUuid_v2", "cuDeviceGetUuid") if hasattr(bindings, f))
    return DeviceInfo(
        name=name,
        emulated=False,
        memory_bytes=int(call("cuDeviceTotalMem", card)),
        compute_capability=f"{major}.{minor}",
        pci_bus_id=_text(call("cuDeviceGetPCIBusId", BUS_ID_BYTES, card)),
        versions={"cuda_driver": supported_cuda(), **installation.toolkit_versions(architecture)},
        limits=limits,
        uuid=f"GPU-{uuid.UUID(bytes=bytes(call(get_uuid, card).bytes))}",
        exclusive=attribute("COMPUTE_MODE") != bindings.CUcomputemode.CU_COMPUTEMODE_DEFAULT,
        integrated=bool(attribute("INTEGRATED")),
        fp64_peak=peak,
        fp64_matrix_peak=matrix_peak,
    )


def has_context(index: int) -> bool:
    """Whether this process has one on the card, as CuPy and PyTorch make it."""
    _, active = call("cuDevicePrimaryCtxGetState", call("cuDeviceGet", index))
    return bool(active)


def _text(padded: bytes) -> str:
    return padded.partition(b"\0")[0].decode()
