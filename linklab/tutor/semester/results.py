"""Combine the stored marks, the roster and the adjustments into the class's results."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from linklab.errors import UserError
from linklab.grading.marks import Mark
from linklab.grading.scheme import Scheme
from linklab.tutor.semester.adjustments import (
    Adjustment,
    Adjustments,
    Grade,
    compute_grade,
    group_by_student,
)
from linklab.tutor.semester.downloads import CANVAS, Student, normalize_key
from linklab.tutor.semester.gradebook import Row
from linklab.tutor.semester.roster import Roster, RosterRow, parse_number
from linklab.tutor.semester.store import Record, make_file_name

NO_SUBMISSION = "No submission."


@dataclass(frozen=True)
class Enrolment:
    """A student of the gradebook or of the roster, with their adjustments."""

    student: Student
    has_submission: bool
    roster_row: RosterRow | None
    adjustments: dict[str, Adjustment]

    @property
    def key(self) -> str:
        """The normalized key, by which records and gradebook rows are found."""
        return normalize_key(self.student.key)


@dataclass(frozen=True)
class StudentResult:
    """All that the outputs say about one student."""

    student: Student
    roster_row: RosterRow | None
    grade: Grade
    marks: list[Mark]
    notes: list[str]
    is_imported: bool = False  # a gradebook row with no record: its cells and page stay as they are

    @property
    def name(self) -> str:
        """The roster's name for the student, or else their key."""
        return self.roster_row.label if self.roster_row else self.student.key

    @property
    def page_name(self) -> str:
        """The name of the student's file in feedback/."""
        return f"{make_file_name(self.student.key)}.html"


def enrol_students(
    students: Collection[Student], roster: Roster | None, adjustments: Adjustments
) -> tuple[list[Enrolment], list[str]]:
    """Return every student with a submission or a roster row, and the roster's mismatches."""
    rows, problems = roster.match_students(students) if roster else ({}, [])
    submitters = {student.key: student for student in students}
    absent = {}
    if roster:
        claimed = {row for student in students for row in roster.find_rows(student)}
        for row in (row for row in roster.rows if row not in claimed):
            key = row.label
            while key in absent or key in submitters:  # namesakes in an export without ids
                key += "'"
            absent[key], rows[key] = Student(key), row
    everyone = submitters | absent
    aliases = {
        key: {normalize_key(name) for name in (key, student.name, student.platform_id) if name}
        | (rows[key].aliases if key in rows else frozenset())
        for key, student in everyone.items()
    }
    groups = group_by_student(adjustments.rows, aliases)
    enrolments = [
        Enrolment(student, key in submitters, rows.get(key), groups.get(key, {}))
        for key, student in everyone.items()
    ]
    return sorted(enrolments, key=lambda each: each.key), problems


def get_days_late(enrolment: Enrolment) -> int | None:
    """Return the days late, or None if Canvas says only that the submission is late."""
    if enrolment.roster_row and enrolment.roster_row.days_late is not None:
        return enrolment.roster_row.days_late
    return None if enrolment.student.is_late else 0


def check_adjustable(imported: Iterable[Enrolment], adjustments: Adjustments) -> None:
    """Raise UserError if the adjustments apply to a gradebook row that has no record."""
    for each in imported:
        if each.adjustments or adjustments.written or (adjustments.policy and get_days_late(each)):
            raise UserError(
                f"The row of {each.student.key} was typed in or written by an earlier version, so "
                "--adjustments cannot change it. Give that submission again, with --replace."
            )


def import_result(enrolment: Enrolment, row: Row, scheme: Scheme) -> StudentResult:
    """Return the result in a gradebook row that has no record."""
    earned = {task: parse_number(row.get(task, "")) or 0 for task in scheme.tasks}
    total = parse_number(row["total"])
    grade = Grade(earned, 0, total or 0, [], ["total"] if total is None else [])
    return StudentResult(enrolment.student, enrolment.roster_row, grade, [], [], is_imported=True)


def compute_result(
    enrolment: Enrolment, record: Record | None, adjustments: Adjustments, scheme: Scheme
) -> StudentResult:
    """Return a student's result. Without a record, every task starts at 0."""
    marks = record.marks if record else []
    automatic = dict.fromkeys(scheme.tasks, 0.0) | {mark.task.name: mark.earned for mark in marks}
    days_late = get_days_late(enrolment)
    grade = compute_grade(automatic, days_late, enrolment.adjustments, adjustments, scheme)
    if not record:  # what was not handed in is not waiting for a mark
        grade = replace(grade, missing=[])
    notes = record.notes if record else [NO_SUBMISSION]
    return StudentResult(enrolment.student, enrolment.roster_row, grade, marks, notes)


def format_row(result: StudentResult, columns: list[str]) -> Row:
    """Return a student's cells of the gradebook."""
    grade = result.grade
    numbers = grade.earned | {"late_penalty": grade.late_penalty, "total": grade.total}
    notes = result.notes + [f"Provisional: no {item}." for item in grade.missing]
    cells = {column: f"{number:g}" for column, number in numbers.items()}
    cells |= {"student": result.student.key, "notes": " ".join(notes)}
    return {column: cells.get(column, "") for column in columns}


def list_warnings(
    results: list[StudentResult], absent: list[Enrolment], adjustments: Adjustments
) -> list[str]:
    """Return a line for each kind of problem that needs the tutor, naming its students."""
    groups = {"No submission": [each.student.key for each in absent]}
    for result in results:
        student, row = result.student, result.roster_row
        titles = [
            f"Not for upload until the adjustments give {item}" for item in result.grade.missing
        ]
        if any(note.startswith(("Could not read", "Found none")) for note in result.notes):
            titles.append("Files missing or unreadable")
        if row and row.lock_reason:
            titles.append(f"Left unchanged in the roster, as {row.lock_reason}")
        if student.is_late and not adjustments.policy:
            titles.append("Late in Canvas, with no late policy in the adjustments")
        if row and row.days_late and not adjustments.policy:
            titles.append("Late in Moodle, with no late policy in the adjustments")
        for title in titles:
            groups.setdefault(title, []).append(student.key)
    warnings = [
        f"{title} ({len(keys)}): {'; '.join(keys)}." for title, keys in groups.items() if keys
    ]
    knows_lateness = any(
        result.student.platform == CANVAS
        or (result.roster_row and result.roster_row.days_late is not None)
        for result in results
    )
    if adjustments.policy and not knows_lateness:
        warnings.append(
            "The late policy applies only to days_late rows: no Canvas download or Moodle grading "
            "worksheet says who was late."
        )
    return warnings
