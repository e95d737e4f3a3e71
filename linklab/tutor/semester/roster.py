"""Read a Canvas or Moodle export, and write it back with only the marks' cells changed."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from linklab.errors import UserError
from linklab.tutor.semester.downloads import CANVAS, MOODLE, Student, normalize_key

ID_COLUMNS = (
    "id",
    "sis user id",
    "sis login id",
    "integration id",
    "identifier",
    "id number",
    "username",
    "email address",
)
NAME_COLUMNS = (
    ("student",),
    ("full name",),
    ("firstname", "lastname"),
    ("first name", "last name"),
    ("first name", "surname"),
)
LATENESS = re.compile(r"((?:\d+ (?:year|day|hour|min|sec)s? )+)late")  # Moodle's Status column
UNIT_SECONDS = {"year": 365 * 86400, "day": 86400, "hour": 3600, "min": 60, "sec": 1}
LOCKED_CELLS = {"ex": "excused", "n/a": "not assigned"}


class Cell(NamedTuple):
    """A CSV cell's value, and the span of the file's text that spells it."""

    value: str
    start: int
    end: int


@dataclass(frozen=True)
class RosterRow:
    """An enrolled student."""

    name: str
    platform_id: str  # "" in Moodle's gradebook export, which lacks the download's ids
    aliases: frozenset[str]  # normalized ids and names
    cell: Cell  # where the mark goes
    lock_reason: str  # why that cell must stay as it is, or ""
    days_late: int | None  # only Moodle's grading worksheet has it

    @property
    def label(self) -> str:
        """The name and id, for a message."""
        return f"{self.name} ({self.platform_id})" if self.platform_id else self.name


@dataclass(frozen=True)
class Roster:
    """An export, and the column of it that receives the marks."""

    text: str
    platform: str
    column_name: str
    maximum: float | None  # the column's points, if the export has them
    decimal_mark: str
    rows: list[RosterRow]

    def find_rows(self, student: Student) -> list[RosterRow]:
        """Return the rows that could be this student's: by the download's id, else by name."""
        if student.platform and student.platform != self.platform:
            return []
        if student.platform and any(row.platform_id for row in self.rows):
            return [row for row in self.rows if row.platform_id == student.platform_id]
        alias = normalize_key(student.name or student.key)
        return [row for row in self.rows if alias in row.aliases]

    def match_students(self, students: Iterable[Student]) -> tuple[dict[str, RosterRow], list[str]]:
        """Return the row of each student who has exactly one, and a line about each other."""
        claims: dict[RosterRow, list[str]] = defaultdict(list)
        problems = []
        for student in students:
            rows = self.find_rows(student)
            if len(rows) == 1:
                claims[rows[0]].append(student.key)
            else:
                reason = (
                    f"matches {len(rows)} rows of the roster" if rows else "is not on the roster"
                )
                problems.append(f"{student.key} {reason}.")
        for row, keys in claims.items():
            if len(keys) > 1:
                problems.append(f"{' and '.join(keys)} all match the roster's {row.label}.")
        return {keys[0]: row for row, keys in claims.items() if len(keys) == 1}, problems

    def fill(self, marks: Mapping[RosterRow, float], maximum: float) -> bytes:
        """Return the export with these marks, which are scaled from `maximum` to the column's."""
        scale = self.maximum / maximum if self.maximum and maximum else 1
        pieces, position = [], 0
        for row in sorted(marks, key=lambda row: row.cell.start):
            number = f"{marks[row] * scale:.2f}".replace(".", self.decimal_mark)
            pieces += [
                self.text[position : row.cell.start],
                f'"{number}"' if "," in number else number,
            ]
            position = row.cell.end
        return "".join([*pieces, self.text[position:]]).encode("utf-8", "surrogateescape")


def parse_number(text: str) -> float | None:
    """Return a finite number that may have a decimal comma, or None."""
    is_number = re.fullmatch(r"-?\d*[.,]?\d+([eE][+-]?\d\d?)?", text.strip())
    return float(text.replace(",", ".")) if is_number else None


def split_rows(text: str, separator: str) -> list[list[Cell]]:
    """Return the rows that are not blank. The csv module would lose each cell's position."""
    pattern = rf'(?: *"((?:[^"]|"")*+)" *|([^{separator}\r\n]*))({separator}|\r\n?|\n|\Z)'
    rows: list[list[Cell]] = [[]]
    for match in re.compile(pattern).finditer(text, int(text.startswith("\ufeff"))):
        value = match[2] if match[1] is None else match[1].replace('""', '"')
        rows[-1].append(Cell(value.strip(), match.start(), match.start(3)))
        if match[3] != separator:
            rows.append([])
    return [row for row in rows if any(cell.value for cell in row)]


