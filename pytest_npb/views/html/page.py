"""Lays sections out as one HTML file. All text from run files is escaped here, and only here."""

import base64
import dataclasses
import hashlib
import json
import re
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from ... import __version__
from ...analysis.dataset import Dataset
from ...model.units import counted
from ..latex import latex_table
from ..numbers import format_period, typeset
from ..table import Cell, Column, Table
from ..text import csv_table, listed, printable
from .parts import Chart, Section

TEMPLATES = Path(__file__).with_name("templates")
MOST_ROWS = 400  # on the page; the CSV has them all
# Plotly reads tags, entities, %{templates} and $TeX$ in these parts of a figure.
LABELS = {"name", "text", "hovertext", "ticktext"}
AS_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", "$": "&#36;"})


def render(dataset: Dataset, sections: list[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.tests["chart"] = lambda part: isinstance(part, Chart)
    environment.filters.update(
        counted=counted, slug=_slug, plot=_plot, csv=_csv, latex=_latex, cell=_cell
    )
    scripts = [get_plotlyjs(), (TEMPLATES / "page.js").read_text(encoding="utf-8")]
    return environment.get_template("page.html").render(
        subject=_subject(dataset),
        sections=sections,
        scripts=scripts,
        allowed_scripts=" ".join(f"'sha256-{_digest(script)}'" for script in scripts),
        most_rows=MOST_ROWS,
        version=__version__,
    )


def _subject(dataset: Dataset) -> str:
    """What was measured and when, which a reference beside it does not change."""
    setups = list(dataset.setups.values())
    setups = [each for each in setups if not each.is_reference] or setups
    facts = [counted(dataset.runs, "run")] if dataset.runs else []
    if setups:
        facts.append(listed(each.model for each in setups))
        facts.append(format_period(min(e.first for e in setups), max(e.last for e in setups)))
    if dataset.runs and dataset.references:
        facts.append(f"beside the reference {listed(dataset.references)}")
    return " \N{MIDDLE DOT} ".join(facts)


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _slug(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:80]


def _plot(chart: Chart) -> Any:
    return _escaped(json.loads(chart.figure.to_json()) | {"choices": [*chart.choices.values()]})


def _escaped(node: Any, label: bool = False) -> Any:
    if isinstance(node, dict):
        return {key: _escaped(value, key in LABELS) for key, value in node.items()}
    if isinstance(node, list):
        return [_escaped(value, label) for value in node]
    if label and isinstance(node, str):
        return "<br>".join(printable(line).translate(AS_TEXT) for line in node.split("\n"))
    return node


def _csv(table: Table) -> str:
    return _address("text/csv", csv_table(table))


def _latex(table: Table) -> str:
    return _address("application/x-tex", latex_table(table))


def _address(kind: str, text: str) -> str:
    content = base64.b64encode(f"{text}\n".encode()).decode()
    return f"data:{kind};charset=utf-8;base64,{content}"


def _cell(value: Any, column: Column) -> Cell:
    cell = column.cell(value)
    return dataclasses.replace(cell, text=typeset(cell.text)) if column.show else cell
