"""Cholesky and LU, each as one library call. Every round factors a fresh copy of the matrix."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..benchmark import Results, Values
from ..limits import Limits
from ..plan import Block, Call, Plan
from .inputs import given, matrix, probe, uniform
from .problem import CODE_BYTES, HANDLE_BYTES, MatrixProblem
from .routines import apply_symmetric, apply_triangle, cholesky, copy, lu, multiply

SIZES = (256, 2048, 8192, 16384, 32768)


@dataclass(frozen=True)
class Cholesky(MatrixProblem):
    """A = L L^T. Only the lower triangle counts: the upper holds unrelated numbers."""

    name = "potrf"
    sizes = SIZES

    @property
    def operations(self) -> float:
        return self.n * (self.n + 1) * (2 * self.n + 1) / 6

    @property
    def library_bytes(self) -> int:
        return CODE_BYTES + 2 * HANDLE_BYTES

    def factorise(self, a: Block) -> list[Call]:
        return [cholesky(a)]

    def plan(self, limits: Limits) -> Plan:
        n = self.n
        a, factor = matrix("a", n, n, kept=True), matrix("factor", n, n)
        x, found, wanted = matrix("x", n, kept=True), matrix("found", n), matrix("wanted", n)
        return Plan(
            setup=[given(a, self._positive_definite), given(x, lambda: probe(n))],
            reset=[copy(a, factor)],
            timed=self.factorise(factor),
            finish=[
                copy(x, found),
                apply_triangle("LTN", factor, found),
                apply_triangle("LNN", factor, found),
                apply_symmetric(a, x, wanted),
            ],
            results=[found.buffer, wanted.buffer],
            outputs=[factor.buffer],
            library_bytes=self.library_bytes,
            host_bytes=a.nbytes,
        )

    def values(self, results: Results) -> Values:
        return self.residual(results["found"], results["wanted"])

    def _positive_definite(self) -> NDArray[np.float64]:
        elements = uniform(self.n**2)
        elements[:: self.n + 1] += self.n  # the diagonal dominates
        return elements


@dataclass(frozen=True)
class Lu(MatrixProblem):
    """P A = L U with partial pivoting, on a random matrix that needs it."""

    name = "getrf"
    sizes = SIZES

    @property
    def operations(self) -> float:
        return self.n * (4 * self.n**2 - 3 * self.n + 5) / 6

    @property
    def library_bytes(self) -> int:
        return CODE_BYTES + 2 * HANDLE_BYTES + 8 * self.n**2  # workspace, in some releases

    def pivots(self) -> Block:
        return matrix("pivots", self.n, dtype=np.int64)

    def pivot_rows(self, pivots: NDArray[np.int64]) -> NDArray[np.int64]:
        """The row that each row was swapped with, counted from 0."""
        return pivots - 1

    def factorise(self, a: Block, pivots: Block) -> list[Call]:
        return [lu(a, pivots)]

    def plan(self, limits: Limits) -> Plan:
        n, pivots = self.n, self.pivots()
        a, factor = matrix("a", n, n, kept=True), matrix("factor", n, n)
        x, found, wanted = matrix("x", n, kept=True), matrix("found", n), matrix("wanted", n)
        return Plan(
            setup=[given(a, lambda: uniform(n * n)), given(x, lambda: probe(n))],
            reset=[copy(a, factor)],
            timed=self.factorise(factor, pivots),
            finish=[
                copy(x, found),
                apply_triangle("UNN", factor, found),
                apply_triangle("LNU", factor, found),
                multiply(a, x, wanted),
            ],
            results=[found.buffer, wanted.buffer, pivots.buffer],
            outputs=[factor.buffer, pivots.buffer],
            library_bytes=self.library_bytes,
            host_bytes=a.nbytes,
        )

    def values(self, results: Results) -> Values:
        wanted = results["wanted"].tolist()
        for row, other in enumerate(self.pivot_rows(results["pivots"]).tolist()):
            if not row <= other < self.n:
                return {"residual": math.inf}
            wanted[row], wanted[other] = wanted[other], wanted[row]
        return self.residual(results["found"], np.array(wanted))
