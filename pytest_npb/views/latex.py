"""A table for a paper. It needs no package, and whatever a cell holds stays text."""

import dataclasses
import re
import unicodedata

from .numbers import typeset
from .table import Column, Table
from .text import printable

SYMBOLS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # `\\` would take them as its own
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "\N{LATIN SMALL LETTER SHARP S}": r"\ss{}",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
    "\N{BLACK CIRCLE}": r"$\bullet$",
    "\N{WHITE CIRCLE}": r"$\circ$",
    "\N{BLACK UP-POINTING TRIANGLE}": r"$\triangle$",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
PROSE = r"p{0.22\linewidth}"
MOST_ROWS = 36
MOST_COLUMNS = 6  # in the larger type
SMALL, SMALLER = r"\small", r"\scriptsize\setlength{\tabcolsep}{2.5pt}"


def latex_table(table: Table) -> str:
    """A float cannot run over a page, so a long table is several."""
    parts = [
        dataclasses.replace(
            table,
            title=f"{table.title} (continued)" if start else table.title,
            rows=table.rows[start : start + MOST_ROWS],
        )
        for start in range(0, len(table.rows), MOST_ROWS)
    ]
    return "\n\n".join(map(_float, parts))


def _float(table: Table) -> str:
    rows = [
        [_cell(cell.text, column) for cell, column in zip(row, table.columns, strict=True)]
        for row in table.cells
    ]
    headings = [latex_text(column.title) for column in table.columns]
    sides = ("r" if each.show else PROSE if each.prose else "l" for each in table.columns)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{latex_text(table.title)}}}\smallskip",
        SMALL if len(table.columns) <= MOST_COLUMNS else SMALLER,
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\hline",
        *map(_row, filter(None, [_groups(table), headings])),
        r"\hline",
        *map(_row, rows),
        r"\hline",
        r"\end{tabular}",
    ]
    if table.note:
        lines.append(rf"\par\smallskip{{\footnotesize {latex_text(table.note)}\par}}")
    return "\n".join([*lines, r"\end{table}"])


def latex_comment(text: str) -> str:
    return f"% {printable(text)}"


def latex_text(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _character(character: str) -> str:
    if character in SYMBOLS or character.isascii():
        return SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(character):04X})"  # pdfLaTeX would stop at it


def _cell(text: str, column: Column) -> str:
    if text == "-":
        return "--"
    if column.show:
        text = re.sub(r"(?<=\d)x\b", "\N{MULTIPLICATION SIGN}", typeset(text))
    return latex_text(text)


def _groups(table: Table) -> list[str]:
    return [
        rf"\multicolumn{{{width}}}{{c}}{{{latex_text(name or '')}}}" for name, width in table.groups
    ]


def _row(cells: list[str]) -> str:
    return rf"{' & '.join(cells)} \\"
