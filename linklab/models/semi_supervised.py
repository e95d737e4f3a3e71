"""Correct the unsupervised model by a few labels.

log odds of a match = the unsupervised log odds + a correction

The correction is a Gaussian process with mean 0, so few labels change little. Its linear part
reweights the comparisons, and its local part moves the pairs that resemble a labelled one.
Competition and clustering then run again on the corrected odds. Log odds here are natural.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, make_slices
from linklab.core.pairs import ComparisonVectors
from linklab.models.base import Model
from linklab.models.gaussian_process import compute_rbf_kernel, solve_posterior, to_probability
from linklab.models.unsupervised.collective import cluster_records
from linklab.models.unsupervised.model import UnsupervisedModel, estimate_f_measure

# These were chosen by learning curves; docs/labelling.md says on which data.
INTERCEPT_SD, SLOPE_SD, LINEAR_SD, LOCAL_SD = 0.5, 0.1, 1.5, 0.7  # of the correction's parts
AMPLITUDES = 0.5, 1, 2, 4  # factors on all four; the labels choose one by marginal likelihood
LOG_ODDS_SCALE = 4  # larger unsupervised log odds are overconfident, and are compressed
HALF_CUT_LABELS = 30  # with so many labels the cut moves half way to the one that maximizes F
WHITENING_SHRINKAGE = 1.0  # added to the variance along each principal axis
ANCHOR_COUNT, MAX_ANCHOR_LOG_ODDS = 20, -4  # obvious non-matches that are assumed to be labelled

MAX_LABELS, MAX_LABELS_PER_RECORD = 600, 8  # that are fitted; all of them remain constraints
CHUNK_SIZE = 4096
BIT = np.log(2)


def compress_bits(bits: Floats) -> Floats:
    """Return natural log odds, nearly unchanged around 0 and logarithmic far from it."""
    return LOG_ODDS_SCALE * np.arcsinh(bits * BIT / LOG_ODDS_SCALE)


def extract_features(base: UnsupervisedModel, pairs: ComparisonVectors) -> Floats:
    """Return the similarities and the unsupervised model's features; last, its pair log odds."""
    model, matrix = vars(pairs).get("_semi_supervised_features", (None, None))
    if model is not base:  # the pairs keep the last result, because labelling refits often
        names, features = base.extract_features(pairs)
        competition, bits = (features[:, names.index(n)] for n in ("competition", "pair log odds"))
        others = features[:, : names.index("competition")]
        columns = pairs.matrix, others, np.arcsinh(competition / 3), compress_bits(bits)
        matrix = np.column_stack([np.asarray(each, np.float32) for each in columns])
        vars(pairs)["_semi_supervised_features"] = base, matrix
    return matrix


