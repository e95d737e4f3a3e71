"""Make submissions, run the tutor's commands as a tutor would, and read the results."""

import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
MODULES = "blocking", "comparison", "classification", "evaluation", "clustering", "preds"
MODULES += ("activeLearning",)
LOOPS = (HERE / "loops.py").read_text(encoding="utf-8")


def run_python(*arguments, cwd=ROOT, **variables):
    """Run Python with only the directory's own code on its path."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment | {"PYTHONIOENCODING": "utf-8"} | variables,
        capture_output=True,
        encoding="utf-8",
        stdin=subprocess.DEVNULL,
    )


def run_linklab(*arguments, **variables):
    """Run a command that must succeed, and return what it printed."""
    process = run_python("-m", "linklab", *arguments, **variables)
    assert process.returncode == 0, process.stderr
    return process.stdout


def write_submission(directory, source=LOOPS, **changed):
    """Write the source as every module, apart from those that are given their own, or None."""
    directory.mkdir(parents=True, exist_ok=True)
    for module, text in (dict.fromkeys(MODULES, source) | changed).items():
        if text is not None:
            (directory / f"{module}.py").write_text(text, encoding="utf-8")
    return directory


def prepend_to_task(task, *lines):
    """Return loops.py with these lines put at the start of a task."""
    start = re.search(rf"^def {task}\(.*\n", LOOPS, re.MULTILINE).end()
    return LOOPS[:start] + "".join(f"    {line}\n" for line in lines) + LOOPS[start:]


def get_earned(result):
    """Return {task: mark}."""
    return {mark.task.name: mark.earned for mark in result.marks}


def get_feedback(result):
    """Return the text of every failure."""
    return "\n".join(text for mark in result.marks for text in mark.failures.values())
