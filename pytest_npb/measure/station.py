"""The cards that one pytest process measures on, each with its worker and its lock."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from npb_kernels.devices import DeviceError, DeviceUnavailable

from ..cases import Case
from ..results.environment import EMULATED, Environment
from ..results.result import Result
from ..settings import Settings
from . import cards
from .locks import card_lock
from .rounds import Rounds
from .take import take
from .worker import SILENCE_SECONDS, Worker

Waiting = Callable[[str], None]  # told what a wait is for, about once a second

# Operations a second, far below any real device's. A round that is slower still has hung.
SLOWEST_CARD, SLOWEST_EMULATOR = 1e9, 1e6


class Station:
    def __init__(self, settings: Settings, slot: int = 0) -> None:
        self._settings = settings
        self._slot = slot  # this process's place among the xdist workers of its host
        self._workers: dict[int | str, Worker] = defaultdict(Worker)
        self._identities: dict[int | str, str] = {}
        self._environments: dict[int | str, Environment] = {}
        self._faults: dict[int | str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_workers()

    @functools.cached_property
    def devices(self) -> tuple[int | str, ...]:
        """The cards that were named or, with none named, this process's own."""
        named = self._settings.devices
        if named == ("all",):
            return tuple(range(self.count_gpus()))
        return named or (self._slot and self._slot % self.count_gpus(),)

    @property
    def own_device(self) -> int | str:
        return self.devices[self._slot % len(self.devices)]

    def count_gpus(self) -> int:
        """1 where there is none, so that opening that one explains why."""
        try:
            return self._workers[0].call(cards.count)
        except DeviceError:
            return 1

    @contextmanager
    def reserve(self, device: int | str, waiting: Waiting) -> Iterator[Environment]:
        """Keeps every other run off the card. Raises `DeviceUnavailable` with the cure."""
        if fault := self._faults.get(device):
            raise DeviceUnavailable(fault)
        call = functools.partial(self._workers[device].call, waiting=waiting)
        with self._remembering_faults(device):
            if device not in self._identities:
                self._identities[device] = call(cards.identify, device)
            with card_lock(self._identities[device], self._settings.lock_timeout, waiting):
                if device not in self._environments:
                    self._environments[device] = call(cards.describe, device)
                yield self._environments[device]

    def describe(self, device: int | str, waiting: Waiting) -> Environment:
        if device in self._environments:
            return self._environments[device]
        with self.reserve(device, waiting) as environment:
            return environment

    def take(self, case: Case, device: int | str, rounds: Rounds, waiting: Waiting) -> Result:
        """For the holder of the card's reservation."""
        worker = self._workers[device]
        worker.call(cards.describe, device, waiting=waiting)  # starting is not the case's time
        if deadline := self._settings.timeout:
            silence = math.inf
        else:
            slowest = SLOWEST_EMULATOR if device == EMULATED else SLOWEST_CARD
            deadline, silence = math.inf, SILENCE_SECONDS + case.problem().operations / slowest
        arguments = case, device, rounds, self._settings.vram
        return worker.call(take, *arguments, deadline=deadline, silence=silence, waiting=waiting)

    def stop_workers(self) -> None:
        """Later work gets fresh ones."""
        for worker in self._workers.values():
            worker.stop()

    @contextmanager
    def _remembering_faults(self, device: int | str) -> Iterator[None]:
        try:
            yield
        except DeviceError as error:
            if isinstance(error, DeviceUnavailable) or device not in self._environments:
                self._faults[device] = str(error)
                raise DeviceUnavailable(str(error)) from None
            raise
