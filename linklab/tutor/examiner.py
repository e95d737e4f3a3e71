"""Mark one submission."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from linklab.errors import UserError
from linklab.grading.errors import check_disk_space, report_disk_errors
from linklab.grading.marks import Mark, compute_mark
from linklab.grading.plugin import CheckCollector, Checks
from linklab.grading.process import Environment
from linklab.grading.runner import Runner
from linklab.grading.scheme import BASICS, Scheme
from linklab.tutor import course
from linklab.tutor.hidden import generate_hidden_checks
from linklab.tutor.migration import find_provided_solutions, migrate_directory

UNUSED_PLUGINS = "cacheprovider faulthandler logging terminal threadexception unraisableexception"
# No configuration but these flags, wherever the tests are.
PYTEST_FLAGS = ["--assert=plain", "--import-mode=importlib", "--capture=no", "-c", os.devnull]
PYTEST_FLAGS += ["--disable-plugin-autoload", *(f"-pno:{name}" for name in UNUSED_PLUGINS.split())]


@dataclass(frozen=True)
class Result:
    """A submission's marks, and notes for the tutor."""

    marks: list[Mark]
    notes: list[str]


@dataclass(frozen=True)
class Examiner:
    """All that is the same for every submission."""

    scheme: Scheme
    environment: Environment
    scratch_directory: Path  # is removed with the examiner
    modules: frozenset[str]  # the names of the files that hold tasks
    fingerprint: str  # differs whenever the same submission could earn other marks

    def mark(self, directory: Path) -> Result:
        """Mark a disposable copy of a submission's flat modules. Threads may call this at once.

        A fault of the machine raises MachineError.
        """
        raise NotImplementedError

    def cancel(self) -> None:
        """Make every `mark`, in any thread, stop its process and raise CancelledError."""
        self.environment.cancellation.set()


@dataclass(frozen=True)
class LabExaminer(Examiner):
    """Marks each task: first on the public cases of tests/labs, and then on the hidden cases."""

    public_checks: Checks
    hidden_checks: Checks

    def mark(self, directory: Path) -> Result:
        with report_disk_errors(self.scratch_directory):
            provided_tasks = find_provided_solutions(directory)
            migrate_directory(directory)
        failures: dict[str, dict[str, str]] = {task: {} for task in self.scheme.tasks}
        with closing(Runner(directory, self.scheme, self.environment)) as runner:
            # Hidden cases come last, so that no message of the student's code can quote one.
            for checks in self.public_checks, self.hidden_checks:
                for task, groups in failures.items():
                    if task in provided_tasks:
                        groups[BASICS] = ""
                        continue
                    for group, group_checks in checks[task].items():
                        if not groups.get(BASICS) and not groups.get(group):
                            results = (check.find_failure(runner) for check in group_checks)
                            groups[group] = next(filter(None, results), "")
        tasks = self.scheme.tasks.values()
        marks = [compute_mark(task, failures[task.name], self.scheme) for task in tasks]
        if any(mark.failures for mark in marks):
            check_disk_space(self.scratch_directory)
        return Result(marks, [])


def collect_public_checks(scheme: Scheme) -> Checks:
    """Return the checks that tests/labs makes of the scheme's tasks, each task's basics first."""
    for name in "PYTEST_ADDOPTS", "PYTEST_PLUGINS":
        os.environ.pop(name, None)
    collector, tests = CheckCollector(scheme), course.TESTS
    flags = [f"--rootdir={tests}", f"--confcutdir={tests}", *PYTEST_FLAGS]
    status = pytest.main([str(tests), *flags], plugins=[collector])
    if status == pytest.ExitCode.INTERRUPTED and collector.was_interrupted:
        raise KeyboardInterrupt
    if status != pytest.ExitCode.OK:
        raise UserError(f"The lab tests did not run. For the cause: python -m pytest {tests}")
    checks = collector.checks
    if untested := [task for task in scheme.tasks if not checks[task].get(BASICS)]:
        raise UserError(f"The task {untested[0]} has no test_basics in {tests}. Add one.")
    return {task: {BASICS: checks[task][BASICS]} | checks[task] for task in scheme.tasks}


def compute_fingerprint(scheme: Scheme, seed: str) -> str:
    """Hash the scheme, the seed, the checks, the solution and the machinery."""
    files = course.read_files(course.PACKAGE, "linklab", {"reference"})
    files |= course.read_files(course.TESTS, "tests")
    files |= {path.name: path.read_bytes() for path in course.list_flat_modules()}
    digests = [(name, hashlib.sha256(content).digest()) for name, content in files.items()]
    return hashlib.sha256(ascii((scheme, seed, digests)).encode()).hexdigest()


@contextmanager
def open_environment(user_id: int | None = None) -> Iterator[Environment]:
    """Yield a temporary environment, with a copy of the machinery that holds no solution."""
    with report_disk_errors(os.environ.get("TMPDIR", "the system's temporary directory")):
        scratch = TemporaryDirectory(prefix="linklab-", ignore_cleanup_errors=True)
    with scratch:
        machinery_directory = Path(scratch.name, "machinery")
        files = course.read_student_machinery()
        with report_disk_errors(scratch.name):
            course.write_files(machinery_directory, files)
        if user_id is not None:
            os.chmod(scratch.name, 0o711)
        yield Environment(machinery_directory, Path(scratch.name), user_id)


@contextmanager
def open_examiner(scheme: Scheme, seed: str, user_id: int | None = None) -> Iterator[Examiner]:
    """Prepare to mark. With `user_id`, which needs root, students' code runs as that user."""
    with open_environment(user_id) as environment:
        scratch_directory = environment.machinery_directory.parent
        modules = frozenset(course.find_task_files().values())
        fingerprint = compute_fingerprint(scheme, seed)
        common = Examiner(scheme, environment, scratch_directory, modules, fingerprint)
        if scheme.assignment:
            from linklab.tutor.assignment import build_assignment_examiner  # which imports Faker

            yield build_assignment_examiner(common, seed)
            return
        public_checks = collect_public_checks(scheme)
        with closing(Runner(course.SOLUTION, scheme)) as solution:
            hidden_checks = generate_hidden_checks(public_checks, solution, seed)
        yield LabExaminer(**vars(common), public_checks=public_checks, hidden_checks=hidden_checks)
