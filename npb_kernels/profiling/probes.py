"""A device's own ceilings, measured with kernels that do one thing each."""

import statistics
from collections.abc import Mapping

import numpy as np

from ..devices import Action, Device
from ..devices.base import Memory
from ..limits import MIB
from ..plan import PAGE_BYTES, Buffer, Launch, Source

THREADS, CHAINS, LINKS = 256, 8, 16
SOURCE = Source.of("profiling/probes.cu", CHAINS=CHAINS, LINKS=LINKS)
KERNELS = ["copy", "hold", "multiply_add", "nothing"]
MIN_SECONDS = 0.01  # a launch no longer counts, and no display's watchdog minds
TRIES = 5


class Probes:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._module = device.load(device.compile(SOURCE, KERNELS))
        self.nothing = self._bind(SOURCE.launch("nothing", 1, 1))

    def hold(self, cycles: int) -> Action:
        return self._bind(SOURCE.launch("hold", 1, 1, cycles))

    def flops(self) -> float:
        """Double-precision operations a second, without tensor cores."""
        limits, sink = self._device.limits, Buffer("sink", 1)
        blocks = limits.multiprocessors * limits.threads_per_multiprocessor // THREADS
        with self._device.allocate(sink) as memory:
            repeats = 1
            while True:
                launch = SOURCE.launch("multiply_add", blocks, THREADS, repeats, 0.5, sink)
                action = self._bind(launch, {sink: memory})
                seconds = min(self._device.time(action) for _ in range(TRIES))
                if seconds >= MIN_SECONDS:
                    return 2 * CHAINS * LINKS * repeats * blocks * THREADS / seconds
                repeats *= 2

    def bandwidth(self, spare_bytes: int) -> float | None:
        """Bytes a second that a copy reads and writes. None if it would fit in the cache."""
        cache = self._device.limits.l2_bytes
        size = min(max(8 * cache, 64 * MIB), spare_bytes // 2) // PAGE_BYTES * PAGE_BYTES
        if size < 2 * cache:
            return None
        source, target = (Buffer(name, size // 16, np.complex128) for name in ("source", "target"))
        with self._device.allocate(source) as first, self._device.allocate(target) as second:
            first.poison()
            launch = SOURCE.launch("copy", source.count // THREADS, THREADS, source, target)
            action = self._bind(launch, {source: first, target: second})
            times = max(1, int(MIN_SECONDS / self._device.time(action)))
            return 2 * size / min(self._seconds_each(action, times) for _ in range(TRIES))

    def launch_seconds(self) -> float:
        """What an eager launch costs, on whichever of the host and the device is slower."""
        return statistics.median(self._seconds_each(self.nothing, 500) for _ in range(TRIES))

    def _seconds_each(self, action: Action, times: int) -> float:
        def repeat() -> None:
            for _ in range(times):
                action()

        return self._device.time(repeat) / times

    def _bind(self, launch: Launch, memory: Mapping[Buffer, Memory] | None = None) -> Action:
        return self._module.bind(launch, memory or {})
