"""Cost-based classification, against exact fractions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classification import costClassify, total_cost

PAIR = ("a1", "b1")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.integers(-3, 9), min_size=4, max_size=4), st.sampled_from([1e-15, 0.1, 1, 1e9]))
def test_the_cheaper_decision_wins_and_ties_match(costs, unit):
    uu, um, mu, mm = costs
    exact = {("a", f"b{n}"): Fraction(n, 20) for n in range(21)}
    expected = {k for k, p in exact.items() if (1 - p) * mu + p * mm <= (1 - p) * uu + p * um}
    probabilities = {pair: float(p) for pair, p in exact.items()}
    decision = costClassify(probabilities, *(cost * unit for cost in costs))
    assert decision[0] == expected
    assert set(decision[1]) == exact.keys() - expected
    assert dict(decision.scores) == probabilities
    if decision.threshold is not None:
        assert expected == {k for k, p in exact.items() if p >= decision.threshold - 1e-9}


def test_the_first_letter_is_the_decision():
    assert costClassify({PAIR: 0.2}, cost_um=9)[0] == {PAIR}  # a missed match is dear
    assert costClassify({PAIR: 0.8}, cost_mu=9)[0] == set()
    assert costClassify({PAIR: 0.8}, cost_mu=9).threshold == 0.9


def test_total_cost():
    assert total_cost([1, 10, 100, 1000], cost_uu=2, cost_um=3, cost_mu=5, cost_mm=7) == 2357


def test_no_pairs():
    assert [len(pairs) for pairs in costClassify({})] == [0, 0]


@pytest.mark.parametrize("p", [70, -0.1, float("nan")])
def test_what_is_no_probability_is_rejected(p):
    with pytest.raises(ValueError, match="0 to 1"):
        costClassify({PAIR: p})


@pytest.mark.parametrize("cost", [float("nan"), float("inf")])
def test_a_cost_must_be_finite(cost):
    with pytest.raises(ValueError, match="cost"):
        costClassify({PAIR: 0.5}, cost_um=cost)
    with pytest.raises(ValueError, match="cost"):
        total_cost([1, 1, 1, 1], cost_um=cost)
