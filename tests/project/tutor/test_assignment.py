"""`linklab assign` and `linklab score`."""

import csv
import hashlib
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from tutor.helpers import ROOT

from linklab.errors import UserError
from linklab.tutor import assign, score

SEED = "a long secret phrase"


def write_file(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8")
    return str(file)


@pytest.fixture
def score_texts(tmp_path, capsys):
    def score_texts(links, truth, *flags):
        files = write_file(tmp_path / "links.csv", links), write_file(tmp_path / "truth.csv", truth)
        score.main([*files, "--json", *flags])
        return json.loads(capsys.readouterr().out)

    return score_texts


@pytest.mark.parametrize(
    "links",
    [
        ",0,1\n0,a1,b1\n1,a2,b3\n",
        "0,1\na1,b1\na2,b3\n",
        "a1, b1\na2, b3\n",
        "id_a,id_b,score\nA1,B1,0.9\nA2,B3,0.8\nA1,B1,0.9\n",
    ],
)
def test_score_counts_and_measures(score_texts, links):
    assert score_texts(links, "a1,b1\na2,b2\na3,b3\na4,b4\n") == {
        "links": 2,
        "tp": 1,
        "fp": 1,
        "fn": 3,
        "precision": 0.5,
        "recall": 0.25,
        "fmeasure": 0.333333,
        "note": "",
    }


def test_swapped_columns_are_refused_unless_the_ids_are_from_one_file(score_texts):
    with pytest.raises(UserError, match="2 of 2 links are true with their columns swapped"):
        score_texts("b1,a1\nb2,a2\n", "a1,b1\na2,b2\n")
    assert score_texts("b1,a1\nb2,a2\na1,b1\n", "a1,b1\na2,b2\n", "--one-file")["fmeasure"] == 1


def test_links_from_other_files_are_never_a_silent_zero(score_texts):
    assert "same files" in score_texts("x1,y1\n", "a1,b1\n")["note"]


def test_entity_truth_says_nothing_of_two_unlabelled_records(score_texts):
    truth = "rec_id,entity_id\nr1,e1\nr2,e1\nr3,e1\nr4,\nr5,\n"
    result = score_texts("r2,r1\nr4,r5\nr3,r4\n", truth)
    assert [result[count] for count in ("tp", "fp", "fn")] == [1, 1, 2]


def run_assign(directory, class_list, seed=SEED, *options):
    flags = ["--seed", seed, "--out", str(directory), "--records", "20", "--jobs", "1"]
    assign.main([write_file(directory / "class.csv", class_list), *flags, *options])
    files = [*directory.glob("students/*/*"), *directory.glob("truth/*")]
    return {file.relative_to(directory).as_posix(): file.read_bytes() for file in files}


def test_a_student_s_files_depend_on_the_seed_and_their_id_alone(tmp_path):
    both = run_assign(tmp_path / "both", "Name,Student ID\nMira Lee,u1\nOren Li,u2\n")
    alone = run_assign(tmp_path / "alone", "u2,\n")
    names = ["A.csv", "B.csv", "sample-A.csv", "sample-B.csv", "sample-truth.csv", "task-sheet.md"]
    assert sorted(alone) == [*(f"students/u2/{name}" for name in names), "truth/u2.csv"]
    assert alone.items() < both.items()
    assert both["students/u1/A.csv"] != both["students/u2/A.csv"]
    assert run_assign(tmp_path / "both", "u3\nu2\n").items() > both.items()  # a late enrolment
    with pytest.raises(UserError, match="holds different data"):
        run_assign(tmp_path / "both", "u1\n", SEED + "!")


@pytest.mark.parametrize(
    ("class_list", "seed", "error"),
    [
        ("u1\nU1\n", SEED, "line 2: 'U1' is also on line 1"),
        ("student\n../u1\n", SEED, "cannot name a directory"),
        ("student\nnul\n", SEED, "cannot name a directory"),
        ("name,email\nMira,m@example.org\n", SEED, "--column"),
        ("Mira Lee,u1\nOren Li,u2\n", SEED, "--column"),
        ("student\n", SEED, "no students"),
        ("u1\n", "2027", "could guess"),
    ],
)
def test_a_bad_class_list_or_seed_writes_nothing(tmp_path, class_list, seed, error):
    with pytest.raises(UserError, match=error):
        run_assign(tmp_path, class_list, seed)
    assert [path.name for path in tmp_path.iterdir()] == ["class.csv"]


@pytest.mark.parametrize(
    "header", ["", "student\n", "Student ID\n", "Login name\n", "uid\n", "Class of 2027\nid\n"]
)
def test_the_first_student_is_not_taken_for_a_header(tmp_path, header):
    class_list = Path(write_file(tmp_path / "class.csv", header + "jsmith\njsmith2\nalee3\n"))
    assert assign.read_class_list(class_list, None, None) == ["jsmith", "jsmith2", "alee3"]


@pytest.mark.parametrize(
    "options", [["--records", "30"], ["--dirt", "clean"], ["--seed", 12 * "x"]]
)
@pytest.mark.parametrize("class_list", ["u0\nu1\n", "u0\n"])
@pytest.mark.parametrize("conflict", ["marks.toml", "A.csv"])
def test_a_late_enrolment_with_other_settings_writes_nothing(
    tmp_path, class_list, options, conflict
):
    run_assign(tmp_path, "u1\n")
    if conflict == "A.csv":
        (tmp_path / "marks.toml").unlink()  # version 0.1.0 wrote none
    before = set(tmp_path.rglob("*"))
    with pytest.raises(UserError, match=f"{conflict} holds different data. Give the --seed"):
        run_assign(tmp_path, class_list, SEED, *options)
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("posting_row", ["", ",,,,,Manual Posting\n"])
def test_a_canvas_export_is_a_class_list(tmp_path, posting_row):
    text = f"Student,ID,SIS User ID,SIS Login ID,Section,Lab 3 (71)\n{posting_row}"
    text += (
        '    Points Possible,,,,,24.00\n"Lee, Ann",1234,u1,alee,S1,\n"Student, Test",99,,ab3,S1,\n'
    )
    class_list = Path(write_file(tmp_path / "class.csv", text))
    assert assign.read_class_list(class_list, None, None) == ["1234"]
    assert assign.read_class_list(class_list, "SIS User ID", None) == ["u1"]


def test_a_tutor_s_edits_survive_a_late_enrolment(tmp_path, capsys):
    run_assign(tmp_path, "u1\n")
    marks_file, sheet = tmp_path / "marks.toml", tmp_path / "students/u1/task-sheet.md"
    marks_file.write_bytes(marks_file.read_bytes().replace(b"seconds = 300", b"seconds = 90"))
    sheet.write_bytes(b"My own sheet")
    files = run_assign(tmp_path, "u1\nu2\n")
    assert b"90 seconds" in files["students/u2/task-sheet.md"]
    assert sheet.read_bytes() == b"My own sheet"
    assert "were kept" in capsys.readouterr().out


def test_assigned_files_have_the_bytes_of_version_0_1_0(tmp_path):
    files = run_assign(tmp_path, "u1\n")
    content = b"".join(
        files[name] for name in ("students/u1/A.csv", "students/u1/B.csv", "truth/u1.csv")
    )
    assert hashlib.sha256(content).hexdigest()[:16] == "76b379a14f31ac26"


def test_assign_survives_a_killed_worker(tmp_path):
    class_list = write_file(tmp_path / "class.csv", "".join(f"u{n}\n" for n in range(8)))
    flags = ["--seed", SEED, "--out", tmp_path, "--records", "700", "--jobs", "2"]
    command = [sys.executable, "-m", "linklab", "assign", class_list, *flags]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        workers = [child for child in children if "tracker" not in " ".join(child.cmdline())]
        if not workers:
            pytest.skip("there are no workers on one core")
        workers[-1].kill()
        process.communicate()
    assert process.returncode == 0
    assert len([*tmp_path.glob("students/*/[AB].csv"), *tmp_path.glob("truth/u?.csv")]) == 24
    assert not list(tmp_path.rglob(".*"))


def test_one_file_is_an_error_for_a_class(tmp_path):
    with pytest.raises(UserError, match="--one-file"):
        score.main([str(tmp_path), str(tmp_path), "--one-file"])


def test_scores_replace_only_earlier_scores(tmp_path):
    links, truth = (write_file(tmp_path / name, "a1,b1\n") for name in ("l.csv", "t.csv"))
    for _ in range(2):
        score.main([links, truth, "--out", str(tmp_path / "scores.csv")])
    for name in truth, write_file(tmp_path / "B.csv", "rec_id,name\nb1,ann\n"):
        before = Path(name).read_bytes()
        with pytest.raises(UserError, match=Path(name).name):
            score.main([links, truth, "--out", name])
        assert Path(name).read_bytes() == before


def test_a_class_is_scored_whatever_some_hand_in(tmp_path):
    files = run_assign(tmp_path, "u1\nu2\nu3\nu4\n")
    write_file(tmp_path / "in/U1.csv", files["truth/u1.csv"].decode())
    write_file(tmp_path / "in/u2/links.csv", "\n".join(files["truth/u2.csv"].decode().split()[:5]))
    write_file(tmp_path / "in/u2/sample-A.csv", "rec_id,name\nr1,ann\n")
    write_file(tmp_path / "in/u3.csv", 'r01,"r22\n')
    write_file(tmp_path / "in/u9.csv", "r01,r22\n")
    score.main([str(tmp_path / "in"), str(tmp_path / "truth"), "--out", str(tmp_path / "s.csv")])
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text(encoding="utf-8").splitlines()))
    recalls = {row["student"]: row["recall"] for row in rows}
    assert recalls == {"u1": "1.0", "u2": "0.5", "u3": "", "u4": "", "u9": ""}
    assert "never closed" in rows[2]["note"]
    assert [row["note"] for row in rows[3:]] == ["No file.", "No truth file has this name."]
