"""One pytest session: what it set out to measure, and its results. One file holds one."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from .health import CheckStatus, HealthResult
from .result import Result, now


class CardsAsked(StrEnum):
    ANY = "any"  # the first card, or whichever a worker has
    NAMED = "named"
    ALL = "all"


@dataclass(frozen=True)
class Scope:
    """What a run set out to measure, so that what is absent from it can be told."""

    started_at: str = field(default_factory=now)
    host: str | None = None
    cards: CardsAsked = CardsAsked.ANY
    cases: list[str] = field(default_factory=list)  # those selected, once they are collected
    uncollected: dict[str, str] = field(default_factory=dict)  # skipped test files, with reasons


@dataclass(frozen=True)
class Run:
    results: list[Result] = field(default_factory=list)
    complete: bool = True  # false while it runs, and for good if it was stopped
    commit: dict[str, Any] = field(default_factory=dict)  # pytest-benchmark's commit_info
    scope: Scope | None = None  # None for a baseline, an import, or a file that does not state it
    is_baseline: bool = False
    health: list[HealthResult] = field(default_factory=list)  # checks and soaks
    source: str = field(default="", compare=False)  # the file that it was read from

    @property
    def everything(self) -> list[Result | HealthResult]:
        return [*self.results, *self.health]

    @property
    def finished(self) -> frozenset[str]:
        """The names of the cases and checks that came to an end."""
        running = {each.name for each in self.health if each.status == CheckStatus.UNFINISHED}
        return frozenset(each.name for each in self.everything) - running
