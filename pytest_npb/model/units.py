"""Quantities as people type them, and the sizes and counts that messages hold."""

import re

NUMBER = r"(\d{1,15}(?:\.\d{0,15})?|\.\d{1,15})\s*"  # so bounded that nothing overflows
BYTE_UNITS = {"": 1, "b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in [("b", 1000), ("ib", 1024), ("", 1024)]
}
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LONGEST_DURATION = 100 * 366 * SECONDS["d"]


def parse_bytes(text: str) -> int:
    match = re.fullmatch(NUMBER + "([a-z]*)", text.strip().lower())
    if not match or match[2] not in BYTE_UNITS or float(match[1]) * BYTE_UNITS[match[2]] < 1:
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


def parse_duration(text: str) -> float:
    """In seconds. The unit is required."""
    match = re.fullmatch(NUMBER + f"([{''.join(SECONDS)}])", text.strip().lower())
    if not match or not 0 < float(match[1]) * SECONDS[match[2]] <= LONGEST_DURATION:
        raise ValueError(f"expected a duration such as 90s, 10m, 12h or 7d, not {text!r}")
    return float(match[1]) * SECONDS[match[2]]


def format_bytes(count: int) -> str:
    return f"{count / 2**30:.2f} GiB" if count >= 2**30 else f"{count / 2**20:.1f} MiB"


def format_duration(seconds: float) -> str:
    """In its two largest units: `1 h 5 min`, `12 min 30 s`, `45 s`."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = {"h": hours, "min": minutes, "s": 0 if hours else rest}
    return (
        " ".join(f"{count} {unit}" for unit, count in parts.items() if count) or f"{seconds:.1f} s"
    )


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"
