"""An export is written back with only the marks' cells changed."""

from pathlib import Path

import pytest

from linklab.errors import UserError
from linklab.tutor.semester.downloads import CANVAS, MOODLE, Student
from linklab.tutor.semester.roster import parse_days_late, parse_roster

CANVAS_EXPORT = """\
\ufeffStudent,ID,SIS User ID,SIS Login ID,Section,Lab 1 (70),Lab 10 (71),Current Score\r
,,,,,Manual Posting,,\r
    Points Possible,,,,,5.00,10.00,(read only)\r
"Lee, Ann",1234,007,u1,"A ""x""
B",{ann},3.50,35.00\r
"Núñez, José",1235,008,u2,A,{jose},,\r
"""
MOODLE_GRADEBOOK = """\
"First name","Last name",Username,"Email address","Assignment: Lab 1 (Real)","Course total (Real)"
Ann,Lee,007,u1@example.edu,{ann},-
Jo,Kim,008,u2@example.edu,-,-
Jo,Kim,009,u3@example.edu,-,-
"""
WORKSHEET = "Identifier,Full name,Status,Grade,Maximum Grade,Grade can be changed\n"


def parse(text, column=None, encoding="utf-8"):
    return parse_roster(text.encode(encoding), Path("export.csv"), column)


def test_canvas_marks_are_scaled_and_every_other_byte_is_kept():
    roster = parse(CANVAS_EXPORT.format(ann='""', jose="1.00"), "lab 1")
    rows, problems = roster.match_students([Student("x_1234", CANVAS, "1234"), Student("U2")])
    filled = roster.fill({rows["x_1234"]: 15, rows["U2"]: 20}, maximum=20)
    assert filled == CANVAS_EXPORT.format(ann="3.75", jose="5.00").encode()
    assert problems == []


def test_the_points_are_found_after_a_spreadsheet_moved_the_columns():
    roster = parse("ID,Section,Student,Lab (7)\n,,Points\xa0Possible,10\n12.0,A,Ann,\n")
    assert (roster.maximum, roster.rows[0].platform_id) == (10, "12")


def test_semicolons_decimal_commas_and_another_encoding_are_kept():
    text = "Student;ID;Section;Lab (7)\nPoints Possible;;;10,00\nNúñez, José;12;A;{}"
    roster = parse(text.format(""), encoding="cp1252")
    assert roster.fill({roster.rows[0]: 7.5}, 10) == text.format('"7,50"').encode("cp1252")


def test_a_moodle_gradebook_is_matched_by_name_but_never_between_namesakes():
    roster = parse(MOODLE_GRADEBOOK.format(ann="-"))
    names = "Ann Lee", "Jo Kim", "Cy Ng"
    rows, problems = roster.match_students(Student(name, MOODLE, "5", name) for name in names)
    assert problems == ["Jo Kim matches 2 rows of the roster.", "Cy Ng is not on the roster."]
    assert roster.fill({rows["Ann Lee"]: 8}, 10) == MOODLE_GRADEBOOK.format(ann="8.00").encode()


def test_two_submissions_never_share_a_row():
    roster = parse(MOODLE_GRADEBOOK.format(ann="-"))
    rows, problems = roster.match_students([Student("u1"), Student("007")])
    assert (rows, problems) == ({}, ["u1 and 007 all match the roster's Ann Lee."])


def test_excused_and_locked_cells_are_recognized():
    canvas = parse(CANVAS_EXPORT.format(ann="EX", jose=""), "Lab 1 (70)")
    moodle = parse(WORKSHEET + "Participant 3,Ann Lee,,5.00,10.00,No\n")
    assert [row.lock_reason for row in canvas.rows + moodle.rows] == ["excused", "", "locked"]


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted for grading", 0),
        ("No submission - Assignment is overdue by: 3 days 2 hours", 0),
        ("Submitted for grading - 1 min 5 secs late", 1),
        ("Submitted for grading - 2 days late - Graded", 2),
        ("Submitted for grading - 1 day 2 hours late", 2),
    ],
)
def test_each_started_day_is_a_day_late(status, days):
    assert parse_days_late(status) == days


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CANVAS_EXPORT, "--roster-column one of: 'Lab 1 .70.', 'Lab 10 .71.'"),
        ("name,mark\nann,1\n", "not a Canvas gradebook"),
        ("", "not a Canvas gradebook"),
        (WORKSHEET, "no students"),
        (WORKSHEET + "Participant 3,Lee, Ann,,,10.00,Yes\n", "line 2: 7 fields, not 6"),
        ("Identifier,Group,Grade\nParticipant 3,A,\n", "group assignment"),
        ("Identifier,Grade,Scale\nParticipant 3,,Good\n", "on a scale"),
    ],
)
def test_an_unusable_export_is_explained(text, message):
    with pytest.raises(UserError, match=message):
        parse(text)
