"""Run the driver for every combination of some settings, taking each shared step once."""

from collections.abc import Iterator
from itertools import product
from math import prod
from time import perf_counter
from typing import Any

from linklab.execution.progress import track_progress
from linklab.explore import grids
from linklab.explore.grids import Grid
from linklab.explore.reruns import USER_ERRORS, Rerunner, format_error
from linklab.explore.table import NOT_WRITTEN, Table
from linklab.explore.thresholds import Outcome, ThresholdRunner, summarize_outcome
from linklab.pipeline import Pipeline
from linklab.settings import READ_BY, Settings

RESULT_COLUMNS = {
    "candidates": ("pairs", ","),
    "links": ("links", ","),
    "reduction_ratio": ("RR", ".6f"),
    "pairs_completeness": ("PC", ".4f"),
    "pairs_quality": ("PQ", ".4f"),
    "precision": ("precision", ".4f"),
    "recall": ("recall", ".4f"),
    "fmeasure": ("F", ".4f"),
    "b_cubed_f": ("B-cubed F", ".4f"),
    "seconds": ("seconds", ".2f"),
}
MEASURES = list(RESULT_COLUMNS)[2:-2]

type Combination = dict[str, int]  # {setting: the index of its value in the grid}


def sweep(settings: Settings, steps: Pipeline, **grid: Any) -> Table:
    """Return a row of measures for every combination of the given settings' values.

    sweep(MySettings(), STEPS, blocking=["phonetic", "slk"], threshold=[0.6, 0.7, 0.8])

    `data` varies the files: each value is (A, B, truth), or a name such as "clean-1000".
    """
    return run_sweep(Rerunner(steps), settings, grids.normalize_grid(settings, grid))


def run_sweep(rerunner: Rerunner, settings: Settings, grid: Grid) -> Table:
    """Return the table of a sweep over a normalized grid."""
    start_time = perf_counter()
    if all(any(name in names for names in READ_BY.values()) for name in grid):
        rerunner.run_until("load", settings)  # an error in the only data set ends the sweep
    rows: dict[tuple[int, ...], dict[str, Any]] = {}
    warnings: dict[str, None] = {}  # an ordered set
    outcomes = _iter_outcomes(rerunner, settings, grid)
    for _ in track_progress(range(prod(map(len, grid.values()))), "sweep"):
        combination, outcome = next(outcomes)
        row = {name: grids.format_value(name, i, grid[name][i]) for name, i in combination.items()}
        if isinstance(outcome, Exception):
            row["note"] = format_error(outcome)
        else:
            # Values of a setting that no step read all give one row.
            unread = row.keys() - {"data", *(n for c in outcome.calls for n in c.settings_read)}
            combination |= dict.fromkeys(unread, 0)
            row |= dict.fromkeys(unread) | _format_outcome(outcome)
            warnings |= {warning: None for call in outcome.calls for warning in call.warnings}
        rows[tuple(combination[name] for name in grid)] = row
    table = _build_table([rows[key] for key in sorted(rows)], list(grid))
    table.footnotes += [
        f"{len(table.rows):,} rows in {perf_counter() - start_time:.2f} s. "
        "A row's seconds are what it would take on its own.",
        *(f"Warning: {warning}" for warning in warnings),
    ]
    return table


def _iter_outcomes(
    rerunner: Rerunner, settings: Settings, grid: Grid
) -> Iterator[tuple[Combination, Outcome | Exception]]:
    """Yield every combination's outcome. Those that share their early steps are consecutive."""
    thresholds = grid.get("threshold", [])
    is_threshold_swept = len(thresholds) > 1
    names = [name for name in grid if name != "threshold" or not is_threshold_swept]
    highest_first = sorted(range(len(thresholds)), key=lambda index: -(thresholds[index] or 0))
    variants = [{"threshold": index} for index in highest_first] if is_threshold_swept else [{}]
    for indices in product(*(range(len(grid[name])) for name in names)):
        combination, runner = dict(zip(names, indices, strict=True)), None
        values = {name: grid[name][index] for name, index in combination.items()}
        values |= {"threshold": None} if is_threshold_swept else {}
        for variant in variants:
            outcome: Outcome | Exception
            try:
                runner = runner or ThresholdRunner(rerunner, grids.apply_values(settings, values))
                if variant:
                    outcome = runner.evaluate(thresholds[variant["threshold"]])
                else:
                    outcome = summarize_outcome(rerunner.run(runner.settings))
            except USER_ERRORS as error:
                outcome = error
            yield combination | variant, outcome


def _format_outcome(outcome: Outcome) -> dict[str, Any]:
    measures = outcome.measures
    row: dict[str, Any] = {"candidates": outcome.candidate_count, "links": outcome.link_count}
    for name in filter(measures.__contains__, MEASURES):
        row[name] = NOT_WRITTEN if measures[name] is None else float(measures[name])
    if outcome.has_clusters and measures.get("b_cubed"):
        row["b_cubed_f"] = float(measures["b_cubed"][2])
    return row | {"seconds": round(sum(call.seconds for call in outcome.calls), 4)}


def _build_table(rows: list[dict[str, Any]], swept_names: list[str]) -> Table:
    """Mark the best row of each data set, and give every row the same columns."""
    best_rows: dict[Any, dict[str, Any]] = {}
    for row in rows:
        if isinstance(row.get("fmeasure"), float):
            data = tuple(row.get(name) for name in ("data", "files", "file_a", "file_b", "truth"))
            best_rows[data] = max(best_rows.get(data, row), row, key=lambda r: r["fmeasure"])
    for row in best_rows.values():
        row |= {"best": True, "note": "best F, chosen with the truth"}
    results = {key: c for key, c in RESULT_COLUMNS.items() if any(key in row for row in rows)}
    columns = {name: (name, "g" if name in grids.NUMERIC_FLAGS else "") for name in swept_names}
    defaults = dict.fromkeys([*columns, *results]) | {"best": False, "note": ""}
    table = Table([defaults | row for row in rows], columns | results | {"note": ("", "")})
    if best_rows:
        table.footnotes = ["The truth chose the best row, so expect a lower F on other data."]
    elif "fmeasure" in results:
        table.footnotes = ["No row is marked best, because fmeasure is not yet written."]
    elif results:
        table.footnotes = ["Give --truth for PC, PQ, precision, recall and F."]
    return table
