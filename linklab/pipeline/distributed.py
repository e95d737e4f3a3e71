"""Classify and cluster pairs that stay on a cluster. This machine holds a score for each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from linklab.core.arrays import Ints, is_at_least, label_components
from linklab.core.classification import Classification, split_pairs
from linklab.core.pairs import ComparisonVectors, PairSet, Scores
from linklab.core.types import Pairs
from linklab.execution import tasks
from linklab.settings import settings_read


def classify_partitions(
    classify: Callable[[ComparisonVectors], Classification], pairs: Any
) -> Classification:
    """Run, on each partition, a classifier that decides each pair by itself."""
    results = pairs.map_vectors(partial(_classify_partition, classify))
    *arrays, (attributes, *_), names = zip(*results, strict=True)
    if (names_read := settings_read.get()) is not None:
        names_read.update(*names)
    scores, is_match, is_potential = (
        None if each[0] is None else np.concatenate(each) for each in arrays
    )
    assert is_match is not None
    return split_pairs(pairs, is_match, is_potential, **attributes | {"scores": scores})


def _classify_partition(
    classify: Callable[[ComparisonVectors], Classification], pairs: ComparisonVectors
) -> tuple:
    with settings_read.set(names_read := set[str]()):
        result = classify(pairs)
    is_potential = pairs.mask_pairs(result[2]) if len(result) == 3 else None
    attributes = vars(result) | {"scores": None}
    return result.scores.array, pairs.mask_pairs(result[0]), is_potential, attributes, names_read


def select_linkable(
    matches: Pairs, scores: Scores, must_link: Pairs, min_score: float
) -> tuple[Pairs, Scores]:
    """Fetch the matches, and the scores of the only other pairs that clustering can read.

    No cluster extends beyond the records that matches, must-links and scores from `min_score`
    up connect. So a pair between two such components plays no part.
    """
    pairs: Any = scores.pairs
    is_match = pairs.mask_pairs(matches)
    edges = pairs.get_rows(is_match | is_at_least(scores.array, min_score))
    if must_link:
        edges = np.hstack([edges, pairs.find_rows(must_link)])
    start_b = 0 if pairs.one_file else len(pairs.ids_a)
    labels = label_components(start_b + len(pairs.ids_b), edges[0], edges[1] + start_b)
    with tasks.use_cluster(pairs.cluster):
        find = partial(_find_inner_pairs, tasks.share(labels), start_b)
    indices = np.concatenate(pairs.partitions.map(find, pairs.partitions.offsets[:-1]))
    selected = scores.select(indices)
    return PairSet(selected.pairs, is_match[indices]), selected


def _find_inner_pairs(labels: Ints, start_b: int, rows: tuple[Ints, Ints], offset: int) -> Ints:
    return offset + np.flatnonzero(labels[rows[0]] == labels[start_b + rows[1]])
