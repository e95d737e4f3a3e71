"""What is known of each pair: a match, a non-match, or neither."""

import numpy as np

from linklab.core.arrays import Bools, Ints
from linklab.core.pairs import ComparisonVectors, order_pairs
from linklab.core.types import Pairs
from linklab.errors import UserError

UNKNOWN = -1  # a match is 1, and a non-match 0


def label_pairs(
    pairs: ComparisonVectors, true_match_set: Pairs, non_match_set: Pairs | None
) -> Ints:
    """Label each pair. With no non_match_set the truth is complete, and no pair is unknown."""
    is_match = _mask_labelled(pairs, true_match_set)
    labels = is_match.astype(np.int8)
    if non_match_set is not None:
        is_non_match = _mask_labelled(pairs, non_match_set)
        if (both := is_match & is_non_match).any():
            raise UserError(
                f"The pair {next(pairs.iter_pairs(both))} is labelled both a match and a "
                "non-match. Remove one of its labels."
            )
        labels[~is_match & ~is_non_match] = UNKNOWN
    return labels


def _mask_labelled(pairs: ComparisonVectors, labelled: Pairs) -> Bools:
    """Mark the labelled pairs.

    A plain dict does not say if it comes from one file. It is taken to, and labels count in
    either order, if its sides share ids and every pair has the lesser id first.
    """
    is_dict = not pairs.one_file and not pairs.columns
    if is_dict and not set(pairs.ids_a).isdisjoint(pairs.ids_b) and all(a < b for a, b in pairs):
        labelled = order_pairs(labelled)
    return pairs.mask_pairs(labelled)


def check_classes(labels: Ints, min_count: int) -> None:
    """Raise if either class has fewer than `min_count` pairs."""
    matches, non_matches = (int(np.count_nonzero(labels == label)) for label in (1, 0))
    if min(matches, non_matches) < min_count:
        raise UserError(
            f"Too few labels to learn from: {matches:,} matches and {non_matches:,} non-matches "
            f"among the compared pairs, and each class needs at least {min_count}. Label more "
            "pairs, loosen the blocking, or choose a classifier that needs no labels."
        )
