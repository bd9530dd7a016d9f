"""The transfer test: one copy of `n` bytes between host and device."""

import functools
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from ..benchmark import Results, Values
from ..limits import MIB, Limits
from ..plan import Block, Buffer, Plan, ceil_div
from .inputs import SEED, given
from .problem import SizedProblem
from .routines import copy

Place = Literal["device", "pinned", "pageable"]


@dataclass(frozen=True)
class Transfer(SizedProblem):
    source: ClassVar[Place]
    target: ClassVar[Place]

    sizes = (MIB, 8 * MIB, 64 * MIB, 128 * MIB, 256 * MIB)
    largest = 2**43
    unit = "byte"
    operation_type = "bytes copied"
    tolerance = 0
    uncapturable = "a transfer is one copy, and a graph cannot hold one of pageable memory"

    @property
    def operations(self) -> float:
        return float(self.n)

    @functools.cached_property
    def expected(self) -> Values:
        return {"wrong_bytes": 0}

    def plan(self, limits: Limits) -> Plan:
        source = Buffer("source", self.n, np.uint8, kept=True, place=self.source)
        target = Buffer("target", self.n, np.uint8, place=self.target)
        blocks = [Block(buffer, self.n, 1, self.n) for buffer in (source, target)]
        return Plan(
            setup=[given(blocks[0], lambda: self._payload)],
            timed=[copy(*blocks)],
            results=[target],
            host_bytes=4 * self.n,  # one end, the payload, the result and their comparison
        )

    def values(self, results: Results) -> Values:
        return {"wrong_bytes": int(np.count_nonzero(results["target"] != self._payload))}

    @functools.cached_property
    def _payload(self) -> NDArray[np.uint8]:
        """Random, and nowhere the poison's 0xFF, so that a byte left out is seen."""
        words = np.random.default_rng(SEED).bit_generator.random_raw(ceil_div(self.n, 8))
        payload = words.view(np.uint8)[: self.n]
        np.minimum(payload, 0xFE, out=payload)
        return payload


class PinnedUpload(Transfer):
    name, source, target = "h2d-pinned", "pinned", "device"


class PageableUpload(Transfer):
    name, source, target = "h2d-pageable", "pageable", "device"


class PinnedDownload(Transfer):
    name, source, target = "d2h-pinned", "device", "pinned"


class PageableDownload(Transfer):
    name, source, target = "d2h-pageable", "device", "pageable"
