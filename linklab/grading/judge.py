"""Decide whether a result is correct, and explain it when it is not."""

from dataclasses import dataclass
from typing import Any

from linklab.grading.guard import CallPolicy
from linklab.grading.readers import Case, Reader, ShapeError, read_candidates
from linklab.grading.runner import Outcome, Runner
from linklab.grading.serialization import format_call, format_value

TOLERANCE = 1e-5
MAX_VALUE_LENGTH = 600
MAX_PRINTED_LINES = 6
ERROR_HINTS = {
    "Timeout": "a loop never ends.",
    "ZeroDivisionError": "it divides by zero. The docstring says what to return then.",
    "EOFError": "input() waits for a keyboard, and the tests have none.",
    "SystemExit": "exit() ends the whole program. A function returns its result.",
    "MemoryError": "a list or string grows without end.",
    "BarredError": "a library, the machinery or a provided function does the task.",
    "SyntaxError": "Python cannot read the file, so none of its tasks can run.",
    "IndentationError": "Python cannot read the file, so none of its tasks can run.",
    "TabError": "the file mixes tabs and spaces.",
    "Missing": "the file was renamed, moved or left out.",
}


def is_close(actual: Any, expected: Any) -> bool:
    """Compare what readers return, allowing for rounding."""
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(is_close, actual, expected))
    if isinstance(actual, int | float) and isinstance(expected, int | float):
        return expected - TOLERANCE <= actual <= expected + TOLERANCE
    return bool(actual == expected)


def escape_unprintable(text: str) -> str:
    """Escape what could control a terminal, or cannot be written as UTF-8."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


@dataclass(frozen=True)
class Subject:
    """The function under test, and how to read its results."""

    file: str
    task: str
    reader: Reader
    policy: CallPolicy


@dataclass(frozen=True)
class Check:
    """One case of one subject. `hint` is the mistake that most often fails its group."""

    subject: Subject
    case: Case
    hint: str = ""
    is_hidden: bool = False

    def find_failure(self, runner: Runner) -> str:
        """Call the student's function. Return an explanation, or "" if the result is correct."""
        subject, case = self.subject, self.case
        outcome = runner.call_task(
            subject.file, subject.task, case.args, case.kwargs, case.stubs, subject.policy
        )
        if not outcome.error and self.is_equivalent(outcome.value, case.expected):
            return ""
        if self.is_hidden:  # fixed text, which cannot disclose the case
            fault = "raises an error" if outcome.error else "gives a wrong result"
            fault = "runs out of time" if outcome.error_type == "Timeout" else fault
            lines = [f"It passes the cases that you can see, but {fault} on others of this kind."]
            mistake = self.hint
        elif outcome.error_type == "NotWrittenError":
            lines, mistake = [outcome.error], ""
        else:
            lines, mistake = self._format_outcome(outcome), self._diagnose_mistake(outcome)
        return escape_unprintable("\n".join(lines + [f"Likely mistake: {mistake}"] * bool(mistake)))

    def is_equivalent(self, actual: Any, expected: Any) -> bool:
        """Tell whether two results are the same to the subject's reader."""
        if actual == expected:
            return True
        try:
            return is_close(*(self.subject.reader(each, self.case) for each in (actual, expected)))
        except ShapeError:
            return False

    def _format_outcome(self, outcome: Outcome) -> list[str]:
        """Return a Python script that repeats the call, with the results as comments."""
        module = self.subject.file.removesuffix(".py")
        lines = format_call(module, self.subject.task, self.case.args, self.case.kwargs)
        comments = [
            ("expected", self._format_result(self.case.expected)),
            ("actual", outcome.error or self._format_result(outcome.value)),
            ("printed", "\n".join(outcome.printed.strip().splitlines()[-MAX_PRINTED_LINES:])),
        ]
        return lines + [
            f"# {name:10}{line}" for name, text in comments for line in text.splitlines()
        ]

    def _format_result(self, value: Any) -> str:
        text = format_value(value)
        if self.subject.reader is read_candidates and not self._find_shape_error(value):
            text = f"blocks that pair {format_value(read_candidates(value, self.case))}"
        return text if len(text) <= MAX_VALUE_LENGTH else text[:MAX_VALUE_LENGTH] + " ..."

    def _find_shape_error(self, value: Any) -> str:
        try:
            self.subject.reader(value, self.case)
        except ShapeError as error:
            return str(error)
        return ""

    def _diagnose_mistake(self, outcome: Outcome) -> str:
        if outcome.error:
            specific_hint = outcome.error_type == "ZeroDivisionError" and self.hint
            return specific_hint or ERROR_HINTS.get(outcome.error_type, self.hint)
        if outcome.value is None:
            return "it returns None. Return the result; printing it is not enough."
        if shape_error := self._find_shape_error(outcome.value):
            return shape_error
        for mistake, wrong_result in self.case.mistakes.items():
            if self.is_equivalent(outcome.value, wrong_result):
                return mistake
        if outcome.value == 0 and not self.hint:
            return "a stub is left returning 0.0."
        return self.hint
