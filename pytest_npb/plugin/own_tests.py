"""For users' own tests: the `gpu_benchmark` fixture and the `vram` marker."""

import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from npb_kernels.devices import Device, DeviceUnavailable, diagnosis
from npb_kernels.runner import MODES

from ..measure import cards
from ..measure.callables import time_callable
from ..measure.memory import DoesNotFit, find_room
from ..measure.rounds import Rounds
from ..model.result import VERIFIED, Result
from ..model.units import parse_bytes
from .context import Context
from .trials import TRIAL, Trial, skip


def benchmark_fixture(item: pytest.Item, context: Context) -> Iterator[Callable[..., Any]]:
    """Holds the card for the whole test, whose set-up would disturb another's timing."""
    if not (trial := item.stash.get(TRIAL, None)):
        pytest.fail("Name gpu_benchmark among the arguments of a test or fixture.", pytrace=False)
    _skip_without_a_card(context)
    with trial.on_card():
        context.station.stop_workers()  # or they would count as sharing the card
        yield functools.partial(_benchmark, trial, _use(trial.device))


def _benchmark(
    trial: Trial,
    device: Device,
    function: Callable[..., Any],
    /,
    *arguments: Any,
    mode: str = "eager",
    **keywords: Any,
) -> Any:
    __tracebackhide__ = True
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}")
    if trial.result.status == VERIFIED:
        raise ValueError("gpu_benchmark times one callable a test: parametrize the test for more")
    work, returned = functools.partial(function, *arguments, **keywords), None

    def take(rounds: Rounds) -> Result:
        nonlocal returned
        seconds, returned = time_callable(work, mode, device, rounds)
        where = cards.describe(trial.device)
        return dataclasses.replace(
            trial.result, status=VERIFIED, mode=mode, environment=where, takes=[seconds]
        )

    with trial.explaining():
        trial.measure(take)
    return returned


class VramMarker:
    def __init__(self, context: Context) -> None:
        self._context = context

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if not (marker := item.get_closest_marker("vram")):
            return
        try:
            (size,) = (*marker.args, *marker.kwargs.values())
            needed = parse_bytes(str(size))
        except ValueError:
            raise pytest.fail.Exception(
                "The vram marker takes one size: bytes, or text such as '3GiB'.", pytrace=False
            ) from None
        _skip_without_a_card(self._context)
        try:
            device = _use(self._context.station.own_device)
            if not device.info.emulated:
                sys.modules["cupy"].get_default_memory_pool().free_all_blocks()
            find_room(device, self._context.settings.vram, None).require(needed)
        except DoesNotFit as error:
            raise skip(str(error)) from None
        except DeviceUnavailable as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None


def _skip_without_a_card(context: Context) -> None:
    """A card that is named, or present but broken, is a failure instead."""
    if not context.settings.devices and not diagnosis.has_nvidia_card():
        raise skip("needs an NVIDIA GPU")


def _use(device: int | str) -> Device:
    """Makes it CuPy's current card, so that the test's arrays go there."""
    opened = cards.opened(device)
    if not opened.info.emulated:
        sys.modules["cupy"].cuda.Device(device).use()
    return opened
