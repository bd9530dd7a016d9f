"""How much slower each case may get."""

import fnmatch
from dataclasses import dataclass

from .units import parse_percentage


@dataclass(frozen=True)
class Tolerances:
    """The slowdown allowed, as a fraction. The last pattern that matches a name decides."""

    default: float = 0.05
    patterns: tuple[tuple[str, float], ...] = ()

    def of(self, name: str) -> float:
        for pattern, tolerance in reversed(self.patterns):
            # Brackets are part of test ids, not sets of characters.
            if fnmatch.fnmatchcase(name.lower(), pattern.lower().replace("[", "[[]")):
                return tolerance
        return self.default


def parse_tolerances(text: str) -> Tolerances:
    """Lines of `5%` or `cg-*-eager = 8%`."""
    default, patterns = Tolerances.default, []
    for line in text.splitlines() or [text]:
        pattern, _, percentage = line.rpartition("=")
        if pattern:
            patterns.append((pattern.strip(), parse_percentage(percentage)))
        else:
            default = parse_percentage(percentage)
    return Tolerances(default, tuple(patterns))
