"""A card's peak rate in double precision, reckoned as NVIDIA's data sheets do."""

import re

# Multiply-adds per multiprocessor and clock, by architecture: FP64 units, and tensor cores.
RATES = {
    60: (32, 0),
    61: (4, 0),
    62: (4, 0),
    70: (32, 0),
    72: (2, 0),
    75: (2, 0),
    80: (32, 64),
    86: (2, 0),
    87: (2, 0),
    89: (2, 0),
    90: (64, 128),
    100: (64, 64),
    101: (2, 0),
    103: (2, 0),
    110: (2, 0),
    120: (2, 0),
    121: (2, 0),
}
RESTRICTED = re.compile(r"\b(H20|H800|CMP)\b")  # sold with less FP64 than their architecture has


def fp64_peaks(
    name: str, architecture: int, multiprocessors: int, hertz: float
) -> tuple[float, float] | tuple[None, None]:
    """FLOP/s for any arithmetic, and for matrix products."""
    if architecture not in RATES or RESTRICTED.search(name) or hertz <= 0:
        return None, None
    per_rate = 2 * multiprocessors * hertz
    return RATES[architecture][0] * per_rate, max(RATES[architecture]) * per_rate
