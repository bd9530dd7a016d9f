"""Which benchmarks exist. Each is a folder whose package has a `PROBLEM` class."""

import importlib
import keyword
from collections.abc import Mapping
from typing import Any

from .benchmark import Problem

BENCHMARKS = ("bt", "sp", "lu", "mg", "cg", "ft", "is", "ep")
CLASSES = ("S", "W", "A", "B", "C", "D", "E")


def find_benchmark(name: str) -> type[Problem]:
    folder = str(name).strip().lower()
    if folder not in BENCHMARKS:
        raise ValueError(f"name must be one of {', '.join(BENCHMARKS)}, not {name!r}")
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
    if letter not in CLASSES:
        raise ValueError(
            f"problem must be a class ({', '.join(CLASSES)}) or a dict of parameters, "
            f"not {problem!r}"
        )
    return benchmark.from_parameters(benchmark.classes()[letter]["parameters"])
