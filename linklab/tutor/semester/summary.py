"""Compute what the class summary page shows."""

import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from linklab.grading.scheme import Scheme, Task
from linklab.tutor.semester.results import StudentResult

BIN_COUNT = 10
MAX_MISTAKES = 15
LIKELY_MISTAKE = re.compile(r"^Likely mistake: (.*)\Z", re.MULTILINE)


class TaskSummary(NamedTuple):
    """How the class did on a task. To pass is to earn all its marks."""

    task: Task
    pass_percent: float
    mean: float
    unwritten_count: int


def count_totals(totals: Sequence[float], maximum: float) -> list[tuple[float, float, int]]:
    """Return (lower bound, upper bound, count) for each tenth. The last includes `maximum`."""
    bins = Counter(
        min(int(round(t * BIN_COUNT / (maximum or 1), 6)), BIN_COUNT - 1) for t in totals
    )
    width = maximum / BIN_COUNT
    return [(index * width, (index + 1) * width, bins[index]) for index in range(BIN_COUNT)]


def count_mistakes(results: Sequence[StudentResult]) -> list[tuple[str, str, list[StudentResult]]]:
    """Return (task, mistake, those who made it), the commonest first."""
    students = defaultdict(list)
    for result in results:
        for mark in (mark for mark in result.marks if mark.remark.startswith("failed")):
            mistakes = {
                match[1] if (match := LIKELY_MISTAKE.search(failure)) else f"failed: {group}."
                for group, failure in mark.failures.items()
            }
            for mistake in mistakes:
                students[mark.task.name, mistake].append(result)
    ordered = sorted(students, key=lambda key: (-len(students[key]), key))
    return [(*key, students[key]) for key in ordered[:MAX_MISTAKES]]


def summarize_class(
    results: Sequence[StudentResult], scheme: Scheme, maximum: float
) -> dict[str, Any]:
    """Return the variables of summary.html, for at least one result."""
    totals = [result.grade.total for result in results]
    unwritten = Counter(
        mark.task.name
        for each in results
        for mark in each.marks
        if mark.remark == "not yet written"
    )
    tasks = []
    for name, task in scheme.tasks.items():
        earned = [result.grade.earned[name] for result in results]
        pass_percent = 100 * statistics.fmean(each >= task.marks for each in earned)
        tasks.append(TaskSummary(task, pass_percent, statistics.fmean(earned), unwritten[name]))
    return {
        "results": results,
        "maximum": maximum,
        "mean": statistics.fmean(totals),
        "median": statistics.median(totals),
        "bins": count_totals(totals, maximum),
        "tasks": tasks,
        "mistakes": count_mistakes(results),
    }
