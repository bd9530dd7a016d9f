"""Rows of text for a terminal, Markdown or CSV. Whatever a cell holds stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tabulate import tabulate

from .results.gate import Comparison
from .units import format_seconds

Rows = Sequence[Mapping[str, Any]]

WIDEST_NAME = 34  # what the other columns of a comparison leave of 100
QUANTITY = re.compile(r"(\* )?[-+]?[\d.,]+ ?(%|x|[mu]?s|[MG]iB|m?J|W|\w+/s)?|-")


def comparison_rows(comparisons: Iterable[Comparison]) -> list[dict[str, Any]]:
    return [
        {
            "Case": each.new.name,
            "Before": format_seconds(each.old.median) if each.old else None,
            "Now": format_seconds(each.new.median) if each.new.takes else None,
            "Change": f"{each.change.estimate:+.1%}" if each.change else None,
            "Interval": each.change.interval if each.change else None,
            "Verdict": each.verdict.value,
        }
        for each in comparisons
    ]


def terminal_table(rows: Rows) -> str:
    return _table(rows, _terminal_cell, "simple", maxcolwidths=[WIDEST_NAME])


def markdown_table(rows: Rows) -> str:
    return _table(rows, markdown_text, "pipe")


def csv_table(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(rows[:1])
    writer.writerows(map(_csv_cell, row.values()) for row in rows)
    return text.getvalue().removesuffix("\n")


def printable(text: str) -> str:
    """On one line, with no terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#!$@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))


def _terminal_cell(text: str) -> str:
    """A long test id is broken after its file, which reads better than within a word."""
    text = printable(text)
    return text.replace("::", "::\n", 1) if len(text) > WIDEST_NAME else text


def _csv_cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(value, str):
        return value
    return re.sub(r"^(?=\s*[-+=@])", "'", printable(value))


def _table(rows: Rows, escape: Any, style: str, **options: Any) -> str:
    if not rows:
        return ""
    cells = [["-" if cell is None else escape(str(cell)) for cell in row.values()] for row in rows]
    columns = zip(*cells, strict=True)
    sides = ["right" if all(map(QUANTITY.fullmatch, column)) else "left" for column in columns]
    return tabulate(cells, list(rows[0]), style, disable_numparse=True, colalign=sides, **options)
