"""What a section is made of. Every string here is plain text: `page` does the escaping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from plotly.graph_objects import Figure

from ..units import format_seconds
from .names import typeset

Tone = Literal["good", "bad", "warn", "quiet", "plain"]


@dataclass(frozen=True)
class Cell:
    """A value that is not shown the way its column shows the others."""

    text: str
    value: Any = None  # for the CSV
    tone: Tone = "plain"


@dataclass(frozen=True)
class Column:
    title: str
    show: Callable[[Any], str] | None = None  # None for text
    unit: str | None = None  # of the bare numbers in the CSV
    group: str | None = None  # a heading that neighbours share
    prose: bool = False  # whether it holds sentences or long names, which may wrap


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    folded: bool = False  # the numbers behind a chart, shown on request
    narrow: bool = False  # may share its row of the page


@dataclass(frozen=True)
class Chart:
    title: str
    figure: Figure
    note: str = ""
    narrow: bool = False


@dataclass(frozen=True)
class Count:
    label: str
    number: int | None  # None if nothing was checked
    tone: Tone


@dataclass
class Section:
    title: str
    finding: str
    parts: list[Chart | Table] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # to be read before the figures
    counts: list[Count] = field(default_factory=list)
    tone: Tone = "plain"


def seconds(value: float) -> str:
    return typeset(format_seconds(value))


def number(value: float) -> str:
    """Three significant digits at least, and no exponent for what is large."""
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def times(ratio: float) -> str:
    return f"{number(ratio)}\N{MULTIPLICATION SIGN}"


def share(fraction: float) -> str:
    return f"{fraction:.1%}"


def change(fraction: float) -> str:
    return f"{fraction:+.1%}".replace("-", "\N{MINUS SIGN}")


def moment(iso: str) -> str:
    return iso[:16].replace("T", " ")


def period(first: str, last: str) -> str:
    return moment(last) if first[:10] == last[:10] else f"{first[:10]} to {last[:10]}"


def time_column(title: str, group: str | None = None) -> Column:
    return Column(title, seconds, "s", group)


def count_column(title: str) -> Column:
    return Column(title, "{:,}".format)
