"""The measures, against hand calculations and their definitions."""

import doctest
from itertools import combinations
from statistics import mean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evaluation
from blocking import noBlocking
from comparison import compareBlocks
from evaluation import (
    accuracy,
    b_cubed,
    cluster_pairwise,
    confusion_matrix,
    fmeasure,
    pairs_completeness,
    pairs_quality,
    precision,
    recall,
    reduction_ratio,
    specificity,
)
from linklab import fast
from linklab.core.pairs import ComparisonVectors, PairSet
from linklab.errors import UserError

MEASURES = [accuracy, precision, recall, specificity, fmeasure]
quick = settings(derandomize=True, deadline=None, database=None)

# Twelve records, each in one of four groups or in none.
groupings = st.lists(st.integers(0, 4), min_size=12, max_size=12).map(
    lambda labels: [{n for n in range(12) if labels[n] == group} for group in set(labels) - {0}]
)


def one_file_vectors():
    records = {"r1": ["ann"], "r2": ["ann"], "r3": ["bo"], "r4": ["cy"]}
    blocks = noBlocking(records)
    return compareBlocks(blocks, blocks, records, records, [(fast.exact, 0, 0)])


def test_the_examples_in_the_docstrings():
    failed, attempted = doctest.testmod(evaluation)
    assert attempted and not failed


@pytest.mark.parametrize(
    ("matrix", "expected"),
    [
        ([1000, 600, 400, 8000], [0.9, 5 / 8, 5 / 7, 40 / 43, 2 / 3]),
        ([1200, 800, 200, 7800], [0.9, 3 / 5, 6 / 7, 39 / 43, 12 / 17]),
        ([0, 0, 5, 95], [0.95, 0, 0, 1, 0]),
        ([0, 0, 0, 0], [0, 0, 0, 0, 0]),
    ],
)
def test_measures_of_a_confusion_matrix(matrix, expected):
    assert [measure(matrix) for measure in MEASURES] == pytest.approx(expected)


def test_reduction_ratio():
    assert reduction_ratio(25, 100) == 0.75
    assert reduction_ratio(100, 100) == 0
    assert reduction_ratio(0, 100) == reduction_ratio(0, 0) == 1


@pytest.mark.parametrize("form", [set, list, dict.fromkeys, lambda p: dict.fromkeys(p).keys()])
def test_matches_lost_in_blocking_are_false_negatives(form):
    matches, non_matches = [("1", "1"), ("1", "2")], [("2", "2"), ("2", "3")]
    truth = form([("1", "1"), ("2", "2"), ("3", "3")])
    assert confusion_matrix(form(matches), form(non_matches), truth, 9) == [1, 1, 2, 5]
    assert pairs_completeness(form(matches + non_matches), truth) == 2 / 3
    assert pairs_quality(form(matches + non_matches), truth) == 2 / 4


def test_no_candidates_and_no_truth_give_0():
    for measure in pairs_completeness, pairs_quality:
        assert measure([], {("a", "b")}) == measure([("a", "b")], set()) == measure([], set()) == 0


def test_order_matters_between_two_files_but_not_in_one():
    assert confusion_matrix({("1", "2")}, set(), {("2", "1")}, 4) == [0, 1, 1, 2]
    assert confusion_matrix({("1", "2")}, set(), {("2", "1")}, 4, one_file=True) == [1, 0, 0, 3]


def test_our_containers_take_truth_in_either_order_and_are_never_walked(monkeypatch):
    vectors = one_file_vectors()
    non_matches = PairSet(vectors, vectors.matrix[:, 0] < 1)
    truth = {("r2", "r1"), ("r3", "r4"), ("r4", "r3"), ("r1", "r1")}
    monkeypatch.delattr(ComparisonVectors, "iter_pairs")
    assert confusion_matrix({("r1", "r2")}, non_matches, truth, 6) == [1, 0, 1, 4]
    for candidates in vectors, vectors.keys():
        assert pairs_completeness(candidates, truth) == 1
        assert pairs_quality(candidates, truth) == 2 / 6


def test_true_negatives_are_never_negative():
    with pytest.raises(UserError, match="hold 2 pairs, but all_comparisons is only 1"):
        confusion_matrix({("a", "b")}, set(), {("a", "c")}, 1)


def test_cluster_measures_by_hand():
    clusters, truth = [{"a", "b", "x", "y"}], [{"a", "b", "c"}, {"d"}]  # x and y are unlabelled
    assert cluster_pairwise(clusters, truth) == pytest.approx((1 / 5, 1 / 3, 1 / 4))
    p, r = ((1 / 2 + 1 / 2 + 1) / 3 + 1) / 2, ((2 / 3 + 2 / 3 + 1 / 3) / 3 + 1) / 2
    assert b_cubed(clusters, truth) == pytest.approx((p, r, 2 * p * r / (p + r)))


@quick
@given(groupings, groupings)
def test_pairwise_counts_the_labelled_pairs(clusters, truth):
    labelled = set().union(*truth)
    found = {p for c in clusters for p in combinations(sorted(c), 2) if labelled.intersection(p)}
    true = {p for entity in truth for p in combinations(sorted(entity), 2)}
    matrix = confusion_matrix(found, set(), true, 66)
    assert cluster_pairwise(clusters, truth) == (
        precision(matrix),
        recall(matrix),
        fmeasure(matrix),
    )


@quick
@given(groupings, groupings.filter(bool))
def test_b_cubed_averages_over_records_then_entities(clusters, truth):
    def cluster(record):
        return next((each for each in clusters if record in each), {record})

    p = mean(mean(len(cluster(x) & entity) / len(cluster(x)) for x in entity) for entity in truth)
    r = mean(mean(len(cluster(x) & entity) / len(entity) for x in entity) for entity in truth)
    assert b_cubed(clusters, truth) == pytest.approx((p, r, 2 * p * r / (p + r)))


@pytest.mark.parametrize("measure", [cluster_pairwise, b_cubed])
def test_cluster_measures_at_the_edges(measure):
    assert measure([], []) == (0, 0, 0)
    huge = [set(range(100_000))]  # five billion pairs
    assert measure(huge, huge) == (1, 1, 1)
    with pytest.raises(UserError, match="'b' is in two clusters"):
        measure([{"a", "b"}, {"b", "c"}], [{"a"}])
