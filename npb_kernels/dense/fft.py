"""The two-dimensional Fourier transform of a square complex matrix, in place."""

import math
from dataclasses import dataclass

import numpy as np

from ..benchmark import Results, Values
from ..limits import Limits
from ..plan import Call, Plan
from .inputs import given, matrix, probe, uniform
from .problem import CODE_BYTES, HANDLE_BYTES, MatrixProblem
from .routines import copy, multiply


@dataclass(frozen=True)
class Fft(MatrixProblem):
    """The transform of A is F A F, so applied to x it is the one-dimensional F (A (F x))."""

    name = "fft"
    sizes = (256, 1024, 2048, 4096, 8192)
    multiplies_matrices = False

    @property
    def operations(self) -> float:
        """The customary 5 N log2 N for N points, whatever the algorithm."""
        return 5 * self.n**2 * math.log2(max(self.n**2, 2))

    def plan(self, limits: Limits) -> Plan:
        n = self.n
        a, spectrum = matrix("a", n, n, complex, kept=True), matrix("spectrum", n, n, complex)
        x, fx = (matrix(name, n, dtype=complex, kept=True) for name in ("x", "fx"))
        found, afx = (matrix(name, n, dtype=complex) for name in ("found", "afx"))
        workspace = a.nbytes * (1 if _has_small_factors(n) else 8)
        return Plan(
            setup=[
                given(a, lambda: uniform(2 * n * n).view(complex)),
                given(x, lambda: probe(n)),
                given(fx, lambda: np.fft.fft(probe(n))),
            ],
            reset=[copy(a, spectrum)],
            timed=[Call("fft2", (spectrum,), (spectrum,), 2 * a.nbytes, self.operations)],
            finish=[multiply(spectrum, x, found), multiply(a, fx, afx)],
            results=[found.buffer, afx.buffer],
            outputs=[spectrum.buffer],
            library_bytes=CODE_BYTES + HANDLE_BYTES + workspace,
            host_bytes=a.nbytes,
        )

    def values(self, results: Results) -> Values:
        return self.residual(results["found"], np.fft.fft(results["afx"]))


def _has_small_factors(n: int) -> bool:
    """A prime factor above 127 takes Bluestein's algorithm, with cuFFT's largest workspace."""
    return pow(math.factorial(127), n.bit_length(), n) == 0
