"""Read the adjustments file, and combine it with a student's automatic marks."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from linklab.errors import UserError, make_choice_error
from linklab.grading.scheme import Scheme
from linklab.io.outputs import unescape_formula
from linklab.io.tables import Table, read_table
from linklab.tutor.semester.downloads import normalize_key
from linklab.tutor.semester.roster import parse_number

COLUMNS = ("student", "item", "value", "comment")
WHOLE_CLASS = "*"
WRITTEN = "written:"
POLICY_LIMITS = {"late_percent": 100, "late_percent_per_day": 100, "max_days_late": 366}
DAY_LIMITS = {"days_late": 366, "extension_days": 366}


class Adjustment(NamedTuple):
    """A row of the adjustments file."""

    student: str
    item: str
    value: float
    comment: str
    location: str  # file and line


class Line(NamedTuple):
    """An adjustment as the student's feedback shows it."""

    label: str
    value: str
    comment: str


@dataclass(frozen=True)
class Adjustments:
    """The late policy, the written questions' maximum marks, and the students' rows."""

    policy: dict[str, float] = field(default_factory=dict)
    written: dict[str, float] = field(default_factory=dict)
    rows: list[Adjustment] = field(default_factory=list)

    def get_maximum(self, scheme: Scheme) -> float:
        """Return the marks for every task and written question."""
        return round(scheme.total + sum(self.written.values()), 2)


@dataclass(frozen=True)
class Grade:
    """A student's marks after the adjustments."""

    earned: dict[str, float]  # by task, and by written question that has a mark
    late_penalty: float
    total: float
    lines: list[Line]
    missing: list[str]  # the items without which the total is provisional


def read_utf8_table(path: Path) -> Table:
    """Read a table. An error offers no --encoding, which `linklab grade` does not have."""
    try:
        return read_table(path)
    except UserError as error:
        raise UserError(re.sub(r", or name its encoding.*", ".", str(error))) from None


def read_rows(path: Path) -> list[Adjustment]:
    """Return the rows that have a value. A blank value is a mark that is not yet given."""
    table = read_utf8_table(path)
    names = [normalize_key(name).replace("reason", "comment") for name in table.header or []]
    if not set(COLUMNS) <= set(names):
        raise UserError(f"{path} must have the columns {','.join(COLUMNS)}; got {','.join(names)}.")
    rows = []
    for index, cells in enumerate(table.rows):
        student, item, text, comment = (
            unescape_formula(cells[names.index(column)]).strip() for column in COLUMNS
        )
        location = f"{path}, line {table.lines[index]}"
        kind, colon, question = item.partition(":")
        item = f"{kind.strip().lower()}:{question.strip()}" if colon else item
        if not text and item.startswith(WRITTEN) and student != WHOLE_CLASS:
            continue
        if (value := parse_number(text)) is None:
            raise UserError(f"{location}: the value of {item} must be a number; got {text!r}.")
        rows.append(Adjustment(student, item, value, comment, location))
    return rows


def check_row(row: Adjustment, limits: Mapping[str, float]) -> Adjustment:
    """Return the row with its item spelled as in `limits`, which bound each item's value."""
    item = next((item for item in limits if item.lower() == row.item.lower()), None)
    if item is None and row.item.startswith(WRITTEN):
        raise UserError(
            f"{row.location}: {row.item} has no maximum. Add a row such as *,{row.item},10,"
        )
    if item is None:
        kind = "item for " + ("the whole class" if row.student == WHOLE_CLASS else "one student")
        raise UserError(f"{row.location}: {make_choice_error(kind, row.item, limits)}")
    if not 0 <= row.value <= limits[item]:
        raise UserError(
            f"{row.location}: {item} must be between 0 and {limits[item]:g}; got {row.value:g}."
        )
    return row._replace(item=item)


def check_unique(rows: list[Adjustment]) -> dict[str, Adjustment]:
    """Return one student's rows by item. Two rows for one item are an error."""
    by_item: dict[str, Adjustment] = {}
    for row in rows:
        if (first := by_item.setdefault(row.item, row)) is not row:
            raise UserError(
                f"{row.location}: {row.item} of {row.student} is also set at {first.location}. "
                "Keep one row."
            )
    return by_item


