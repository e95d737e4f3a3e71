"""Write small submissions, run `linklab grade` on them, and read what it writes."""

import csv
import html
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
MARKS = "[tasks]\nprecision = { lab = 6, marks = 4 }\nrecall = { lab = 6, marks = 6 }\n"
PRECISION = "def precision(m):\n    return m[0] / (m[0] + m[1]) if m[0] else 0.0\n"
RECALL = "def recall(m):\n    return m[0] / (m[0] + m[2]) if m[0] else 0.0\n"
SOLVED = PRECISION + RECALL


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_class(directory, **sources):
    """Write marks.toml, and class/STUDENT/evaluation.py for each keyword."""
    files = {f"class/{student}/evaluation.py": source for student, source in sources.items()}
    write_files(directory, files | {"marks.toml": MARKS})


def start_grade(directory, *arguments, **options):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST"))}
    environment |= {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "utf-8"}
    return subprocess.Popen(
        [sys.executable, "-m", "linklab", "grade", "--out", "out", *map(str, arguments)],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **options,
    )


def run_grade(directory, *arguments, expected_status=0, **options):
    """Return standard output, or standard error if the command is expected to fail."""
    process = start_grade(directory, *arguments, **options)
    output, errors = process.communicate()
    assert process.returncode == expected_status, errors
    return errors if expected_status else output


def read_gradebook(directory):
    with (directory / "out/gradebook.csv").open(encoding="utf-8", newline="") as file:
        return {row.pop("student"): row for row in csv.DictReader(file)}


def read_totals(directory):
    return {student: float(row["total"]) for student, row in read_gradebook(directory).items()}


def strip_tags(page):
    return html.unescape(re.sub(r"(?s)<style>.*</style>|<.*?>", "", page))


def read_page(directory, name):
    """Return the text of out/NAME.html."""
    return strip_tags((directory / "out" / f"{name}.html").read_text(encoding="utf-8"))
