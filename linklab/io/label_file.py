"""A labels file that is edited one answer at a time. Its other rows and columns are kept."""

import csv
import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from linklab.core.table import split_id
from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.io import truth
from linklab.io.outputs import FileName, escape_formula, replace_atomically
from linklab.io.tables import read_table

ANSWER_TEXT = {True: "yes", False: "no", None: "?"}
WEIGHT_COLUMN = "sample_weight"


class Label(NamedTuple):
    """An answer; None is unsure. Only a pair of the random sample has a sample_weight."""

    is_match: bool | None
    sample_weight: float = 0.0


class LabelFile:
    """`labels` is {pair: Label} for every answered row, with ids as the rec_dicts have them."""

    def __init__(self, name: FileName, rec_a: Any, rec_b: Any, encoding: str | None = None) -> None:
        self.path, self.rec_a, self.rec_b, self.encoding = Path(name), rec_a, rec_b, encoding
        self._load()

    def _get_version(self) -> tuple[int, int] | None:
        return (
            (self.path.stat().st_mtime_ns, self.path.stat().st_size) if self.path.exists() else None
        )

    def _load(self) -> None:
        version = self._get_version()
        header = ["id_a", "id_b", "match"]
        if getattr(self.rec_a, "is_combined", False):
            header = ["file_a", "id_a", "file_b", "id_b", "match"]
        rows: list[tuple[Pair, list[str]]] = []
        if version and version[1]:
            pairs = truth.read_label_pairs(
                self.path, self.rec_a, self.rec_b, encoding=self.encoding
            )
            table = read_table(self.path, header=None, encoding=self.encoding)
            lines = ([table.header] if table.header else []) + table.rows
            header = lines[0] if len(lines) > len(pairs) else ["id_a", "id_b", "match"]
            rows = list(zip(pairs, lines[len(lines) - len(pairs) :], strict=True))
        self._set_rows(header, rows)
        self._version = version

    def _set_rows(self, header: list[str], rows: list[tuple[Pair, list[str]]]) -> None:
        columns, labels = truth.find_label_columns(header), {}
        for pair, row in rows:
            if text := row[columns["match"]].strip().lower():
                weight = row[columns[WEIGHT_COLUMN]] if WEIGHT_COLUMN in columns else ""
                label = Label(truth.ANSWERS[text], self._parse_weight(weight))
                if label.is_match is not None or pair not in labels:
                    labels[pair] = label
        self._header, self._rows, self.labels = header, rows, labels

    def _parse_weight(self, text: str) -> float:
        try:
            if 0 <= (weight := float(text.strip() or 0)) < float("inf"):
                return weight
        except ValueError:
            pass
        raise UserError(f"{self.path}: {WEIGHT_COLUMN} must be empty or positive; got {text!r}.")

    def reload(self) -> None:
        """Read the file again if another program has changed it."""
        if self._get_version() != self._version:
            self._load()

    def update(self, changes: Mapping[Pair, Label | None]) -> None:
        """Set or, with None, erase some labels. They are on disk when this returns."""
        self.reload()
        header = self._header
        has_weights = any(label and label.sample_weight for label in changes.values())
        if has_weights and WEIGHT_COLUMN not in truth.find_label_columns(header):
            header = [*header, WEIGHT_COLUMN]
        columns, known = truth.find_label_columns(header), {pair for pair, _ in self._rows}
        own_columns = set(columns.values())
        new_rows = [(pair, self._make_row(pair, header)) for pair in changes if pair not in known]
        rows = []
        for pair, row in self._rows + new_rows:
            row = row + [""] * (len(header) - len(row))
            if pair in changes:
                label = changes[pair]
                if not label and not any(
                    cell for n, cell in enumerate(row) if n not in own_columns
                ):
                    continue
                row[columns["match"]] = ANSWER_TEXT[label.is_match] if label else ""
                if WEIGHT_COLUMN in columns:  # whole numbers survive any spreadsheet's locale
                    weight = label.sample_weight if label else 0
                    row[columns[WEIGHT_COLUMN]] = f"{weight:.0f}" if weight else ""
            rows.append((pair, row))
        self._write([header, *(row for _, row in rows)])
        self._set_rows(header, rows)

    def _make_row(self, pair: Pair, header: list[str]) -> list[str]:
        row, columns = [""] * len(header), truth.find_label_columns(header)
        for side, rec_dict, rec_id in zip("ab", (self.rec_a, self.rec_b), pair, strict=True):
            label, spelled = side.upper(), rec_dict.spelled(rec_id)
            if f"file_{side}" in columns:
                if getattr(rec_dict, "is_combined", False):
                    label, spelled = split_id(spelled)
                row[columns[f"file_{side}"]] = "A" if len(rec_dict.table.sources) == 1 else label
            row[columns[f"id_{side}"]] = str(escape_formula(spelled))
        return row

    def _write(self, rows: list[list[str]]) -> None:
        """Replace the file in one step, so that a killed process leaves the old or the new one."""
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        # Excel reads UTF-8 only after a byte-order mark.
        encoding = self.encoding or ("utf-8" if text.getvalue().isascii() else "utf-8-sig")
        with replace_atomically(self.path) as temporary_path, temporary_path.open("wb") as file:
            file.write(text.getvalue().encode(encoding))
            file.flush()
            os.fsync(file.fileno())
        self._version = self._get_version()
