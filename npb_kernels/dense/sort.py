"""Sorting random double-precision keys, in place."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..benchmark import Results, Values
from ..limits import Limits
from ..plan import Call, Plan
from .inputs import given, matrix, uniform
from .problem import CODE_BYTES, SizedProblem
from .routines import copy


@dataclass(frozen=True)
class Sort(SizedProblem):
    name = "sort"
    sizes = (2**14, 2**18, 2**22, 2**24, 2**26)
    largest = 2**40
    unit = "key"
    operation_type = "keys sorted"
    tolerance = 0
    runs_on_cpu = True

    @property
    def operations(self) -> float:
        return float(self.n)

    @functools.cached_property
    def expected(self) -> Values:
        return {"misplaced": 0}

    def plan(self, limits: Limits) -> Plan:
        unsorted, keys = matrix("unsorted", self.n, kept=True), matrix("keys", self.n)
        return Plan(
            setup=[given(unsorted, lambda: uniform(self.n))],
            reset=[copy(unsorted, keys)],
            timed=[Call("sort", (keys,), (keys,), 2 * keys.nbytes)],
            results=[keys.buffer],
            library_bytes=CODE_BYTES + keys.nbytes * 9 // 8,  # a second array, and digit counts
            host_bytes=keys.nbytes * 25 // 8,  # reference, result, comparison, a CPU's workspace
        )

    def values(self, results: Results) -> Values:
        return {"misplaced": int(np.count_nonzero(results["keys"] != self._in_order))}

    @functools.cached_property
    def _in_order(self) -> NDArray[np.float64]:
        keys = uniform(self.n)
        keys.sort()
        return keys
