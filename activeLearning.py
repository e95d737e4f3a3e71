"""Active learning: let the classifier choose which pairs a person should label.

Nearly every candidate pair is an obvious non-match, so a random label teaches little.
A query strategy picks the pairs on which the current model is most likely to be wrong.

prob_dict     {pair: probability of a match}
vote_dict     {pair: [1 or 0, ...]}, each committee member's vote for a match or a non-match
labelled_set  the pairs that have been asked already
"""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linklab import lab
from linklab.lab import Pair, Pairs, ScoreDict, SimVecDict, UserError, to_matrix

STRATEGIES = "random", "uncertainty", "committee"
COMMITTEE_SIZE = 9


def uncertaintySampling(prob_dict: ScoreDict, labelled_set: Pairs, batch_size: int) -> list[Pair]:
    """Return the batch_size unlabelled pairs whose probability is nearest 0.5, nearest first.

    Round each distance to 12 digits, so that 0.3 and 0.7 tie. The lesser pair wins a tie.

    >>> prob_dict = {("a1", "b1"): 0.99, ("a2", "b2"): 0.6, ("a3", "b3"): 0.5, ("a4", "b4"): 0.2}
    >>> uncertaintySampling(prob_dict, {("a3", "b3")}, 2)
    [('a2', 'b2'), ('a4', 'b4')]
    """
    # SOLUTION uncertaintySampling
    distances = [
        (round(abs(p - 0.5), 12), pair) for pair, p in prob_dict.items() if pair not in labelled_set
    ]
    return [pair for _, pair in heapq.nsmallest(batch_size, distances)]


def vote_entropy(votes: Sequence[int]) -> float:
    """Return a committee's disagreement in bits: 0 if it is unanimous or empty, 1 if it is tied.

    -v * log2(v) - (1 - v) * log2(1 - v), where v is the proportion of votes for a match

    >>> round(vote_entropy([1, 0, 0, 0]), 3)
    0.811
    """
    # SOLUTION vote_entropy
    if len(set(votes)) < 2:
        return 0.0
    v = sum(votes) / len(votes)
    return -v * math.log2(v) - (1 - v) * math.log2(1 - v)


def queryByCommittee(
    vote_dict: Mapping[Pair, Sequence[int]], labelled_set: Pairs, batch_size: int
) -> list[Pair]:
    """Return the batch_size unlabelled pairs of greatest vote entropy, greatest first.

    Round each entropy to 12 digits. The lesser pair wins a tie.

    >>> vote_dict = {("a1", "b1"): [1, 1, 1, 1], ("a2", "b2"): [1, 0, 0, 0]}
    >>> queryByCommittee(vote_dict | {("a3", "b3"): [1, 0, 1, 0]}, set(), 2)
    [('a3', 'b3'), ('a2', 'b2')]
    """
    # SOLUTION queryByCommittee
    entropies = [
        (-round(vote_entropy(votes), 12), pair)
        for pair, votes in vote_dict.items()
        if pair not in labelled_set
    ]
    return [pair for _, pair in heapq.nsmallest(batch_size, entropies)]


def activeLearn(
    sim_vec_dict: SimVecDict,
    true_match_set: Pairs,
    strategy: str,
    budget: int = 100,
    batch_size: int = 5,
    *,
    model: Any = None,
    seed: int = 0,
) -> dict[int, set[Pair]]:
    """Fit, query and label in turn. Return {number of labels: the matches predicted with them}.

    true_match_set plays the person who labels: only the pairs that are asked are looked up in it.
    The first two are those of greatest and least mean similarity. `model` is any scikit-learn
    classifier with probabilities; by default, logistic regression.
    """
    from sklearn.linear_model import LogisticRegression

    if strategy not in STRATEGIES:
        raise lab.make_choice_error("strategy", strategy, STRATEGIES)
    if budget < 2 or batch_size < 1:
        raise UserError(
            f"budget must be 2 or more, and batch_size 1 or more; got {budget}, {batch_size}."
        )
    model = LogisticRegression(alpha=0.01) if model is None else model
    pairs, matrix = to_matrix(sim_vec_dict)
    true_match_set = lab.align_pair_order(true_match_set, pairs)
    pair_list, random = list(pairs), np.random.default_rng(seed)
    labels: dict[Pair, int] = {}
    curve: dict[int, set[Pair]] = {}

    def predict(training: Sequence[Pair]) -> np.ndarray:
        """Fit to some labelled pairs, and return every pair's probability of a match."""
        X, y = [pairs[pair] for pair in training], [labels[pair] for pair in training]
        if len(set(y)) == 1:  # nothing can be fitted to one class, so guess by the mean similarity
            return matrix.mean(axis=1)
        return lab.supervised.clone_with_seed(model, seed).fit(X, y).predict_proba(matrix)[:, 1]

    def draw_bootstrap_sample() -> list[Pair]:
        """Draw with replacement within each class, so that no sample loses a class."""
        classes = [[pair for pair in labels if labels[pair] == label] for label in (0, 1)]
        return [each[random.integers(len(each))] for each in classes for _ in each]

    by_similarity = np.argsort(matrix.mean(axis=1), kind="stable")
    batch = [pair_list[index] for index in (*by_similarity[-1:], *by_similarity[:1])]
    while batch:
        labels |= {pair: int(pair in true_match_set) for pair in batch}
        probabilities = predict(list(labels))
        curve[len(labels)] = pairs.to_set(probabilities >= 0.5)
        size = min(batch_size - len(labels) % batch_size, budget - len(labels))
        if strategy == "uncertainty":
            prob_dict = dict(zip(pair_list, probabilities.tolist(), strict=True))
            batch = uncertaintySampling(prob_dict, labels.keys(), size)
        elif strategy == "committee":
            votes = [predict(draw_bootstrap_sample()) >= 0.5 for _ in range(COMMITTEE_SIZE)]
            vote_dict = dict(zip(pair_list, np.array(votes, int).T.tolist(), strict=True))
            batch = queryByCommittee(vote_dict, labels.keys(), size)
        else:
            unlabelled = [pair for pair in pair_list if pair not in labels]
            batch = [unlabelled[index] for index in random.permutation(len(unlabelled))[:size]]
    return curve
