"""What there is to run: a case is one benchmark at one size in one mode."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from npb_kernels import catalogue
from npb_kernels.benchmark import Problem
from npb_kernels.runner import MODES

from .results.result import Result

GROUPS = {"npb": catalogue.BENCHMARKS}
BENCHMARKS = tuple(itertools.chain(*GROUPS.values()))


@dataclass(frozen=True)
class Case:
    benchmark: str
    problem_class: str
    mode: str

    @property
    def name(self) -> str:
        """The key in baselines and history, and the test id less the card."""
        return f"{self.benchmark}-{self.problem_class}-{self.mode}"

    @classmethod
    def named(cls, name: str) -> Self:
        for parts in itertools.product(BENCHMARKS, catalogue.CLASSES, MODES):
            if (case := cls(*parts)).name == name:
                return case
        raise ValueError(
            f"there is no case {name!r}: a name joins a benchmark ({', '.join(BENCHMARKS)}), a "
            f"class ({', '.join(catalogue.CLASSES)}) and a mode ({', '.join(MODES)}), "
            "as in cg-A-graph"
        )

    def problem(self) -> Problem:
        return catalogue.find_problem(self.benchmark, self.problem_class)

    def blank_result(self) -> Result:
        """What is known of the result before anything runs."""
        problem = self.problem()
        return Result(
            name=self.name,
            benchmark=self.benchmark,
            problem_class=self.problem_class,
            mode=self.mode,
            revision=problem.revision,
            operations=float(problem.operations),
        )


def combine(benchmarks: Iterable[str], classes: Iterable[str], modes: Iterable[str]) -> list[Case]:
    return [
        Case(benchmark, letter, mode)
        for letter, benchmark, mode in itertools.product(classes, benchmarks, modes)
    ]
