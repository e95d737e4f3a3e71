"""Hold generated rows compactly, give them ids and write them."""

import filecmp
import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from linklab.errors import UserError
from linklab.io.outputs import NEEDS_QUOTES, FileName, OutputKind, quote_cell, replace_atomically

type Rows = Iterable[list[str]]
GENERATED_DATA = OutputKind("generated data", rb"\A((file,)?rec_id,|R\d+,R\d+$)")
MAYBE_FORMULA = re.compile(r"\0\s*[=@+-]")  # among cells that each follow a NUL


def pack_row(values: Iterable[str]) -> str:
    """Return a row as one string, which takes a fraction of the memory of a list."""
    return "\t".join(values)


def format_record_id(row: int, id_count: int) -> str:
    """Return the id of a row, counted from 0. All ids of a data set are the same length."""
    return "R" + str(row + 1).zfill(len(str(id_count)))


def add_record_ids(
    header: list[str], packed_rows: Iterable[str], id_count: int, start: int = 0
) -> Rows:
    """Yield the header, then each row with an id that depends only on its index."""
    yield header
    for row, packed in enumerate(packed_rows, start):
        yield [format_record_id(row, id_count), *packed.split("\t")]


def create_directory(name: FileName) -> Path:
    """Create the directory if it does not exist, and return it."""
    try:
        Path(name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"Cannot create the directory {name}: {error.strerror}. Choose another with --out."
        ) from None
    return Path(name)


def format_line(row: list[str]) -> str:
    """Return a line of CSV. Few rows have a cell that needs quotes, so test each row once."""
    text = "\0" + "\0".join(row)
    needs_quoting = NEEDS_QUOTES.search(text) or MAYBE_FORMULA.search(text)
    return ",".join(map(quote_cell, row) if needs_quoting else row) + "\n"


def write_tables(paths: list[Path], tables: Iterable[Rows]) -> list[Path]:
    """Write every table, or none if an existing file differs: real data can have this header."""
    with ExitStack() as pending:
        for path, rows in zip(paths, tables, strict=True):
            temporary_path = pending.enter_context(replace_atomically(path))
            with temporary_path.open("w", encoding="utf-8", newline="") as file:
                file.writelines(map(format_line, rows))
            is_occupied = path.exists() and path.stat().st_size > 0
            if is_occupied and not filecmp.cmp(path, temporary_path, shallow=False):
                raise UserError(
                    f"{path} already exists and holds different data. "
                    "Delete the old files, or choose another directory with --out."
                )
    return paths
