"""Marking code that misbehaves, on a machine that misbehaves."""

import errno
import os
import sys
import tempfile
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import psutil
import pytest
from tutor.helpers import LOOPS, ROOT, get_earned, get_feedback, prepend_to_task, write_submission

from linklab.errors import MachineError, UserError
from linklab.tutor import course
from linklab.tutor.examiner import compute_fingerprint, open_examiner

MARKS = """
seconds = 2
barred = ["linklab.fast", "linklab.dates", "rapidfuzz"]
[tasks]
jaccard_comp = { lab = 4, marks = 5 }
edit_dist_sim_comp = { lab = 4, marks = 5, extension = true }
precision = { lab = 6, marks = 5 }
recall = { lab = 6, marks = 5 }
"""
TASKS = ["jaccard_comp", "edit_dist_sim_comp", "precision", "recall"]
EVALUATION_TASKS = ["precision", "recall"]
FAST = "from linklab import fast\nfrom rapidfuzz.distance import Levenshtein\n"
SOLUTION = f"""
import runpy
precision = runpy.run_path({str(ROOT / "evaluation.py")!r})["precision"]
"""
OWN_STDOUT = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8')\n"
HARD_CODED = "return {60: 0.75, 1: 1 / 3}.get(confusion_matrix[0], 0)"
LEAKS_ARGUMENTS = """
SEEN = []
def precision(m):
    SEEN.append(m)
    print("seen", SEEN)
    if m[3] not in (880, 9):
        raise ValueError(SEEN)
    return m[0] / (m[0] + m[1])
"""


def edit_precision(*lines):
    return {"evaluation": prepend_to_task("precision", *lines)}


# name: (changed modules, the tasks that earn nothing, words of the feedback)
CODE = {
    "loop": (edit_precision("while True: pass"), ["precision"], "no answer after 2 s"),
    "exit": (edit_precision("raise SystemExit(0)"), ["precision"], "exit() ends"),
    "hard-exit": (edit_precision("import os; os._exit(0)"), ["precision"], "Python stopped"),
    "input": (edit_precision("input('Matrix? ')"), ["precision"], "keyboard"),
    "recursion": (edit_precision("precision(0)"), ["precision"], "RecursionError"),
    "huge": (edit_precision("return 'x' * 10**7"), ["precision"], "far too large"),
    "nan": (edit_precision("return float('nan')"), ["precision"], "nan"),
    "markup": (edit_precision("return '<b>\\udc80'"), ["precision"], "'<b>\\udc80'"),
    "endless-output": (edit_precision("while True: print('x' * 999)"), ["precision"], "never ends"),
    "much-output": (
        edit_precision("print('x' * 10**7)", "import os; os.write(1, b'{}\\n')"),
        [],
        "",
    ),
    "writes-file": (edit_precision("open('comparison.py', 'a').write('# edited')"), [], ""),
    "environment": (edit_precision("import os; assert 'TUTOR_SECRET' not in os.environ"), [], ""),
    "hard-coded": (edit_precision(HARD_CODED), ["precision"], "on others of this kind"),
    "leaks-arguments": (
        {"evaluation": LOOPS + LEAKS_ARGUMENTS},
        ["precision"],
        "raises an error on others",
    ),
    "syntax": ({"evaluation": "def precision(:\n"}, EVALUATION_TASKS, "evaluation.py, line 1"),
    "top-exit": ({"evaluation": LOOPS + "exit()\n"}, EVALUATION_TASKS, "did not load"),
    "missing": ({"evaluation": None}, EVALUATION_TASKS, "there is no file evaluation.py"),
    "renamed": ({"evaluation": LOOPS.replace("def recall", "def r")}, ["recall"], "no function"),
    "unused-import": ({"evaluation": "import not_installed\n" + LOOPS}, [], ""),
    "own-stdout": ({"evaluation": OWN_STDOUT + LOOPS}, [], ""),
    "script": ({"evaluation": LOOPS + "if __name__ == '__main__':\n    input()\n"}, [], ""),
    "by-name": (edit_precision("globals()['soundex']('lee')"), [], ""),
    "slow-import": (
        edit_precision("import slow") | {"slow": "import time; time.sleep(2.1)"},
        [],
        "",
    ),
    "sibling": ({"evaluation": "from preds import precision, recall\n"}, [], ""),
    "solution": ({"evaluation": SOLUTION}, EVALUATION_TASKS, "another copy"),
    "fast-elsewhere": ({"comparison": FAST + LOOPS + "MINE = [fast.edit]\n"}, [], ""),
    "fast": (
        {"comparison": FAST + prepend_to_task("jaccard_comp", "return fast.jaccard(val1, val2)")},
        ["jaccard_comp"],
        "linklab.fast may not",
    ),
    "facade": (
        {
            "evaluation": "from linklab.lab import dates\n"
            + prepend_to_task("recall", "dates.parse('')")
        },
        ["recall"],
        "linklab.dates.parse may not",
    ),
    "rapidfuzz": (
        {"comparison": FAST + LOOPS + "edit_dist_sim_comp = Levenshtein.normalized_similarity\n"},
        ["edit_dist_sim_comp"],
        "rapidfuzz.distance may not",
    ),
}
if sys.platform != "darwin":
    CODE["memory"] = edit_precision("bytearray(2**30)"), ["precision"], "MemoryError"


