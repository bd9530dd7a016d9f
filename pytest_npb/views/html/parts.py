"""What a section is made of. Every string here is plain text: `page` does the escaping."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from plotly.graph_objects import Figure

from ..table import Table, Tone


@dataclass(frozen=True)
class Chart:
    title: str
    figure: Figure
    note: str = ""
    narrow: bool = False
    # What the reader may draw in the figure's frame instead: Plotly's `data` and `layout`, by name.
    choices: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class Count:
    label: str
    number: int | None  # None if nothing was checked
    tone: Tone


@dataclass(frozen=True)
class Line:
    text: str
    tone: Tone


@dataclass
class Section:
    title: str
    finding: str
    parts: list[Chart | Table] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # to be read before the figures
    counts: list[Count] = field(default_factory=list)
    tone: Tone = "plain"
    lines: list[Line] = field(default_factory=list)  # the findings, before all else
