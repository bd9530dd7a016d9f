"""The open CPU, on as many threads as it has cores."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import numpy as np

from ...plan import Source
from ..base import DeviceInfo
from ..errors import DeviceError
from ..host import HostDevice
from ..machine import available_cores, cpu_model, require_system, total_memory

NO_KERNELS = "the device 'cpu' runs library calls, not kernels"


class CpuDevice(HostDevice):
    """Uses no more threads than the BLAS has, which OMP_NUM_THREADS and its like can limit."""

    def __init__(self, threads: int | None = None) -> None:
        import scipy  # slow to load

        from ..host_libraries import blas_libraries

        require_system()
        loaded = blas_libraries().info()  # the reference BLAS, which has one thread, is not listed
        most = min((library["num_threads"] for library in loaded), default=1)
        blas = scipy.show_config("dicts")["Build Dependencies"]["blas"]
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
        self.limits = self.info.limits

    def compile(self, source: Source, kernels: Sequence[str]) -> NoReturn:
        raise DeviceError(NO_KERNELS)

    def load(self, binary: Path) -> NoReturn:
        raise DeviceError(NO_KERNELS)
