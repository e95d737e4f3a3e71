"""What the answers to every lab share: runs on the bundled data, tables and checks."""

from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import evaluation
from linklab.core.types import Pairs
from linklab.pipeline import LinkageResult
from recordLinkage import DATA, link

TemplateValues = dict[str, Any]
CORRUPTION_LEVELS = "clean", "little-dirty", "very-dirty"


class StaleClaimError(Exception):
    """The prose no longer agrees with the numbers."""


def check_claim(is_true: object, statement: str) -> None:
    """Check one thing that template.txt says."""
    if not is_true:
        raise StaleClaimError(
            f"It is no longer true that {statement}. Rewrite answers/template.txt."
        )


def format_table(column_names: str, rows: Iterable[Iterable[Any]]) -> str:
    """Return a Markdown table. The column names have " | " between them."""
    lines = [column_names, " | ".join("---" for _ in column_names.split(" | "))]
    lines += [" | ".join(map(format_cell, row)) for row in rows]
    return "\n".join(f"| {line} |" for line in lines)


def format_cell(value: Any) -> str:
    """Write counts with commas, and measures to three decimals."""
    if isinstance(value, float):
        return f"{value:z.3f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


@cache
def link_bundled(level: str, size: int = 1000, **settings: Any) -> LinkageResult:
    """Run the driver on a bundled data set."""
    file_a, file_b, truth = (DATA / f"{level}-{p}-{size}.csv" for p in ("A", "B", "true-matches"))
    return link(file_a=file_a, file_b=file_b, truth=truth, jobs=1, **settings)


def get_true_matches(run: LinkageResult) -> Pairs:
    """Return the run's true matches."""
    return run.truth.matches if run.truth else set()


class Quality(NamedTuple):
    """One row of a table of results."""

    matches: int
    false_matches: int
    missed_matches: int
    precision: float
    recall: float
    f: float


QUALITY_COLUMNS = "Matches | FP | FN | Precision | Recall | F"


def measure_quality(run: LinkageResult, matches: Pairs) -> Quality:
    """Measure any matches against the run's truth."""
    matrix = evaluation.confusion_matrix(matches, set(), get_true_matches(run), run.all_comparisons)
    measures = evaluation.precision, evaluation.recall, evaluation.fmeasure
    return Quality(len(matches), matrix[1], matrix[2], *(measure(matrix) for measure in measures))
