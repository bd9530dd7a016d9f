"""For users' own tests: the `gpu_benchmark` fixture and the `vram` marker."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from npb_kernels.devices import Device, DeviceUnavailable
from npb_kernels.runner import MODES

from ..measure import cards
from ..measure.callables import time_callable
from ..measure.memory import DoesNotFit, find_memory_limit
from ..measure.rounds import Rounds
from ..model.result import VERIFIED, Result
from ..model.units import parse_bytes
from .context import Context
from .timed_tests import TIMED_TEST, TimedTest, skip


def benchmark_fixture(item: pytest.Item, context: Context) -> Iterator[Callable[..., Any]]:
    """Holds the card for the whole test, whose set-up would disturb another's timing."""
    if not (timed := item.stash.get(TIMED_TEST, None)):
        pytest.fail("Name gpu_benchmark among the arguments of a test or fixture.", pytrace=False)
    _skip_without_a_card(context)
    with timed.on_card():
        yield functools.partial(_benchmark, timed, context.pool.open_here(timed.device))


def _benchmark(
    timed: TimedTest,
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
    if timed.result.status == VERIFIED:
        raise ValueError("gpu_benchmark times one callable a test: parametrize the test for more")
    work, returned = functools.partial(function, *arguments, **keywords), None

    def measure_take(rounds: Rounds) -> Result:
        nonlocal returned
        seconds, returned = time_callable(work, mode, device, rounds)
        where = cards.describe_after_timing(timed.device)
        return dataclasses.replace(
            timed.result, status=VERIFIED, mode=mode, environment=where, takes=[seconds]
        )

    with timed.explaining():
        timed.measure(measure_take)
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
        pool, vram = self._context.pool, self._context.settings.vram
        try:
            with pool.reserve(pool.own_device, self._context.progress(item.nodeid)):
                device = pool.open_here(pool.own_device)
                device.release_cached_memory()
                find_memory_limit(device.info, device.free_bytes(), vram, None).require(needed)
        except DoesNotFit as error:
            raise skip(str(error)) from None
        except DeviceUnavailable as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None


def _skip_without_a_card(context: Context) -> None:
    """A card that is named, or present but broken, is a failure instead."""
    if not context.settings.devices.is_given and not cards.has_gpu():
        raise skip("needs an NVIDIA GPU")
