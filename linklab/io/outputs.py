"""Write output files atomically, and decide what an output may replace."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import batched, chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO
lazy import gzip

import numpy as np

from linklab.core.arrays import make_slices
from linklab.core.imports import import_library
from linklab.core.strings import PackedStrings, pack_ranges, pack_strings
from linklab.errors import UserError
from linklab.io.binary_formats import OUTPUT_SUFFIXES, SPREADSHEET_SUFFIXES, serialize_columns
from linklab.io.tables import open_table

type FileName = str | os.PathLike[str]
type NamedColumns = list[tuple[str, Any]]  # [(column name, a list or PackedStrings of cells), ...]

# What a spreadsheet would run as a formula. A signed number is only a number.
FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.]*$))")
# By byte. White space need not be ASCII.
MAY_BE_SPACE = np.array([byte > 127 or chr(byte).isspace() for byte in range(256)])
MAY_START_FORMULA = MAY_BE_SPACE | [byte in b"=@+-" for byte in range(256)]
SPECIAL_CHARACTERS = ',;"\t\r\n'  # a cell with one of these needs quotes
NEEDS_QUOTES = re.compile(f"[{SPECIAL_CHARACTERS}]")
SIGNATURE_BYTES = 1 << 16
JOINED_CELLS = 1 << 16  # at a time, so that they stay in the processor's cache


class OutputKind(NamedTuple):
    """A kind of output, and a regular expression found in the first bytes of each such file."""

    name: str
    signature: bytes

    @classmethod
    def from_header(cls, name: str, header: str) -> OutputKind:
        """Describe a table by a pattern for its header, also as a spreadsheet saves it."""
        columns = header.replace(",", '"?[,;\t]"?').encode()
        return cls(name, rb'\A(?:\xef\xbb\xbf)?"?' + columns + rb'"?\r?$')


def check_outputs(
    outputs: Iterable[tuple[FileName, OutputKind]], inputs: Iterable[FileName] = ()
) -> None:
    """Apply the one rule for every output of every command. Call it before the work starts.

    An output may replace only an empty file or an earlier output of its kind, never an input or
    another output of the same run, and its directory must be writable.
    """
    used_paths = [Path(name) for name in inputs]
    for file_name, kind in outputs:
        path = Path(file_name)
        if any(_is_same_file(path, other) for other in used_paths):
            raise UserError(f"{path} is already an input or output of this run. Use another name.")
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is a directory or device. Give the name of a file to write.")
        if path.suffix.lower() in set(SPREADSHEET_SUFFIXES) - set(OUTPUT_SUFFIXES):
            raise UserError(f"Cannot write {path}: use a name that ends in .xlsx or .csv.")
        if _is_binary_table(path):
            serialize_columns(path.suffix, [("id", [])])  # fails if its library is missing
        check_writable(path.resolve().parent, path)
        if path.exists() and not _is_replaceable(path, kind):
            raise UserError(
                f"{path} exists and is not {kind.name} from an earlier run, so it is not replaced. "
                "Use another name, or delete it first."
            )
        used_paths.append(path)


def check_writable(directory: Path, file_name: FileName) -> None:
    """Raise UserError unless `directory` exists and accepts a new file."""
    if not directory.is_dir():
        raise UserError(f"Cannot write {file_name}: make the directory {directory} first.")
    tempfile = import_library("tempfile")
    with _report_write_errors(file_name), tempfile.TemporaryFile(dir=directory) as file:
        file.write(b"\n")


def get_changes_path(clusters_file: FileName) -> Path:
    """Return the file beside a clusters file that lists its changes: C.changes.csv for C.csv."""
    return _replace_suffix(clusters_file, ".changes.csv")


def get_state_path(clusters_file: FileName) -> Path:
    """Return the file beside a clusters file that an update reads: C.state.npz for C.csv."""
    return _replace_suffix(clusters_file, ".state.npz")


def _replace_suffix(file_name: FileName, suffix: str) -> Path:
    path = Path(file_name)
    return path.with_name(Path(path.name.removesuffix(".gz")).stem + suffix)


def _is_same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _is_binary_table(file_name: FileName) -> bool:
    return Path(file_name).suffix.lower() in OUTPUT_SUFFIXES


def _is_replaceable(path: Path, kind: OutputKind) -> bool:
    with _report_write_errors(path), path.open("r+b") as file:  # fails if read-only or locked
        try:
            is_compressed = path.suffix.lower() == ".gz"
            start = (gzip.GzipFile("", "rb", 0, file) if is_compressed else file).read(
                SIGNATURE_BYTES
            )
        except gzip.BadGzipFile, EOFError:
            return False
    if start and _is_binary_table(path):
        with open_table(path) as table:  # a workbook with further sheets has a warning
            start = b"\0" if table.warnings else ",".join(table.header or ()).encode()
    return not start or bool(re.search(kind.signature, start, re.MULTILINE))


@contextmanager
def _report_write_errors(file_name: FileName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {file_name}: {error.strerror}. Check that its directory exists, "
            "is writable and has free space, and that no other program has the file open."
        ) from None


@contextmanager
def replace_atomically(file_name: FileName) -> Iterator[Path]:
    """Yield a temporary path, which replaces `file_name` only if the block succeeds."""
    path = Path(file_name).resolve()
    temporary_path = path.with_name(f".{os.getpid()}.{path.name}")
    if path.exists() and not path.is_file():
        raise UserError(f"Cannot write {file_name}: it is not a file. Choose another name.")
    try:
        with _report_write_errors(file_name):
            yield temporary_path
            if path.exists():
                temporary_path.chmod(path.stat().st_mode)  # a private file stays private
            temporary_path.replace(path)
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


@contextmanager
def _open_text(file_name: FileName, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Yield a text file with the same bytes on every system; compressed if its name ends in .gz."""
    with replace_atomically(file_name) as temporary_path, temporary_path.open("wb") as raw:
        is_compressed = os.fspath(file_name).lower().endswith(".gz")
        binary = gzip.GzipFile("", "wb", 6, raw, mtime=0) if is_compressed else raw
        with io.TextIOWrapper(binary, encoding, newline="") as file:
            yield file


