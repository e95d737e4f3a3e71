"""The course as the tutor's tools see it: its files and its marking scheme."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from linklab.cli.options import Parser
from linklab.cli.solution import find_solution_directory
from linklab.errors import UserError, make_choice_error
from linklab.grading.scheme import Scheme, read_scheme
from linklab.tutor.migration import translate_name

PACKAGE = Path(__file__).resolve().parents[1]
SOLUTION = find_solution_directory()
TESTS = SOLUTION / "tests" / "labs"
SOLUTION_MARKER = re.compile(r"^ *# SOLUTION (\w+) *$", re.MULTILINE)
TUTOR_ONLY = {"tutor", "generate", "reference"}  # hidden cases, truth from a seed, the solution
FLAT_MODULES = (
    "start recordLinkage loadDataset blocking comparison classification preds clustering "
    "evaluation saveLinkResult activeLearning"
)


def list_flat_modules() -> list[Path]:
    """Return the solution's modules, by name: a tutor's own scripts beside them are left alone."""
    return [SOLUTION / f"{name}.py" for name in FLAT_MODULES.split()]


def find_task_files() -> dict[str, str]:
    """Return {task: the name of its file}, from the markers in the solution."""
    return {
        task: path.name
        for path in list_flat_modules()
        for task in SOLUTION_MARKER.findall(path.read_text(encoding="utf-8"))
    }


def read_files(directory: Path, prefix: str, excluded: Collection[str] = ()) -> dict[str, bytes]:
    """Return {prefix/relative path: content}, without the `excluded` entries of `directory`."""
    files: dict[str, bytes] = {}
    for path in sorted(directory.iterdir()) if directory.is_dir() else ():
        if path.name.startswith(".") or path.name == "__pycache__" or path.stem in excluded:
            continue
        name = f"{prefix}/{path.name}"
        files |= read_files(path, name) if path.is_dir() else {name: path.read_bytes()}
    return files


def read_student_machinery() -> dict[str, bytes]:
    """Return the files of linklab/ that a student may have, templates and data included."""
    return read_files(PACKAGE, "linklab", TUTOR_ONLY)


def write_files(directory: Path, files: dict[str, bytes]) -> None:
    """Write new files under a directory."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        with (directory / name).open("xb") as file:
            file.write(content)


def parse_lab_numbers(text: str) -> list[int]:
    """Read a list such as 3,4."""
    try:
        return [int(part.strip().removeprefix("lab")) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"give lab numbers such as 3,4, not {text!r}") from None


def add_marks_option(parser: Parser) -> None:
    """Add the option that names a marks file."""
    default = TESTS / "marks.toml"
    parser.add_argument("--marks", default=default, metavar="FILE", help="your own marks.toml")


def add_marking_options(parser: Parser) -> None:
    """Add the options that say what is marked, and how."""
    add = parser.add_argument
    add("--seed", default="0", metavar="S", help="any text; it decides the hidden cases")
    add("--labs", type=parse_lab_numbers, metavar="N,...", help="mark only these labs")
    add("--core", action="store_true", help="leave out the extension tasks")
    add_marks_option(parser)


def read_course_scheme(file_name: str | Path) -> Scheme:
    """Read a marks file, all of whose tasks must exist. It may bar modules by their old names."""
    scheme, known = read_scheme(file_name), find_task_files()
    if not scheme.assignment and (unknown_tasks := scheme.tasks.keys() - known.keys()):
        raise UserError(f"{file_name}: {make_choice_error('task', min(unknown_tasks), known)}")
    return replace(scheme, barred=[translate_name(name) for name in scheme.barred])


def select_scheme(options: Namespace) -> Scheme:
    """Return the scheme that the marking options ask for."""
    return read_course_scheme(options.marks).select_tasks(options.labs, options.core)
