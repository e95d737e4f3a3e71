"""The one reader of tables: data, truth, links, labels and class lists."""

import codecs
import csv
import io
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple
lazy import gzip
lazy import zlib

from linklab.core.memory import pause_garbage_collection
from linklab.errors import UserError
from linklab.io.binary_formats import SPREADSHEET_SUFFIXES, read_parquet, read_sheet
from linklab.io.delimited import Reader, make_decoding_error
from linklab.io.layout import Batch, Row
lazy from linklab.io.frames import read_frame

UNSUPPORTED_SUFFIXES = (".numbers", ".zip", ".pdf", ".docx")


@dataclass
class Table:
    """Rows of equal length, as spelled in the file. Row n starts on line lines[n]."""

    source: str
    header: Row | None
    rows: list[Row]
    lines: Sequence[int]
    unit: str = "line"  # a table in memory has rows
    is_qualified: bool = False  # its ids are normalized, and have the form "A:r17"

    def where(self, row_number: int) -> str:
        """Name a row for a message: 'a.csv, line 7'."""
        return f"{self.source}, {self.unit} {self.lines[row_number]}"


@pause_garbage_collection()
def read_table(
    file_name: str | os.PathLike[str], *, header: bool | None = True, encoding: str | None = None
) -> Table:
    """Read a whole table. With header=None, the first row is a header if it looks like one."""
    rows, lines = [], array("l")
    with open_table(file_name, header=header, encoding=encoding) as reader:
        for batch in reader.batches:
            rows += batch.get_rows()
            lines.extend(batch.lines)
    return Table(reader.source, reader.header, rows, lines, reader.unit)


class OpenTable(NamedTuple):
    """A table whose rows are yet to be read. Messages give a row's position as a `unit`."""

    source: str
    header: Row | None
    width: int
    batches: Iterable[Batch]
    unit: str = "line"
    warnings: Sequence[str] = ()


def open_frame(frame: Any, source: str | None = None) -> OpenTable:
    """Return a DataFrame or a list of dicts as an open table."""
    name, header, batch = read_frame(frame)
    return OpenTable(source or name, header, len(header), [batch], "row")


@contextmanager
def open_table(
    file_name: str | os.PathLike[str],
    *,
    header: bool | None = True,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Iterator[OpenTable]:
    """Open a delimited text file, a spreadsheet or a Parquet file, by the suffix of its name."""
    source = os.fspath(file_name)
    name = source.lower()
    if name.endswith(UNSUPPORTED_SUFFIXES):
        raise UserError(f"{source} is not a table. Save or export the table as CSV UTF-8.")
    if os.path.isdir(source):
        raise UserError(f"{source} is a directory. Give the name of a CSV file.")
    try:
        if name.endswith(".parquet"):
            yield open_frame(read_parquet(source), source)
        elif name.endswith(SPREADSHEET_SUFFIXES):
            rows, warnings = read_sheet(source, sheet)
            text = io.StringIO()  # as CSV, a sheet has its title and empty rows found in one way
            csv.writer(text, lineterminator="\n").writerows(rows)
            reader = Reader(source, io.StringIO(text.getvalue(), None), header, ",")
            yield OpenTable(source, reader.header, reader.width, reader, "row", warnings)
        else:
            with (gzip.open if name.endswith(".gz") else open)(source, "rb") as binary:
                data = _reject_utf8(binary, source, encoding) if encoding else binary
                reader = Reader(source, io.TextIOWrapper(data, encoding or "utf-8-sig"), header)
                yield OpenTable(source, reader.header, reader.width, reader)
    except UnicodeError:
        raise make_decoding_error(source, encoding or "UTF-8") from None
    except FileNotFoundError:
        raise UserError(f"There is no file {source}. Check its name and directory.") from None
    except gzip.BadGzipFile, EOFError, zlib.error:
        raise UserError(f"{source} is not a whole gzip file. Copy it again, or drop .gz.") from None
    except OSError as error:
        raise UserError(f"Cannot read {source}: {error.strerror}. Is it open elsewhere?") from None
    except LookupError as error:
        if type(error) is not LookupError:  # a KeyError or IndexError is no fault of the file
            raise
        raise UserError(
            f"There is no text encoding {encoding!r}. Give --encoding a name such as cp1252."
        ) from None


def _reject_utf8(binary: Any, source: str, encoding: str) -> IO[bytes]:
    """Raise if `encoding` would misread a UTF-8 file, as cp1252 does without any error."""
    if codecs.lookup(encoding).name.startswith("utf"):
        return binary
    data = binary.read()
    is_utf8 = not data.isascii() and "\ufffd" not in data.decode(errors="replace")
    if is_utf8 or data.startswith(codecs.BOM_UTF8):
        raise UserError(
            f"{source} is UTF-8, but its encoding is given as {encoding}. "
            "Give each file its own encoding, such as --encoding cp1252,utf-8."
        )
    return io.BytesIO(data)
