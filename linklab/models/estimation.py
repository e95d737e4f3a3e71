"""Estimate precision and recall from a random sample of labelled pairs.

A uniform sample would hold almost no matches. So half the draws are links, and half are unlinked
candidates, mostly those with high scores. Weighting each by 1 / its probability undoes that.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Floats, Ints, pack_pairs, unpack_pairs
from linklab.core.pairs import ComparisonVectors, Scores
from linklab.core.types import Pair, Pairs

CONFIDENCE = 0.95
SIMULATIONS = 4000


class Interval(NamedTuple):
    """An estimate and its 95% confidence limits."""

    estimate: float
    lower: float
    upper: float


def pack_links(links: Pairs, pairs: ComparisonVectors) -> Ints:
    """Return pairs of ids as sorted integers, over the records of `pairs`."""
    return np.sort(pack_pairs(*pairs.find_rows(links)))


def draw_sample(
    scores: Scores, links: Pairs, excluded: Pairs, size: int, seed: int
) -> dict[Pair, float]:
    """Draw `size` times with replacement. Return {pair: sample weight}, in the order drawn.

    A larger size extends the same sample, and any prefix of it is a random sample too.
    """
    pairs = scores.pairs
    unlinked = np.flatnonzero(~pairs.mask_pairs(links) & ~pairs.mask_pairs(excluded))
    unlinked = unlinked[np.argsort(-scores.array[unlinked], kind="stable")]
    linked = pack_links(links - excluded, pairs)
    # Falling with the rank, not the score, this reaches the matches of an overconfident model.
    by_rank = 1 / (np.arange(len(unlinked)) + len(linked) / 5 + 1)
    strata = [each / each.sum() for each in (np.ones(len(linked)), by_rank) if len(each)]
    if not strata:
        return {}
    probabilities = np.concatenate(strata) / len(strata)
    draws = np.searchsorted(probabilities.cumsum()[:-1], np.random.default_rng(seed).random(size))
    frame = np.concatenate([linked, pack_pairs(pairs.rows_a[unlinked], pairs.rows_b[unlinked])])
    sample: dict[Pair, float] = {}
    for draw, row_a, row_b in zip(draws, *unpack_pairs(frame[draws]), strict=True):
        pair = pairs.ids_a[row_a], pairs.ids_b[row_b]
        sample[pair] = sample.get(pair, 0) + 1 / probabilities.item(draw)
    return sample


def estimate_quality(
    sample: Mapping[Pair, tuple[bool, float]], links: Pairs, seed: int = 0
) -> tuple[Interval, Interval]:
    """Return the precision and recall of `links`, given {pair: (is_match, sample weight)}."""
    is_match, weights = np.array(list(sample.values()), float).reshape(-1, 2).T
    is_match, is_link = is_match > 0, np.array([pair in links for pair in sample], bool)
    hits, random = weights[is_match & is_link], np.random.default_rng(seed)
    false_links, misses = weights[~is_match & is_link], weights[is_match & ~is_link]
    link_weight, unlinked_weight = (_get_median(weights[mask]) for mask in (is_link, ~is_link))
    return (
        _estimate_proportion(hits, false_links, link_weight, link_weight, random),
        _estimate_proportion(hits, misses, link_weight, unlinked_weight, random),
    )


def _get_median(weights: Floats) -> float:
    return float(np.median(weights)) if len(weights) else 1.0


def _estimate_proportion(
    hits: Floats,
    errors: Floats,
    hit_weight: float,
    error_weight: float,
    random: np.random.Generator,
) -> Interval:
    """Return hits / (hits + errors), by the Bayesian bootstrap.

    The lower limit allows for one more error, and the upper for one more hit. With equal weights
    this is the Clopper-Pearson interval.
    """
    hit, error, extra_hit, extra_error = (
        random.standard_exponential((SIMULATIONS, len(weights))) @ weights
        for weights in (hits, errors, [hit_weight], [error_weight])
    )
    lower = np.quantile(hit / (hit + error + extra_error), (1 - CONFIDENCE) / 2)
    upper = np.quantile((hit + extra_hit) / (hit + error + extra_hit), (1 + CONFIDENCE) / 2)
    total = hits.sum() + errors.sum()
    return Interval(float(hits.sum() / total) if total else 0.0, float(lower), float(upper))
