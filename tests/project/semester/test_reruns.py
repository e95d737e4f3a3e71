"""Later runs on an output directory: what is remembered, what is rejected, and what is kept."""

import shutil

import pytest
from semester.commands import (
    PRECISION,
    SOLVED,
    read_gradebook,
    read_page,
    read_totals,
    run_grade,
    write_class,
    write_files,
)

from linklab.errors import UserError
from linklab.tutor import grade

EXPORT = """\
Student,ID,SIS Login ID,Section,Lab 6 (9)
    Points Possible,,,,10.00
"Lee, Ann",1,ann,A,{}
"Kim, Bo",2,bo,A,{}
"Ng, Cy",3,cy,A,{}
"Fox, Di",4,di,A,EX
"""
HEADER = "student,item,value,comment\n"


@pytest.fixture(scope="module")
def marked_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("marked")
    unfinished = PRECISION + "def recall(m):\n    return 0.0\n"
    write_class(directory, ann=SOLVED, bo=unfinished, di=SOLVED, visitor=SOLVED)
    write_files(directory, {"export.csv": EXPORT.format("", "", "")})
    run_grade(directory, "class/*", "--marks", "marks.toml", "--seed=s", "--roster", "export.csv")
    return directory


@pytest.fixture
def directory(marked_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(marked_directory, tmp_path / "copy"))
    return tmp_path / "copy"


def rerun(*arguments):
    grade.main(["--out", "out", *arguments])


def read_outputs(directory):
    return {path: path.read_bytes() for path in (directory / "out").rglob("*") if path.is_file()}


def test_the_roster_s_mismatches_are_listed_and_their_cells_are_unchanged(directory):
    assert (directory / "out/upload.csv").read_text("utf-8") == EXPORT.format("10.00", "4.00", "")
    summary = read_page(directory, "summary")
    assert "visitor is not on the roster" in summary
    assert "No submission (1): Ng, Cy (3)" in summary
    assert "as excused (1): di" in summary
    assert "1 in recall: a stub is left returning 0.0." in summary


def test_a_run_with_nothing_new_writes_the_same_bytes(directory):
    before = read_outputs(directory)
    rerun()
    assert read_outputs(directory) == before


def test_a_total_is_not_uploaded_until_its_written_marks_are_given(directory):
    write_files(directory, {"a.csv": HEADER + "*,written:q1,10,\nann,written:q1,5,\n"})
    rerun("--adjustments", "a.csv")
    assert (directory / "out/upload.csv").read_text("utf-8") == EXPORT.format("7.50", "", "")
    assert read_gradebook(directory)["bo"]["notes"] == "Provisional: no written:q1."


def test_an_adjustment_stays_until_it_is_removed_from_the_file(directory):
    before = read_gradebook(directory)
    write_files(directory, {"a.csv": HEADER + "cy,total,6,Shown in class\n*,late_percent,5,\n"})
    rerun("--adjustments", "a.csv")
    (directory / "a.csv").unlink()
    rerun()
    assert read_totals(directory)["Ng, Cy (3)"] == 6
    assert "Shown in class" in read_page(directory, "feedback/Ng, Cy (3)")
    write_files(directory, {"a.csv": HEADER})
    rerun("--adjustments", "a.csv")
    assert read_gradebook(directory) == before


def test_a_typed_column_is_kept_and_a_typed_mark_is_not_overwritten(directory):
    path = directory / "out/gradebook.csv"
    header, *rows = path.read_text("utf-8").splitlines()
    path.write_text("\n".join([f"{header},tutor", *(f"{row},kim" for row in rows)]), "utf-8")
    rerun()
    assert read_gradebook(directory)["bo"]["tutor"] == "kim"
    path.write_text(path.read_text("utf-8").replace("bo,4,0,4", "bo,4,0,5"), "utf-8")
    with pytest.raises(UserError, match="total of bo is '5', not '4'.*--adjustments"):
        rerun()
    assert read_totals(directory)["bo"] == 5


def test_files_named_after_another_id_replace_that_student_s_row(directory):
    write_files(directory, {"2/evaluation.py": SOLVED})
    assert "earlier marks for bo" in run_grade(directory, "2", expected_status=2)
    run_grade(directory, "2", "class/ann", "--replace")
    assert read_totals(directory) == dict.fromkeys(["ann", "bo", "di", "visitor"], 10)


def test_no_cache_marks_an_unchanged_submission(directory):
    assert "Marked 1; unchanged 0" in run_grade(directory, "class/bo", "--no-cache", "--replace")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("class/ann --seed other --replace", "bo, di, visitor would keep marks from another"),
        ("--seed other", "--seed has no effect"),
        ("--roster out/upload.csv", "already an input"),
        ("--roster absent.csv", "Cannot read absent.csv"),
        ("--roster-column Exam", "0 assignment columns that match 'Exam'"),
        ("--adjustments export.csv", "must have the columns"),
        ("class/ann --jobs 0", "1 or more"),
        ("--out new", "no marks yet"),
        ("--out new class/ann --roster-column 6", "no effect without --roster"),
        ("--out new class/ann --labs 7", "Choose from: 3, 4"),
    ],
)
def test_a_mistaken_command_changes_nothing(directory, arguments, message):
    before = read_outputs(directory)
    with pytest.raises(UserError, match=message):
        rerun(*arguments.split())
    assert read_outputs(directory) == before
    assert not (directory / "new").exists()
