"""The pytest plugins behind tests/labs.

A class of tests is a task, and each of its tests is a group of cases. A test's docstring names the
mistake that most often fails it.
"""

import inspect
from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import replace
from typing import Any

import pytest

from linklab.errors import MachineError
from linklab.grading import marks
from linklab.grading.guard import CallPolicy
from linklab.grading.judge import Check, Subject
from linklab.grading.readers import Case, Reader
from linklab.grading.runner import Runner
from linklab.grading.scheme import BASICS, Scheme

type Checks = dict[str, dict[str, list[Check]]]  # by task and group


def task(
    file: str,
    function: str,
    reader: Reader,
    helpers: Iterable[str] = (),
    barred: Iterable[str] = (),
) -> pytest.MarkDecorator:
    """Declare the function that a class of tests marks, its reader and its CallPolicy."""
    policy = CallPolicy(tuple(helpers), tuple(barred))
    return pytest.mark.task(subject=Subject(file, function, reader, policy))


def get_subject(item: pytest.Item) -> Subject | None:
    """Return what a test marks, or None if it is no lab test."""
    marker = item.get_closest_marker("task")
    return marker.kwargs["subject"] if marker else None


def get_group(item: Any) -> str:
    """Turn test_empty_values into 'empty values'."""
    return str(item.originalname).removeprefix("test_").replace("_", " ")


class CheckCollector:
    """Records the checks that the tests make, and runs none. `linklab grade` replays them."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.checks: Checks = defaultdict(dict)
        self.was_interrupted = False

    def pytest_configure(self, config: pytest.Config) -> None:
        config.addinivalue_line("markers", "task: the function that a class of tests marks")
        for name in self.scheme.tasks:
            config.addinivalue_line("markers", f"{name}: the tests of this task")
        for lab in sorted({each.lab for each in self.scheme.tasks.values()}):
            config.addinivalue_line("markers", f"lab{lab}: the tasks of lab {lab}")
        config.addinivalue_line("markers", "extension: the tasks beyond the core of a lab")

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if not (subject := get_subject(item)):
            return
        if marked := self.scheme.tasks.get(subject.task):
            self.checks[marked.name][get_group(item)] = []
            for name in [marked.name, f"lab{marked.lab}"] + ["extension"] * marked.extension:
                item.add_marker(name)
        else:
            item.add_marker(pytest.mark.skip("not in marks.toml"))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo) -> None:
        self.was_interrupted = excinfo.type is KeyboardInterrupt  # not an error in collection

    @pytest.fixture
    def expect(self, request: pytest.FixtureRequest) -> Any:
        """Return expect(*args, expected=..., **kwargs), which checks one call of the task."""
        subject = get_subject(request.node)
        assert subject, "Decorate the test's class with @task."
        hint = " ".join((inspect.getdoc(request.function) or "").split())

        def expect(
            *args: Any,
            expected: Any,
            mistakes: Any = None,
            stubs: Any = None,
            reader: Reader = subject.reader,
            **kwargs: Any,
        ) -> None:
            case = Case(args, expected, kwargs, stubs or {}, mistakes or {})
            check = Check(replace(subject, reader=reader), case, hint[:1].lower() + hint[1:])
            self.handle_check(check, get_group(request.node))

        return expect

    def handle_check(self, check: Check, group: str) -> None:
        """Record a check."""
        self.checks[check.subject.task][group].append(check)


class MarkingPlugin(CheckCollector):
    """Runs each check on a student's own directory, and prints the marks."""

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner.scheme)
        self.runner = runner
        self.failures: dict[str, dict[str, str]] = defaultdict(dict)  # by task and group

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        """Put each task's basics ahead of the groups that it inherits."""
        first_index: dict[Any, int] = {}
        sort_keys = {}
        for index, item in enumerate(items):
            subject = get_subject(item)
            start = first_index.setdefault(subject or item, index)
            sort_keys[item] = start, bool(subject and get_group(item) != BASICS)
        items.sort(key=sort_keys.__getitem__)

    def handle_check(self, check: Check, group: str) -> None:
        """Run a check, and fail its test if the result is wrong."""
        if self.failures[check.subject.task].get(BASICS):
            pytest.skip("the basics come first")
        try:
            failure = check.find_failure(self.runner)
        except MachineError as error:
            pytest.exit(str(error))
        if failure:
            pytest.fail(failure, pytrace=False)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
        report = yield
        subject = get_subject(item)
        if subject and subject.task in self.checks and (call.when == "call" or call.excinfo):
            failure = call.excinfo and (str(call.excinfo.value) or call.excinfo.typename)
            groups, group = self.failures[subject.task], get_group(item)
            groups[group] = groups.get(group) or failure or ""
        return report

    def pytest_sessionfinish(self) -> None:
        self.runner.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, Any, Any]:
        """Print the mark of each task whose groups have all run."""
        result = yield
        earned = [
            marks.compute_mark(each, self.failures[name], self.scheme)
            for name, each in self.scheme.tasks.items()
            if BASICS in self.failures[name] and len(self.failures[name]) == len(self.checks[name])
        ]
        if earned:
            terminalreporter.section("marks")
            for line in marks.format_table(earned):
                terminalreporter.line(line)
        return result
