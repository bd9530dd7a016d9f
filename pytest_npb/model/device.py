"""Which devices a run is to use."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class DeviceChoice:
    """One device: a GPU by its CUDA index, the emulator, or the CPU as itself."""

    kind: Literal["cuda", "emulated", "cpu"]
    index: int = 0

    @classmethod
    def gpu(cls, index: int) -> Self:
        return cls("cuda", index)

    @property
    def is_gpu(self) -> bool:
        return self.kind == "cuda"

    @property
    def name(self) -> int | str:
        """As the user writes it."""
        return self.index if self.is_gpu else self.kind

    @property
    def slot(self) -> str:
        return f"gpu{self.index}" if self.is_gpu else self.kind


FIRST_GPU, EMULATOR, HOST_CPU = DeviceChoice.gpu(0), DeviceChoice("emulated"), DeviceChoice("cpu")


@dataclass(frozen=True)
class DeviceSelection:
    """What `--npb-device` says. If it says nothing, each pytest process has one GPU of its own."""

    named: tuple[DeviceChoice, ...] = ()
    every_gpu: bool = False

    @property
    def is_given(self) -> bool:
        return self.every_gpu or bool(self.named)

    @property
    def is_emulated(self) -> bool:
        return self.named == (EMULATOR,)

    @property
    def may_be_several(self) -> bool:
        return self.every_gpu or len(self.named) > 1
