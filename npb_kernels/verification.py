"""Comparing computed values with their references."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Check:
    quantity: str
    value: complex
    reference: complex
    tolerance: float

    @property
    def error(self) -> float:
        """Relative, as in NPB; absolute where the reference is zero."""
        difference = self.value - self.reference
        return math.hypot(difference.real, difference.imag) / (abs(self.reference) or 1)

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance  # false for NaN

    def __str__(self) -> str:
        return (
            f"{self.quantity} = {self.value!r}, reference {self.reference!r}, "
            f"error {self.error:.2e}, tolerance {self.tolerance:g}"
        )


def compare(quantity: str, value: Any, reference: Any, tolerance: float) -> Iterator[Check]:
    """One check for each number in `reference`, which may be a nested list. Counts are exact."""
    if isinstance(reference, list):
        for index, pair in enumerate(zip(value, reference, strict=True)):
            yield from compare(f"{quantity}[{index}]", *pair, tolerance=tolerance)
    else:
        yield Check(quantity, value, reference, 0 if isinstance(reference, int) else tolerance)
