"""The exact, threshold, minimum and weighted classifiers, against exact arithmetic."""

import copy
import doctest
import inspect
import math
import pickle
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import classification as c
from linklab.core.classification import attach_scores, split_pairs, to_matrix
from linklab.errors import UserError
from loadDataset import load_data_set

PAIR = "a", "b"
tenths = st.integers(0, 10).map(lambda n: Fraction(n, 10))
AT_A_THRESHOLD = {
    "threshold": c.thresholdClassify,
    "min": c.minThresholdClassify,
    "weighted": lambda vectors, threshold: c.weightedSimilarityClassify(
        vectors, [1, 1, 1], threshold
    ),
}
each_classifier = pytest.mark.parametrize("classify", AT_A_THRESHOLD.values(), ids=AT_A_THRESHOLD)


def test_doctests():
    failed, tried = doctest.testmod(c)
    assert tried and not failed


@pytest.mark.parametrize(
    "name, names",
    {
        "exactClassify": "sim_vec_dict",
        "thresholdClassify": "sim_vec_dict sim_thres",
        "minThresholdClassify": "sim_vec_dict sim_thres",
        "weightedSimilarityClassify": "sim_vec_dict weight_vec sim_thres",
        "supervisedMLClassify": "sim_vec_dict true_match_set",
    }.items(),
)
def test_the_courses_signatures(name, names):
    parameters = inspect.signature(getattr(c, name)).parameters.values()
    assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == names.split()
    assert all(p.default is not p.empty for p in parameters if p.kind == p.KEYWORD_ONLY)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.lists(tenths, min_size=3, max_size=3), max_size=20),
    st.lists(tenths, min_size=3, max_size=3).filter(any),
    tenths,
)
def test_decisions_equal_those_made_on_paper(rows, weights, threshold):
    exact = {("a", f"b{number}"): row for number, row in enumerate(rows)}
    vectors = {pair: list(map(float, row)) for pair, row in exact.items()}
    for (matches, non_matches), is_match in [
        (c.exactClassify(vectors), lambda row: row == [1, 1, 1]),
        (c.thresholdClassify(vectors, float(threshold)), lambda row: sum(row) >= 3 * threshold),
        (c.minThresholdClassify(vectors, float(threshold)), lambda row: min(row) >= threshold),
        (
            c.weightedSimilarityClassify(vectors, list(map(float, weights)), float(threshold)),
            lambda row: sum(w * (s - threshold) for w, s in zip(weights, row, strict=True)) >= 0,
        ),
    ]:
        assert type(matches) is set
        assert matches == {pair for pair, row in exact.items() if is_match(row)}
        assert set(non_matches) == exact.keys() - matches


@each_classifier
def test_a_tie_is_a_match_and_a_near_miss_is_not(classify):
    assert classify({PAIR: [0.7, 0.7, 0.7]}, 0.7) == ({PAIR}, set())
    assert classify({PAIR: [0.7, 0.7, 0.699999]}, 0.7) == (set(), {PAIR})


@pytest.mark.parametrize("vector", list(permutations([0.6, 0.7, 0.8])))
def test_a_tied_mean_is_a_match_in_any_order(vector):
    assert c.thresholdClassify({PAIR: vector}, 0.7)[0] == {PAIR}
    assert c.weightedSimilarityClassify({PAIR: vector}, [0.1] * 3, 0.7)[0] == {PAIR}


def test_each_pair_keeps_its_score():
    vectors = {PAIR: [1.0, 0.5, 0.0]}
    assert c.thresholdClassify(vectors, 0.7).scores == {PAIR: 0.5}
    assert c.minThresholdClassify(vectors, 0.7).scores == {PAIR: 0.0}
    assert c.weightedSimilarityClassify(vectors, [5, 2, 1], 0.7).scores == {PAIR: 0.75}


@each_classifier
def test_no_pairs_give_two_empty_sets(classify):
    assert classify({}, 0.7) == (set(), set())


@each_classifier
@pytest.mark.parametrize(
    "vectors, threshold, message",
    [
        ({PAIR: [1, 1, 1]}, 70, "threshold must be between 0 and 1.*70"),
        ({PAIR: [1, 1, 1]}, -0.1, "threshold"),
        ({PAIR: [1, 1, 1]}, math.nan, "threshold"),
        ({}, 70, "threshold"),
        ({PAIR: [1, math.nan, 1]}, 0.7, r"\('a', 'b'\).*NaN"),
        ({PAIR: [1, 1, 1], ("a", "c"): [1]}, 0.7, "one length"),
    ],
)
def test_bad_thresholds_and_similarities_are_named(classify, vectors, threshold, message):
    with pytest.raises(ValueError, match=message):
        classify(vectors, threshold)


@pytest.mark.parametrize(
    "weights, message",
    [
        ([1, -1], "negative"),
        ([1, math.nan], "NaN"),
        ([0, 0], "positive value"),
        ([1, 1, 1], "length 3, but .* length 2"),
        ([], "length 0, but .* length 2"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(ValueError, match=message):
        c.weightedSimilarityClassify({PAIR: [1, 1]}, weights, 0.7)


def test_log2_weights_count_the_values_of_both_files():
    rec_a = {f"a{n}": ["fm"[n % 2], str(n), "", "nsw"] for n in range(1, 9)} | {"a9": [""] * 4}
    rec_b = {f"b{n}": [str(n), "f", "", "nsw"] for n in range(5, 13)}
    attr_comp_list = [(None, 0, 1), (None, 1, 0), (None, 2, 2), (None, 3, 3)]
    assert c.log2_weights(rec_a, rec_b, attr_comp_list) == pytest.approx([1, 3.585, 0, 0], abs=1e-3)


def test_log2_weights_reject_a_column_that_was_not_loaded():
    records = load_data_set([{"id": "1", "name": "mira", "town": "yass"}], 0, [1], True)
    with pytest.raises(UserError, match="not loaded"):
        c.log2_weights(records, records, [(None, 2, 2)])


@pytest.mark.parametrize(
    "classifier, threshold, score",
    [("weighted", 0.7, 0.75), ("min", 0.7, 0), ("threshold", 0.7, 0.5), ("rules", None, 1)],
)
def test_plain_sets_get_the_scores_of_their_classifier(classifier, threshold, score):
    vectors = {PAIR: [1.0, 0.5, 0.0]}
    for result in ({PAIR}, set()), split_pairs(to_matrix(vectors)[0], [True]):
        decision = attach_scores(result, vectors, classifier, 0.7, [5, 2, 1])
        assert decision == ({PAIR}, set())
        assert (decision.scores, decision.threshold) == ({PAIR: score}, threshold)


def test_plain_sets_do_not_hide_weights_of_the_wrong_length():
    with pytest.raises(UserError, match="length 2, but .* length 3"):
        attach_scores(({PAIR}, set()), {PAIR: [1, 1, 1]}, "weighted", 0.7, [1, 1])


def test_a_classification_is_frozen_and_has_a_short_repr():
    decision = c.thresholdClassify({("a", f"b{n}"): [n / 99] for n in range(100)}, 0.75)
    assert repr(decision) == "<Classification: 25 matches, 75 non-matches>"
    with pytest.raises(AttributeError, match="threshold"):
        decision.threshold = 0.5
    assert (copy.replace(decision, threshold=0.5).threshold, decision.threshold) == (0.5, 0.75)
    assert pickle.loads(pickle.dumps(decision)).scores == decision.scores
