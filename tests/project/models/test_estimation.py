"""Intervals for precision and recall, against SciPy and against a known truth."""

import numpy as np
import pytest
from scipy.stats import binomtest

from linklab.core.pairs import as_scores
from linklab.models.estimation import draw_sample, estimate_quality


def test_equal_weights_give_the_clopper_pearson_interval():
    sample = {("a", str(n)): (n < 40, 1.0) for n in range(50)}
    precision, _ = estimate_quality(sample, set(sample))
    assert precision == pytest.approx((0.8, *binomtest(40, 50).proportion_ci()), abs=0.01)


def test_intervals_cover_the_truth_although_the_scores_are_miscalibrated():
    random = np.random.default_rng(0)
    probabilities = 1 / (1 + np.exp(-random.normal(-5, 3, 5000)))
    pairs = [("a", f"{n:04}") for n in range(5000)]
    truth = {pair for pair, p in zip(pairs, probabilities, strict=True) if random.random() < p}
    scores = as_scores(dict(zip(pairs, probabilities**2, strict=True)))
    links = {pair for pair, score in scores.items() if score >= 0.4}
    expected = np.array([len(links & truth) / len(links), len(links & truth) / len(truth)])
    intervals = []
    for seed in range(60):
        sample = draw_sample(scores, links, set(), 300, seed)
        labels = {pair: (pair in truth, weight) for pair, weight in sample.items()}
        intervals.append(estimate_quality(labels, links))
    estimates, lower, upper = np.transpose(intervals, (2, 0, 1))
    assert ((lower <= expected) & (expected <= upper)).mean(axis=0).min() >= 0.9
    assert estimates.mean(axis=0) == pytest.approx(expected, abs=0.03)
    assert (upper - lower).mean(axis=0).max() < 0.35
