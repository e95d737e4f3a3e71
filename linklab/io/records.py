"""Read one source of records into encoded columns, and validate its ids."""

import operator
import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from linklab.core.arrays import count_unique
from linklab.core.columns import SpelledColumn, normalize_cells, normalize_packed
from linklab.core.memory import pause_garbage_collection
from linklab.core.schema import PUNCTUATION, find_column, normalize_column_name
from linklab.core.table import Records, SourceData
from linklab.errors import UserError
from linklab.execution import tasks
from linklab.execution.sizing import map_if_large
from linklab.io.binary_formats import SPREADSHEET_SUFFIXES
from linklab.io.encoding import encode_batches
from linklab.io.layout import ID_NAMES, Row, mask_digits
from linklab.io.tables import OpenTable, open_frame, open_table

TOTALS = ("total", "totals", "total:", "grand total", "sum")


@pause_garbage_collection()
def read_source(
    file: Any,
    id_column: str | int | None,
    has_header: bool = True,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> SourceData:
    """Read a file, a DataFrame or a list of dicts. Values stay as spelled, and rows in order."""
    if not isinstance(file, str | os.PathLike):
        return _encode_table(open_frame(file), id_column)
    with open_table(file, header=has_header, encoding=encoding, sheet=sheet) as table:
        return _encode_table(table, id_column)


@pause_garbage_collection()
def read_sources(files: Any, id_column: Any, encoding: Any, sheet: Any) -> list[SourceData]:
    """Read several sources. Each option is one value, or a list with one for each file."""
    files = [files] if isinstance(files, str | os.PathLike) or hasattr(files, "columns") else files
    names = [os.fspath(file).lower() for file in files if isinstance(file, str | os.PathLike)]
    if sheet is not None and not any(name.endswith(SPREADSHEET_SUFFIXES) for name in names):
        raise UserError(f"sheet is {sheet!r}, but no file is a spreadsheet. Leave out --sheet.")
    options = {"id_column": id_column, "encoding": encoding, "sheet": sheet}
    for name, value in options.items():
        values = list(value) if isinstance(value, list | tuple) else [value]
        if len(values) not in (1, len(files)):
            raise UserError(
                f"{name} has {len(values)} values for {len(files)} files. "
                "Give one value, or one for each file."
            )
        options[name] = values * len(files) if len(values) == 1 else values
    if not files:
        raise UserError("files is empty. Give at least one file.")
    calls = [
        partial(read_source, file, column, True, *rest)
        for file, column, *rest in zip(files, *options.values(), strict=True)
    ]
    # Each thread reads a file. With more threads than files, or on a cluster, whose workers may
    # lack the files, they are read in turn and their chunks are encoded in parallel.
    paths = [file for file in files if isinstance(file, str | os.PathLike) and os.path.isfile(file)]
    min_size = min(map(os.path.getsize, paths), default=0)
    is_threaded = not tasks.get_cluster() and len(paths) == len(files) >= tasks.count_threads()
    return map_if_large(operator.call, calls, [min_size * is_threaded] * len(calls))


@pause_garbage_collection()
def build_rec_dict(source: SourceData, use_attr_list: Iterable[str | int] | None) -> Records:
    """Return a source as the course's dict. Columns outside use_attr_list are empty."""
    if use_attr_list is None:
        loaded = set(range(len(source.header))) - {source.id_column}
    else:
        selected = [use_attr_list] if isinstance(use_attr_list, str) else use_attr_list
        loaded = {find_column(source.header, column, source.name) for column in selected}
    ids = source.ids.tolist()
    columns = [[""] * len(ids)] * len(source.header)
    for number in loaded & source.columns.keys():
        columns[number] = _normalize_rows(source.columns[number])
    if source.id_column in loaded:
        columns[source.id_column] = ids
    records = Records(zip(ids, map(list, zip(*columns, strict=True)), strict=True))
    records.source, records.header = source.name, source.header
    records.loaded, records.id_col = loaded, source.id_column
    records.spelled_ids = dict(zip(ids, map(str.strip, source.spelled_ids.decode()), strict=True))
    return records


def _normalize_rows(column: SpelledColumn) -> list[str]:
    return np.asarray(normalize_packed(column.values)).take(column.codes).tolist()


def _encode_table(table: OpenTable, id_column: str | int | None) -> SourceData:
    """Dictionary-encode every column but the id."""
    name, column_names = table.source, table.header or [""] * table.width
    header = [PUNCTUATION.sub("_", each).strip("_") for each in normalize_cells(column_names)]
    header = [each or f"column {number}" for number, each in enumerate(header)]
    id_column = _find_id_column(header, id_column, name)
    encoded, lines = encode_batches(table.batches, len(header))
    columns = dict(enumerate(encoded))
    spelled_ids = columns.pop(id_column)
    ids = normalize_packed(spelled_ids.values).select(spelled_ids.codes)
    source = SourceData(name, header, id_column, ids, spelled_ids, columns, table.warnings)
    _check_ids(source, lines, table.unit)
    _check_header(source, column_names)
    return source


def _find_id_column(header: list[str], id_column: str | int | None, source: str) -> int:
    if id_column is not None:
        return find_column(header, id_column, source)
    if len(header) < 2:
        raise UserError(
            f"{source} has only one column. It needs an id and values, "
            "separated by commas, semicolons, tabs or |."
        )
    keys = list(map(normalize_column_name, header))
    return next((keys.index(name) for name in ID_NAMES if name in keys), 0)


def _check_ids(source: SourceData, lines: list[Sequence[int]], unit: str) -> None:
    """Raise for the first id that is empty or repeated, and for a last row of totals."""
    if len(count_unique(np.append(source.ids.compute_hashes(), np.uint64(0)))[0]) <= len(
        source.ids
    ):
        ids = source.ids.tolist()
        first_line: dict[str, int] = {}
        for row, line in enumerate(line for batch in lines for line in batch):
            if not ids[row]:
                fault = f"the id on {unit} {line} is empty"
                break
            if (first := first_line.setdefault(ids[row], line)) != line:
                spelled = source.spelled_ids.decode()[row].strip()
                fault = f"the id {spelled!r} is on {unit}s {first} and {line}"
                break
        raise UserError(
            f"{source.name}: {fault}. Give every record its own id, "
            f"or check that {source.header[source.id_column]!r} is the id column."
        )
    if len(source.ids) > 1 and source.ids[-1] in TOTALS and "0" in mask_digits(source.ids[0]):
        raise UserError(
            f"{source.name}, {unit} {lines[-1][-1]}: a row of totals is not a record. Remove it."
        )


def _check_header(source: SourceData, column_names: Row) -> None:
    """Reject a header that is really the first record, which would be lost."""
    id_name = column_names[source.id_column]
    pattern = mask_digits(id_name)
    is_numbered = column_names == [str(n) for n in range(len(column_names))]  # as pandas writes
    if "0" in pattern and pattern in map(mask_digits, source.ids[:20]) and not is_numbered:
        raise UserError(
            f"{source.name} has no header: its first row starts a record, {id_name!r}. "
            "Add a line of column names, or load it with header_line=False."
        )
