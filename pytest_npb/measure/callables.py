"""Times a user's callable, in the process of the test that owns its arrays."""

from collections.abc import Callable
from typing import Any

from npb_kernels.devices import Device

from .rounds import Rounds


def time_callable(
    work: Callable[[], Any], mode: str, device: Device, rounds: Rounds
) -> tuple[list[float], Any]:
    """The seconds of each round, and what the last call returned."""
    returned = None

    def call() -> None:
        nonlocal returned
        returned = work()

    with device.bind_callable(call, mode) as action:
        return rounds.sample(lambda: device.time(action), lambda stage: None), returned
