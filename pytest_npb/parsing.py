"""Turns an option's text into its value, or raises a `ValueError` that says what is valid.

Every pytest run loads this module, so the lists of choices, which bring NumPy, are imported late.
"""

import fnmatch
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .units import NUMBER, parse_percentage

if TYPE_CHECKING:
    from .results.environment import Environment

MAX_ROUNDS = 100_000
HOSTS = ("free", "contended")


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


def hosts(text: str) -> tuple[str, ...]:
    return choices(text, HOSTS)


def sizes(text: str) -> tuple[int, ...]:
    words = _words(text)
    # No size starts with a zero: that is the rest of 16,000.
    if not words or not all(re.fullmatch(r"[1-9][0-9]{0,12}", word) for word in words):
        raise ValueError(f"expected sizes such as 1024,2048, not {text!r}")
    return tuple(map(int, words))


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


@dataclass(frozen=True)
class Prices:
    """Each names `gpu`, `cpu` or a part of a model's name. The last that matches decides."""

    entries: tuple[tuple[str, float], ...] = ()

    def of(self, where: "Environment") -> float | None:
        kind = "cpu" if where.on_cpu else "gpu"
        for name, price in reversed(self.entries):
            if name == kind if name in ("cpu", "gpu") else _spells(name, where.device):
                return None if where.emulated else price
        return None


def _spells(name: str, model: str) -> bool:
    """Whole words, so that A10 is not the A100."""
    return (
        re.search(rf"(?<!\w){re.escape(name)}(?!\w)", " ".join(model.lower().split())) is not None
    )


def prices(text: str) -> Prices:
    """Lines of `1600`, which is the GPU's, or of `RTX 4090 = 1600, cpu = 550`."""
    entries = []
    for line in text.lower().splitlines() or [text]:
        for entry in line.split(",") if "=" in line else [f"gpu={line}"]:
            name, _, amount = (" ".join(part.split()) for part in entry.rpartition("="))
            if not (name and re.fullmatch(NUMBER, amount) and 1e-9 < float(amount) < 1e15):
                raise ValueError(
                    "expected a price such as 1600 or gpu=1600,cpu=550, with no currency sign or "
                    f"thousands separator, not {text!r}"
                )
            entries.append((name, float(amount)))
    return Prices(tuple(entries))


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"[^,\s]+", text.lower())))