def find_table(text: str, source: Path) -> tuple[str, list[list[Cell]]]:
    """Return the platform that wrote the export, and its rows from the header on."""
    for separator in ",;\t":
        rows = split_rows(text, separator)
        for index, row in enumerate(rows[:5]):
            names = {normalize_key(cell.value) for cell in row}
            if {"id", "section"} <= names:
                return CANVAS, rows[index:]
            if {"identifier", "grade"} <= names or {"first name", "email address"} <= names:
                return MOODLE, rows[index:]
    raise UserError(
        f"{source} is not a Canvas gradebook (with the columns ID and Section), a Moodle grading "
        "worksheet (Identifier, Grade) or a Moodle gradebook (First name, Email address). "
        "Export it again as CSV, in English."
    )


def select_column(candidates: Mapping[int, str], query: str | None, source: Path) -> int:
    """Return the index of the one assignment column that `query` names."""
    key = normalize_key(query or "")
    title = re.compile(rf"(\w+: )?{re.escape(key)}( \((\d+|real)\))?")
    exact = [index for index, name in candidates.items() if title.fullmatch(normalize_key(name))]
    found = exact or [index for index, name in candidates.items() if key in normalize_key(name)]
    if len(found) != 1:
        problem = f"has {len(found)} assignment columns" + f" that match {query!r}" * bool(query)
        listed = ", ".join(map(repr, candidates.values())) or "none; create the assignment first"
        raise UserError(f"{source} {problem}. Give --roster-column one of: {listed}.")
    return found[0]


def parse_days_late(status: str) -> int:
    """Return the started days in a status such as `Submitted for grading - 1 day 2 hours late`."""
    match = LATENESS.search(status)
    amounts = re.findall(r"(\d+) (year|day|hour|min|sec)", match[1] if match else "")
    return math.ceil(sum(int(count) * UNIT_SECONDS[unit] for count, unit in amounts) / 86400)


def parse_row(values: Mapping[str, str], cell: Cell, platform: str) -> RosterRow:
    """Return a student's row from {normalized column name: value}."""
    columns = next((each for each in NAME_COLUMNS if values.keys() >= set(each)), ())
    name = " ".join(values[column] for column in columns) or values.get("identifier", "")
    identifier = values.get("id" if platform == CANVAS else "identifier", "")
    platform_id = normalize_key(identifier).rpartition(" ")[2].removesuffix(".0")  # Participant 12
    aliases = [name, " ".join(reversed(name.split(", "))), platform_id]
    aliases += [values.get(column, "") for column in ID_COLUMNS]
    aliases.append(values.get("email address", "").partition("@")[0])
    is_locked = values.get("grade can be changed", "").lower() == "no"
    return RosterRow(
        name,
        platform_id,
        frozenset(map(normalize_key, filter(None, aliases))),
        cell,
        "locked" if is_locked else LOCKED_CELLS.get(cell.value.lower(), ""),
        parse_days_late(values["status"]) if platform == MOODLE and "status" in values else None,
    )


def parse_roster(content: bytes, source: Path, column_query: str | None) -> Roster:
    """Return the roster in a Canvas gradebook, Moodle grading worksheet or Moodle gradebook."""
    text = content.decode("utf-8", "surrogateescape")  # any other byte is written back as it was
    platform, (header, *rows) = find_table(text, source)
    names = [normalize_key(cell.value) for cell in header]
    for row in rows:
        if len(row) < len(header) or any(cell.value for cell in row[len(header) :]):
            line = text.count("\n", 0, row[0].start) + 1
            raise UserError(
                f"{source}, line {line}: {len(row)} fields, not {len(header)}. Export it again."
            )
    if "identifier" in names and "group" in names:
        raise UserError(f"{source} is for a group assignment, whose marks cannot be filled in.")

    pattern = r".* \(\d+\)" if platform == CANVAS else r"grade|(?!.* total \().* \(real\)"
    candidates = {i: header[i].value for i, name in enumerate(names) if re.fullmatch(pattern, name)}
    index = select_column(candidates, column_query, source)
    maximum_text = ""
    if platform == CANVAS:  # its `Points Possible` and `Manual Posting` rows have no ID
        points = [r for r in rows if any(normalize_key(c.value) == "points possible" for c in r)]
        maximum_text = points[0][index].value if points else ""
        rows = [row for row in rows if row[names.index("id")].value]
    elif "scale" in names:
        raise UserError(f"{source} is graded on a scale. Set the assignment's grade type to Point.")
    elif "maximum grade" in names and rows:
        maximum_text = rows[0][names.index("maximum grade")].value
    students = [
        parse_row(dict(zip(names, (c.value for c in row), strict=False)), row[index], platform)
        for row in rows
    ]
    if not students:
        raise UserError(f"{source} lists no students. Export it again with no filter set.")
    decimal_mark = "," if re.search(r",\d\d?$", maximum_text) else "."
    maximum = parse_number(re.sub(r"[.,](?=\d{3}[.,])", "", maximum_text))  # 1,000.00
    return Roster(text, platform, header[index].value, maximum, decimal_mark, students)
