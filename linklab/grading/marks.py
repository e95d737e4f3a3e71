"""From groups of cases to marks.

A task's groups share its marks. `basics` weighs more, and without it the others earn nothing,
so that a stub cannot collect marks for the cases whose answer happens to be 0.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from linklab.grading.scheme import BASICS, Scheme, Task

type Failures = Mapping[str, str]  # {group: what went wrong, or "" if it passed}


@dataclass(frozen=True)
class Mark:
    """What a student earned for a task."""

    task: Task
    earned: float
    failures: dict[str, str]  # only the groups that failed

    @property
    def remark(self) -> str:
        """A few words for a table."""
        if "not yet written" in self.failures.get(BASICS, ""):
            return "not yet written"
        return "failed: " + ", ".join(self.failures) if self.failures else ""


def compute_mark(task: Task, groups: Failures, scheme: Scheme) -> Mark:
    """Return the mark that these groups earn."""
    if groups[BASICS]:
        return Mark(task, 0, {BASICS: groups[BASICS]})
    failures = {group: failure for group, failure in groups.items() if failure}
    proportion = 1 - len(failures) / (scheme.basics_weight + len(groups) - 1)
    return Mark(task, round(task.marks * proportion, 2), failures)


def sum_marks(marks: list[Mark]) -> float:
    """Return the total earned."""
    return round(sum(each.earned for each in marks), 2)


def format_table(marks: list[Mark]) -> Iterator[str]:
    """Yield a line for each task, and the total."""
    for each in marks:
        task = each.task
        name = task.name + " (extension)" * task.extension
        score = f"{each.earned:5g} / {task.marks:<4g}"
        yield f"lab{task.lab}  {name:40}{score} {each.remark}".rstrip()
    max_marks = round(sum(each.task.marks for each in marks), 2)
    proportion = f"({sum_marks(marks) / max_marks:.0%})" if max_marks else ""
    yield f"{'total':46}{sum_marks(marks):5g} / {max_marks:<4g} {proportion}"
