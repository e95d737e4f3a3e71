"""`linklab gradescope`: the zip's scripts, run under a scratch root."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest
from tutor.helpers import LOOPS, prepend_to_task, write_submission

from linklab.errors import UserError
from linklab.tutor import gradescope

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Gradescope runs bash")
BASE_PYTHON = Path(sys.executable).resolve()


@pytest.fixture
def root():
    """A root that every user can enter, with the autograder unpacked and installed."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        gradescope.main(["--out", str(root / "a.zip"), "--labs", "6", "--visibility", "hidden"])
        with zipfile.ZipFile(root / "a.zip") as archive:
            archive.extractall(root / "source")
            for script in "setup.sh", "run_autograder":
                (root / "source" / script).chmod(archive.getinfo(script).external_attr >> 16)
        subprocess.check_call([BASE_PYTHON, "-m", "venv", "--without-pip", root / "venv"])
        (site_packages,) = root.glob("venv/lib/*/site-packages")
        (site_packages / "tests.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
        yield root


def run_autograder(root):
    """Return the results, or None if the autograder failed and wrote none."""
    variables = os.environ | {"AUTOGRADER_ROOT": str(root)}
    status = subprocess.call([root / "source/run_autograder"], env=variables)
    results = root / "results/results.json"
    assert results.exists() == (status == 0)
    return None if status else json.loads(results.read_text(encoding="utf-8"))


def skip_if_python_is_private():
    """As root the autograder changes user, and that user must be able to start this Python."""
    directories = [*BASE_PYTHON.parents, *Path(sysconfig.get_path("purelib")).parents]
    if os.geteuid() == 0 and not all(each.stat().st_mode & 1 for each in directories):
        pytest.skip("only root can run this Python")


def test_the_autograder_writes_an_entry_for_each_task(root):
    skip_if_python_is_private()
    write_submission(root / "submission/labs", LOOPS.replace(" if found else 0.0", ""))
    results = run_autograder(root)
    first, *others = results["tests"]
    assert "divides by zero" in first.pop("output")
    assert first == {
        "name": "precision",
        "score": 2.4,
        "max_score": 3,
        "status": "failed",
        "visibility": "hidden",
    }
    assert [(test["status"], test["score"]) for test in others] == [("passed", 3)] * 5
    assert results["score"] == 17.4
    assert os.access(root / "source/setup.sh", os.X_OK)


def test_an_empty_submission_scores_zero_but_a_broken_autograder_gives_no_score(root):
    (root / "submission").mkdir()
    assert [test["score"] for test in run_autograder(root)["tests"]] == [0] * 6
    shutil.rmtree(root / "venv")
    assert run_autograder(root) is None


@pytest.mark.parametrize("name", ["source/settings.json", "source/course/evaluation.py"])
def test_a_submission_can_read_neither_seed_nor_solution(root, name):
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    skip_if_python_is_private()
    source = prepend_to_task("precision", f"print(open({str(root / name)!r}).read())")
    write_submission(root / "submission", source)
    results = run_autograder(root)
    assert "PermissionError" in results["tests"][0]["output"]
    assert results["score"] == 15


def test_the_zip_replaces_only_an_earlier_autograder(root):
    gradescope.main(["--out", str(root / "a.zip")])
    with zipfile.ZipFile(root / "class.zip", "w") as archive:
        archive.writestr("blocking.py", LOOPS)
    with pytest.raises(UserError, match="class.zip"):
        gradescope.main(["--out", str(root / "class.zip")])
    assert zipfile.ZipFile(root / "class.zip").namelist() == ["blocking.py"]