@dataclass(frozen=True, eq=False)
class SemiSupervisedModel(Model):
    """An unsupervised model and its correction. It holds features, and no record's values."""

    kind, unit = "semi-supervised", "bits"
    is_pairwise = False
    base: UnsupervisedModel
    label_count: int
    mean: Floats  # these three standardize the features, and reduce their correlation
    scale: Floats
    whitening: Floats
    support: Floats  # the features of the labelled pairs and of the anchors
    weights: Floats  # of the correction that competition sees, and then of the final one
    precisions: Floats
    amplitude: float = 1.0
    cut_shift: float = 0.0  # added to the log odds, so that the cut stays at 0.5

    def compute_kernel(self, first: Floats, second: Floats) -> Floats:
        """Return the prior covariance of the correction between two sets of feature rows."""
        x, y = (
            ((rows - self.mean) * self.scale).clip(-4, 4) @ self.whitening
            for rows in (first, second)
        )
        left, right = (
            np.column_stack([LINEAR_SD * standardized, SLOPE_SD * rows[:, -1]])
            for standardized, rows in ((x, first), (y, second))
        )
        kernel = LOCAL_SD**2 * compute_rbf_kernel(x, y) + left @ right.T + INTERCEPT_SD**2
        return self.amplitude**2 * kernel

    def compute_covariance(self, features: Floats) -> Floats:
        """Return the covariance of the correction that remains after the labels."""
        support = self.support.reshape(-1, features.shape[1]).astype(float)
        cross = self.compute_kernel(support, features)
        noisy = self.compute_kernel(support, support) + np.diag(1 / self.precisions)
        return self.compute_kernel(features, features) - cross.T @ np.linalg.solve(noisy, cross)

    def compute_correction(self, pairs: ComparisonVectors, weights: Floats) -> Floats:
        """Return each pair's correction, for one row of weights."""
        features, weights = extract_features(self.base, pairs), weights.astype(np.float32)
        parts = make_slices(len(pairs), CHUNK_SIZE)
        return np.concatenate(
            [self.compute_kernel(features[p], self.support) @ weights for p in parts]
        )

    def compute_offsets(self, pairs: ComparisonVectors, weights: Floats) -> Floats:
        """Return the unsupervised log odds, with the competition that a correction would cause."""
        scoring = self.base.score_pairs(pairs)
        own, correction = (
            scoring.posterior,
            self.compute_correction(pairs, weights)[scoring.graph.order],
        )
        corrected = compress_bits(own.log_odds) + correction
        expanded = LOG_ODDS_SCALE * np.sinh(np.clip(corrected / LOG_ODDS_SCALE, -5, 5)) / BIT
        # Expanding would turn a small rise in a hopeless pair's odds into a strong competitor.
        raised = np.maximum(
            own.log_odds + correction / BIT, corrected / BIT + own.competition.clip(max=0)
        )
        bits = np.where(correction < 0, expanded, raised) - own.competition
        # Losing a competitor lifts its penalty, but is no new evidence of a match.
        change = np.minimum(scoring.competition.recompute(bits), own.competition.clip(min=0))
        change -= own.competition
        return scoring.graph.to_input_order(compress_bits(own.log_odds + change))

    def compute_log_odds(self, pairs: ComparisonVectors) -> Floats:
        """Return each pair's corrected log odds, before clustering."""
        if not self.label_count:
            return extract_features(self.base, pairs)[:, -1].astype(float)
        model, log_odds = vars(pairs).get("_semi_supervised_log_odds", (None, None))
        if model is not self:
            first, final = self.weights
            log_odds = self.compute_offsets(pairs, first) + self.compute_correction(pairs, final)
            vars(pairs)["_semi_supervised_log_odds"] = self, log_odds
        return log_odds

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        if not pairs or not self.label_count:
            return self.base.predict_proba(pairs)
        model, probabilities = vars(pairs).get("_semi_supervised_scores", (None, None))
        if model is self:
            return probabilities
        scoring = self.base.score_pairs(pairs)
        log_odds = self.compute_log_odds(pairs)[scoring.graph.order] + self.cut_shift
        change = log_odds - compress_bits(scoring.posterior.log_odds)

        def score_pooled(indices: Ints, groups: Ints, sizes: Ints) -> Floats:
            mean_change = np.bincount(groups, change[indices]) / np.bincount(groups)
            pooled = _to_bits(scoring.score_pooled(indices, groups, sizes))
            return to_probability(compress_bits(pooled) + mean_change)

        resolution = cluster_records(scoring.graph, to_probability(log_odds), score_pooled)
        probabilities = scoring.graph.to_input_order(resolution.probabilities)
        vars(pairs)["_semi_supervised_scores"] = self, probabilities
        return probabilities

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        terms, bits = self.base.explain(pairs, index), _to_bits(self.predict_proba(pairs)[index])
        return [*terms, ("labels", float(bits) - sum(term for _, term in terms))]

    def describe(self) -> Iterator[str]:
        """Yield a line on what the labels changed."""
        cut = to_probability(np.array(-self.cut_shift))
        yield f"learned from {self.label_count:,} labels, with the cut at probability {cut:.2f}"


def _to_bits(probabilities: Floats) -> Floats:
    probabilities = np.clip(probabilities, 1e-12, 1 - 1e-12)
    return np.log2(probabilities / (1 - probabilities))


