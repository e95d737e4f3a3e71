"""`linklab assign`: a personal data set for each student on a class list, from one seed."""

import filecmp
import hashlib
import re
import unicodedata
from dataclasses import dataclass
from itertools import dropwhile, filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from linklab.cli.options import Parser
from linklab.errors import UserError
from linklab.execution.workers import count_workers, map_tasks
from linklab.generate import MAX_RECORDS
from linklab.generate.corruption import CORRUPTION_LEVELS
from linklab.generate.people import generate_people_tables
from linklab.generate.sampling import SeededRandom
from linklab.generate.tables import create_directory, write_tables
from linklab.grading.scheme import read_scheme
from linklab.io.outputs import check_writable, write_text
from linklab.io.records import find_column, normalize_column_name
from linklab.io.tables import read_table
from linklab.tutor.feedback import render_template

MIN_SEED_LENGTH = 12
MAX_SAMPLE_RECORDS = 2000
DEFAULT_TARGETS = {"clean": 0.995, "little-dirty": 0.99, "very-dirty": 0.95}  # F-measures
ID_COLUMN_NAMES = ("studentid", "uid", "sid", "id", "idnumber", "username", "student")
CANVAS_OTHER_ROWS = "", "Points Possible", "Student, Test", "Test Student"  # in its Student column
ID_HEADER = re.compile(
    r"(students?|user|login|uni|sis|net|e?mail|[su](?=id))*(ids?)?(names?|number|no|key)?"
)
DIRECTORY_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .@'-]{0,80}\w)?", re.I)


