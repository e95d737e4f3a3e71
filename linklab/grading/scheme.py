"""The marking scheme, which is the file marks.toml."""

import math
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from linklab.errors import UserError, make_choice_error

BASICS = "basics"  # the group of ordinary cases, which every task has
ASSIGNMENT = "assignment"  # the only task of a marks file that `linklab assign` writes
ASSIGNMENT_LAB = 7


@dataclass(frozen=True)
class Task:
    """A function that students write."""

    name: str
    lab: int
    marks: float
    extension: bool = False


@dataclass(frozen=True)
class AssignmentRules:
    """The table [assignment]: how the unseen files are generated, and what earns the marks."""

    marks: float
    target: float  # the F-measure that earns all the marks
    records: int
    dirt: str
    seed: str


@dataclass(frozen=True)
class Scheme:
    """The tasks, and the rules by which they are marked."""

    tasks: dict[str, Task]
    basics_weight: float = 4
    seconds: float = 5
    memory_mb: float = 512
    barred: Collection[str] = ()
    assignment: AssignmentRules | None = None

    @property
    def total(self) -> float:
        """The marks for everything."""
        return round(sum(task.marks for task in self.tasks.values()), 2)

    def check_labs(self, labs: Collection[int]) -> None:
        """Raise UserError if one of `labs` has no task."""
        known = sorted({task.lab for task in self.tasks.values()})
        if unknown_labs := set(labs).difference(known):
            raise make_choice_error("lab with tasks numbered", min(unknown_labs), map(str, known))

    def select_tasks(self, labs: Collection[int] | None, core: bool) -> Scheme:
        """Keep the tasks of these labs (None: of all), and with `core` no extensions."""
        self.check_labs(labs or ())
        tasks = {
            name: task
            for name, task in self.tasks.items()
            if (labs is None or task.lab in labs) and not (core and task.extension)
        }
        if not tasks:
            raise UserError("Those labs have only extension tasks. Leave out --core.")
        return replace(self, tasks=tasks)


def read_scheme(file_name: str | Path) -> Scheme:
    """Read and check a marks file."""
    try:
        table = tomllib.loads(Path(file_name).read_text(encoding="utf-8-sig"))
        rows, rules = table.pop("tasks", None), None
        if ASSIGNMENT in table:
            if rows:
                raise UserError("it has both [tasks] and [assignment]. Use a file for each")
            rules = _read_assignment(table.pop(ASSIGNMENT))
            rows = {ASSIGNMENT: {"lab": ASSIGNMENT_LAB, "marks": rules.marks}}
        if not rows or not isinstance(rows, dict):
            raise UserError("it has no [tasks]")
        _check_types(
            table, {"basics_weight": float, "seconds": float, "memory_mb": float, "barred": list}
        )
        if 0 in table.values():
            raise UserError("basics_weight, seconds and memory_mb must be above 0")
        for name, row in rows.items():
            if not isinstance(row, dict) or not {"lab", "marks"} <= row.keys():
                raise UserError(f"write {name} = {{ lab = 3, marks = 5 }}")
            _check_types(row, {"lab": int, "marks": float, "extension": bool})
    except OSError as error:
        raise UserError(f"Cannot read {file_name}: {error.strerror}. Check its name.") from None
    except ValueError as error:  # ours, TOML's or UTF-8's
        raise UserError(f"Correct the marks file {file_name}: {error}") from None
    return Scheme(
        {name: Task(name, **row) for name, row in rows.items()}, **table, assignment=rules
    )


def _read_assignment(table: Any) -> AssignmentRules:
    types = AssignmentRules.__annotations__
    if not isinstance(table, dict) or not types.keys() <= table.keys():
        raise UserError(f"[assignment] must have {', '.join(types)}")
    _check_types(table, types)
    if not 0 < table["target"] <= 1:
        raise UserError(f"target must be above 0 and at most 1, not {table['target']}")
    return AssignmentRules(**table)


def _check_types(table: dict[str, Any], types: dict[str, type]) -> None:
    for key, value in table.items():
        if key not in types:
            raise make_choice_error("setting", key, types)
        expected, is_valid = {
            float: ("a number from 0", type(value) in (int, float) and 0 <= value < math.inf),
            int: ("a whole number", type(value) is int and value >= 0),
            str: ("text in quotes", type(value) is str),
            bool: ("true or false", type(value) is bool),
            list: ("a list of names", type(value) is list and all(type(v) is str for v in value)),
        }[types[key]]
        if not is_valid:
            raise UserError(f"{key} must be {expected}, not {value!r}")
