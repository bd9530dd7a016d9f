"""A profile in words and a table, within 100 columns."""

from collections.abc import Iterator
from typing import Any

from tabulate import tabulate

from ..analysis.roofline import place
from ..model.profile import NSIGHT, Ceilings, Kernel, Profile
from ..model.result import Result
from ..model.units import counted
from .numbers import format_seconds
from .text import printable

WIDTH = 100
MOST_ROWS = 12


def ceilings_line(ceilings: Ceilings) -> str:
    parts = [
        ceilings.bandwidth and f"memory {_giga(ceilings.bandwidth)} GB/s",
        ceilings.flops and f"FP64 {_giga(ceilings.flops)} GFLOP/s",
        ceilings.single_flops and f"FP32 {_giga(ceilings.single_flops)} GFLOP/s",
        ceilings.launch_seconds and f"a launch {format_seconds(ceilings.launch_seconds)}",
    ]
    return f"Ceilings: {', '.join(str(part) for part in parts if part) or 'not counted'}"


def profile_lines(result: Result, profile: Profile) -> Iterator[str]:
    sums = f"{format_seconds(profile.kernel_seconds)} in kernels"
    if profile.gap_seconds is not None:
        sums += f" + {format_seconds(profile.gap_seconds)} idle"
    if profile.source != NSIGHT:
        sums += f" = {profile.seconds / result.median:.1%} of {format_seconds(result.median)}"
    yield f"{printable(result.name)}: {sums}"
    if profile.serialised:
        yield "Its streams overlap when it is timed. Here the steps ran one after another."
    yield _table([_row(profile, kernel) for kernel in profile.kernels[:MOST_ROWS]])
    if rest := profile.kernels[MOST_ROWS:]:
        yield f"and {len(rest)} more, with {sum(map(profile.share, rest)):.1%} of the time"
    yield (
        f"70% of the time is in {len(profile.dominant(0.7))} of "
        f"{counted(len(profile.kernels), 'kernel')}, 90% in {len(profile.dominant(0.9))}"
    )


def _row(profile: Profile, kernel: Kernel) -> dict[str, Any]:
    placed = place(kernel, profile.ceilings)
    shared = kernel.shared_bytes
    return {
        "Kernel": printable(kernel.name),
        "Calls": kernel.launches,
        "ms": _milliseconds(kernel.seconds),
        "Share": f"{profile.share(kernel):.0%}",
        "Idle": _milliseconds(kernel.gap_seconds),
        "Regs": _shown(kernel.registers, ".0f"),
        "KiB": _shown(shared and shared / 1024, ".0f"),
        "Occ": _shown(kernel.occupancy, ".0%"),
        "GB/s": _giga(placed.bytes_per_second),
        "GF/s": _giga(placed.flops_per_second),
        "Bound": placed.bound and f"{placed.bound:7} {placed.roof_share:4.0%}",
    }


def _table(rows: list[dict[str, Any]]) -> str:
    """The names get what the figures leave."""
    figures = [{key: cell or "-" for key, cell in list(row.items())[1:]} for row in rows]
    columns = [[key, *(str(row[key]) for row in figures)] for key in figures[0]]
    room = max(8, WIDTH - sum(2 + max(map(len, column)) for column in columns))
    names = [row["Kernel"] for row in rows]
    names = [name if len(name) <= room else f"{name[: room - 2]}.." for name in names]
    # With headers, tabulate would pad every column by two more.
    lines = list(zip(["Kernel", *names], *columns, strict=True))
    sides = ["left", *["right"] * (len(columns) - 1), "left"]
    return tabulate(lines, tablefmt="plain", disable_numparse=True, colalign=sides)


def _milliseconds(seconds: float | None) -> str | None:
    return None if seconds is None else f"{seconds * 1e3:.{3 if seconds < 0.01 else 1}f}"


def _giga(rate: float | None) -> str | None:
    return f"{rate / 1e9:.{2 if rate < 1e10 else 0}f}" if rate else None


def _shown(value: float | None, form: str) -> str | None:
    return None if value is None else format(value, form)
