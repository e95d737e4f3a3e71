"""Gaussian process classification by the Laplace approximation, with an offset and label noise.

log odds of a label = its offset + f(its features), where f has mean 0 and covariance `kernel`
"""

from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats

LABEL_ERROR_RATE = 0.02  # assumed, so that one wrong label cannot move f far
ITERATIONS, CAUTIOUS_ITERATIONS = 25, 4


class Solution(NamedTuple):
    """The posterior mode is f = kernel @ weights."""

    weights: Floats
    precisions: Floats  # the information in each label
    log_evidence: float  # the log marginal likelihood


def to_probability(log_odds: Floats) -> Floats:
    """Apply the logistic function to natural log odds."""
    return (1 + np.tanh(log_odds / 2)) / 2


def compute_rbf_kernel(first: Floats, second: Floats) -> Floats:
    """Return exp(-squared distance / 2) between each row of `first` and each row of `second`."""
    exponents = first @ second.T
    exponents -= (first**2).sum(axis=1)[:, None] / 2
    exponents -= (second**2).sum(axis=1) / 2
    return np.exp(exponents, out=exponents)


def solve_posterior(kernel: Floats, offsets: Floats, labels: Bools) -> Solution:
    """Find the mode by Newton's method. Bounding the curvature from below keeps steps short."""
    if_match = np.where(labels, 1 - LABEL_ERROR_RATE, LABEL_ERROR_RATE)  # P(label | a match)
    f = weights = np.zeros(len(labels))
    for iteration in range(ITERATIONS + 1):
        p = to_probability(offsets + f)
        likelihoods = p * if_match + (1 - p) * (1 - if_match)
        if iteration < ITERATIONS:
            gradient = p * if_match / likelihoods - p
            curvature = np.maximum(p * (1 - p), 0.25 if iteration < CAUTIOUS_ITERATIONS else 0.08)
            weights = np.linalg.solve(kernel + np.diag(1 / curvature), f + gradient / curvature)
            f = kernel @ weights
    precisions = p * (1 - p) + 1e-3
    log_determinant = np.linalg.slogdet(np.eye(len(f)) + kernel * precisions)[1]
    log_evidence = np.log(likelihoods).sum() - (weights @ f + log_determinant) / 2
    return Solution(weights, precisions, float(log_evidence))
