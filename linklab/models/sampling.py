"""Seeded samples of pairs, weighted to represent pairs that are too many to compare."""

import numpy as np
from numpy.random import Generator

from linklab.core.arrays import Bools, Floats, Ints
from linklab.core.pairs import ComparisonVectors


def sample_random_pairs(
    pairs: ComparisonVectors, size: int, random: Generator
) -> tuple[Ints, Ints]:
    """Draw pairs of different records, whatever their blocks."""
    size_a, size_b = len(pairs.ids_a), len(pairs.ids_b)
    rows_a = random.integers(size_a, size=size, dtype=np.int32)
    if pairs.one_file:
        return rows_a, (rows_a + random.integers(1, size_a, size, np.int32)) % size_a
    return rows_a, random.integers(size_b, size=size, dtype=np.int32)


def subsample_strata(likely: Bools, max_pairs: int, random: Generator) -> tuple[Ints, Floats]:
    """Sample up to `max_pairs` likely pairs and as many others: (indices, sample weights)."""
    indices, sample_weight = [], []
    for stratum in map(np.flatnonzero, (likely, ~likely)):
        kept = (
            stratum
            if len(stratum) <= max_pairs
            else random.choice(stratum, max_pairs, replace=False)
        )
        indices.append(np.sort(kept))
        sample_weight.append(np.full(len(kept), len(stratum) / max(len(kept), 1)))
    return np.concatenate(indices), np.concatenate(sample_weight)
