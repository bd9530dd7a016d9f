"""Times each step of a plan, and measures a device's ceilings. Needs no profiler or privileges."""

from ..devices import Device
from .probes import Probes
from .tracer import EmulatedTracer, Tracer

__all__ = ["Probes", "Tracer", "open_tracer"]


def open_tracer(device: Device, probes: Probes) -> Tracer:
    if device.info.emulated:
        return EmulatedTracer()
    from ..devices.cuda.tracer import CudaTracer

    return CudaTracer(device, probes)
