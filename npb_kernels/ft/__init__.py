"""FT: the heat equation on a periodic grid, solved by three-dimensional Fourier transforms."""

import math
from dataclasses import dataclass

import numpy as np

from ..benchmark import Problem, Results, Values
from ..limits import Limits
from ..parameters import require_iterations, require_power_of_two
from ..plan import Buffer, Launch, Loop, Plan, Source
from ..verification import Check

LONGEST_AXIS = 4096
SAMPLES = 1024
Z = dict(TILE=4096, POINTS=32, RESIDENT=2, LD=0, ST=0, CONTIG=0, NOFFT=0)
P = dict(
    TILE=4096,
    POINTS=32,
    RESIDENT=2,
    LD1=1,
    ST1=0,
    LD2=0,
    ST2=1,
    NOFFT=0,
    XFIRST=1,
    LATE=0,
    ACQUIRE=1,
    SLACK=64,
)
PAD = 0


@dataclass(frozen=True)
class FourierTransform(Problem):
    nx: int
    ny: int
    nz: int
    niter: int

    name = "ft"
    revision = 1
    tolerance = 1e-12

    def __post_init__(self) -> None:
        for axis in ("nx", "ny", "nz"):
            require_power_of_two(axis, getattr(self, axis), 8, LONGEST_AXIS)
        require_iterations(self.niter)

    @property
    def points(self) -> int:
        return self.nx * self.ny * self.nz

    @property
    def operations(self) -> float:
        log = math.log(self.points)
        return self.points * (14.8157 + 7.19641 * log + (5.23518 + 7.21113 * log) * self.niter)

    def plan(self, limits: Limits) -> Plan:
        nx, ny, nz = self.nx, self.ny, self.nz
        grid = dict(NX=nx, NY=ny, NZ=nz, PAD=PAD)
        spectrum = Buffer("spectrum", self.points + PAD * nz, np.complex128)
        field = Buffer("field", self.points + PAD * nz, np.complex128)
        roots = Buffer("roots", max(nx, ny, nz) // 2, np.complex128)
        decay = Buffer("decay", roots.count + 1)
        time = Buffer("time", 1, np.int32)
        progress = Buffer("progress", nz + 1, np.uint32)
        checksums = Buffer("checksums", self.niter, np.complex128)
        z, p = dict(Z), dict(P)
        z["TILE"] = min(max(z["TILE"], nz), self.points)
        z["POINTS"] = min(z["POINTS"], nz)
        p["TILE"] = min(max(p["TILE"], nx, ny), nx * ny)
        p["POINTS"] = min(p["POINTS"], nx, ny)
        p["LAG"] = nx * ny // p["TILE"] + p.pop("SLACK")
        steps = Source.of("ft/steps.cu", **grid, SAMPLES=SAMPLES)
        columns = Source.of("ft/columns.cu", **grid, **z)
        planes = Source.of("ft/planes.cu", **grid, **p)

        def along_z(kernel: str, *arguments: Buffer) -> Launch:
            threads = z["TILE"] // z["POINTS"]
            return columns.launch(
                kernel,
                self.points // z["TILE"],
                threads,
                roots,
                *arguments,
                progress,
                shared_bytes=8 * (z["TILE"] + threads),
                traffic=2 * field.nbytes,
            )

        def along_xy(array: Buffer) -> Launch:
            threads = p["TILE"] // p["POINTS"]
            return planes.launch(
                "transform_planes",
                limits.multiprocessors * p["RESIDENT"],
                threads,
                roots,
                array,
                progress,
                shared_bytes=8 * (p["TILE"] + threads),
                traffic=2 * field.nbytes,
            )

        step = [
            along_z("transform_decayed_columns", decay, spectrum, field),
            along_xy(field),
            steps.launch("finish_step", 1, SAMPLES, field, checksums, decay, time),
        ]
        return Plan(
            timed=[
                steps.launch("start", 1, SAMPLES, roots, decay, time),
                along_z("transform_random_columns", spectrum),
                along_xy(spectrum),
                Loop(self.niter, step),
            ],
            results=[checksums],
        )

    def values(self, results: Results) -> Values:
        return {"checksums": [[each.real, each.imag] for each in results["checksums"].tolist()]}

    def checks(self, values: Values, expected: Values) -> list[Check]:
        """NASA compares each checksum as one complex number, not part by part."""
        if not expected:
            return []
        pairs = zip(values["checksums"], expected["checksums"], strict=True)
        return [
            Check(f"checksums[{step}]", complex(*value), complex(*reference), self.tolerance)
            for step, (value, reference) in enumerate(pairs)
        ]


PROBLEM = FourierTransform
