"""Written marks, overrides, extensions and the late policy, against hand calculations."""

import pytest

from linklab.errors import UserError
from linklab.grading.scheme import Scheme, Task
from linklab.tutor.semester.adjustments import compute_grade, group_by_student, read_adjustments

SCHEME = Scheme({"precision": Task("precision", 6, 4), "recall": Task("recall", 6, 6)})
ALIASES = {"leeann_1": {"u1", "ann lee"}, "leeann_2": {"u2", "ann lee"}}
PER_DAY = "*,late_percent_per_day,5,\n"


def compute(tmp_path, rows, days_late=0):
    """Return the grade of u1, whose automatic marks are 4 + 3 out of 10."""
    (tmp_path / "a.csv").write_text("student,item,value,comment\n" + rows, encoding="utf-8")
    adjustments = read_adjustments(tmp_path / "a.csv", SCHEME)
    own = group_by_student(adjustments.rows, ALIASES).get("leeann_1", {})
    return compute_grade({"precision": 4, "recall": 3}, days_late, own, adjustments, SCHEME)


@pytest.mark.parametrize(
    ("rows", "days_late", "total", "missing"),
    [
        ("", 3, 7, []),
        ("u2,recall,6,appeal\n", 0, 7, []),
        ("U1,recall,6,appeal\n", 0, 10, []),
        (PER_DAY, 3, 5.5, []),
        (PER_DAY + "u1,extension_days,2,\n", 3, 6.5, []),
        (PER_DAY + "u1,extension_days,5,\n", 3, 7, []),
        (PER_DAY + "*,late_percent,10,\n", 2, 5, []),
        (PER_DAY + "*,max_days_late,2,\n", 2, 6, []),
        (PER_DAY + "*,max_days_late,2,\n", 3, 0, []),
        (PER_DAY + "u1,days_late,0,\n", 3, 7, []),
        (PER_DAY, 19, 0, []),
        (PER_DAY + "u1,total,9,hardship\n", None, 9, []),
        (PER_DAY, None, 6.5, ["days_late"]),
        ("*,late_percent,20,\n", None, 5, []),
        ("*,late_percent,20,\nu1,extension_days,1,\n", None, 7, ["days_late"]),
        (PER_DAY + '*,written:q1,10,\nu1,Written: Q1,"7,5",\n', 1, 13.5, []),
        ("*,written:q1,10,\nu1,written:q1,,\n", 0, 7, ["written:q1"]),
    ],
)
def test_the_total(tmp_path, rows, days_late, total, missing):
    grade = compute(tmp_path, rows, days_late)
    assert (grade.total, grade.missing) == (total, missing)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("u1,recall,6,\n", "line 2: an override of recall needs a reason"),
        ("u1,recall,7,x\n", "between 0 and 6; got 7"),
        ("u1,recall,nan,x\n", "must be a number"),
        ("u1,recal,6,x\n", "Did you mean 'recall'"),
        ("*,late_percent_per_days,5,\n", "Did you mean 'late_percent_per_day'"),
        ("u1,written:q1,5,\n", "has no maximum"),
        ("u1,extension_days,2,\n", "without a late policy"),
        (PER_DAY + "u1,days_late,1.5,\n", "whole days"),
        ("u11,recall,6,x\n", "Did you mean 'u1'"),
        ("Ann Lee,recall,6,x\n", "could be leeann_1 or leeann_2"),
        ("u1,recall,6,x\nleeann_1,recall,5,y\n", "line 3: .* also set at .*line 2"),
    ],
)
def test_a_mistaken_row_is_explained(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        compute(tmp_path, rows)


def test_a_file_in_another_encoding_is_explained_without_a_flag_that_grade_lacks(tmp_path):
    (tmp_path / "a.csv").write_text("student,item,value,comment\nu1,total,1,Zoë\n", "cp1252")
    with pytest.raises(UserError, match=r"Save it as CSV UTF-8\.$"):
        read_adjustments(tmp_path / "a.csv", SCHEME)
