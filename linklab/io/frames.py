"""Records that are already in memory, as the rows of text that a file would give."""

from collections.abc import Iterable, Mapping
from datetime import date
from itertools import chain
from typing import Any

import numpy as np

from linklab.core.schema import normalize_column_name
from linklab.errors import UserError
from linklab.io.layout import ID_NAMES, Batch, Row


def read_frame(data: Any) -> tuple[str, Row, Batch]:
    """Return a name, the column names and the rows of a DataFrame or a list of dicts."""
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        data = _reset_index(data)
        name, header = "the DataFrame", list(data.columns)
        columns = [_list_cells(data.iloc[:, number]) for number in range(len(header))]
    elif hasattr(data, "get_columns"):  # Polars
        name, header = "the DataFrame", data.columns
        columns = [
            list(each.to_numpy()) if str(each.dtype) == "Float32" else each.to_list()
            for each in data.get_columns()
        ]
    else:
        dicts = list(data) if isinstance(data, Iterable) else []
        if not dicts or not all(isinstance(each, Mapping) for each in dicts):
            raise UserError(
                "Give a file name, a pandas or Polars DataFrame or a list of one or more dicts, "
                f"not this {type(data).__name__}."
            )
        name, header = "the list of dicts", list(dict.fromkeys(chain.from_iterable(dicts)))
        columns = [[each.get(key) for each in dicts] for key in header]
        if None in header:  # where csv.DictReader puts what is left over
            row = next(number for number, each in enumerate(dicts) if None in each)
            raise UserError(
                f"{name}, row {row}: more fields than column names. Give the file's name instead."
            )
    return name, [str(each).removeprefix("\ufeff") for each in header], _format_columns(columns)


def _reset_index(frame: Any) -> Any:
    """Make columns of an index that is named, or that holds text where no column is the id."""
    names = frame.index.names
    if named := [name for name in names if name is not None and name not in frame.columns]:
        return frame.reset_index(named)
    has_id = any(normalize_column_name(str(key)) in ID_NAMES for key in frame.columns)
    if names == [None] and frame.index.inferred_type == "string" and not has_id:
        return frame.reset_index(names="rec_id")
    return frame


def _list_cells(series: Any) -> list[Any]:
    """Return a column's values. As a Python float, the float32 0.1 would gain digits."""
    return list(series.to_numpy()) if series.dtype == np.float32 else series.tolist()


def _format_columns(columns: list[list[Any]]) -> Batch:
    """Return columns as text, without the rows that are blank."""
    texts = [[c if type(c) is str else format_cell(c) for c in column] for column in columns]
    if not texts or all(map(str.strip, texts[0])):
        return Batch.from_rows(zip(*texts, strict=True), range(len(texts[0]) if texts else 0))
    rows = {n: row for n, row in enumerate(zip(*texts, strict=True)) if "".join(row).strip()}
    return Batch.from_rows(rows.values(), list(rows))


def format_cell(value: Any) -> str:
    """Format a value as a course file does: '' if missing, 37 for 37.0, 5/1/1981 for a date."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[D]").item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        return "" if value != value else np.format_float_positional(value, trim="-")
    if isinstance(value, date):
        return f"{value.day}/{value.month}/{value.year:04}"
    if isinstance(value, list | np.ndarray):
        return "|".join(map(format_cell, value))
    if isinstance(value, bytes):
        raise UserError(f"The value {value[:40]!r} is bytes, not text. Decode its column first.")
    return str(value)
