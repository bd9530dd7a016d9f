"""What NVML knows of a card. Any reading can be missing, and that costs only its field."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import pynvml

from ..model.environment import Environment

# NVML's bits for a clock held down under load. Idling and the user's own settings are not that.
THROTTLE_REASONS = {
    0x04: "power cap",
    0x08: "hardware slowdown",
    0x20: "temperature",
    0x40: "hardware temperature limit",
    0x80: "power brake",
}

READINGS: dict[str, Callable[[Any], Any]] = {
    "sm_clock_mhz": lambda card: pynvml.nvmlDeviceGetClockInfo(card, pynvml.NVML_CLOCK_SM),
    "throttle_reasons": lambda card: _reasons(
        pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(card)
    ),
    "memory_clock_mhz": lambda card: pynvml.nvmlDeviceGetClockInfo(card, pynvml.NVML_CLOCK_MEM),
    "max_sm_clock_mhz": lambda card: pynvml.nvmlDeviceGetMaxClockInfo(card, pynvml.NVML_CLOCK_SM),
    "temperature_celsius": lambda card: pynvml.nvmlDeviceGetTemperature(
        card, pynvml.NVML_TEMPERATURE_GPU
    ),
    "power_limit_watts": lambda card: pynvml.nvmlDeviceGetEnforcedPowerLimit(card) / 1000,
    "other_processes": lambda card: _others(pynvml.nvmlDeviceGetComputeRunningProcesses(card)),
    "vbios": lambda card: pynvml.nvmlDeviceGetVbiosVersion(card),
    "driver": lambda _: pynvml.nvmlSystemGetDriverVersion(),
}


def with_readings(environment: Environment) -> Environment:
    """As the card is now. For a process that holds a context on it."""
    card = attempt(handle, environment) if environment.uuid else None
    if card is None:
        return environment
    readings = {name: attempt(read, card) for name, read in READINGS.items()}
    return dataclasses.replace(environment, **readings)


def handle(environment: Environment) -> Any:
    """Never by index: NVML's order is not CUDA's. A MIG slice is found by its parent's bus id."""
    _start()
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(environment.uuid)
    except pynvml.NVMLError:
        return pynvml.nvmlDeviceGetHandleByPciBusId(environment.pci_bus_id)


@functools.cache
def _start() -> None:
    pynvml.nvmlInit()


def attempt(read: Callable[..., Any], *arguments: Any) -> Any:
    """None if the reading fails."""
    try:
        return read(*arguments)
    except Exception:  # a library that does not match its bindings raises more than NVMLError
        return None


def _reasons(bits: int) -> list[str]:
    return [reason for bit, reason in THROTTLE_REASONS.items() if bits & bit]


def _others(processes: list[Any]) -> int | None:
    """Counted, as ids differ inside a container. A list without even this process is no list."""
    return len(processes) - 1 if processes else None
