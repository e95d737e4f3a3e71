"""`linklab grade` loses no marks to a regrade, a closed pipe, Ctrl-C or a fault of the machine."""

import os
import signal
import time
from contextlib import chdir

import pytest
from semester.commands import (
    PRECISION,
    SOLVED,
    read_gradebook,
    read_page,
    read_totals,
    run_grade,
    start_grade,
    write_class,
    write_files,
)

from linklab.errors import UserError
from linklab.tutor import grade

CLASS = "class/*", "--marks", "marks.toml"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals or resource limits")


def add_one_time_statement(flag_path, statement):
    """Return a solution that runs `statement` only while the file `flag_path` is absent."""
    return f"""\
def precision(m):
    import os, time
    if not os.path.exists({str(flag_path)!r}):
        open({str(flag_path)!r}, "w").close()
        {statement}
""" + SOLVED.partition("\n")[2]


def test_a_regrade_of_one_student_keeps_the_other_rows_of_a_released_gradebook(tmp_path):
    write_class(tmp_path, ann=SOLVED)
    # As version 0.1.0 wrote it, with a column and a total that the tutor typed in afterwards.
    gradebook = "student,precision,recall,total,tutor\n'=bo,4,0,4.5,kim\nann,4,0,4,lee\n"
    write_files(tmp_path, {"out/gradebook.csv": gradebook})
    write_files(tmp_path, {"out/feedback/=bo.html": "<title>Marks for =bo</title>"})
    assert "--replace" in run_grade(tmp_path, *CLASS, expected_status=2)
    with chdir(tmp_path), pytest.raises(UserError, match="=bo would keep marks from another"):
        grade.main(["class/ann", "--out", "out", "--labs", "4", "--replace"])
    assert (tmp_path / "out/gradebook.csv").read_text("utf-8") == gradebook

    run_grade(tmp_path, *CLASS, "--replace")
    assert read_gradebook(tmp_path) == {
        "'=bo": {"precision": "4", "recall": "0", "total": "4.5", "tutor": "kim"},
        "ann": {"precision": "4", "recall": "6", "total": "10", "tutor": "lee"},
    }
    assert read_page(tmp_path, "feedback/=bo") == "Marks for =bo"


@posix_only
def test_a_killed_process_is_retried_and_a_closed_pipe_loses_no_output(tmp_path):
    killed = add_one_time_statement(tmp_path / "flag", "os.kill(os.getpid(), 9)")
    markup = "def precision(m):\n    return '<b>\\udc80'\n"
    write_class(tmp_path, ann=PRECISION, bo=killed, **{"cy&": markup})
    with start_grade(tmp_path, *CLASS) as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert (tmp_path / "flag").exists()
    assert read_totals(tmp_path) == {"ann": 4, "bo": 10, "cy&": 0}
    page = (tmp_path / "out/feedback/cy&.html").read_text("utf-8")
    assert "cy&amp;: 0 / 10" in page and "&lt;b&gt;" in page and "<b>" not in page


@posix_only
def test_ctrl_c_prints_one_line_and_the_run_resumes(tmp_path):
    write_class(tmp_path, ann=SOLVED, bo=add_one_time_statement(tmp_path / "flag", "time.sleep(4)"))
    process = start_grade(
        tmp_path,
        *CLASS,
        "--jobs=1",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "flag").exists():
        assert process.poll() is None
        time.sleep(0.05)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("Stopped.\n", 130)
    assert read_totals(tmp_path) == {"ann": 10}
    assert "Marked 1; unchanged 1;" in run_grade(tmp_path, *CLASS)
    assert read_totals(tmp_path) == {"ann": 10, "bo": 10}


@posix_only
def test_a_full_disk_stops_the_run_and_is_no_mark(tmp_path):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    write_class(tmp_path, ann=SOLVED, bo=SOLVED, cy=SOLVED)
    write_files(tmp_path, {"class/bo/data.csv": bytes(3 << 20)})
    error = run_grade(tmp_path, *CLASS, "--jobs=1", expected_status=2, preexec_fn=limit_file_size)
    assert "mark bo." in error and "temporary disk at" in error and error.count("\n") == 1
    assert read_totals(tmp_path) == {"ann": 10, "cy": 10}


@pytest.mark.parametrize("name", ["gradebook.csv", "feedback/ann.html"])
def test_a_file_of_another_kind_is_not_replaced(tmp_path, name):
    write_class(tmp_path, ann=SOLVED)
    write_files(tmp_path, {f"out/{name}": "rec_id,name\n1,ann\n"})
    with chdir(tmp_path), pytest.raises(UserError, match=name.rpartition("/")[2]):
        grade.main([*CLASS, "--out", "out", "--replace"])
    assert [path.name for path in (tmp_path / "out").rglob("*.*")] == [name.rpartition("/")[2]]
    assert (tmp_path / "out" / name).read_text("utf-8") == "rec_id,name\n1,ann\n"
