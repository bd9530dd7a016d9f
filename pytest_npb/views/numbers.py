"""How each kind of figure is written, in every view."""

import math


def format_seconds(seconds: float) -> str:
    rounded = float(f"{seconds:.4g}")  # or 0.99996 ms would be "1000. us"
    if rounded >= 1:
        return f"{seconds:.3f} s"
    return f"{rounded * 1e3:#.4g} ms" if rounded >= 1e-3 else f"{rounded * 1e6:#.4g} us"


def format_number(number: float) -> str:
    """Three significant digits at least, and never an exponent."""
    magnitude = math.floor(math.log10(abs(float(f"{number:.3g}")) or 1))
    return f"{number:,.{max(0, 2 - magnitude)}f}"


def format_ratio(ratio: float) -> str:
    return f"{format_number(ratio)}x"


def format_share(fraction: float) -> str:
    return f"{fraction:.1%}"


def format_change(fraction: float) -> str:
    return f"{fraction:+.1%}"


def format_joules(joules: float) -> str:
    return f"{format_number(joules)} J" if joules >= 1 else f"{format_number(joules * 1e3)} mJ"


def format_moment(iso: str) -> str:
    return iso[:16].replace("T", " ")


def format_period(first: str, last: str) -> str:
    return format_moment(last) if first[:10] == last[:10] else f"{first[:10]} to {last[:10]}"
