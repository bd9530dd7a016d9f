"""The routines that a plan may call. A CPU and a GPU each have their own libraries for them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from ..plan import Block, Buffer, Call
from .base import Action, Memory

BLAS = ("dgemm", "zgemm", "dsyrk", "dtrsm", "dsymv", "dtrmv")


class Routines(ABC):
    """Each method prepares one call, so that issuing it costs the host as little as it can."""

    def __init__(self, memory: Mapping[Buffer, Memory]) -> None:
        self._memory = memory

    def bind(self, call: Call) -> Action:
        if call.name in BLAS:
            return self.blas(call.name, *call.arguments)
        action: Action = getattr(self, call.name)(*call.arguments)
        return action

    def address(self, block: Block) -> int:
        return self._memory[block.buffer].address + block.offset * block.itemsize

    def meet(self) -> Action:
        """No work: a place where streams part or join."""
        return lambda: None

    @abstractmethod
    def blas(self, name: str, *arguments: Any) -> Action:
        """The arguments are those of the reference BLAS, with a block for each array."""

    @abstractmethod
    def dpotrf(self, a: Block) -> Action:
        """Cholesky's factor, in the lower triangle."""

    @abstractmethod
    def dgetrf(self, a: Block, pivots: Block) -> Action:
        """LU with partial pivoting. Pivots count from 1 at the block's first row."""

    @abstractmethod
    def dlaswp(self, a: Block, pivots: Block) -> Action:
        """Swaps rows as `dgetrf` did. The pivots must be 32 bits wide."""

    @abstractmethod
    def fft2(self, a: Block) -> Action:
        """The forward transform of a whole complex matrix, in place."""

    @abstractmethod
    def sort(self, keys: Block) -> Action:
        """Ascending, in place."""

    @abstractmethod
    def copy(self, source: Block, target: Block) -> Action:
        """Between whole buffers, on the device or the host."""
