"""How each kind of figure is written, in every view."""

import math
import re


def format_seconds(seconds: float) -> str:
    rounded = float(f"{seconds:.4g}")  # or 0.99996 ms would be "1000. us"
    if rounded >= 1:
        return f"{seconds:.3f} s"
    return f"{rounded * 1e3:#.4g} ms" if rounded >= 1e-3 else f"{rounded * 1e6:#.4g} us"


def format_milliseconds(seconds: float, digits: int = 4) -> str:
    """With no unit, for a table that has only this one."""
    return format_number(seconds * 1e3, digits)


def format_number(number: float, digits: int = 3) -> str:
    """That many significant digits at least, and never an exponent."""
    magnitude = math.floor(math.log10(abs(float(f"{number:.{digits}g}")) or 1))
    return f"{number:,.{max(0, digits - 1 - magnitude)}f}"


def format_ratio(ratio: float) -> str:
    return f"{format_number(ratio)}x"


def format_speedup(speedup: float) -> str:
    """As people say it: `8.06x slower`, not `0.124x`."""
    factor = format_ratio(max(speedup, 1 / speedup))
    if factor == format_ratio(1):
        return "as fast"
    return f"{factor} {'faster' if speedup > 1 else 'slower'}"


def format_count(number: float) -> str:
    return f"{number:,.0f}"


def format_signed(number: float) -> str:
    """Of a figure near 1, such as a correlation."""
    return f"{number:z.2f}"


def format_giga(number: float) -> str:
    return format_number(number / 1e9)


def format_kibibytes(count: float) -> str:
    return format_count(count / 2**10)


def format_gibibytes(count: float) -> str:
    """Roughly, and without the unit."""
    size = count / 2**30
    return "<0.1" if size < 0.1 else f"{size:.1f}" if size < 10 else format_count(size)


def format_percent(fraction: float) -> str:
    return f"{fraction:.0%}"


def format_share(fraction: float) -> str:
    return f"{fraction:.1%}"


def format_change(fraction: float) -> str:
    return f"{fraction:+.1%}"


def format_joules(joules: float) -> str:
    return f"{format_number(joules)} J" if joules >= 1 else f"{format_number(joules * 1e3)} mJ"


def format_watts(watts: float) -> str:
    return f"{format_count(watts)} W"


def format_price(price: float) -> str:
    return f"{price:,.10g}"


def format_moment(iso: str) -> str:
    return iso[:16].replace("T", " ")


def format_period(first: str, last: str) -> str:
    return format_moment(last) if first[:10] == last[:10] else f"{first[:10]} to {last[:10]}"


def typeset(message: str) -> str:
    """For a page or a paper, of what was worded for a terminal."""
    arrows = message.replace(" -> ", " \N{RIGHTWARDS ARROW} ")
    signs = re.sub(r"(?<![^\s(])-(?=\d)", "\N{MINUS SIGN}", arrows)
    return re.sub(r"(?<=\d )us\b", "\N{MICRO SIGN}s", signs)
