"""The CPU as a GPU's rival: tuned libraries on all its cores. It runs no kernels."""

import math
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from ..limits import GTX_1060
from ..plan import Source
from .base import DeviceInfo
from .diagnosis import require_linux
from .errors import DeviceError
from .host import HostDevice, total_memory

CGROUPS = Path("/sys/fs/cgroup")
NO_KERNELS = "the device 'cpu' runs library calls, not kernels"


class CpuDevice(HostDevice):
    """Uses no more threads than the BLAS has, which OMP_NUM_THREADS and its like can limit."""

    def __init__(self, threads: int | None = None) -> None:
        import scipy  # slow to load, and the functions below are used without it

        from .host_libraries import blas_libraries

        require_linux()
        loaded = blas_libraries().info()  # the reference BLAS, which has one thread, is not listed
        most = min((library["num_threads"] for library in loaded), default=1)
        blas = scipy.show_config("dicts")["Build Dependencies"]["blas"]
        self.limits = GTX_1060  # which only kernels depend on
        self.info = DeviceInfo(
            name=cpu_model(),
            emulated=False,
            memory_bytes=total_memory(),
            compute_capability=None,
            pci_bus_id=None,
            versions={
                "scipy": scipy.__version__,
                "numpy": np.__version__,
                "blas": f"{blas['name']} {blas['version']}",
            },
            threads=min(threads or available_cores(), most),
        )

    def compile(self, source: Source, kernels: Sequence[str]) -> NoReturn:
        raise DeviceError(NO_KERNELS)

    def load(self, binary: Path) -> NoReturn:
        raise DeviceError(NO_KERNELS)


def cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return " ".join(named[1].split()) if named else platform.machine()


def available_cores() -> int:
    """The cores that this process may run on, or fewer under a container's quota."""
    cores = len(os.sched_getaffinity(0))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # v2, v1
        try:
            quota, period = map(int, " ".join((CGROUPS / f).read_text() for f in files).split())
        except (OSError, ValueError):  # another version, or "max"
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores
