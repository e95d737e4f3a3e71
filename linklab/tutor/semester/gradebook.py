"""Read and write gradebook.csv, keeping the rows and columns that linklab did not compute."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from linklab.errors import UserError
from linklab.io.outputs import OutputKind, unescape_formula, write_csv
from linklab.tutor import course
from linklab.tutor.semester.adjustments import WRITTEN, read_utf8_table
from linklab.tutor.semester.downloads import normalize_key
from linklab.tutor.semester.roster import parse_number

GRADEBOOK = OutputKind.from_header("a gradebook", "student,.*total(,.*)?")

type Row = dict[str, str]


@dataclass(frozen=True)
class Gradebook:
    """The cells of a gradebook."""

    header: list[str] = field(default_factory=list)
    rows: dict[str, Row] = field(default_factory=dict)  # by normalized student

    def list_tasks(self) -> list[str]:
        """Return the columns that are tasks."""
        tasks = {*course.find_task_files(), "assignment"}
        return [column for column in self.header if column in tasks]


def read_gradebook(path: Path) -> Gradebook:
    """Return the gradebook, which is empty if the file is absent or empty."""
    if not path.is_file() or not path.stat().st_size:
        return Gradebook()
    table = read_utf8_table(path)
    header, rows = table.header or [], dict[str, Row]()
    if not {"student", "total"} <= set(header) or len(set(header)) < len(header):
        raise UserError(
            f"{path} is not a gradebook, with the columns student and total and no name twice. "
            "Correct it, or choose another --out."
        )
    for index, cells in enumerate(table.rows):
        row = dict(zip(header, map(unescape_formula, cells), strict=True))
        if rows.setdefault(normalize_key(row["student"]), row) is not row:
            raise UserError(f"{path}, line {table.lines[index]}: {row['student']!r} is repeated.")
    return Gradebook(header, rows)


def check_unedited(path: Path, current: Gradebook, written: Gradebook) -> None:
    """Raise UserError if a computed cell differs from the gradebook that was last `written`."""
    for key in sorted(written.rows.keys() & current.rows.keys()):
        for column in written.header:
            old = written.rows[key][column]
            new = current.rows[key].get(column, old)
            if old != new and (parse_number(old) is None or parse_number(old) != parse_number(new)):
                raise UserError(
                    f"{path} was edited: {column} of {current.rows[key]['student']} is {new!r}, "
                    f"not {old!r}. Put the change in --adjustments, where it survives a regrade, "
                    f"and undo it. To discard every edit, delete state/{path.name} beside it."
                )


def write_gradebook(
    path: Path,
    columns: list[str],
    rows: Mapping[str, Row],
    earlier: Gradebook,
    stale: Collection[str],
) -> None:
    """Write `rows` over the `earlier` ones. Earlier columns stay, unless `stale` or computed."""
    tasks = earlier.list_tasks()
    added = [
        column
        for column in earlier.header
        if column not in {*columns, *tasks, *stale} and not column.startswith(WRITTEN)
    ]
    header = [*columns, *added]
    merged = {key: earlier.rows.get(key, {}) | rows.get(key, {}) for key in {*earlier.rows, *rows}}
    write_csv(path, [header, *(map(merged[key].get, header) for key in sorted(merged))])
