"""Turns an option's text into its value, or raises a `ValueError` that says what is valid.

Every pytest run loads this module, so the lists of choices, which bring NumPy, are imported late.
"""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .units import parse_percentage

MAX_ROUNDS = 100_000


def choices(text: str, valid: Iterable[str]) -> tuple[str, ...]:
    spelled = {choice.lower(): choice for choice in valid}
    words = _words(text)
    if not words or not set(words) <= set(spelled):
        raise ValueError(f"expected some of {', '.join(spelled.values())}, not {text!r}")
    return tuple(spelled[word] for word in words)


def classes(text: str) -> tuple[str, ...]:
    from npb_kernels.catalogue import CLASSES

    return choices(text, CLASSES)


def modes(text: str) -> tuple[str, ...]:
    from npb_kernels.runner import MODES

    return choices(text, MODES)


def benchmarks(text: str) -> tuple[str, ...]:
    from .cases import BENCHMARKS, GROUPS

    chosen = choices(text, [*GROUPS, *BENCHMARKS])
    return tuple(dict.fromkeys(name for each in chosen for name in GROUPS.get(each, [each])))


def devices(text: str) -> tuple[int | str, ...]:
    words = _words(text)
    if words in (["all"], ["emulated"]):
        return tuple(words)
    if not words or not all(word.isdecimal() for word in words):
        raise ValueError(f"expected GPU indices such as 0 or 0,1, all, or emulated, not {text!r}")
    return tuple(dict.fromkeys(map(int, words)))


def rounds(text: str, least: int = 1) -> int:
    if not text.strip().isdecimal() or not least <= int(text) <= MAX_ROUNDS:
        raise ValueError(f"expected a whole number from {least} to {MAX_ROUNDS}, not {text!r}")
    return int(text)


def warmup(text: str) -> int:
    return rounds(text, least=0)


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


def tolerances(text: str) -> Tolerances:
    """Lines of `5%` or `cg-*-eager = 8%`."""
    default, patterns = Tolerances.default, []
    for line in text.splitlines() or [text]:
        pattern, _, percentage = line.rpartition("=")
        if pattern:
            patterns.append((pattern.strip(), parse_percentage(percentage)))
        else:
            default = parse_percentage(percentage)
    return Tolerances(default, tuple(patterns))


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^,\s]+", text.lower())))
