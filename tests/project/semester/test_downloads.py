"""Downloads are split into students, as they come or unzipped."""

from contextlib import ExitStack

import pytest
from semester.classes import make_zip
from semester.commands import SOLVED, write_files

from linklab.errors import UserError
from linklab.tutor.semester.downloads import expand_patterns, find_submissions

CANVAS = {
    "leeann_1234_5678_comparison.py": "1",
    "leeann_1234_5677_my_notes_2_3.txt": "2",
    "kimjo_LATE_1235_5679_comparison-1.py": "3",
    "núñezjosé_1236_text.html": "4",
}
CANVAS_STUDENTS = {
    "leeann_1234": {"comparison.py": b"1", "my_notes_2_3.txt": b"2"},
    "kimjo_1235": {"comparison-1.py": b"3"},
    "núñezjosé_1236": {"online-text.html": b"4"},
}
MOODLE_STUDENTS = {
    "Ann Lee_1234": {"comparison.py": b"1", "onlinetext.html": b"2"},
    "Ann Lee_1235": {"comparison.py": b"3"},
    ". Sukarno_7": {"comparison.py": b"4"},
}


def make_moodle_files(separator):
    plugins = {"comparison.py": "file", "onlinetext.html": "onlinetext"}
    return {
        f"{student}_assignsubmission_{plugins[name]}{separator}{name}": text
        for student, files in MOODLE_STUDENTS.items()
        for name, text in files.items()
    }


def find_files(directory, *patterns):
    paths = expand_patterns([str(directory / pattern) for pattern in patterns], directory / "out")
    with ExitStack() as stack:
        return {
            each.student.key: {str(entry.path): entry.read() for entry in each.entries}
            for each in find_submissions(paths, (), stack, [])
        }


@pytest.mark.parametrize("argument", ["class.zip", "rezipped.zip", "class", "class/*"])
@pytest.mark.parametrize(
    ("files", "expected"),
    [(CANVAS, CANVAS_STUDENTS)]
    + [(make_moodle_files(s), MOODLE_STUDENTS) for s in ("/", "_/", "_")],
    ids=["canvas", "moodle", "moodle-3", "moodle-flat"],
)
def test_a_download_gives_each_student_their_files(tmp_path, files, expected, argument):
    wrapped = {f"class/{name}": content for name, content in files.items()}
    clutter = {"__MACOSX/class/._x": "", "class/.DS_Store": ""}
    zips = {"class.zip": make_zip(files), "rezipped.zip": make_zip(wrapped | clutter)}
    write_files(tmp_path, wrapped | zips)
    assert find_files(tmp_path, argument) == expected


def test_the_later_of_two_downloads_counts(tmp_path):
    second = make_zip({"smithann_LATE_1234_9000_comparison-1.py": "5"})  # she changed her name
    write_files(tmp_path, {"first.zip": make_zip(CANVAS), "second.zip": second})
    found = find_files(tmp_path, "first.zip", "second.zip")
    assert found["smithann_1234"] == {"comparison-1.py": b"5"}
    assert len(found) == 3


def test_plain_names_that_resemble_canvas_s_are_not_split_or_merged(tmp_path):
    files = {"u1/evaluation.py": "", "u1/run_1_2_a.csv": "", "u1/run_2_2_a.csv": ""}
    write_files(tmp_path, files | {"u2_2027_03_lab.zip": "", "u3_2027_03_lab.zip": ""})
    assert find_files(tmp_path, "*").keys() == {"u1", "u2_2027_03_lab", "u3_2027_03_lab"}


@pytest.mark.parametrize(
    ("names", "expected"), [("ann bo cy", "ann bo cy"), ("lab3 lab4 lab5", "class")]
)
def test_a_lone_directory_of_students_is_a_class(tmp_path, names, expected):
    write_files(tmp_path, {f"class/{name}/evaluation.py": SOLVED for name in names.split()})
    assert list(find_files(tmp_path, "class")) == expected.split()


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("cut.zip", "Download it again"), ("nobody", "no directory or zip"), ("[Aa]*", "both named")],
)
def test_a_mistaken_argument_is_explained(tmp_path, pattern, message):
    write_files(tmp_path, {"cut.zip": make_zip(CANVAS)[:-40], "ann/a.py": "", "Ann.zip": ""})
    with pytest.raises(UserError, match=message):
        find_files(tmp_path, pattern)
