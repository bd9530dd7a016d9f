"""The CPU as a GPU's rival: tuned libraries on all its cores. It runs no kernels."""

from ..base import DeviceInfo
from ..kind import DeviceKind, EnergyMeter
from ..machine import available_cores
from .device import CpuDevice
from .rapl import Rapl

__all__ = ["CpuDevice", "CpuKind", "use_all_cores"]


def use_all_cores() -> None:
    """Lifts, for this process, the limit that OMP_NUM_THREADS and its like put on the BLAS."""
    from ..host_libraries import blas_libraries

    blas_libraries().limit(limits=available_cores())


class CpuKind(DeviceKind):
    def identify(self, index: int) -> DeviceInfo:
        return CpuDevice().info

    def energy(self, index: int) -> EnergyMeter | None:
        meter = EnergyMeter("RAPL", Rapl().joules, "joules")
        return meter if meter.read() else None

    def open(self, index: int) -> CpuDevice:
        return CpuDevice()
