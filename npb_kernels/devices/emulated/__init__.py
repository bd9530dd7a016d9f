"""The CPU standing in for a card: the same `.cu` files, built by the host's C++ compiler."""

from ..base import DeviceInfo
from ..kind import DeviceKind, Diagnosis
from .device import EmulatedDevice, find_compiler

__all__ = ["EmulatedDevice", "EmulatedKind"]


class EmulatedKind(DeviceKind):
    def identify(self, index: int) -> DeviceInfo:
        return EmulatedDevice().info

    def diagnose(self, index: int | None = None) -> list[Diagnosis]:
        if index is not None:
            return []
        return [Diagnosis.of("C++ compiler", lambda: find_compiler()[1])]

    def open(self, index: int) -> EmulatedDevice:
        return EmulatedDevice()
