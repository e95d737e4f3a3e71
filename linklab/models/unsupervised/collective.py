"""Collective resolution: cluster the records, and give each pair the probability of its clusters.

The clustering is average linkage over the candidate pairs alone, so an entity of a thousand
records costs its candidates and not its square.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Floats, Ints, factorize
from linklab.models.unsupervised.graph import CandidateGraph

MAX_ITERATIONS = 60
CERTAIN = 0.97  # from this probability a cluster joins its best partner without being the partner's
# Pooling takes each field's agreement from a different pair. Between clusters with hardly a
# likely pair, that would join one person's surname to another's given name, repeatedly.
MIN_POOLED_LINKAGE = 0.02

# (indices of pairs, each one's pair of clusters, size of each smaller cluster) -> probabilities
type PooledScorer = Callable[[Ints, Ints, Ints], Floats]


class Resolution(NamedTuple):
    """A cluster for each record, and pair probabilities that are at least 0.5 only within one."""

    labels: Ints
    probabilities: Floats


def cluster_records(
    graph: CandidateGraph, probabilities: Floats, score_pooled: PooledScorer | None = None
) -> Resolution:
    """Merge clusters while their linkage is at least 0.5, and then by `score_pooled` too.

    The linkage is the mean probability of the pairs between two clusters. If there are fewer
    pairs than the smaller cluster has records, the missing ones count as 0.
    """
    size = len(graph.records)
    labels: Ints = np.arange(size)
    result = probabilities.copy()
    pending: Ints = np.arange(len(graph))
    first, second = graph.first, graph.second  # the clusters of the pending pairs
    is_pooling = False
    is_changed = np.ones(size, bool)
    for _ in range(MAX_ITERATIONS):
        sizes = np.bincount(labels, minlength=size)
        due = np.flatnonzero(is_changed.take(first) | is_changed.take(second))
        indices = pending.take(due)
        keys, groups = _group_pairs(first.take(due), second.take(due), size)
        low, high = np.divmod(keys, size)
        small, large = np.where(sizes[low] < sizes[high], [low, high], [high, low])
        own = probabilities.take(indices)
        linkage = np.bincount(groups, own) / np.maximum(np.bincount(groups), sizes[small])
        if is_pooling and score_pooled and (mask := (linkage >= MIN_POOLED_LINKAGE)[groups]).any():
            pooled, subgroups = factorize(groups[mask])
            scores = score_pooled(indices[mask], subgroups, sizes[small[pooled]])
            linkage[pooled] = np.maximum(linkage[pooled], scores)
        shared = linkage.take(groups)
        result[indices] = np.where(
            shared >= 0.5, np.maximum(own, shared), np.where(own < 0.5, own, shared)
        )
        eligible = linkage >= 0.5
        small, large = small[eligible], large[eligible]
        if len(small):
            parents = _choose_parents(small, large, linkage[eligible], size)
            labels, is_changed = parents[labels], np.zeros(size, bool)
            is_changed[parents[small]] = is_changed[parents[large]] = True
            first, second = parents.take(first), parents.take(second)
            apart = np.flatnonzero(first != second)
            pending, first, second = pending.take(apart), first.take(apart), second.take(apart)
        elif is_pooling or not score_pooled:
            break
        else:
            is_pooling, is_changed = True, sizes > 1
    is_inside = labels[graph.first] == labels[graph.second]
    return Resolution(labels, np.where(is_inside, result.clip(min=0.5), result.clip(max=0.499)))


def count_implied_pairs(graph: CandidateGraph, labels: Ints) -> Floats:
    """Return how many pairs within its cluster, or between its two, each candidate represents.

    Few candidates between large clusters are weak evidence, so they represent no more than
    they would if each record of the smaller cluster had one.
    """
    first, second = labels[graph.first], labels[graph.second]
    _, groups = _group_pairs(first, second, len(labels))
    counts = np.bincount(groups)
    sizes = np.bincount(labels)[[first, second]].astype(float)
    implied = np.where(first == second, sizes[0] * (sizes[0] - 1) / 2, sizes.prod(axis=0))
    if graph.records.split:
        implied /= 2  # about half of them join the two sources
    return (implied / np.maximum(counts[groups], sizes.min(axis=0))).clip(1)


def _group_pairs(first: Ints, second: Ints, size: int) -> tuple[Ints, Ints]:
    """Return the distinct pairs of clusters, as lesser * size + greater, and each pair's index."""
    return factorize(np.minimum(first, second) * size + np.maximum(first, second))


def _choose_parents(small: Ints, large: Ints, linkage: Floats, size: int) -> Ints:
    """Return the cluster that each cluster joins: its best partner, if mutual or CERTAIN."""
    tie_break = (small * np.int64(7919) + large * np.int64(104729)) % 1_000_003
    ranks = np.rint(linkage * 2**20).astype(np.int64) << 20 | tie_break
    best = np.zeros(size, np.int64)
    np.maximum.at(best, small, ranks)
    np.maximum.at(best, large, ranks)
    joins = (ranks == best[small]) & ((ranks == best[large]) | (linkage >= CERTAIN))
    parents = np.arange(size)
    parents[small[joins]] = large[joins]
    while (parents != (grandparents := parents[parents])).any():
        parents = grandparents
    return parents
