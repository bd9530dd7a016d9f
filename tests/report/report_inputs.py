"""Hand-built results for the report's tests. None of these figures was measured."""

import dataclasses
import random
from datetime import UTC, datetime, timedelta

from pytest_npb.model.environment import Environment
from pytest_npb.model.health import CheckStatus, HealthResult, Soak, SoakPoint
from pytest_npb.model.profile import MEASURED, NSIGHT, Ceilings, Kernel, Profile
from pytest_npb.model.result import VERIFIED, Energy, Origin, Result
from pytest_npb.model.run import Run, Scope
from pytest_npb.storage.files import write_run

GIB = 2**30
BIG = Environment(
    "Big GPU", "big", host="node1", memory_bytes=80 * GIB, driver="570.86", cpu="Xeon"
)
SMALL = Environment("Small GPU", "small", host="desk", memory_bytes=3 * GIB, driver="550.54")
EMULATED = Environment("emulated", "laptop", host="laptop", memory_bytes=8 * GIB)
CPU = Environment("Some CPU", "cpu", host="node1", threads=16)
CEILINGS = Ceilings(bandwidth=1e12, flops=1e13, single_flops=2e13)


def day(number):
    moment = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)
    return moment.isoformat(timespec="microseconds")


def timed(name, seconds, where=BIG, on=0, **fields):
    """`name` is as cg-A-graph or gemm-n64-eager, and `seconds` one time or the rounds."""
    benchmark, size, mode, *suffixes = name.split("-")
    rounds = seconds if isinstance(seconds, list) else [seconds * f for f in (0.999, 1, 1.001)]
    scale = (
        {"size": int(size[1:]), "unit": "GFLOP/s"} if size[0] == "n" else {"problem_class": size}
    )
    known = {"revision": 1, "operations": 1e9, "contended": "contended" in suffixes, **scale}
    return Result(
        name, benchmark, mode=mode, status=VERIFIED, environment=where, measured_at=day(on),
        takes=[rounds], **known | fields,
    )  # fmt: skip


def kernels(names, seed=0):
    """Each takes half the time of the one before."""
    chance = random.Random(seed)
    made = []
    for rank, name in enumerate(names):
        seconds = 1e-3 / 2**rank
        traffic, flops = (seconds * chance.uniform(1e10, most) for most in (9e11, 3e12))
        shape = {"registers": chance.randrange(16, 255), "threads": 2 ** chance.randrange(8, 22)}
        made.append(
            Kernel(
                name, 10, seconds, seconds / 10, traffic, flops, occupancy=chance.random(), **shape
            )
        )
    return made


def profiled(name, own, where=BIG, **fields):
    profile = Profile(MEASURED, own, CEILINGS)
    return timed(name, sum(kernel.seconds for kernel in own), where, profile=profile, **fields)


def program(name, own, where=BIG):
    return Result(
        name, implementation=NSIGHT, status=VERIFIED, measured_at=day(0),
        environment=Environment(where.device, "imported"),
        takes=[[sum(kernel.seconds for kernel in own)]],
        profile=Profile(NSIGHT, own, CEILINGS), origin=Origin.IMPORTED,
    )  # fmt: skip


def energy(joules, watts):
    return Energy(joules, watts, "NVML energy counter")


def everything(gpu=BIG, word="sweep"):
    """Runs that give every section something. `word` goes wherever a file can put a name."""
    upgraded = dataclasses.replace(gpu, driver=word)
    cpu = dataclasses.replace(CPU, device=f"{word} CPU")
    runs = [
        [timed("mg-A-graph", 1e-3 * (1.3 if on > 4 else 1), upgraded if on > 4 else gpu, on)]
        for on in range(10)
    ]
    runs.append(
        [
            profiled("cg-A-eager", kernels([word, "dot", "update", "norm"]), gpu),
            profiled("bt-A-eager", kernels(["solve", "residual", "add"], 1), gpu),
            program(f"{word} app", kernels([f"{word}<float>", "scan", "copy"], 2), gpu),
            timed("cg-A-graph", 1e-3, gpu, end_to_end=0.01, energy=energy(0.3, 300), price=9e3),
            timed("cg-A-graph", 4e-3, SMALL, energy=energy(0.4, 100), price=300),
            timed("cg-A-eager-contended", 6e-3, gpu),
            timed("cg-A-eager-cpu", 0.1, cpu, end_to_end=0.2, implementation=word),
            timed("ft-C-graph", 1, SMALL).without_timing("skipped", f"needs 4 GiB, has {word}"),
            *(timed(f"gemm-n{n}-eager", n * 1e-6, gpu, end_to_end=0.01) for n in (64, 512)),
            *(
                timed(
                    f"gemm-n{n}-eager-cpu",
                    n * 1e-4,
                    cpu,
                    end_to_end=n * 1e-4,
                    implementation="SciPy",
                )
                for n in (64, 512)
            ),
            dataclasses.replace(
                timed("own-A-eager", 1e-3, gpu), name=word, benchmark=None, problem_class=None
            ),
        ]
    )
    return runs


def soaked(gpu=BIG):
    series = [
        SoakPoint(60, 1, temperature_celsius=50),
        SoakPoint(120, 0.95, temperature_celsius=70),
    ]
    soak = Soak(120, 120, series=series)
    checks = [
        HealthResult("soak", CheckStatus.PASSED, "no fault", soak=soak, environment=gpu),
        HealthResult("health-ecc", measured="it has none", environment=gpu),
    ]
    return Run(scope=Scope(), health=checks)


def store(folder, runs):
    for number, results in enumerate(runs):
        write_run(folder / "runs" / f"{number:04}.json", Run(results))
    return folder
