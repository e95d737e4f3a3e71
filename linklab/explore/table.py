"""A table of results that renders on a terminal and in a notebook, and saves as CSV."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from linklab.io.outputs import FileName, write_csv

NOT_WRITTEN = "not yet written"


@dataclass(repr=False)
class Table:
    """`rows` are plain dicts, so `pandas.DataFrame(table.rows)` works."""

    rows: list[dict[str, Any]]
    columns: Mapping[str, tuple[str, str]]  # {key: (column name, format spec or "" for text)}
    footnotes: list[str] = field(default_factory=list)

    def format_cells(self) -> list[list[str]]:
        """Return the column names and then each row, as text."""
        lines = [[name for name, _ in self.columns.values()]]
        for row in self.rows:
            lines.append([format_cell(row.get(k), spec) for k, (_, spec) in self.columns.items()])
        return lines

    def save(self, file_name: FileName) -> None:
        """Write the rows as CSV."""
        keys = list(self.rows[0] if self.rows else self.columns)
        write_csv(file_name, [keys, *([_serialize(row[key]) for key in keys] for row in self.rows)])

    def _repr_html_(self) -> str:
        from linklab.reporting.rendering import render_template

        return render_template("table.html", table=self)

    def __repr__(self) -> str:
        lines = [list(map(escape_controls, line)) for line in self.format_cells()]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if spec else str.ljust for _, spec in self.columns.values()]
        cells = (zip(pads, line, widths, strict=True) for line in lines)
        padded = ("  ".join(pad(text, n) for pad, text, n in line).rstrip() for line in cells)
        return "\n".join([*padded, *map(escape_controls, self.footnotes)])


def format_cell(value: Any, format_spec: str) -> str:
    """Return a value as text. A missing number is a dash."""
    if value is None:
        return "-" if format_spec else ""
    if isinstance(value, Mapping):
        return ", ".join(f"{truncate_text(key, 16)} ({count:,})" for key, count in value.items())
    return value if isinstance(value, str) else format(value, format_spec)


def escape_controls(text: str) -> str:
    """Escape line breaks and control characters, which a terminal would interpret."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def truncate_text(text: str, max_length: int) -> str:
    """Return at most `max_length` characters, ending in an ellipsis if any were removed."""
    return text if len(text) <= max_length else text[: max_length - 3] + "..."


def _serialize(value: Any) -> Any:
    if isinstance(value, Mapping):
        return format_cell(value, "")
    return round(value, 8) if isinstance(value, float) else value
