"""What the user says that each device costs."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .units import NUMBER

if TYPE_CHECKING:
    from .environment import Environment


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


def parse_prices(text: str) -> Prices:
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
