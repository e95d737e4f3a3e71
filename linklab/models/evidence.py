"""What a pair's similarities say: a level of agreement on each attribute, and its weight."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import TOLERANCE, Bools, Floats, Ints, make_slices
from linklab.core.columns import Column
from linklab.core.pairs import ComparisonVectors, count_all_pairs
from linklab.similarity.engine import compare_rows

# Many narrow levels, each with a weight of its own, so that no one cut has to be guessed.
CUTS = (0.25, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.92, 1.0)
LEVEL_NAMES = [f"below {CUTS[0]}", *(f"from {cut}" for cut in CUTS[:-1]), "1", "same value"]
CLOSE, FULL, SAME, MISSING = 6, 9, 10, 11  # from 0.78; 1; equal values; either one is empty


class Evidence(NamedTuple):
    """Some pairs, with a row for each attribute and a column for each pair."""

    levels: Ints
    rarity: Floats  # -log2 of the proportion of records that hold the commoner of the two values

    def count_levels(self, sample_weight: Floats | None = None) -> Floats:
        """Add up the pairs, or their sample_weight, at each level of each attribute."""
        counts = [np.bincount(row, sample_weight, MISSING + 1)[:MISSING] for row in self.levels]
        return np.array(counts, float)

    def weigh(self, m: Floats, u: Floats) -> Floats:
        """Return each attribute's weight in bits: log2(m / u), and 0 if a value is missing.

        For equal values, u is that value's own proportion of the records (its term frequency).
        Similar values count for no more than the commoner of them would.
        """
        by_level, beyond_rarity = np.zeros((2, len(m), MISSING + 1), np.float32)
        by_level[:, :MISSING] = np.log2(m / u)
        by_level[:, SAME], beyond_rarity[:, SAME] = np.inf, np.log2(m[:, SAME])
        weights = np.empty(self.rarity.shape, np.float32)
        for attr, (levels, rarity) in enumerate(zip(*self, strict=True)):
            max_weight = rarity + beyond_rarity[attr].take(levels)
            np.minimum(by_level[attr].take(levels), max_weight, out=weights[attr])
        return weights

    def mask_agreeing(self, u: Floats) -> Bools:
        """Mark the pairs in which most attributes are close, or closer than 98% of non-matches."""
        votes = np.zeros((len(u), MISSING + 1), np.int8)
        as_close = np.cumsum(u[:, ::-1], axis=1)[:, ::-1]
        votes[:, :MISSING] = np.where((as_close <= 0.02) | (np.arange(MISSING) >= CLOSE), 1, -1)
        total = np.zeros(self.levels.shape[1], np.int32)
        for vote, levels in zip(votes, self.levels, strict=True):
            total += vote.take(levels)
        return total > 0


class FeatureExtractor:
    """Gives the evidence of the candidate pairs and, if the records are at hand, of any others."""

    def __init__(self, pairs: ComparisonVectors) -> None:
        self.pairs, self.columns = pairs, pairs.columns
        width = pairs.matrix.shape[1]
        self.names = [c.name for c in self.columns] or [f"column {n}" for n in range(width)]
        self.all_pairs = count_all_pairs(pairs)
        if not self.columns:
            self.all_pairs = len(pairs)

    def extract_candidates(self, indices: Ints | slice) -> Evidence:
        """Return the evidence of some of the candidates."""
        pairs = self.pairs
        return self._extract(
            self.columns, pairs.rows_a[indices], pairs.rows_b[indices], pairs.matrix[indices]
        )

    def extract_rows(self, rows_a: Ints, rows_b: Ints) -> Evidence:
        """Compare any rows of A with rows of B, and return their evidence."""
        matrix = compare_rows(self.columns, rows_a, rows_b, self.pairs.jobs)
        return self._extract(self.columns, rows_a, rows_b, matrix)

    def iter_chunks(self) -> Iterator[Evidence]:
        """Yield the evidence of all the candidates, a chunk at a time."""
        return map(self.extract_candidates, make_slices(len(self.pairs), 2**17))

    def _extract(
        self, columns: Sequence[Column], rows_a: Ints, rows_b: Ints, matrix: Floats
    ) -> Evidence:
        levels = np.zeros(matrix.T.shape, np.uint8)
        for cut in CUTS:
            levels += cut - TOLERANCE <= matrix.T
        rarity = np.full(levels.shape, np.inf, np.float32)
        for attr, (column, rarities) in enumerate(zip(columns, self._rarities, strict=True)):
            codes_a, codes_b = column.codes_a.take(rows_a), column.codes_b.take(rows_b)
            levels[attr] += (codes_a == codes_b) & (levels[attr] == FULL)
            np.putmask(levels[attr], (codes_a == 0) | (codes_b == 0), MISSING)
            np.minimum(rarities.take(codes_a), rarities.take(codes_b), out=rarity[attr])
        return Evidence(levels, rarity)

    @cached_property
    def _rarities(self) -> Sequence[Floats]:
        return [_compute_rarity(column) for column in self.columns]


def _compute_rarity(column: Column) -> Floats:
    counts = np.bincount(np.concatenate([column.codes_a, column.codes_b]))
    counts[0] = 0  # empty is not a value
    # In a tiny file every value looks common, but those seen once tell of many more unseen.
    total = int(counts.sum()) + min(20 * int(np.count_nonzero(counts == 1)), 200)
    return np.log2(max(total, 1) / counts.clip(min=1)).astype(np.float32)


def normalize_rows(counts: Floats) -> Floats:
    """Scale each row to add up to 1."""
    return counts / counts.sum(axis=1, keepdims=True)


def to_probability(log_odds: Floats) -> Floats:
    """Turn log2 odds into a probability."""
    return 1 / (1 + np.exp2(-np.clip(log_odds, -100, 100), dtype=float))
