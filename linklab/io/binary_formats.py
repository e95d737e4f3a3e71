"""Spreadsheets and Parquet, through their libraries. Each is imported only when it is needed."""

import io
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any
lazy import zipfile

from linklab.errors import UserError, make_choice_error
from linklab.io.layout import Row
lazy from linklab.io.frames import format_cell

SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
OUTPUT_SUFFIXES = (".xlsx", ".parquet")
MAX_SHEET_ROWS, MAX_CELL_LENGTH = 1_048_576, 32_767  # Excel's limits
ZERO_PADDED = r"(?:[\\(]*0[\\) -]*){2,}"  # a number format such as 0000 or 000\-000


def read_sheet(file_name: str, sheet: str | int | None) -> tuple[list[Row], list[str]]:
    """Return the rows of a sheet (by default the first with data) as text, and any warning."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open(file_name, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            get_sheet = cache(partial(book.get_sheet_by_name, load_merged_cells=False))
            if sheet is None:
                visible = [
                    s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible
                ]
                names = [n for n in visible if get_sheet(n).height] or names[:1]
            name = names[0] if sheet is None else _find_sheet(names, sheet, file_name)
            cells = get_sheet(name).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(
            f"{file_name} cannot be read as a spreadsheet ({error}). "
            "Save it again with no password, or as CSV UTF-8."
        ) from None
    # A spreadsheet shows 15 digits, so 0.1 + 0.2 is 0.3.
    rows = [
        [format_cell(float(f"{c:.15g}") if type(c) is float else c) for c in row] for row in cells
    ]
    if file_name.lower().endswith((".xlsx", ".xlsm")):
        _restore_leading_zeros(file_name, name, rows)
    margin = next((n for n, column in enumerate(zip(*rows, strict=True)) if any(column)), 0)
    warning = f"{file_name}: read the sheet {name!r}. Use --sheet for {', '.join(names[1:])}."
    return [row[margin:] for row in rows], [warning] if sheet is None and names[1:] else []


def _find_sheet(names: list[str], sheet: str | int, file_name: str) -> str:
    for name in names:
        if isinstance(sheet, str) and name.casefold() == sheet.casefold():
            return name
    if str(sheet).isdecimal() and int(sheet) < len(names):
        return names[int(sheet)]
    raise UserError(f"{file_name}: {make_choice_error('sheet', sheet, names)}")


def _restore_leading_zeros(file_name: str, sheet: str, rows: list[Row]) -> None:
    """Write 812 as 0812 where its number format shows it so. Calamine reads no formats."""
    if not zipfile.is_zipfile(file_name):
        return
    with zipfile.ZipFile(file_name) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(f'formatCode="{ZERO_PADDED}"'.encode(), styles):
        return
    from openpyxl import load_workbook

    with open(file_name, "rb") as file:
        worksheet = load_workbook(file, read_only=True, data_only=True)[sheet]
        for row, cells in zip(rows, worksheet.iter_rows(min_row=1, min_col=1), strict=False):
            for n, cell in enumerate(cells[: len(row)]):
                if type(cell.value) is int and re.fullmatch(ZERO_PADDED, cell.number_format):
                    row[n] = row[n].zfill(cell.number_format.count("0"))


def read_parquet(file_name: str) -> Any:
    """Return a Parquet file as a Polars frame."""
    polars = _import_polars()
    try:
        return polars.read_parquet(Path(file_name).read_bytes())
    except polars.exceptions.PolarsError:
        raise UserError(f"{file_name} is not a whole Parquet file. Export it again.") from None


def serialize_columns(suffix: str, columns: Sequence[tuple[str, Sequence[Any]]]) -> bytes:
    """Return (name, cells) columns as an .xlsx or .parquet file.

    Strings stay text, so 007 keeps its zeros and =1+1 is no formula. Numbers stay numbers.
    """
    output = io.BytesIO()
    if suffix.lower() == ".parquet":
        polars = _import_polars()
        series = [
            polars.Series(name, cells, None if len(cells) else str, strict=False)
            for name, cells in columns
        ]
        polars.DataFrame(series).write_parquet(output)
        return output.getvalue()
    from xlsxwriter import Workbook

    if (row_count := max(len(cells) for _, cells in columns)) >= MAX_SHEET_ROWS:
        raise UserError(
            f"{row_count:,} rows do not fit in an .xlsx file, whose limit is "
            f"{MAX_SHEET_ROWS - 1:,}. Use a name that ends in .csv or .parquet."
        )
    with Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same bytes on every run
        sheet, text_format = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for number, (name, cells) in enumerate(columns):
            for row, cell in enumerate([name, *cells]):
                if not isinstance(cell, str):
                    sheet.write(row, number, cell)
                elif len(cell) > MAX_CELL_LENGTH:
                    raise UserError(
                        f"A value in {name} has {len(cell):,} characters, and the limit in an "
                        f".xlsx file is {MAX_CELL_LENGTH:,}. Use .csv or .parquet."
                    )
                elif cell:
                    sheet.write_string(row, number, cell, text_format)
    return output.getvalue()


def _import_polars() -> Any:
    try:
        import polars
    except ImportError:
        raise UserError("Parquet needs Polars. Install it with: pip install polars") from None
    return polars
