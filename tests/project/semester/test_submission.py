"""The right files are taken from one student's work, however it is named and packed."""

import pytest
from semester.classes import make_zip
from semester.commands import PRECISION, SOLVED, write_files

from linklab.tutor.submission import copy_submission

MODULES = "comparison.py", "evaluation.py"
DICE = "def dice_comp(a, b):\n    return 1\n"
BLANK = "def precision(m):\n    '''Doc.'''\n\n    raise NotWrittenError('precision')\n"


def copy_files(tmp_path, files):
    """Return the files of the copy, and the notes as one text."""
    write_files(tmp_path / "student", files)
    notes = copy_submission(tmp_path / "student", tmp_path / "copy", MODULES)
    paths = [path for path in (tmp_path / "copy").rglob("*") if path.is_file()]
    copied = {p.relative_to(tmp_path / "copy").as_posix(): p.read_text("utf-8") for p in paths}
    return copied, " ".join(notes)


@pytest.mark.parametrize(
    "name",
    [
        "Evaluation.py",
        "EVALUATION.PY",
        "evaluation-1.py",
        "evaluation (2).py",
        "evaluation copy.py",
        "evaluation.py.txt",
        "evaluation.py.py",
        "evaluation.txt",
        "u123_evaluation_final.py",
        "lab6.py",
    ],
)
def test_a_module_under_another_name_is_taken_and_reported(tmp_path, name):
    copied, notes = copy_files(tmp_path, {name: SOLVED})
    assert copied["evaluation.py"] == SOLVED
    assert notes == f"Took {name} as evaluation.py."


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"evaluation.py": BLANK, "labs/evaluation.py": SOLVED}, "more tasks written"),
        ({"evaluation.py": PRECISION, "evaluation (1).py": SOLVED}, "more tasks written"),
        ({"lab3/evaluation.py": BLANK, "lab6/evaluation.py": SOLVED}, "more tasks written"),
        (
            {
                "evaluation.py": SOLVED + "#",
                "labs/evaluation.py": SOLVED,
                "labs/comparison.py": DICE,
            },
            "the most modules",
        ),
        (
            {"evaluation.py": SOLVED, "a.zip": make_zip({"evaluation.py": SOLVED + "#"})},
            "outside the zip",
        ),
        ({"evaluation.py": SOLVED, "evaluation-1.py": SOLVED + "#"}, "exact name"),
        ({"evaluation.py": SOLVED, "old/evaluation.py": SOLVED + "#"}, "less deeply nested"),
        ({"evaluation-10.py": SOLVED, "evaluation-9.py": SOLVED + "#"}, "higher copy number"),
    ],
)
def test_a_choice_between_versions_is_explained(tmp_path, files, reason):
    copied, notes = copy_files(tmp_path, files)
    assert copied["evaluation.py"] == SOLVED
    assert reason in notes


def test_a_zip_beside_a_loose_module_is_combined_with_it(tmp_path):
    archive = make_zip(
        {"labs/comparison.py": DICE, "labs/data/a.csv": "1", "labs/evaluation.py": BLANK}
    )
    copied, _ = copy_files(
        tmp_path, {"work.zip": archive, "evaluation.py": SOLVED, "util-1.py": "2"}
    )
    assert copied == {
        "comparison.py": DICE,
        "evaluation.py": SOLVED,
        "data/a.csv": "1",
        "util.py": "2",
    }


def test_the_package_and_the_tests_are_nobody_s_work(tmp_path):
    files = dict.fromkeys(["__init__.py", "reference/evaluation.py", "core/comparison.py"], SOLVED)
    files = {f"linklab/linklab/{name}": text for name, text in files.items()}
    files |= {"linklab/tests/evaluation.py": SOLVED, "linklab/evaluation.py": BLANK}
    assert copy_files(tmp_path, files) == ({"evaluation.py": BLANK}, "")


def test_a_windows_1252_comment_is_converted(tmp_path):
    copied, notes = copy_files(tmp_path, {"evaluation.py": (SOLVED + "# Zoë’s").encode("cp1252")})
    assert copied == {"evaluation.py": SOLVED + "# Zoë’s"}
    assert "Windows-1252" in notes


def nest_zips(depth):
    return make_zip({"a.zip": nest_zips(depth - 1)} if depth > 1 else {"evaluation.py": SOLVED})


def test_zips_in_zips_are_opened(tmp_path):
    assert copy_files(tmp_path, {"a.zip": nest_zips(3)}) == ({"evaluation.py": SOLVED}, "")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (nest_zips(4), "nested more than 3 deep"),
        (make_zip({"a/" * 1500 + "evaluation.py": ""}), "nested more than 40 deep"),
        (nest_zips(1)[:-30], "corrupt"),
        (nest_zips(1)[:50] + bytes(9) + nest_zips(1)[59:], "corrupt"),
        (make_zip({"evaluation.py": bytes(2 << 20)}), "limit of 1 MB"),
        (make_zip({"report.pdf": ""}), "The files are: report.pdf"),
    ],
    ids=["zips", "directories", "truncated", "damaged", "large", "irrelevant"],
)
def test_an_unusable_zip_gets_a_note(tmp_path, content, reason):
    copied, notes = copy_files(tmp_path, {"a.zip": content})
    assert copied == {}
    assert reason in notes and "Found none of" in notes


def test_a_zip_cannot_write_outside_its_copy_or_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("linklab.tutor.submission.MAX_BYTES", 100)
    files = {
        "w\\evaluation.py": SOLVED,
        "w/../../x.py": "2",
        "/w/b.txt": "3",
        "w/big.csv": "4" * 101,
    }
    copied, notes = copy_files(tmp_path, {"s.zip": make_zip(files | {"w/" + "n" * 300: "5"})})
    assert copied == {"evaluation.py": SOLVED, "b.txt": "3"}
    assert not list(tmp_path.rglob("x.py"))
    assert "past the limit" in notes
