"""Fellegi-Sunter, against hand calculations and data drawn from a known model."""

import math
import random

import numpy as np
import pytest

from blocking import noBlocking, simpleBlocking
from classification import probabilisticClassify
from comparison import compareBlocks
from linklab import fast
from linklab.models import fellegi_sunter


def vectors(*groups):
    """Return a sim_vec_dict with so many pairs of each vector."""
    each = [vector for count, vector in groups for _ in range(count)]
    return {(f"a{n:05}", f"b{n:05}"): vector for n, vector in enumerate(each)}


def level(model, attribute, name):
    return next(row for row in model.levels() if (row.attribute, row.level) == (attribute, name))


def test_em_finds_six_matches_with_finite_weights():
    sim_vec_dict = vectors((6, [1, 1, 1]), (30, [1, 0, 0]))
    result = probabilisticClassify(sim_vec_dict)
    assert result[0] == set(list(sim_vec_dict)[:6])
    assert all(math.isfinite(row.weight) for row in result.model.levels())
    assert not result.notes


def test_em_finds_no_matches_where_nothing_agrees():
    result = probabilisticClassify(vectors((30, [0, 0, 0])))
    assert not result[0] and not result[2]
    assert all(0 <= score < 0.01 for score in result.scores.values())


def test_no_pairs():
    assert [len(pairs) for pairs in probabilisticClassify({})] == [0, 0, 0]


def drawn_from_a_model(seed):
    """2,000 matches that agree with probability 0.9, and 18,000 others with 0.1."""
    draw = random.Random(seed).random
    probabilities = [0.9] * 2000 + [0.1] * 18000
    return vectors(
        *((1, [float(draw() < probability) for _ in range(6)]) for probability in probabilities)
    )


@pytest.mark.parametrize("seed", range(3))
def test_em_recovers_the_model_that_made_the_data(seed):
    model = probabilisticClassify(drawn_from_a_model(seed)).model
    assert model.matches == pytest.approx(2000, rel=0.05)
    for column in range(6):
        row = level(model, f"column {column}", "1")
        assert (row.m, row.u) == pytest.approx((0.9, 0.1), abs=0.03)


def test_em_says_when_it_was_stopped_early():
    result = probabilisticClassify(drawn_from_a_model(0), max_rounds=1)
    assert "not converged" in result.notes[0]


def test_labels_give_m_and_u_by_counting():
    sim_vec_dict = vectors((8000, [1]), (2000, [0]), (1000, [1]), (19000, [0]))
    result = probabilisticClassify(sim_vec_dict, true_match_set=set(list(sim_vec_dict)[:10000]))
    row = level(result.model, "column 0", "1")
    assert (row.m, row.u, row.weight) == pytest.approx((0.8, 0.05, 4), abs=0.005)
    assert result.scores["a00000", "b00000"] == pytest.approx(8000 / 9000, abs=0.001)


def test_two_thresholds_give_three_classes():
    sim_vec_dict = vectors((8000, [1]), (2000, [0]), (1000, [1]), (19000, [0]))
    truth = set(list(sim_vec_dict)[:10000])  # so the probabilities are 8/9 and 2/21
    for lower, upper, sizes in [(0.1, 0.5, [9000, 21000, 0]), (0.09, 0.5, [9000, 0, 21000])]:
        result = probabilisticClassify(sim_vec_dict, lower, upper, true_match_set=truth)
        assert list(map(len, result)) == sizes
    with pytest.raises(ValueError, match="lower threshold"):
        probabilisticClassify(sim_vec_dict, 0.9, 0.5)


def test_unlabelled_pairs_are_not_taken_for_non_matches():
    sim_vec_dict = vectors((500, [1, 1]), (500, [0, 0]))
    pairs = list(sim_vec_dict)
    labels = {"true_match_set": set(pairs[:20]), "non_match_set": set(pairs[-20:])}
    assert probabilisticClassify(sim_vec_dict, **labels)[0] == set(pairs[:500])


def test_labels_of_one_class_are_rejected_with_the_counts():
    with pytest.raises(ValueError, match="0 matches and 36 non-matches"):
        probabilisticClassify(vectors((36, [1, 0])), true_match_set=set())


def test_a_disagreement_that_no_training_match_had_has_a_finite_weight():
    sim_vec_dict = vectors((10, [1, 1]), (30, [0, 0]), (1, [0, 1]))
    result = probabilisticClassify(sim_vec_dict, true_match_set=set(list(sim_vec_dict)[:10]))
    assert np.isfinite(result.model.match_weights).all()
    assert 0 < result.scores["a00040", "b00040"] < 1


def two_files(blocker=noBlocking, *columns):
    """200 people twice over: surname (half are smith), one of ten towns, phone (some empty)."""
    people = [
        ["smith" if n < 100 else f"s{n}", f"town{n % 10}", f"{n}" if n % 7 else ""]
        for n in range(200)
    ]
    rec_a, rec_b = ({f"{side}{n:03}": row for n, row in enumerate(people)} for side in "ab")
    comparisons = [(fast.exact, n, n) for n in range(3)]
    blocks = blocker(rec_a, *columns), blocker(rec_b, *columns)
    return compareBlocks(*blocks, rec_a, rec_b, comparisons)


def get_weights(result, pair):
    return dict(result.model.explain(result.scores.pairs, result.scores.pairs.find(pair)))


def test_a_missing_value_is_no_evidence():
    result = probabilisticClassify(two_files())
    assert get_weights(result, ("a007", "b007"))["column 2"] == 0
    assert get_weights(result, ("a007", "b008"))["column 2"] == 0
    assert get_weights(result, ("a008", "b009"))["column 2"] < 0


def test_agreement_on_a_rare_value_counts_for_more():
    result = probabilisticClassify(two_files())
    smith, rare = (get_weights(result, (f"a{n}", f"b{n}"))["column 0"] for n in ("001", "101"))
    assert rare - smith == pytest.approx(math.log2(100), abs=1e-4)


def test_blocking_does_not_distort_u():
    result = probabilisticClassify(two_files(simpleBlocking, [1]))  # every candidate shares a town
    assert level(result.model, "column 1", "same value").u == pytest.approx(0.1, abs=0.03)


def test_an_explanation_adds_up_to_the_probability():
    result = probabilisticClassify(two_files())
    for pair in [("a001", "b011"), ("a007", "b007"), ("a150", "b150")]:
        odds = 2 ** sum(get_weights(result, pair).values())
        assert result.scores[pair] == pytest.approx(odds / (1 + odds), rel=1e-4)


def test_subsampling_many_candidates_changes_little(monkeypatch):
    whole = probabilisticClassify(drawn_from_a_model(0)).model
    monkeypatch.setattr(fellegi_sunter, "TRAINING_PAIRS", 3000)
    subsampled = probabilisticClassify(drawn_from_a_model(0)).model
    assert subsampled.matches == pytest.approx(whole.matches, rel=0.05)
