"""Step 6, evaluation: how good are the blocks, the links and the clusters?

TP  true positives: true matches classified as matches
FP  false positives: true non-matches classified as matches
FN  false negatives: true matches classified as non-matches, or lost in blocking
TN  true negatives: all other pairs

A confusion matrix is [TP, FP, FN, TN]. A measure whose denominator is 0 is 0.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from math import comb, fsum

from linklab import lab
from linklab.lab import Clusters, Pair, Pairs, UserError


def ratio(part: float, whole: float) -> float:
    """Return part / whole, or 0 if the whole is 0."""
    return part / whole if whole else 0.0


def confusion_matrix(
    class_match_set: Collection[Pair],
    class_nonmatch_set: Collection[Pair],
    true_match_set: Collection[Pair],
    all_comparisons: int,
    *,
    one_file: bool | None = None,
) -> list[int]:
    """Return [TP, FP, FN, TN], out of all the pairs that there are without blocking.

    In one file, (a, b) and (b, a) are the same pair. The results of `compareBlocks` know when
    they come from one file; for plain sets, say `one_file=True`.

    >>> matches, non_matches = {("a1", "b1"), ("a2", "b3")}, {("a1", "b2")}
    >>> confusion_matrix(matches, non_matches, {("a1", "b1"), ("a2", "b2")}, 9)
    [1, 1, 1, 6]
    """
    if one_file:
        class_match_set, true_match_set = map(lab.order_pairs, (class_match_set, true_match_set))
    matches = lab.align_pair_order(class_match_set, like=None)
    truth = lab.align_pair_order(
        true_match_set, like=class_nonmatch_set if one_file is None else None
    )
    tp = lab.count_shared(matches, truth)
    fp, fn = len(matches) - tp, len(truth) - tp
    if tp + fp + fn > all_comparisons:
        raise UserError(
            f"The matches and the truth hold {tp + fp + fn:,} pairs, but all_comparisons is only "
            f"{all_comparisons:,}. Count every pair of records, and use these files' own truth."
        )
    return [tp, fp, fn, all_comparisons - tp - fp - fn]


def accuracy(confusion_matrix: Sequence[int]) -> float:
    """Return the proportion of all pairs that are classified correctly. TN swamps it.

    accuracy = (TP + TN) / (TP + FP + FN + TN)

    >>> accuracy([60, 20, 40, 880])
    0.94
    """
    tp, fp, fn, tn = confusion_matrix
    return ratio(tp + tn, tp + fp + fn + tn)


def precision(confusion_matrix: Sequence[int]) -> float:
    """Return the proportion of the classified matches that are true matches.

    precision = TP / (TP + FP)

    >>> precision([60, 20, 40, 880])
    0.75
    """
    # SOLUTION precision
    tp, fp, fn, tn = confusion_matrix
    return ratio(tp, tp + fp)


def recall(confusion_matrix: Sequence[int]) -> float:
    """Return the proportion of the true matches that are classified as matches.

    recall = TP / (TP + FN)

    >>> recall([60, 20, 40, 880])
    0.6
    """
    # SOLUTION recall
    tp, fp, fn, tn = confusion_matrix
    return ratio(tp, tp + fn)


def specificity(confusion_matrix: Sequence[int]) -> float:
    """Return the proportion of the true non-matches that are classified as non-matches.

    specificity = TN / (TN + FP)

    >>> round(specificity([60, 20, 40, 880]), 3)
    0.978
    """
    # SOLUTION specificity
    tp, fp, fn, tn = confusion_matrix
    return ratio(tn, tn + fp)


def fmeasure(confusion_matrix: Sequence[int]) -> float:
    """Return the harmonic mean of precision P and recall R.

    F = 2 P R / (P + R) = 2 TP / (2 TP + FP + FN)

    >>> round(fmeasure([60, 20, 40, 880]), 3)
    0.667
    """
    # SOLUTION fmeasure
    tp, fp, fn, tn = confusion_matrix
    return ratio(2 * tp, 2 * tp + fp + fn)


def reduction_ratio(num_comparisons: int, all_comparisons: int) -> float:
    """Return the proportion of all pairs that blocking spares us; 1 with no comparisons.

    RR = 1 - candidate pairs / all pairs

    >>> reduction_ratio(50, 1000)
    0.95
    """
    return ratio(all_comparisons - num_comparisons, all_comparisons) if num_comparisons else 1.0


def pairs_completeness(cand_rec_id_pair_list: Collection[Pair], true_match_set: Pairs) -> float:
    """Return the proportion of the true matches that blocking keeps: its recall.

    PC = true matches among the candidates / true matches

    >>> candidates = [("a1", "b1"), ("a1", "b2"), ("a2", "b1"), ("a3", "b2")]
    >>> pairs_completeness(candidates, {("a1", "b1"), ("a2", "b2")})
    0.5
    """
    # SOLUTION pairs_completeness
    truth = lab.align_pair_order(true_match_set, like=cand_rec_id_pair_list)
    return ratio(lab.count_shared(cand_rec_id_pair_list, truth), len(truth))


def pairs_quality(cand_rec_id_pair_list: Collection[Pair], true_match_set: Pairs) -> float:
    """Return the proportion of the candidate pairs that are true matches: blocking's precision.

    PQ = true matches among the candidates / candidates

    >>> candidates = [("a1", "b1"), ("a1", "b2"), ("a2", "b1"), ("a3", "b2")]
    >>> pairs_quality(candidates, {("a1", "b1"), ("a2", "b2")})
    0.25
    """
    # SOLUTION pairs_quality
    return ratio(
        lab.count_shared(cand_rec_id_pair_list, true_match_set), len(cand_rec_id_pair_list)
    )


# Measures of clusters. Each true cluster is one entity's records, and may be a singleton.
# A record in no cluster is a singleton. A record in no true cluster is unlabelled: it is none of
# the labelled entities, and whether two such records match is unknown.


def cluster_pairwise(clusters: Clusters, true_clusters: Clusters) -> tuple[float, float, float]:
    """Return precision, recall and F over the pairs of records that share a cluster.

    precision = pairs together in both / pairs together in a cluster, unless both are unlabelled
    recall    = pairs together in both / pairs together in a true cluster

    >>> cluster_pairwise([{"r1", "r2"}], [{"r1", "r2", "r3"}, {"r4"}])
    (1.0, 0.3333333333333333, 0.5)
    """
    entity_of = lab.index_clusters(true_clusters)
    cluster_of = lab.index_clusters(clusters)
    overlaps = Counter(zip(cluster_of.values(), map(entity_of.get, cluster_of), strict=True))
    right = sum(comb(n, 2) for (_, entity), n in overlaps.items() if entity is not None)
    unlabelled = sum(comb(n, 2) for (_, entity), n in overlaps.items() if entity is None)
    found = sum(comb(len(cluster), 2) for cluster in clusters) - unlabelled
    true = sum(comb(len(entity), 2) for entity in true_clusters)
    return ratio(right, found), ratio(right, true), ratio(2 * right, found + true)


def b_cubed(clusters: Clusters, true_clusters: Clusters) -> tuple[float, float, float]:
    """Return B-cubed precision, recall and F, in which every entity counts the same.

    A record in cluster C and true cluster T has precision |C & T| / |C| and recall |C & T| / |T|.
    Both are averaged over each entity's records, then over the entities.

    >>> b_cubed([{"r1", "r2"}], [{"r1"}, {"r2"}, {"r3"}, {"r4"}])
    (0.75, 1.0, 0.8571428571428571)
    """
    entity_of = lab.index_clusters(true_clusters)
    cluster_of = lab.index_clusters(clusters)
    overlaps = Counter(zip(map(cluster_of.get, entity_of), entity_of.values(), strict=True))
    precisions, recalls = [], []
    for (cluster, entity), n in overlaps.items():  # n records with the same precision and recall
        shared, size = (1, 1) if cluster is None else (n, len(clusters[cluster]))
        true_size = len(true_clusters[entity])
        precisions.append(n / true_size * shared / size)
        recalls.append(n / true_size * shared / true_size)
    entities = sum(map(bool, true_clusters))
    p, r = ratio(fsum(precisions), entities), ratio(fsum(recalls), entities)
    return p, r, ratio(2 * p * r, p + r)
