"""No output loses anyone's work, and no fault of the machine loses an output."""

import csv
import gzip
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pipeline.samples import FILES, ROOT, TINY, read_rows

from linklab.errors import MachineError
from linklab.execution.workers import map_tasks

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and signals")
RULES = "--classifier", "rules", "--blocking", "none"
FLAGS = ["--output", "--clusters", "--review", "--report", "--merged", "--save-model"]


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("target", ["b.csv", "t.csv"])
def test_a_data_file_outside_the_run_is_not_replaced(drive, flag, target):
    status, out, err = drive("a.csv", *RULES, flag, target)
    assert (status, out) == (2, "") and target in err
    assert Path(target).read_text("utf-8") == FILES[target]


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
@pytest.mark.parametrize("flag", FLAGS[:3])
def test_an_output_replaces_an_empty_file_or_its_own_kind(drive, flag, name):
    Path(name).touch()
    assert [drive(*TINY, *RULES, flag, name)[0] for _ in range(2)] == [0, 0]
    content = Path(name).read_bytes()
    assert b"_" in (gzip.decompress(content) if name.endswith("gz") else content)
    assert {drive(*TINY, *RULES, other, name)[0] for other in FLAGS if other != flag} == {2}
    assert Path(name).read_bytes() == content


def test_an_unwritable_directory_is_found_before_the_work(drive, monkeypatch):
    def deny(**_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("tempfile.TemporaryFile", deny)
    status, out, err = drive(*TINY, "--output", "links.csv")
    assert (status, out) == (2, "") and "links.csv: Permission denied" in err


@pytest.mark.parametrize("separator", ",;")
def test_a_review_file_keeps_its_answers(drive, separator):
    review = *TINY, "--blocking", "none", "--classifier", "probabilistic", "--review", "r.csv"
    assert drive(*review, "--lower", 0, "--threshold", 1)[0] == 0
    rows = [row | {"comment": ""} for row in read_rows("r.csv")]
    rows[1] |= {"match": "no"}
    rows[2] |= {"comment": "ask Zoë"}
    with open("r.csv", "w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(rows)

    assert drive(*review, "--lower", 0, "--threshold", 1)[0] == 0
    assert read_rows("r.csv") == rows
    assert drive(*review, "--lower", 0.5)[0] == 0  # no pair is a potential match any more
    assert read_rows("r.csv") == rows[1:3]
    assert drive(*TINY, *RULES, "--review", "r.csv", "--labels", "r.csv")[0] == 0
    assert read_rows("r.csv") == rows[1:3]


@on_linux
@pytest.mark.parametrize("is_full", [False, True])
def test_files_are_written_whatever_becomes_of_standard_output(directory, is_full):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open("/dev/full" if is_full else write_end, "wb") as output:
        command = [sys.executable, ROOT / "recordLinkage.py", *TINY, "--output", "links.csv"]
        done = subprocess.run(command, stdout=output, stderr=subprocess.PIPE, text=True)
    assert len(read_rows("links.csv")) == 3
    assert (done.returncode, len(done.stderr.splitlines())) == ((2, 1) if is_full else (0, 0))


@on_linux
def test_ctrl_c_during_the_imports_is_one_line(directory):
    Path("numpy.py").write_text("raise KeyboardInterrupt", "utf-8")
    environment = os.environ | {"PYTHONPATH": f"{directory}:{ROOT}"}
    for command in [ROOT / "recordLinkage.py"], ["-m", "linklab", "link"]:
        done = subprocess.run([sys.executable, *command], env=environment, capture_output=True)
        assert done.stderr == b"Stopped.\n" and done.returncode in (130, -2)


@on_linux
def test_a_killed_worker_is_retried_and_finished_work_is_kept(directory):
    if pytest.importorskip("joblib").cpu_count() < 2:
        pytest.skip("needs two cores")

    def square(number, log, is_always_killed):
        with open(log, "a", encoding="utf-8") as file:
            file.write(f"{number}\n")
        if number == 7 and (is_always_killed or Path(log).read_text("utf-8").count("7") == 1):
            os.kill(os.getpid(), 9)
        return number**2

    results = map_tasks(square, [(n, directory / "log", False) for n in range(8)], 2)
    assert sorted(results) == [(n, n**2) for n in range(8)]
    calls = Path("log").read_text("utf-8").split()
    assert calls.count("7") >= 2 and len(calls) < 16
    with pytest.raises(MachineError, match="killed 3 times"):
        list(map_tasks(square, [(7, directory / "log", True)], 2))


def test_a_clerk_sees_the_values_as_their_file_spelled_them(drive):
    Path("b.csv").write_text(
        FILES["b.csv"].replace(
            "B1,mira,jo,smith,f,5/1/1981,1 oak st", "B1,Míra,jo,smith,f,1981-01-05,77 mew wy"
        ),
        "utf-8",
    )
    assert drive(*TINY, *RULES, "--review", "r.csv")[0] == 0
    (row,) = read_rows("r.csv")
    assert (row["first_name_a"], row["first_name_b"]) == ("mira", "Míra")
    assert row["birth_date_b"] == "1981-01-05"