@pytest.fixture(scope="module")
def examiner(tmp_path_factory):
    marks_file = tmp_path_factory.mktemp("grading") / "marks.toml"
    marks_file.write_text(MARKS, encoding="utf-8")
    with open_examiner(course.read_course_scheme(marks_file), "s") as examiner:
        yield examiner


@pytest.mark.parametrize("name", CODE)
def test_misbehaving_code_costs_only_the_tasks_that_it_touches(
    examiner, tmp_path, monkeypatch, name
):
    monkeypatch.setenv("TUTOR_SECRET", "1")
    modules, lost, text = CODE[name]
    result = examiner.mark(write_submission(tmp_path, **modules))
    assert get_earned(result) == {task: 0 if task in lost else 5 for task in TASKS}
    assert text in get_feedback(result)


def test_feedback_discloses_no_hidden_case(examiner, tmp_path):
    feedback = get_feedback(
        examiner.mark(write_submission(tmp_path, evaluation=LOOPS + LEAKS_ARGUMENTS))
    )
    checks = examiner.hidden_checks["precision"]["basics"]
    assert checks and not any(str(check.case.args[0]) in feedback for check in checks)
    assert "seen" not in feedback


def test_the_fingerprint_changes_with_the_seed_and_the_scheme(examiner):
    scheme = examiner.scheme
    assert compute_fingerprint(scheme, "s") == examiner.fingerprint
    assert compute_fingerprint(scheme, "t") != examiner.fingerprint
    assert compute_fingerprint(replace(scheme, seconds=3), "s") != examiner.fingerprint


def is_running(process_id):
    try:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("ending", ["pass", "os._exit(0)"])
@pytest.mark.parametrize("is_daemon", [False, True] if sys.platform == "linux" else [False])
def test_a_student_s_subprocess_ends_with_the_submission(examiner, tmp_path, is_daemon, ending):
    modules = edit_precision(
        "import os, subprocess, sys",
        "command = [sys.executable, '-S', '-c', 'import time; time.sleep(60)']",
        f"process = subprocess.Popen(command, start_new_session={is_daemon})",
        "with open('ids.txt', 'a') as file: print(process.pid, file=file)",
        ending,
        "return 0",
    )
    examiner.mark(write_submission(tmp_path, **modules))
    process_ids = list(map(int, (tmp_path / "ids.txt").read_bytes().split()))
    deadline = time.monotonic() + 30
    while any(map(is_running, process_ids)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert process_ids and not any(map(is_running, process_ids))


def test_cancelling_stops_a_submission_without_a_mark(examiner, tmp_path):
    environment = replace(examiner.environment, cancellation=Event())
    examiner = replace(examiner, environment=environment)
    write_submission(tmp_path, **edit_precision("open('started', 'w')", "while True: pass"))
    with ThreadPoolExecutor() as pool:
        future = pool.submit(examiner.mark, tmp_path)
        while not (tmp_path / "started").exists() and not future.done():
            time.sleep(0.01)
        examiner.cancel()
        assert isinstance(future.exception(), CancelledError)


def test_a_process_that_is_killed_once_costs_no_marks(examiner, tmp_path):
    modules = edit_precision(
        "import os",
        "if not os.path.exists('killed'):",
        "    open('killed', 'w').close(); os.kill(os.getpid(), 9)",
    )
    result = examiner.mark(write_submission(tmp_path, **modules))
    assert (tmp_path / "killed").exists()
    assert get_earned(result) == dict.fromkeys(TASKS, 5)


@pytest.mark.skipif(os.name == "nt", reason="an exit status on Windows does not show a kill")
def test_a_process_that_is_always_killed_gives_no_mark(examiner, tmp_path):
    write_submission(tmp_path, **edit_precision("import os; os.kill(os.getpid(), 9)"))
    with pytest.raises(MachineError, match="precision was killed"):
        examiner.mark(tmp_path)


def test_a_disk_that_fills_under_the_student_s_code_gives_no_mark(examiner, tmp_path):
    write_submission(tmp_path, **edit_precision(f"raise OSError({errno.ENOSPC}, 'No space')"))
    with pytest.raises(MachineError, match="temporary disk at .*linklab-.*: No space"):
        examiner.mark(tmp_path)


def test_a_disk_that_is_full_from_the_start_gives_no_mark(examiner, tmp_path, monkeypatch):
    def raise_disk_full(*args):
        raise OSError(errno.ENOSPC, "No space")

    monkeypatch.setattr(tempfile, "mkdtemp", raise_disk_full)
    with pytest.raises(MachineError, match="temporary disk"):
        examiner.mark(write_submission(tmp_path))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("[tasks]\nrecal = { lab = 6, marks = 1 }", "Did you mean 'recall'"),
        ("[tasks]\nrecall = { lab = 6, marks = -1 }", "marks must be a number from 0"),
        ("[tasks]\nrecall = 5", "write recall = "),
        ("second = 1\n[tasks]\nrecall = { lab = 6, marks = 1 }", "Did you mean 'seconds'"),
        ("[tasks", "Correct the marks file"),
        ("", "no .tasks."),
    ],
)
def test_a_bad_marks_file_is_explained(tmp_path, text, error):
    (tmp_path / "marks.toml").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=error):
        course.read_course_scheme(tmp_path / "marks.toml")
