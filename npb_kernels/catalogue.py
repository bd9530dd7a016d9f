"""Which benchmarks exist. Each of NPB's is a folder whose package has a `PROBLEM` class."""

import importlib
import keyword
from collections.abc import Mapping
from typing import Any

from . import driver
from .benchmark import Problem

BENCHMARKS = ("bt", "sp", "lu", "mg", "cg", "ft", "is", "ep")
DENSE = ("gemm", "getrf", "potrf", "fft", "sort", "potrf-tiled", "getrf-tiled")
TRANSFERS = ("h2d-pinned", "h2d-pageable", "d2h-pinned", "d2h-pageable")
DRIVER = tuple(driver.PROBLEMS)
CLASSES = ("S", "W", "A", "B", "C", "D", "E")


def find_benchmark(name: str) -> type[Problem]:
    folder = str(name).strip().lower()
    if folder in DENSE + TRANSFERS:
        from .dense import PROBLEMS

        return PROBLEMS[folder]
    if folder in DRIVER:
        return driver.PROBLEMS[folder]
    if folder not in BENCHMARKS:
        names = ", ".join(BENCHMARKS + DENSE + TRANSFERS)
        raise ValueError(f"name must be one of {names}, not {name!r}")
    if keyword.iskeyword(folder):
        folder += "_"
    benchmark: type[Problem] = importlib.import_module(f".{folder}", __package__).PROBLEM
    return benchmark


def find_problem(name: str, problem: str | Mapping[str, Any]) -> Problem:
    """The problem that a class letter or a dict of parameters stands for."""
    benchmark = find_benchmark(name)
    if isinstance(problem, Mapping):
        return benchmark.from_parameters(problem)
    letter = str(problem).strip().upper()
    classes = benchmark.classes()
    if letter not in classes:
        raise ValueError(
            f"problem must be a class ({', '.join(classes)}) or a dict of parameters, "
            f"not {problem!r}"
        )
    return benchmark.from_parameters(classes[letter]["parameters"])
