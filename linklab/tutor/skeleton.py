"""`linklab init`: write a student's directory from the solution, by the markers in its source.

`# SOLUTION task` blanks the rest of its function. A driver line that ends `# SKELETON value`
takes that value while the solution's choice is unwritten.
"""

import ast
import json
import posixpath
import re
import shutil
import tomllib
from collections.abc import Collection
from pathlib import Path

from linklab.cli.options import Parser
from linklab.errors import UserError
from linklab.grading.scheme import Scheme
from linklab.tutor import course
from linklab.tutor.course import SOLUTION, SOLUTION_MARKER, TESTS, read_files

SKELETON_SETTING = re.compile(r"^( *(\w+) = )(.*?) *# SKELETON (.*)$", re.MULTILINE)
SETTING_MODULES = {
    "blocking": "blocking.py",
    "comparisons": "comparison.py",
    "classifier": "classification.py",
}
LINK = re.compile(r"\[([^\]\n]+)\]\((?!\w+:|#)([^)#\s]+)(#[^)\s]*)?\)")
PYPROJECT = """\
[project]
name = "record-linkage-labs"
version = "{version}"
requires-python = "{python}"
dependencies = {dependencies}

[tool.pytest.ini_options]
testpaths = ["tests"]
pythonpath = ["."]
addopts = "-q -rN"
"""


def blank_solutions(source: str, file: str, scheme: Scheme, solved: Collection[str]) -> str:
    """Return a module with a stub for each task that is not solved, and with no marker."""
    lines, tree = source.split("\n"), ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    has_stubs = False
    for index in reversed(range(len(lines))):
        if not (marker := SOLUTION_MARKER.fullmatch(lines[index])):
            continue
        task, indent = marker[1], lines[index].partition("#")[0]
        if task in solved:
            del lines[index]
            continue
        owner = next(f for f in functions if f.lineno <= index < (f.end_lineno or 0))
        end = owner.end_lineno or 0
        while end < len(lines) and lines[end].startswith(indent + "#"):  # a closing comment
            end += 1
        subject = task if owner.name == task else f"{owner.name}, for {task},"
        lab = f" (lab {scheme.tasks[task].lab})" if task in scheme.tasks else ""
        message = f"{file}: {subject} is not yet written{lab}."
        lines[index:end] = [f'{indent}raise NotWrittenError("{message}")']
        has_stubs = True
    return add_error_import(lines, tree) if has_stubs else "\n".join(lines)


def add_error_import(lines: list[str], tree: ast.Module) -> str:
    """Join the lines, with an import of the error that stubs raise."""
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    end = imports[-1].end_lineno or 0
    return "\n".join([*lines[:end], "from linklab.lab import NotWrittenError", *lines[end:]])


def set_driver_defaults(source: str, unfinished: Collection[str]) -> str:
    """Return the driver, set to use nothing from the unfinished files but what is provided."""

    def select_value(line: re.Match[str]) -> str:
        is_finished = (
            SETTING_MODULES[line[2]] not in unfinished if line[2] in SETTING_MODULES else False
        )
        return line[1] + (line[3] if is_finished or not unfinished else line[4])

    return SKELETON_SETTING.sub(select_value, source)


def read_project(with_generator: bool = False) -> dict:
    """Return the solution's [project] table. Only the generator of records needs Faker."""
    project = tomllib.loads((SOLUTION / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    if not with_generator:
        project["dependencies"] = [d for d in project["dependencies"] if not d.startswith("faker")]
    return project


def rewrite_links(page: str, old_directory: str, new_directory: str, files: Collection[str]) -> str:
    """Point a page's links at the student's files. A link to any other becomes plain text."""

    def rewrite_link(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(old_directory, link[2]))
        target = "README.md" if target == "docs/students.md" else target
        if not any(name == target or name.startswith(target + "/") for name in files):
            return link[1]
        return f"[{link[1]}]({posixpath.relpath('/' + target, '/' + new_directory)}{link[3] or ''})"

    return LINK.sub(rewrite_link, page)


def build_flat_modules(scheme: Scheme, solved_labs: Collection[int]) -> dict[str, bytes]:
    """Return {file name: source}, in which only the tasks of `solved_labs` are solved."""
    solved = {name for name, task in scheme.tasks.items() if task.lab in solved_labs}
    # The driver's own choices use no extension task, so one that `scheme` omits does not count.
    bundled = course.read_course_scheme(TESTS / "marks.toml").tasks
    unused = {name for name, task in bundled.items() if task.extension} - scheme.tasks.keys()
    task_files = course.find_task_files()
    unfinished = {task_files[task] for task in task_files.keys() - solved - unused}
    modules = {}
    for path in course.list_flat_modules():
        source = blank_solutions(path.read_text(encoding="utf-8"), path.name, scheme, solved)
        modules[path.name] = set_driver_defaults(source, unfinished).encode()
    return modules


def build_student_files(marks_file: str | Path, solved_labs: Collection[int]) -> dict[str, bytes]:
    """Return every file of a student's directory, by its path."""
    scheme = course.read_course_scheme(marks_file)
    if scheme.assignment:
        raise UserError(f"{marks_file} is the assignment's marks file. Give the labs' own.")
    scheme.check_labs(solved_labs)

    files = course.read_student_machinery() | build_flat_modules(scheme, solved_labs)
    files.update(read_files(SOLUTION / "datasets", "datasets"))
    files.update(read_files(TESTS, "tests/labs"))
    files.update(read_files(SOLUTION / "docs" / "labs", "docs/labs"))
    files["tests/labs/marks.toml"] = Path(marks_file).read_bytes()
    files["LICENSE"] = (SOLUTION / "LICENSE").read_bytes()
    project = read_project()
    files[".python-version"] = project["requires-python"].removeprefix(">=").encode() + b"\n"
    files["pyproject.toml"] = PYPROJECT.format(
        version=project["version"],
        python=project["requires-python"],
        dependencies=json.dumps(project["dependencies"], indent=4),
    ).encode()

    files["README.md"] = (SOLUTION / "docs" / "students.md").read_bytes()
    for name in [name for name in files if name.endswith(".md")]:
        directory = name.rpartition("/")[0]
        files[name] = rewrite_links(
            files[name].decode(), directory or "docs", directory, files
        ).encode()
    return files


def write_directory(directory: Path, files: dict[str, bytes]) -> None:
    """Fill a new or empty directory, or else leave it as it was."""
    try:
        if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
            raise UserError(f"{directory} is not empty. Name a new or empty directory.")
        try:
            course.write_files(directory, files)
        except BaseException:
            for path in {directory / name.partition("/")[0] for name in files}:
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.exists():
                    path.unlink()
            raise
    except OSError as error:
        raise UserError(
            f"Cannot write {directory}: {error.strerror}. Name another directory."
        ) from None


def main(argv: list[str]) -> None:
    """Write the directory that the options describe."""
    parser = Parser(
        "linklab init", description="Write a student's directory, with its tasks blank."
    )
    parser.add_argument("directory", type=Path, metavar="DIR", help="a new or empty directory")
    parser.add_argument(
        "--solved",
        type=course.parse_lab_numbers,
        default=[],
        metavar="N,...",
        help="labs whose solutions are left in, such as those of earlier weeks",
    )
    course.add_marks_option(parser)
    options = parser.parse_args(argv)
    write_directory(options.directory, build_student_files(options.marks, options.solved))
    solved = ", ".join(map(str, sorted(set(options.solved)))) or "none"
    print(
        f"Wrote {options.directory}. Labs left solved: {solved}. Students start with its README.md."
    )
