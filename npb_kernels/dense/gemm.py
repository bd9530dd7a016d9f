"""The product of two square matrices."""

from dataclasses import dataclass

from ..benchmark import Results, Values
from ..limits import Limits
from ..plan import Plan
from .inputs import given, matrix, probe, uniform
from .problem import CODE_BYTES, HANDLE_BYTES, MatrixProblem
from .routines import multiply


@dataclass(frozen=True)
class Gemm(MatrixProblem):
    name = "gemm"
    sizes = (256, 1024, 2048, 4096, 8192)

    @property
    def operations(self) -> float:
        return 2.0 * self.n**3

    def plan(self, limits: Limits) -> Plan:
        n = self.n
        a, b, c = matrix("a", n, n, kept=True), matrix("b", n, n, kept=True), matrix("c", n, n)
        x, bx = matrix("x", n, kept=True), matrix("bx", n)
        found, wanted = matrix("found", n), matrix("wanted", n)
        return Plan(
            setup=[
                given(a, lambda: uniform(n * n)),
                given(b, lambda: uniform(n * n, series=1)),
                given(x, lambda: probe(n)),
            ],
            timed=[multiply(a, b, c)],
            finish=[multiply(c, x, found), multiply(b, x, bx), multiply(a, bx, wanted)],
            results=[found.buffer, wanted.buffer],
            outputs=[c.buffer],
            library_bytes=CODE_BYTES + HANDLE_BYTES,
            host_bytes=c.nbytes,
        )

    def values(self, results: Results) -> Values:
        return self.residual(results["found"], results["wanted"])