def normalize_id(text: str) -> str:
    """Give a student's id one format: macOS splits accents off, and pandas writes 17 as 17.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFKC", text).strip())


def read_id_column(file: Path, column: str | None, encoding: str | None) -> list[tuple[int, str]]:
    """Return (line number, id) for each row of a class list that is a student's."""
    table = read_table(file, header=True if column else None, encoding=encoding)
    first_row = table.header or table.rows[0]
    if not column and not any("".join(row[1:]).strip() for row in [first_row, *table.rows]):
        # One column. Ids such as jsmith and jsmith2 look like a header and a value.
        table = read_table(file, header=False, encoding=encoding)
        cells = [(line, row[0].strip()) for line, row in zip(table.lines, table.rows, strict=True)]
        has_spaces = any(" " in cell for _, cell in cells[len(cells) // 2 :])

        def is_header(cell: tuple[int, str]) -> bool:
            is_title = " " in cell[1] and not has_spaces
            return is_title or bool(ID_HEADER.fullmatch(normalize_column_name(cell[1]) or "-"))

        return list(dropwhile(is_header, cells))
    if not table.header and ID_HEADER.fullmatch(normalize_column_name(first_row[0])):
        table = read_table(file, header=True, encoding=encoding)
    names = list(map(normalize_column_name, table.header or []))
    indexes = [names.index(name) for name in ID_COLUMN_NAMES if name in names]
    if column:
        indexes = [find_column(table.header or [], column, table.source)]
    if not indexes:
        raise UserError(
            f"{file} has several columns. Name the column of ids `student`, "
            "or select it with --column."
        )
    is_canvas = names[0] == "student" and "section" in names
    return [
        (line, row[indexes[0]])
        for line, row in zip(table.lines, table.rows, strict=True)
        if not (is_canvas and row[0].strip() in CANVAS_OTHER_ROWS)
    ]


def read_class_list(file: Path, column: str | None, encoding: str | None) -> list[str]:
    """Return the students' ids, each of which can name a directory on any system."""
    students = []
    first_lines: dict[str, int] = {}
    for line, text in read_id_column(file, column, encoding):
        students.append(student := normalize_id(text))
        if not DIRECTORY_NAME.fullmatch(student):
            raise UserError(
                f"{file}, line {line}: {student!r} cannot name a directory. "
                "Use an id of letters and digits, such as u1234567."
            )
        if (first_line := first_lines.setdefault(student.casefold(), line)) != line:
            raise UserError(
                f"{file}, line {line}: {student!r} is also on line {first_line}. "
                "List each student once."
            )
    if not students:
        raise UserError(f"{file} lists no students. Give one id a line.")
    return students


@dataclass(frozen=True)
class Assignment:
    """The settings that decide every student's files."""

    record_count: int
    corruption_level: str
    seed: str

    def write_data_set(self, paths: list[Path], name: str, record_count: int) -> None:
        """Write the A, B and truth that the seed gives `name`, unless they all exist."""
        for path in paths:
            for leftover in create_directory(path.parent).glob(".*"):  # of a worker that was killed
                if re.fullmatch(rf"(\.\d+)+\.{re.escape(path.name)}", leftover.name):
                    leftover.unlink()
        if all(path.exists() for path in paths):
            return
        level = self.corruption_level
        rng = SeededRandom(f"assignment {self.record_count} {level} {self.seed}\n{name.casefold()}")
        write_tables(paths, generate_people_tables(rng, record_count, CORRUPTION_LEVELS[level]))

    def write_student(self, output_directory: Path, student: str) -> str:
        """Write one student's data, which does not depend on the rest of the class list."""
        paths = list_student_files(output_directory, student)
        self.write_data_set(paths[:3], student, self.record_count)
        self.write_data_set(paths[3:], f"{student}/sample", self.sample_count)
        return student

    @property
    def sample_count(self) -> int:
        """The number of records in each file of a labelled sample."""
        return min(self.record_count, MAX_SAMPLE_RECORDS)

    @property
    def unseen_settings(self) -> dict[str, Any]:
        """The keys of [assignment] that decide the unseen files."""
        seed = hashlib.sha256(f"unseen {self.seed}".encode(errors="replace")).hexdigest()[:32]
        return {"records": self.record_count, "dirt": self.corruption_level, "seed": seed}

    def find_conflict(self, output_directory: Path) -> Path | None:
        """Return a file in the directory that other settings made, if there is one."""
        if (marks_file := output_directory / "marks.toml").exists():
            rules = read_scheme(marks_file).assignment
            if not rules or not self.unseen_settings.items() <= vars(rules).items():
                return marks_file
        students = [path.parent.name for path in output_directory.glob("students/*/A.csv")]
        students = students or [path.stem for path in output_directory.glob("truth/*.csv")]
        if not (student := min(students, default="")):
            return None
        with TemporaryDirectory(prefix=".check-", dir=output_directory) as scratch:
            expected = list_student_files(Path(scratch), student)[:3]
            self.write_data_set(expected, student, self.record_count)
            pairs = zip(list_student_files(output_directory, student), expected, strict=False)
            return next((a for a, b in pairs if a.exists() and not filecmp.cmp(a, b, False)), None)

    def prepare_task_sheet(self, marks_file: Path) -> str:
        """Return the task sheet for a marks file, which is written first if there is none."""
        if not marks_file.exists():
            settings = self.unseen_settings | {
                "target": str(DEFAULT_TARGETS[self.corruption_level])
            }
            write_text(marks_file, render_template("assignment.toml", **settings) + "\n")
        scheme = read_scheme(marks_file)
        assert scheme.assignment
        return render_template(
            "task-sheet.md",
            scheme=scheme,
            target=str(scheme.assignment.target),
            records=f"{self.record_count:,}",
            sample_records=f"{self.sample_count:,}",
        )


def list_student_files(output_directory: Path, student: str) -> list[Path]:
    """Return the paths of a student's A, B and truth, and then those of their sample."""
    directory = output_directory / "students" / student
    own = [directory / "A.csv", directory / "B.csv", output_directory / "truth" / f"{student}.csv"]
    return own + [directory / f"sample-{name}.csv" for name in ("A", "B", "truth")]


def main(argv: list[str]) -> None:
    """Write the data sets that the options describe."""
    parser = Parser("linklab assign", description="Give each student two files of their own.")
    add = parser.add_argument
    add("class_list", type=Path, metavar="CLASS.csv", help="a row for each student")
    add("--seed", required=True, metavar="S", help="a secret phrase; it rebuilds all the truth")
    add("--out", required=True, type=Path, metavar="DIR", help="gets students/, truth/, marks.toml")
    add("--records", type=int, default=20_000, metavar="N", help="per file; default: %(default)s")
    add("--dirt", choices=CORRUPTION_LEVELS, default="very-dirty", help="default: %(default)s")
    add("--column", metavar="NAME", help="the column of the students' ids")
    add("--encoding", metavar="NAME", help="of the class list, such as cp1252; default: UTF-8")
    add("--jobs", type=int, metavar="N", help="cores to use; default: all")
    options = parser.parse_args(argv)
    if len(options.seed) < MIN_SEED_LENGTH:
        raise UserError(
            "A student could guess that seed, and with it rebuild the truth. "
            f"Use a phrase of at least {MIN_SEED_LENGTH} characters."
        )
    if not 2 <= options.records <= MAX_RECORDS:
        raise UserError(f"--records must be from 2 to {MAX_RECORDS:,}, not {options.records:,}.")
    students = read_class_list(options.class_list, options.column, options.encoding)

    assignment = Assignment(options.records, options.dirt, options.seed)
    jobs = count_workers(options.jobs)
    check_writable(create_directory(options.out), options.out)
    if conflict := assignment.find_conflict(options.out):
        raise UserError(
            f"{conflict} holds different data. Give the --seed, --records and --dirt "
            "with which it was assigned, or choose another --out."
        )
    sheet = assignment.prepare_task_sheet(marks_file := options.out / "marks.toml")
    pending = [s for s in students if not all(map(Path.exists, list_student_files(options.out, s)))]
    calls = [(options.out, student) for student in pending]
    for _, student in map_tasks(assignment.write_student, calls, min(jobs, len(calls))):
        print("Wrote", options.out / "students" / student, flush=True)
    sheets = [options.out / "students" / student / "task-sheet.md" for student in students]
    for path in filterfalse(Path.exists, sheets):
        write_text(path, sheet)
    if outdated := [path for path in sheets if path.read_bytes() != sheet.encode()]:
        print(
            f"{len(outdated)} task sheets, such as {outdated[0]}, differ from what {marks_file} "
            "gives, and were kept. To renew them, delete them and run this again."
        )
    print(
        f"Give each student their own directory. Keep {options.out / 'truth'} and {marks_file} "
        f"to yourself, and mark with: linklab grade DOWNLOAD --marks {marks_file} --out DIR"
    )
