"""The settings that a sweep varies: parse them from flags, order them, and format them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from math import prod
from numbers import Real
from pathlib import Path
from typing import Any

from linklab.cli.options import build_driver_parser
from linklab.errors import UserError, make_choice_error
from linklab.rules import Rule
from linklab.settings import NAMES, READ_BY, Settings

MAX_ROWS = 10_000
STEP_ORDER = ["data", *(name for names in READ_BY.values() for name in names)]
NUMERIC_FLAGS = ["window", "loose", "tight", "threshold", "lower", "cut", "seed"]
OTHER_FLAGS = ["data", "blocking", "comparisons", "classifier", "weights", "costs", "clustering"]

type Grid = Mapping[str, Sequence[Any]]  # {setting: [value, ...]}


def normalize_grid(settings: Settings, grid: Mapping[str, Any]) -> Grid:
    """Validate the grid, and return its values as lists, in the order of the steps."""
    lists = {}
    for name in sorted(grid, key=lambda name: STEP_ORDER.index(name) if name in STEP_ORDER else 0):
        if name != "data" and not hasattr(settings, name):
            raise make_choice_error("setting", name, ["data", *NAMES])
        if name in READ_BY["save"]:
            raise UserError(f"A sweep writes no {name}. Run the row that you want on its own.")
        lists[name] = _list_values(name, grid[name])
        if not lists[name]:
            raise UserError(f"The sweep has no value for {name}. Give at least one.")
    _check_row_count(prod(map(len, lists.values())))
    return lists


def _list_values(name: str, given: Any) -> list[Any]:
    """Return a setting's values. One value needs no list, even if it is a list of weights."""
    is_model = hasattr(given, "get_params")
    if not isinstance(given, Iterable) or isinstance(given, str | Mapping) or is_model:
        return [given]
    values = list(given)
    first = values[0] if values else None
    is_single_value = {
        "weights": isinstance(first, Real),
        "costs": isinstance(first, Real),
        "rules": isinstance(first, Rule),
        "comparisons": isinstance(first, tuple) and any(map(callable, first)),
    }
    return [values] if is_single_value.get(name) else values


def _check_row_count(row_count: int) -> None:
    if row_count > MAX_ROWS:
        raise UserError(f"This sweep has {row_count:,} rows, and the limit is {MAX_ROWS:,}.")


def apply_values(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """Return the settings of one row."""
    changes = dict(values)
    if "data" in changes:
        changes = resolve_data_set(changes.pop("data"), settings) | changes
    return settings.changed(**changes)


def resolve_data_set(data: Any, settings: Settings) -> dict[str, Any]:
    """Return the files of a data set: (A, B, ..., truth), "A,B,truth" or a name, as clean-1000."""
    if isinstance(data, str) and "," in data:
        data = [part or None for part in data.split(",")]
    elif isinstance(data, str | os.PathLike):
        data = _find_course_files(Path(data), settings)
    if len(data) < 3:
        raise UserError("A data set is A.csv,B.csv,T.csv. Leave out B or T but keep the commas.")
    if len(data) > 3:
        return {"files": tuple(data[:-1]), "truth": data[-1]}
    return dict(zip(("file_a", "file_b", "truth"), data, strict=True))


def _find_course_files(name: Path, settings: Settings) -> list[str]:
    """Find files with the course's names: at the path `name`, or else beside the first file."""
    level, _, size = name.name.rpartition("-")
    directories = [name.parent]
    if isinstance(settings.sources[0], str | os.PathLike):
        directories.append(Path(settings.sources[0]).parent / name.parent)
    for directory in directories:
        files = [directory / f"{level}-{part}-{size}.csv" for part in ("A", "B", "true-matches")]
        if files[0].is_file():
            return list(map(str, files))
    raise UserError(
        f"There is no data set {name}. Give a name such as very-dirty-1000, or A.csv,B.csv,T.csv."
    )


def format_value(name: str, index: int, value: Any) -> Any:
    """Return a value as the table shows it: as typed, or else by its number in the grid."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    value = value.tolist() if hasattr(value, "tolist") else value
    if value is None or isinstance(value, str | int | float):
        return round(value, 12) if isinstance(value, float) else value
    if name == "data" and value and isinstance(value[0], str | os.PathLike):
        return os.fspath(value[0])
    if isinstance(value, list | tuple) and all(isinstance(each, int | float) for each in value):
        return ",".join(f"{each:g}" for each in value)
    return f"#{index + 1}"


def parse_sweep_flags(flags: Sequence[Sequence[str]]) -> dict[str, list[Any]]:
    """Parse each `--sweep SETTING VALUE ...` as the setting's own flag would parse the values."""
    grid: dict[str, list[Any]] = {}
    parser = build_driver_parser()
    for name, *texts in flags:
        if name not in OTHER_FLAGS + NUMERIC_FLAGS:
            error = make_choice_error("setting to sweep", name, OTHER_FLAGS + NUMERIC_FLAGS)
            raise UserError(f"{error} For example: --sweep threshold 0.5:0.9:0.1")
        values = grid.setdefault(name, [])
        for text in texts:
            if text.lower().endswith((".csv", ".gz", ".tsv")) and "," not in text:
                raise UserError(
                    f"{text} is not a value of {name}. Put the files to link before --sweep, "
                    "and give a data set as A.csv,B.csv,T.csv."
                )
            if name == "data":
                values.append(text)
                continue
            for each in _expand_range(text) if name in NUMERIC_FLAGS and ":" in text else [text]:
                values.append(getattr(parser.parse_args([f"--{name}={each}"]), name))
    return grid


def _expand_range(text: str) -> list[str]:
    """Expand FIRST:LAST:STEP. Decimal arithmetic is exact, so the last value is included."""
    try:
        first, last, step = map(Decimal, text.split(":"))
        count = int((last - first) / step) + 1 if step > 0 and last >= first else 0
    except ValueError, ArithmeticError:
        count = 0
    if not count:
        raise UserError(f"A range must be FIRST:LAST:STEP, such as 0.5:0.9:0.1; got {text}.")
    _check_row_count(count)
    return [str(first + index * step) for index in range(count)]
