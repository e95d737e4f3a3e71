"""How a vectorized comparator scores many pairs of values in one call."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol
lazy from pkgutil import resolve_name

import numpy as np

from linklab.core.arrays import Floats, Ints, count_unique, factorize, make_slices
from linklab.core.columns import encode_values
from linklab.core.imports import import_library
from linklab.core.strings import pack_strings
from linklab.core.types import Comparator
from linklab.similarity.tokens import Tokens

TABLE_SPEEDUP = 4  # a cell of a whole table costs about a quarter of a scattered pair
DECODED_PAIRS = 4096  # at a time, so that their strings stay in the processor's cache


class Measure(Protocol):
    """A similarity between the values of one column, which are given by their codes."""

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        """Score every value in codes_a against every value in codes_b."""

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        """Score each value in codes_a against the value beside it in codes_b."""


@dataclass(frozen=True, repr=False)
class VectorizedComparator:
    """A comparator that the engine hands whole columns. It also works on two values."""

    name: str
    bind: Callable[[Any], Measure | None]  # prepares a column's values; None: only equality
    normalize: Callable[[Any], Iterable[str]] | None = None  # rewrites values before that
    needs_whole_column: bool = False  # as TF-IDF does, to know what is rare

    def __call__(self, val1: str, val2: str) -> float:
        first, second = self.normalize([val1, val2]) if self.normalize else (val1, val2)
        values, codes = encode_values([first], [second])
        return score_pairs(self.bind(values), *codes).item()

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle those of linklab.fast by name, so that a sim_vec_dict can be saved."""
        for name, value in vars(resolve_name("linklab.fast")).items():
            if value is self:
                return resolve_name, (f"linklab.fast:{name}",)
        return VectorizedComparator, (self.name, self.bind, self.normalize, self.needs_whole_column)


def normalize_with(rewrite: Callable[[list[str]], list[str]]) -> Callable[[Any], Comparator]:
    """Mark a comparator, so that the engine rewrites each file's column before comparing."""

    def mark(function: Any) -> Comparator:
        function.normalize = rewrite
        return function

    return mark


def compare_as_text(val1: str, val2: str) -> float:
    """Return the edit similarity of two values, independently of a student's own."""
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.normalized_similarity(val1, val2) if val1 and val2 else 0.0


def score_pairs(measure: Measure | None, codes_a: Ints, codes_b: Ints) -> Floats:
    """Score pairs of values: 0 if either is empty, 1 if they are equal, else by the measure."""
    if measure is None:
        return ((codes_a == codes_b) & (codes_a > 0)).astype(float)
    if grid := find_grid(codes_a, codes_b):
        return _score_distinct_table(measure, grid.rows, grid.columns).take(grid.cells)
    scores = score_pairs(None, codes_a, codes_b)
    differ = np.flatnonzero((codes_a != codes_b) & (codes_a > 0) & (codes_b > 0))
    scores[differ] = measure.score_pairs(codes_a[differ], codes_b[differ])
    return scores


def score_table(measure: Measure | None, codes_a: Ints, codes_b: Ints) -> Floats:
    """Score every value in codes_a against every value in codes_b, each distinct pair once."""
    if measure is None:
        return score_pairs(None, codes_a[:, None], codes_b)
    (distinct_a, indices_a), (distinct_b, indices_b) = factorize(codes_a), factorize(codes_b)
    return (
        _score_distinct_table(measure, distinct_a, distinct_b)
        .take(indices_b, axis=1)
        .take(indices_a, axis=0)
    )


def _score_distinct_table(measure: Measure, codes_a: Ints, codes_b: Ints) -> Floats:
    """Do the same for sorted, distinct codes."""
    scores = measure.score_table(codes_a, codes_b)
    _, equal_a, equal_b = np.intersect1d(codes_a, codes_b, True, return_indices=True)
    scores[equal_a, equal_b] = 1
    scores[codes_a == 0] = scores[:, codes_b == 0] = 0
    return scores


class Grid(NamedTuple):
    """Pairs of numbers, as cells in the table of every first number against every second."""

    rows: Ints
    columns: Ints
    cells: Ints


def find_grid(firsts: Ints, seconds: Ints) -> Grid | None:
    """Return the pairs' grid, if they fill enough of it to repay scoring all of it."""
    max_cells, sample = TABLE_SPEEDUP * len(firsts), slice(None, None, len(firsts) // 2000 + 1)
    if len(count_unique(firsts[sample])[0]) * len(count_unique(seconds[sample])[0]) > max_cells:
        return None
    (rows, cells), (columns, column_of) = factorize(firsts), factorize(seconds)
    if len(rows) * len(columns) > max_cells:
        return None
    cells *= len(columns)
    cells += column_of
    return Grid(rows, columns, cells)


class RapidFuzzMeasure:
    """One of RapidFuzz's normalised similarities, by name."""

    def __init__(self, metric: str, values: Iterable[str]) -> None:
        distance, process = map(import_library, ["rapidfuzz.distance", "rapidfuzz.process"])
        self.process, self.values = process, pack_strings(values)
        scorer = getattr(distance, metric).normalized_similarity
        self.options: dict[str, Any] = {"scorer": scorer, "dtype": np.float64}

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        return self.process.cdist(*self._decode(codes_a, codes_b), **self.options)

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        scores = np.empty(len(codes_a))
        for part in make_slices(len(scores), DECODED_PAIRS):
            texts = self._decode(codes_a[part], codes_b[part])
            scores[part] = self.process.cpdist(*texts, **self.options)
        return scores

    def _decode(self, codes_a: Ints, codes_b: Ints) -> tuple[list[str], list[str]]:
        return self.values.decode(codes_a), self.values.decode(codes_b)


class OverlapMeasure:
    """Shared tokens over a divisor, which is a function of (shared, size of a, size of b)."""

    def __init__(self, tokens: Tokens, divisor: Callable[[Any, Any, Any], Any]) -> None:
        self.tokens, self.divisor = tokens, divisor
        self.sizes = np.maximum(tokens.sizes, 1.0)  # with no tokens, nothing is shared anyway

    def score_table(self, codes_a: Ints, codes_b: Ints) -> Floats:
        shared = self.tokens.score_table(codes_a, codes_b)
        return shared / self.divisor(shared, self.sizes[codes_a, None], self.sizes[codes_b])

    def score_pairs(self, codes_a: Ints, codes_b: Ints) -> Floats:
        shared = self.tokens.score_pairs(codes_a, codes_b)
        return shared / self.divisor(shared, self.sizes[codes_a], self.sizes[codes_b])
