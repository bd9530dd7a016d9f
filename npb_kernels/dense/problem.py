"""What problems of one size `n` share, and how those on matrices are checked."""

import functools
import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..benchmark import Problem, Values
from ..limits import MIB
from ..parameters import require_integer

LETTERS = "SWABC"
CODE_BYTES = 96 * MIB  # for the kernels that the libraries load, small workspaces and a graph
HANDLE_BYTES = 96 * MIB  # what a cuBLAS or cuSOLVER handle holds on an H100


@dataclass(frozen=True)
class SizedProblem(Problem):
    n: int

    sizes: ClassVar[tuple[int, ...]]  # of classes S to C
    largest: ClassVar[int]  # far beyond any card's memory
    revision = 1

    def __post_init__(self) -> None:
        require_integer("n", self.n, 1, self.largest)

    @classmethod
    def classes(cls) -> dict[str, Any]:  # type: ignore[override]
        sizes = zip(LETTERS, cls.sizes, strict=True)
        return {letter: {"parameters": {"n": n}} for letter, n in sizes}


@dataclass(frozen=True)
class MatrixProblem(SizedProblem):
    """Checked by Freivalds' method: both sides of its equation are applied to a random vector.

    That reads every element of the output, in O(n^2) operations.
    """

    largest = 2**20
    unit = "FLOP"
    tolerance = 30  # in units of n epsilon, as in LAPACK's own tests
    multiplies_matrices = True
    runs_on_cpu = True

    @functools.cached_property
    def expected(self) -> Values:
        return {"residual": 0.0}

    def residual(self, found: NDArray[Any], wanted: NDArray[Any]) -> Values:
        with np.errstate(all="ignore"):  # a wrong result can hold anything
            error = np.sqrt(np.sum(abs(found - wanted) ** 2) / np.sum(abs(wanted) ** 2))
        return {"residual": float(error) / (self.n * math.ulp(1.0))}
