"""`linklab gradescope`: build an autograder zip. In Gradescope, it calls `grade_submission`."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any

from linklab.cli.options import Parser
from linklab.grading.marks import sum_marks
from linklab.io.outputs import OutputKind, check_outputs, replace_atomically, write_text
from linklab.tutor import course
from linklab.tutor.examiner import open_examiner
from linklab.tutor.skeleton import read_project
from linklab.tutor.submission import copy_submission

VISIBILITIES = "visible", "hidden", "after_due_date", "after_published"
STUDENT_USER_ID = 65534  # nobody
AUTOGRADER_ZIP = OutputKind("an autograder", rb"(?s)\APK\x03\x04.{26}setup\.sh.*run_autograder")

SETUP = """\
#!/usr/bin/env bash
# Make an environment beside the system's python3, which Gradescope needs as it is.
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
chmod 700 "$root/source"  # it holds the seed and the solution
umask 022                 # students' code runs as another user, on this environment

# Use the image's Python 3.15 if it can make an environment, and that user can run it.
if ! python="$(python3.15 -c '
import ensurepip, os, subprocess, sys
path = os.path.realpath(sys.executable)
subprocess.check_call([path, "-c", ""], user=65534 if os.geteuid() == 0 else None)
print(path)' 2>/dev/null)"; then
  # A release of uv fixes the build of Python that it installs, and that build's checksum.
  python3 -m pip install --no-cache-dir --target "$root/uv" uv==0.14.0
  export UV_PYTHON_INSTALL_DIR="$root/python"
  "$root/uv/bin/uv" python install --no-bin 3.15.3
  python="$("$root/uv/bin/uv" python find --managed-python --no-project 3.15.3)"
fi
"$python" -m venv "$root/venv"
"$root/venv/bin/python" -c 'import sys; assert sys.version_info[:2] == (3, 15), sys.version'
"$root/venv/bin/python" -m pip install --no-cache-dir -r "$root/source/requirements.txt"
"""

RUN = """\
#!/usr/bin/env bash
# If marking fails there is no results.json, so Gradescope reports an error and gives no score.
set -euo pipefail
root="$(cd "${AUTOGRADER_ROOT:-/autograder}" && pwd)"
umask 022
mkdir -p "$root/results"
rm -f "$root/results/results.json"
chmod 700 "$root/source" "$root/results"

cd "$root/source/course"
exec "$root/venv/bin/python" -c \\
  'import sys, linklab.tutor.gradescope as g; g.grade_submission(sys.argv[1])' "$root"
"""


def grade_submission(root: str) -> None:
    """Mark ROOT/submission as ROOT/source says, and write ROOT/results/results.json."""
    source = Path(root, "source")
    settings = json.loads((source / "settings.json").read_text(encoding="utf-8"))
    scheme = course.read_course_scheme(source / "marks.toml")
    scheme = scheme.select_tasks(settings["labs"], settings["core"])
    user_id = STUDENT_USER_ID if os.geteuid() == 0 else None  # Gradescope runs this as root
    with open_examiner(scheme, settings["seed"], user_id) as examiner:
        copy = examiner.scratch_directory / "submission"
        copy.mkdir()
        notes = copy_submission(Path(root, "submission"), copy, examiner.modules)
        result = examiner.mark(copy)
    tests = [
        {
            "name": mark.task.name,
            "score": mark.earned,
            "max_score": mark.task.marks,
            "status": "failed" if mark.failures else "passed",
            "output": "\n\n".join(f"{group}:\n{text}" for group, text in mark.failures.items()),
            "visibility": settings["visibility"],
        }
        for mark in result.marks
    ]
    results: dict[str, Any] = {"score": sum_marks(result.marks), "tests": tests}
    results |= {"output": "\n".join(notes + result.notes), "stdout_visibility": "hidden"}
    results |= {"output_format": "text", "test_output_format": "text"}
    write_text(Path(root, "results", "results.json"), json.dumps(results, indent=2))


def main(argv: list[str]) -> None:
    """Write the zip that the options describe."""
    parser = Parser("linklab gradescope", description="Build a Gradescope autograder.")
    add = parser.add_argument
    add("--out", type=Path, default="autograder.zip", metavar="FILE", help="default: %(default)s")
    course.add_marking_options(parser)
    add("--visibility", choices=VISIBILITIES, default="visible", help="when students see marks")
    options = parser.parse_args(argv)
    scheme = course.select_scheme(options)
    check_outputs([(options.out, AUTOGRADER_ZIP)], [options.marks])

    settings = {name: vars(options)[name] for name in ("seed", "labs", "core", "visibility")}
    files = {
        "setup.sh": SETUP.encode(),
        "run_autograder": RUN.encode(),
        "requirements.txt": "\n".join(
            [*read_project(bool(scheme.assignment))["dependencies"], ""]
        ).encode(),
        "settings.json": json.dumps(settings).encode(),
        "marks.toml": Path(options.marks).read_bytes(),
    }
    files |= {f"course/{path.name}": path.read_bytes() for path in course.list_flat_modules()}
    files.update(course.read_files(course.PACKAGE, "course/linklab", {"reference"}))
    files.update(course.read_files(course.TESTS, "course/tests/labs"))
    with replace_atomically(options.out) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)  # with a fixed date, so the same options give one zip
            info.create_system = 3  # Unix, so that the mode counts even if built on Windows
            info.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    print(f"Wrote {options.out}, worth {scheme.total:g} points. It holds the solution.")
