"""The worker processes of one device."""

import contextlib
from collections.abc import Callable, Iterator

from npb_kernels.devices import DeviceInfo
from npb_kernels.limits import GIB

from .worker import Worker

MAX_KEPT_WORKERS = 9  # the most takes that a baseline has
BYTES_PER_KEPT_WORKER = 4 * GIB  # of the device's memory, of which a context takes a tenth or less


class Workers:
    """A worker for each take: the first take of every case runs in one, the second in another.

    Only separate processes show how runs differ, so no two takes of a case share one. Starting a
    process costs more than most takes do, so each is kept for the next case, as far as the device
    has room for their contexts.
    """

    def __init__(self, start: Callable[[], Worker]) -> None:
        self._start = start
        self._by_take: dict[int, Worker] = {}

    def first(self) -> Worker:
        """For questions, which any worker can answer."""
        return self._worker(0)

    @contextlib.contextmanager
    def for_take(self, number: int, info: DeviceInfo) -> Iterator[Worker]:
        """Takes are counted from 0."""
        worker = self._worker(number)
        if info.exclusive:
            self.stop(keep=worker)
        try:
            yield worker
        finally:
            room = min(MAX_KEPT_WORKERS, info.memory_bytes // BYTES_PER_KEPT_WORKER)
            if number >= max(room, 1) and worker.is_running:
                worker.stop()

    def count_running(self) -> int:
        return sum(worker.is_running for worker in self._by_take.values())

    def stop(self, keep: Worker | None = None) -> None:
        """Later work gets fresh ones."""
        ending = [each for each in self._by_take.values() if each.is_running and each is not keep]
        for worker in ending:
            worker.ask_to_exit()
        for worker in ending:
            worker.stop()

    def _worker(self, number: int) -> Worker:
        if number not in self._by_take or not self._by_take[number].is_running:
            self._by_take[number] = self._start()
        return self._by_take[number]
