"""The assignment is marked by running the student's own driver on unseen files."""

import csv
import json
from dataclasses import replace

import pytest
from tutor.helpers import get_feedback, run_linklab, run_python

from linklab.errors import UserError
from linklab.io.truth import read_pairs
from linklab.tutor import assign, course, skeleton
from linklab.tutor.examiner import open_examiner

LAB_SCHEME = course.read_course_scheme(course.TESTS / "marks.toml")
BLANK = skeleton.build_flat_modules(LAB_SCHEME, ())
SOLVED = skeleton.build_flat_modules(LAB_SCHEME, range(10))
TUNED = """
blocking = "simple:birth_date+phonetic:last_name+phonetic:first_name+simple:street_address"
comparisons = [(comparison.dice_comp, c) for c in ("first_name", "last_name", "street_address")]
comparisons += [(comparison.date_comp, "birth_date"), (comparison.email_comp, "email")]
classifier, threshold, clustering, output = "threshold", 0.5, "greedy", "C:/no such/links.csv"
"""


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    directory = tmp_path_factory.mktemp("assignment")
    (directory / "class.csv").write_text("u1\n", encoding="utf-8")
    flags = ["--seed", "a long secret phrase", "--records", "300", "--out", str(directory)]
    assign.main([str(directory / "class.csv"), *flags])
    return directory


@pytest.fixture(scope="module")
def examiner(assignment):
    with open_examiner(course.read_course_scheme(assignment / "marks.toml"), "0") as examiner:
        yield examiner


def write_work(directory, modules, settings="", **appended):
    """Write the modules, with lines added to MySettings and source appended to modules."""
    files = {
        name: source + appended.get(name[:-3], "").encode() for name, source in modules.items()
    }
    lines = "".join(f"    {line}\n" for line in settings.strip().splitlines())
    driver = files["recordLinkage.py"].decode()
    files["recordLinkage.py"] = driver.replace(
        "\n\ndef run_steps", lines + "def run_steps"
    ).encode()
    course.write_files(directory, files)
    return directory


def test_the_blank_skeleton_earns_nothing_even_with_auto(examiner, tmp_path):
    result = examiner.mark(write_work(tmp_path, BLANK, "auto = True"))
    assert result.marks[0].earned == 0
    assert result.notes[0].startswith(f"F {examiner.baseline:.4f}")
    assert "turned off" in result.notes[1]


def test_the_mark_follows_the_student_s_settings_and_functions(examiner, tmp_path):
    broken = "\ndef dice_comp(val1, val2):\n    return 0.0\n"
    tuned, untuned, wrong = (
        examiner.mark(directory).marks[0].earned
        for directory in (
            write_work(tmp_path / "tuned", SOLVED, TUNED),
            write_work(tmp_path / "untuned", SOLVED),
            write_work(tmp_path / "wrong", SOLVED, TUNED, comparison=broken),
        )
    )
    assert 100 >= tuned > untuned > 0 and tuned > wrong


def test_the_mark_is_the_f_measure_scaled_from_baseline_to_target(examiner, tmp_path):
    # With 50 of the 150 matches and no other link, F = 2 * 50 / (50 + 150) = 0.5.
    links = sorted(examiner.truth)[:50]
    settings = (
        f"from types import SimpleNamespace as N\nSTEPS = N(run=lambda *a, **k: N(links={links}))"
    )
    write_work(tmp_path, BLANK, recordLinkage=settings)
    rules = replace(examiner.rules, target=0.9)
    result = replace(examiner, baseline=0.1, rules=rules).mark(tmp_path)
    assert result.marks[0].earned == 50
    assert result.notes == ["F 0.5000 (precision 1.0000, recall 0.3333)."]


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        ('classifier = "probabilistic"', "BarredError: linklab.models"),
        ('comparisons = "fast"', "BarredError: linklab.fast"),
        ('blocking = "keys:last_name"', "BarredError: linklab.indexing.shared_keys"),
        ('import rapidfuzz\ncomparisons = [(rapidfuzz.fuzz.ratio, "email")]', "BarredError: rapid"),
        ('blocking = "phonetic"', "phoneticBlocking is not yet written"),
    ],
)
def test_shipped_models_and_libraries_earn_nothing(examiner, tmp_path, settings, text):
    result = examiner.mark(write_work(tmp_path, BLANK, settings))
    assert result.marks[0].earned == 0
    assert text in get_feedback(result)


def test_a_run_past_the_timeout_earns_nothing(examiner, tmp_path):
    write_work(tmp_path, BLANK, "while True: pass")
    result = replace(examiner, scheme=replace(examiner.scheme, seconds=1)).mark(tmp_path)
    assert (result.marks[0].earned, result.notes) == (0, ["no answer after 1 s"])


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({"links.csv": b"r1,r2\n"}, "no recordLinkage.py"),
        ({"recordLinkage.py": b"from linklab.run import Run\n"}, "linklab score"),
        ({"recordLinkage.py": b"print('my own script')\n"}, "must define MySettings"),
    ],
)
def test_a_submission_without_a_current_driver_is_explained(examiner, tmp_path, files, text):
    course.write_files(tmp_path, files)
    assert text in examiner.mark(tmp_path).notes[0]


def test_the_unseen_files_and_the_sample_are_not_the_student_s_own(assignment, examiner):
    directory = assignment / "students/u1"
    files = examiner.files[0], directory / "A.csv", directory / "sample-A.csv"
    assert len({file.read_bytes() for file in files}) == 3
    assert examiner.truth != read_pairs(assignment / "truth/u1.csv")
    assert not list(examiner.scratch_directory.glob("*truth*"))


def test_the_task_sheet_s_sample_links_and_its_rules_are_those_of_the_marks_file(assignment):
    directory = assignment / "students/u1"
    sheet = (directory / "task-sheet.md").read_text(encoding="utf-8")
    assert "300 seconds and 2048 MB" in sheet and "to 100 for 0.95 or more" in sheet
    a, b, truth = (directory / f"sample-{name}.csv" for name in ("A", "B", "truth"))
    result = json.loads(run_python("recordLinkage.py", a, b, "--truth", truth, "--json").stdout)
    assert result["measures"]["precision"] > 0.9


def test_the_assignment_s_marks_file_is_never_handed_out(assignment, tmp_path):
    with pytest.raises(UserError, match="assignment's marks file"):
        skeleton.main([str(tmp_path), "--marks", str(assignment / "marks.toml")])


def test_grade_marks_the_assignment(assignment, tmp_path):
    work = write_work(tmp_path / "u1", SOLVED, TUNED)
    run_linklab("grade", work, "--marks", assignment / "marks.toml", "--out", tmp_path / "out")
    (row,) = csv.DictReader((tmp_path / "out/gradebook.csv").read_text("utf-8-sig").splitlines())
    assert 80 < float(row["assignment"]) == float(row["total"])
