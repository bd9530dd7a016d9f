"""The cards that one pytest process measures on, each with its worker and its lock."""

import contextlib
import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from npb_kernels.devices import DeviceError, DeviceUnavailable, MissingLibrary

from ..model.case import Case
from ..model.environment import CPU, EMULATED, Environment
from ..model.result import Result
from ..model.settings import Settings
from . import cards
from .locks import card_lock
from .programs import find_program, take_program
from .rounds import Rounds
from .take import Request, take
from .worker import SILENCE_SECONDS, Worker

Waiting = Callable[[str], None]  # told what a wait is for, about once a second

# Operations a second, far below any real device's. A round that is slower still has hung.
SLOWEST_CARD = 1e9
SLOWEST: dict[int | str, float] = {CPU: 1e7, EMULATED: 1e6}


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
        with self._remembering_faults(device), ExitStack() as locks:
            if device not in self._identities:
                self._identities[device] = call(cards.identify, device)
            # A load on every core would slow the launches of any card.
            for identity in [self._identities[device], *(self._all_cards if device == CPU else ())]:
                locks.enter_context(card_lock(identity, self._settings.lock_timeout, waiting))
            if device not in self._environments:
                self._environments[device] = call(cards.describe, device)
            yield self._environments[device]

    def describe(self, device: int | str, waiting: Waiting) -> Environment:
        if device in self._environments:
            return self._environments[device]
        with self.reserve(device, waiting) as environment:
            return environment

    def take(
        self, case: Case, device: int | str, rounds: Rounds, waiting: Waiting, extras: bool = False
    ) -> Result:
        """For the holder of the card's reservation. `extras` are energy and profile, if asked."""
        settings, worker = self._settings, self._workers[device]
        extras = extras and not case.contended
        profile = extras and settings.profile and not case.on_cpu
        request = Request(case, device, rounds, settings.vram, extras and settings.energy, profile)
        work = functools.partial(take, request)
        if case.on_cpu and case.is_npb:
            program = find_program(case, settings.cpu_binaries)
            work = functools.partial(take_program, request, program)
        worker.call(cards.describe, device, waiting=waiting)  # starting is not the case's time
        if deadline := settings.timeout:
            silence = math.inf
        else:
            slowest = SLOWEST.get(device, SLOWEST_CARD)
            deadline, silence = math.inf, SILENCE_SECONDS + case.problem().operations / slowest
        return worker.call(work, deadline=deadline, silence=silence, waiting=waiting)

    def stop_workers(self) -> None:
        """Later work gets fresh ones."""
        for worker in self._workers.values():
            worker.stop()

    @functools.cached_property
    def _all_cards(self) -> list[str]:
        """The identity of each that this process can see."""
        if self._settings.devices == (EMULATED,):
            return [EMULATED]
        identities = []
        for index in range(self.count_gpus()):
            with contextlib.suppress(DeviceError):
                identities.append(self._workers[0].call(cards.identify, index))
        return identities

    @contextmanager
    def _remembering_faults(self, device: int | str) -> Iterator[None]:
        try:
            yield
        except MissingLibrary as error:  # the card is still good for other benchmarks
            raise DeviceError(str(error)) from None
        except DeviceError as error:
            if isinstance(error, DeviceUnavailable) or device not in self._environments:
                self._faults[device] = str(error)
                raise DeviceUnavailable(str(error)) from None
            raise
