"""One pytest session's results, which is what one file holds."""

from dataclasses import dataclass, field
from typing import Any

from .result import Result


@dataclass(frozen=True)
class Run:
    results: list[Result] = field(default_factory=list)
    complete: bool = True  # false while it runs, and for good if it was stopped
    commit: dict[str, Any] = field(default_factory=dict)  # pytest-benchmark's commit_info
