"""Quantities as people type them, and the sizes and counts that messages hold."""

import math
import re

NUMBER = r"(\d+\.?\d*|\.\d+)\s*"
BYTE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("b", 1000), ("ib", 1024), ("", 1024)]
}


def parse_bytes(text: str) -> int:
    match = re.fullmatch(NUMBER + "([a-z]*)", text.strip().lower())
    if not match or match[2] not in BYTE_UNITS or not 0 < float(match[1]) < math.inf:
        raise ValueError(f"expected a size such as 3GiB, 512MiB or 1.5GB, not {text!r}")
    return int(float(match[1]) * BYTE_UNITS[match[2]])


def parse_percentage(text: str) -> float:
    """The sign is required: 0.5 could be half a percent, or fifty."""
    match = re.fullmatch(NUMBER + "%", text.strip())
    if not match:
        raise ValueError(f"expected a percentage such as 5% or 2.5%, not {text!r}")
    return float(match[1]) / 100


def parse_seconds(text: str) -> float:
    match = re.fullmatch(NUMBER + "s?", text.strip())
    if not match or not float(match[1]):
        raise ValueError(f"expected a number of seconds above 0, not {text!r}")
    return float(match[1])


def format_bytes(count: int) -> str:
    return f"{count / 2**30:.2f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
