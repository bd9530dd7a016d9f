"""What a command found, and the forms in which it can be printed."""

import json
from dataclasses import dataclass, field
from typing import Any

from .tables import Rows, csv_table, markdown_table, markdown_text, printable, terminal_table

FORMATS = ("table", "markdown", "csv", "json")


@dataclass
class Sheet:
    headline: str
    tables: list[tuple[str, Rows]] = field(default_factory=list)  # titled, for people
    remarks: list[str] = field(default_factory=list)
    data: dict[str, Rows] = field(default_factory=dict)  # for programs; CSV takes the first

    def render(self, form: str) -> str:
        if form == "json":
            document: dict[str, Any] = {"summary": self.headline, "remarks": self.remarks}
            return json.dumps(document | self.data, indent=2)
        if form == "csv":
            return csv_table(next(iter(self.data.values()), []))
        if form == "markdown":
            parts = [f"### {markdown_text(self.headline)}"]
            for title, rows in self.tables:
                parts += [markdown_text(title), markdown_table(rows)]
            parts.append("\n".join(f"- {markdown_text(remark)}" for remark in self.remarks))
        else:
            parts = [f"{printable(title)}\n{terminal_table(rows)}" for title, rows in self.tables]
            parts += ["\n".join(map(printable, self.remarks)), printable(self.headline)]
        return "\n\n".join(filter(None, parts))
