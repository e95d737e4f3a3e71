"""--auto: choose the settings from the records alone. It sees neither the truth nor the ids."""

import textwrap
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from linklab import fast
from linklab.core.schema import Field
from linklab.core.table import RecordTable, RecordView
from linklab.core.types import Comparator
from linklab.errors import UserError
from linklab.indexing.stacked import StackedRecords
from linklab.models.unsupervised.screening import (
    MIN_UNINFORMATIVE,
    find_uninformative_columns,
    is_screened,
)
from linklab.similarity.encoding import read_columns


def choose_settings(settings: Any, rec_a: RecordView, rec_b: RecordView) -> tuple[Any, list[str]]:
    """Return the settings, and their lines for the settings block. Flags that were given win."""
    fields, excluded = select_fields(rec_a, rec_b)
    chosen: dict[str, Any] = {
        "blocking": "hybrid:" + ",".join(_name_column(*each) for each in fields.items()),
        "comparisons": [(choose_comparator(field), field.name) for field in fields.values()],
        "classifier": "unsupervised",
        "clustering": "single",  # equal to closure, which a student may not have written yet
        "threshold": None,
        "cut": None,
    }
    if "cut" in settings.given:
        chosen["clustering"] = "average"
    if "classifier" in settings.given and settings.classifier != chosen["classifier"]:
        chosen |= {"weights": "log2", "clustering": "none"}
    chosen = {name: value for name, value in chosen.items() if name not in settings.given}
    types = (
        f"{field.name} ({field.semantic_type or field.data_type})" for field in fields.values()
    )
    comments = [
        f"Chosen by --auto, for the end of the settings block. Columns: {', '.join(types)}."
    ]
    if excluded:
        comments.append(f"Left out: {', '.join(excluded)}.")
    lines = [f"# {line}" for comment in comments for line in textwrap.wrap(comment, 90)]
    return settings.changed(**chosen), [f"    {line}" for line in (*lines, *_format_lines(chosen))]


def select_fields(rec_a: RecordView, rec_b: RecordView) -> tuple[dict[int, Field], list[str]]:
    """Return {column number: field} to compare, and each other field's name with the reason."""
    for records in rec_a, rec_b:
        if not records:
            raise UserError(f"{records.source} has no records. Check that it is the right file.")
    schema = rec_a.table.schema
    fields = schema.get_comparable()
    excluded = [f"{f.name} ({f.excluded_reason})" for f in schema.fields if f.excluded_reason]
    if not fields:
        raise UserError(f"--auto has no column to compare. It left out: {', '.join(excluded)}.")
    for first, second in combinations(list(fields), 2):
        if {first, second} <= fields.keys() and _are_equal(rec_a.table, first, second):
            excluded.append(f"{fields.pop(second).name} (the same as {fields[first].name})")
    if MIN_UNINFORMATIVE <= sum(map(is_screened, fields.values())) < len(fields):
        comparisons = [
            (
                choose_comparator(field)
                if is_screened(field) or field.data_type == "text"
                else fast.exact,
                number,
                number,
            )
            for number, field in fields.items()
        ]
        for index in sorted(
            find_uninformative_columns(StackedRecords(*read_columns(comparisons, rec_a, rec_b)))
        ):
            excluded.append(f"{fields.pop(comparisons[index][1]).name} (unrelated to identity)")
    if all(
        field.semantic_type in ("given_name", "middle_name", "gender", "age")
        for field in fields.values()
    ):
        names = " and ".join(field.name for field in fields.values())
        raise UserError(
            f"--auto cannot tell people apart by {names} alone. "
            "Add another column, such as a surname, a birth date or an address."
        )
    return fields, excluded


def _are_equal(table: RecordTable, first: int, second: int) -> bool:
    a, b = table.columns[first], table.columns[second]
    if len(a.values) != len(b.values) or not np.array_equal(a.codes, b.codes):
        return False
    return a.values.tolist() == b.values.tolist()


def choose_comparator(field: Field) -> Comparator:
    """Return the comparator for a field's type; TF-IDF for long text."""
    is_long_text = field.data_type == "text" and not field.semantic_type
    return fast.text if is_long_text else fast.get_comparator(field)


def _name_column(number: int, field: Field) -> str:
    """Return the field's name, or its number if the blocking setting would split that name."""
    return str(number) if {",", "+"} & set(field.name) else field.name


def _format_lines(settings: dict[str, Any]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, list):
            yield from (f"{name} = [", *(f"    {entry!r}," for entry in value), "]")
        else:
            yield f"{name} = {value!r}"