def read_adjustments(path: Path, scheme: Scheme) -> Adjustments:
    """Read and check an adjustments file, apart from its students' names."""
    rows = read_rows(path)
    class_rows = [row for row in rows if row.student == WHOLE_CLASS]
    questions = {row.item: 10_000 for row in class_rows if row.item.startswith(WRITTEN)}
    settings = check_unique([check_row(row, POLICY_LIMITS | questions) for row in class_rows])
    written = {item: row.value for item, row in settings.items() if item in questions}
    policy = {item: row.value for item, row in settings.items() if item in POLICY_LIMITS}
    adjustments = Adjustments(policy, written)

    overrides = {name: task.marks for name, task in scheme.tasks.items()}
    overrides["total"] = adjustments.get_maximum(scheme)
    for row in (row for row in rows if row.student != WHOLE_CLASS):
        row = check_row(row, overrides | written | DAY_LIMITS)
        if row.item in overrides and not row.comment:
            raise UserError(f"{row.location}: an override of {row.item} needs a reason as comment.")
        if row.item in DAY_LIMITS and not row.value.is_integer():
            raise UserError(f"{row.location}: {row.item} must be whole days; got {row.value:g}.")
        if row.item in DAY_LIMITS and not policy:
            raise UserError(
                f"{row.location}: {row.item} has no effect without a late policy. "
                "Add a row such as *,late_percent_per_day,5,"
            )
        adjustments.rows.append(row)
    return adjustments


def group_by_student(
    rows: list[Adjustment], aliases: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Adjustment]]:
    """Return {student key: {item: row}}. `aliases` holds each student's normalized names."""
    keys_by_alias = defaultdict(list)
    for key, names in aliases.items():
        for name in names:
            keys_by_alias[name].append(key)
    keys_by_alias.update({normalize_key(key): [key] for key in aliases})
    groups = defaultdict(list)
    for row in rows:
        keys = keys_by_alias.get(normalize_key(row.student), [])
        if len(keys) > 1:
            raise UserError(f"{row.location}: {row.student!r} could be {' or '.join(keys)}.")
        if not keys:
            nearest = get_close_matches(normalize_key(row.student), keys_by_alias, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise UserError(
                f"{row.location}: {row.student!r} has no submission and is on no --roster.{hint}"
            )
        groups[keys[0]].append(row)
    return {key: check_unique(group) for key, group in groups.items()}


def get_late_percent(policy: Mapping[str, float], days: float) -> float:
    """Return the percentage of the maximum that is deducted for `days` past the deadline."""
    if days <= 0:
        return 0
    if days > policy.get("max_days_late", days):
        return 100
    return min(policy.get("late_percent", 0) + policy.get("late_percent_per_day", 0) * days, 100)


def format_days(days: float) -> str:
    """Return `1 day` or `2 days`."""
    return f"{days:g} day" + "s" * (days != 1)


def compute_grade(
    automatic: Mapping[str, float],
    days_late: float | None,
    rows: Mapping[str, Adjustment],
    adjustments: Adjustments,
    scheme: Scheme,
) -> Grade:
    """Apply, in order: task overrides, written marks, the late penalty, an override of the total.

    `days_late` is None for a submission that is late by an unknown number of days.
    """
    earned, lines, missing = dict(automatic), [], []
    for task in [task for task in scheme.tasks if task in rows]:
        earned[task] = rows[task].value
        label = f"{task}, changed from {automatic[task]:g}"
        lines.append(
            Line(label, f"{earned[task]:g} / {scheme.tasks[task].marks:g}", rows[task].comment)
        )
    for item, maximum in adjustments.written.items():
        label = f"Written: {item.removeprefix(WRITTEN)}"
        if item in rows:
            earned[item] = rows[item].value
            lines.append(Line(label, f"{earned[item]:g} / {maximum:g}", rows[item].comment))
        else:
            missing.append(item)
            lines.append(Line(label, f"? / {maximum:g}", "Not yet marked."))

    policy, extension, comment = adjustments.policy, 0.0, ""
    if row := rows.get("extension_days"):
        extension = row.value
        lines.append(Line("Extension", format_days(extension), row.comment))
    if row := rows.get("days_late"):
        days_late, comment = row.value, row.comment
    label = "Late" if days_late is None else f"Late by {format_days(days_late)}"
    percent = get_late_percent(policy, (1 if days_late is None else days_late) - extension)
    if days_late is None and percent != get_late_percent(policy, 1000):
        missing.append("days_late")
        label = "Late by at least 1 day"
    subtotal, maximum = sum(earned.values()), adjustments.get_maximum(scheme)
    penalty = round(min(maximum * percent / 100, subtotal), 2)
    if policy and days_late != 0:
        rule = f"{percent:g}% of {maximum:g} marks." if percent else "No penalty."
        lines.append(Line(label, f"-{penalty:g}" if penalty else "0", f"{rule} {comment}".strip()))

    total = round(subtotal - penalty, 2)
    if row := rows.get("total"):
        lines.append(
            Line(f"Total, changed from {total:g}", f"{row.value:g} / {maximum:g}", row.comment)
        )
        total, missing = row.value, []
    return Grade(earned, penalty, total, lines, missing)
