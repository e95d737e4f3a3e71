"""Lab 9's query strategies, against hand calculations and SciPy."""

import doctest

import numpy as np
import pytest
from scipy.stats import entropy

import activeLearning
from activeLearning import activeLearn, queryByCommittee, uncertaintySampling, vote_entropy

P, Q, R = ("a1", "b1"), ("a2", "b2"), ("a3", "b3")


def test_doctests():
    failed, attempted = doctest.testmod(activeLearning)
    assert attempted and not failed


def test_ties_go_to_the_lesser_pair_in_any_order():
    assert uncertaintySampling({Q: 0.7, P: 0.3, R: 0.9}, set(), 2) == [P, Q]
    assert queryByCommittee({Q: [1, 0, 0], P: [1, 1, 0], R: [1, 1, 1]}, set(), 5) == [P, Q, R]
    assert uncertaintySampling({P: 0.5}, {P}, 1) == queryByCommittee({}, set(), 1) == []


@pytest.mark.parametrize("match_votes", range(8))
def test_vote_entropy_agrees_with_scipy(match_votes):
    votes = [1] * match_votes + [0] * (7 - match_votes)
    assert vote_entropy(votes) == pytest.approx(entropy([match_votes, 7 - match_votes], base=2))


def test_chosen_labels_beat_random_ones_where_matches_are_rare():
    matrix = np.random.default_rng(0).random((1000, 2))
    vectors = {(f"a{n:03}", "b"): row for n, row in enumerate(matrix.tolist())}
    truth = {pair for pair, (x, y) in vectors.items() if 3 * x + y > 3.4}
    errors = {}
    for strategy in activeLearning.STRATEGIES:
        curve = activeLearn(vectors, truth, strategy, budget=22)
        assert list(curve) == [2, 5, 10, 15, 20, 22]
        errors[strategy] = len(curve[22] ^ truth)
    assert max(errors["uncertainty"], errors["committee"]) < errors["random"]