def write_text(file_name: FileName, text: str) -> None:
    """Write UTF-8 text, with the same line ends on every system."""
    with _open_text(file_name) as file:
        file.write(text)


def write_csv(
    file_name: FileName, rows: Iterable[Iterable[object]], *, for_excel: bool = False
) -> None:
    """Write rows as CSV in which no text can run as a formula."""
    if _is_binary_table(file_name):
        columns = zip(*rows, strict=True)
        return _write_binary_table(file_name, [(str(name), cells) for name, *cells in columns])
    lines = (
        ",".join(quote_cell("" if cell is None else cell) for cell in row) or '""' for row in rows
    )
    batches = batched(lines, 1000, strict=False)
    _write_chunks(file_name, ("\n".join(batch) + "\n" for batch in batches), for_excel)


def write_columns(file_name: FileName, columns: NamedColumns, *, for_excel: bool = False) -> None:
    """Do the same for whole columns, which is faster: most need no quoting at all."""
    if _is_binary_table(file_name):
        return _write_binary_table(file_name, columns)
    quoted_columns = [_quote_cells(pack_strings(cells)) for _, cells in columns]
    (row_count,) = set(map(len, quoted_columns))
    header = ",".join(quote_cell(name) for name, _ in columns) + "\n"
    parts = make_slices(row_count, JOINED_CELLS // len(columns) + 1)
    chunks = (_join_rows(quoted_columns, part) for part in parts)
    _write_chunks(file_name, chain([header], chunks), for_excel)


def _quote_cells(cells: PackedStrings) -> PackedStrings:
    """Apply `quote_cell` to the cells that it may change."""
    is_suspect, data = MAY_START_FORMULA.take(cells.data.take(cells.offsets[:-1])), cells.data
    for byte in filter(data.tobytes().__contains__, SPECIAL_CHARACTERS.encode()):
        is_suspect |= cells.mark_containing(data == byte)
    return cells.rewrite(np.flatnonzero(is_suspect), quote_cell)


def _join_rows(columns: list[PackedStrings], rows: slice) -> str:
    """Return some rows of quoted columns as lines of CSV."""
    by_column, width = pack_ranges(*(column.get_ranges(rows) for column in columns)), len(columns)
    cells = by_column.select(np.arange(len(by_column)).reshape(width, -1).T.ravel())
    terminators = cells.offsets[1:] - np.intp(1)
    cells.data[terminators] = ord(",")
    cells.data[terminators[width - 1 :: width]] = ord("\n")
    return cells.text


def _write_binary_table(file_name: FileName, columns: Iterable[tuple[str, Iterable[Any]]]) -> None:
    lists = [(name, list(cells)) for name, cells in columns]
    with suppress(ValueError, TypeError):  # scores are numbers, unless a clerk typed over one
        lists = [(n, list(map(float, cells)) if n == "score" else cells) for n, cells in lists]
    with replace_atomically(file_name) as temporary_path:
        temporary_path.write_bytes(serialize_columns(Path(file_name).suffix, lists))


def _write_chunks(file_name: FileName, chunks: Iterable[str], for_excel: bool) -> None:
    """Excel decodes UTF-8 only after a byte-order mark, which other programs reject."""
    with _open_text(file_name, "utf-8-sig" if for_excel else "utf-8") as file:
        file.writelines(chunks)


def quote_cell(cell: object) -> str:
    """Return a cell as safe CSV text."""
    text = str(escape_formula(cell))
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def escape_formula(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return "'" + cell if isinstance(cell, str) and FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


LINKS = OutputKind.from_header("a file of links", "(file_a,)?id_a,(file_b,)?id_b,score")
CLUSTERS = OutputKind.from_header("a file of clusters", "(file,)?rec_id,cluster_id")
REVIEW = OutputKind.from_header("a review file", "(file_a,)?id_a,(file_b,)?id_b,score,match(,.*)?")
FIGURE = OutputKind("a figure", rb"(?s)\A\x89PNG.*Software\0linklab")
FIGURE_NAMES = "funnel blocks similarities scores thresholds model clusters dendrogram"
MERGED = OutputKind.from_header("a file of merged records", "cluster_id,source_ids(,.*)?")
CHANGES = OutputKind.from_header("a file of changes", "change,old_cluster_id,new_cluster_id,.*")
STATE = OutputKind("the state of a linkage", rb"(?s)\APK.{28}linklab_method")
MODEL = OutputKind("a saved model", rb'\A\{\s*"format": "linklab-linkage-model"')
REPORT = OutputKind("a report", rb"(?s)\A<!DOCTYPE html>.*linklab report")