def fit(
    base: UnsupervisedModel, pairs: ComparisonVectors, labels: Ints, seed: int = 0
) -> SemiSupervisedModel:
    """Fit the correction. `labels` has 1, 0 or UNKNOWN for each of one or more pairs."""
    features, random = extract_features(base, pairs), np.random.default_rng(seed)
    indices, empty = _select_training_pairs(pairs, labels >= 0, random), np.zeros(0)
    # Without anchors, labels that lower the likely pairs would raise the unlikely ones.
    limit = np.minimum(np.median(features[:, -1]), MAX_ANCHOR_LOG_ODDS)
    obvious = np.flatnonzero((features[:, -1] <= limit) & (labels < 0))
    anchors = random.choice(
        obvious, min(len(obvious), ANCHOR_COUNT * bool(len(indices))), replace=False
    )
    rows = np.concatenate([indices, anchors])
    parameters = len(indices), *_fit_standardization(features), features[rows], empty, empty
    model = SemiSupervisedModel(base.similarity_names, base, *parameters)
    if not len(indices):
        return model
    kernel = model.compute_kernel(*[model.support.astype(float)] * 2)
    offsets, is_match = model.support[:, -1], labels[rows] == 1
    solutions = {a: solve_posterior(a**2 * kernel, offsets, is_match) for a in AMPLITUDES}
    amplitude = max(solutions, key=lambda a: solutions[a].log_evidence - np.log2(a) ** 2 / 2)
    model, first = replace(model, amplitude=amplitude), solutions[amplitude].weights
    offsets = model.compute_offsets(pairs, first)
    final, precisions, _ = solve_posterior(amplitude**2 * kernel, offsets[rows], is_match)
    log_odds = offsets + model.compute_correction(pairs, final)
    # For calibrated probabilities, F is greatest when the cut is at half of that F.
    cut = max(estimate_f_measure(to_probability(log_odds)) / 2, 0.25)
    shift = np.log((1 - cut) / cut) * len(indices) / (len(indices) + HALF_CUT_LABELS)
    model = replace(
        model, weights=np.array([first, final]), precisions=precisions, cut_shift=float(shift)
    )
    vars(pairs)["_semi_supervised_log_odds"] = model, log_odds
    return model


def _fit_standardization(features: Floats) -> tuple[Floats, Floats, Floats]:
    """Return mean, scale and whitening, over the doubtful pairs: most pairs are obvious."""
    sample = features[:: len(features) // 50_000 + 1].astype(float)
    doubt = np.exp(-abs(sample[:, -1]) / 3)
    doubt /= doubt.sum()
    deviation = np.sqrt(doubt @ (sample - (mean := doubt @ sample)) ** 2)
    scale = np.where(deviation > 1e-4, 1 / deviation.clip(1e-4), 0)
    standardized = (sample - mean) * scale
    variances, axes = np.linalg.eigh(standardized.T * doubt @ standardized)
    shrunk = variances + WHITENING_SHRINKAGE
    whitening = axes / np.sqrt(shrunk * max((variances / shrunk).sum(), 0.5)) @ axes.T
    return mean.astype(np.float32), scale.astype(np.float32), whitening.astype(np.float32)


def _select_training_pairs(
    pairs: ComparisonVectors, is_labelled: Bools, random: np.random.Generator
) -> Ints:
    """Limit the labels of any one record: splitting a cluster gives hundreds that are alike."""
    selected: list[int] = []
    counts: Counter[int] = Counter()
    start_b = 0 if pairs.one_file else len(pairs.ids_a)
    for index in random.permutation(np.flatnonzero(is_labelled)).tolist():
        records = pairs.rows_a.item(index), start_b + pairs.rows_b.item(index)
        if max(counts[record] for record in records) < MAX_LABELS_PER_RECORD:
            counts.update(records)
            selected.append(index)
            if len(selected) == MAX_LABELS:
                break
    return np.array(sorted(selected), np.intp)
