"""Cross-validation by entity, for deduplication where entities have many records.

An entity of n records has about n * n pairs. Split by pair, the large entities fill the training
set, and each is scored by a model that has seen it. Split by entity, neither is so.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from linklab.core.arrays import Floats, Ints
from linklab.core.pairs import ComparisonVectors
from linklab.models.labels import UNKNOWN

MAX_SAMPLE_SIZE = 20_000
# 1 would weight each entity equally, and let the few pairs of the smallest decide everything.
WEIGHT_EXPONENT = 0.75


class EntitySplit(NamedTuple):
    """The fold and the sample weight of each labelled pair."""

    folds: Ints
    weights: Floats

    def resample(self, rows: Ints) -> Ints:
        """Draw from `rows` in proportion to weight, by systematic resampling."""
        size, totals = min(len(rows), MAX_SAMPLE_SIZE), np.cumsum(self.weights[rows])
        return rows[np.searchsorted(totals, (np.arange(size) + 0.5) * totals[-1] / size)]


def split_by_entity(
    pairs: ComparisonVectors, labels: Ints, fold_count: int, seed: int
) -> EntitySplit:
    """Give each labelled pair the fold of an entity, and a weight that falls with its size.

    Entities are the connected components of the matches. A non-match belongs to the entity with
    more labelled pairs. Unlabelled pairs get the fold `fold_count`.
    """
    offset = 0 if pairs.one_file else len(pairs.ids_a)
    is_known, is_match = labels != UNKNOWN, labels == 1
    rows_a, rows_b = pairs.rows_a, pairs.rows_b + offset
    edges = np.ones(is_match.sum(), bool), (rows_a[is_match], rows_b[is_match])
    graph = sparse.coo_array(edges, shape=(offset + len(pairs.ids_b),) * 2)
    entities = sparse.csgraph.connected_components(graph, directed=False)[1]
    a, b = entities[rows_a[is_known]], entities[rows_b[is_known]]
    pair_counts = np.bincount(np.concatenate([a, b]))
    owners, indices = np.unique(
        np.where(pair_counts[a] >= pair_counts[b], a, b), return_inverse=True
    )
    sizes = np.bincount(entities)[owners][indices].astype(float)

    folds, weights = np.full(len(pairs), fold_count, np.int8), np.zeros(len(pairs))
    folds[is_known] = (np.random.default_rng(seed).permutation(len(owners)) % fold_count)[indices]
    # What one wrong pair costs the entity in B-cubed recall, or in B-cubed precision.
    costs = np.where(is_match[is_known], 2 / sizes**2, 1 / (sizes * (sizes + 1)))
    weights[is_known] = costs**WEIGHT_EXPONENT
    return EntitySplit(folds, weights)
