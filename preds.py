"""PREDS: PRediction with Ensembles using Distribution Summaries (Ventura and Nugent, 2015).

A forest's trees each give a pair a probability. The usual answer is their mean, or their vote.
PREDS describes the whole distribution, and lets a second model learn what its shape means.

members        the classifiers in the ensemble, such as a forest's trees
probabilities  a row for each pair, with each member's probability of a match
summaries      a row for each pair, with a few numbers that describe its probabilities
"""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from linklab import lab
from linklab.lab import Floats, Pair, Pairs, SimVecDict

METHODS = "preds", "mean", "vote"
MAX_TRAINING_PAIRS = 200_000  # predsClassify subsamples above this


def distribution_summaries(probabilities: Floats) -> Floats:
    """Describe each row of members' probabilities p by six numbers, in this order.

    mean   the mean of p
    vote   the proportion of members with p >= 0.5
    mode   the middle of the fullest of ten bins, (bin + 0.5) / 10, where p falls in the bin
           min(int(10 * p), 9); the lowest bin wins a tie
    skew   mean((p - mean) ** 3) / variance ** 1.5, where variance is mean((p - mean) ** 2);
           0 if the variance is below 1e-12
    low    the proportion of members with p <= 0.1
    high   the proportion of members with p >= 0.9

    >>> distribution_summaries([[0.0, 0.0, 0.0, 1.0], [0.5, 0.5, 0.5, 0.5]]).round(2).tolist()
    [[0.25, 0.25, 0.05, 1.15, 0.75, 0.25], [0.5, 1.0, 0.55, 0.0, 0.0, 0.0]]
    """
    # SOLUTION distribution_summaries
    p = np.asarray(probabilities, float)
    mean, vote = p.mean(axis=1), (p >= 0.5).mean(axis=1)
    bins = np.minimum((10 * p).astype(np.int8), 9)
    mode = (np.argmax([(bins == each).sum(axis=1) for each in range(10)], axis=0) + 0.5) / 10
    deviation = p - mean[:, None]
    squared = deviation * deviation
    variance, third = squared.mean(axis=1), (squared * deviation).mean(axis=1)
    skew = np.divide(third, variance**1.5, out=np.zeros(len(p)), where=variance >= 1e-12)
    low, high = (p <= 0.1).mean(axis=1), (p >= 0.9).mean(axis=1)
    return np.column_stack([mean, vote, mode, skew, low, high])


class PREDS(ClassifierMixin, BaseEstimator):
    """PREDS as a scikit-learn classifier of two classes.

    estimator     a forest, whose trees are the members (the default is a random forest), or any
                  other classifier, of which a copy is fitted to each part
    parts         how many separate parts the first subset is cut into; by default, as it needs
    holdout       the second subset's proportion of the training data; or "oob", to fit the members
                  to all of it and summarize each row by the members that did not see it
    summaries     functions from probabilities to summaries; by default [distribution_summaries]
    second_model  the classifier of summaries; by default, logistic regression
    method        "preds", or a baseline: the members' "mean" probability or majority "vote"

    >>> X, y = [[0.1], [0.2]] * 10 + [[0.8], [0.9]] * 10, [0] * 20 + [1] * 20
    >>> PREDS().fit(X, y).predict([[0.15], [0.85]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        parts: int | None = None,
        holdout: float | str = 0.3,
        summaries: Sequence[lab.ensemble.Summary] | None = None,
        second_model: Any = None,
        method: str = "preds",
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator, self.parts, self.holdout = estimator, parts, holdout
        self.summaries, self.second_model, self.method = summaries, second_model, method
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the members to one subset of the data, and the second model to the other.

        Rows of one group, such as the pairs of one block, stay in the same subset.
        """
        self._check_method()
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        self.classes_, labels = lab.ensemble.encode_classes(y)
        seed = check_random_state(self.random_state).randint(2**30)
        jobs = lab.count_workers(self.n_jobs)

        first, second = lab.ensemble.split_holdout(labels, self.holdout, seed, groups)
        fitted = lab.ensemble.fit_members(self.estimator, X, labels, first, self.parts, seed, jobs)
        self.members_, second, unseen = lab.ensemble.select_unseen(fitted, labels, second)
        summaries = lab.ensemble.map_chunks(self._summarize, self.members_, X[second], jobs, unseen)
        model = self.second_model
        if model is None:
            model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        self.second_model_ = lab.supervised.clone_with_seed(model, seed)
        self.second_model_.fit(summaries, labels[second])
        return self

    def member_probabilities(self, X: Any) -> Floats:
        """Return each member's probability of a match: a row for each row of X."""
        X = self._validate(X)
        return lab.ensemble.predict_members(self.members_, X)

    def predict_proba(self, X: Any) -> Floats:
        """Return the probabilities of a non-match and of a match, for each row of X."""
        X = self._validate(X)
        p = lab.ensemble.map_chunks(self._combine, self.members_, X, lab.count_workers(self.n_jobs))
        return np.column_stack([1 - p, p])

    def predict(self, X: Any) -> np.ndarray:
        """Return the likelier class of each row of X. A tie is a match."""
        is_match = lab.is_at_least(self.predict_proba(X)[:, 1], 0.5)
        return self.classes_[is_match.astype(int)]

    def _combine(self, probabilities: Floats) -> Floats:
        if self.method == "mean":
            return probabilities.mean(axis=1)
        if self.method == "vote":
            return (probabilities >= 0.5).mean(axis=1)
        summaries = self._summarize(probabilities)
        return lab.supervised.predict_probabilities(self.second_model_, summaries)

    def _summarize(self, probabilities: Floats) -> Floats:
        summaries = [distribution_summaries] if self.summaries is None else self.summaries
        return lab.ensemble.summarize_probabilities(summaries, probabilities)

    def _check_method(self) -> None:
        if self.method not in METHODS:
            raise lab.make_choice_error("PREDS method", self.method, METHODS)

    def _validate(self, X: Any) -> Floats:
        check_is_fitted(self)
        self._check_method()
        return validate_data(self, X, dtype=[np.float64, np.float32], reset=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def predsClassify(
    sim_vec_dict: SimVecDict,
    true_match_set: Pairs,
    *,
    non_match_set: Pairs | None = None,
    model: Any = None,
    threshold: float = 0.5,
    seed: int = 0,
    jobs: int | None = None,
    by_entity: bool = False,
) -> lab.supervised.CrossFitted:
    """Classify each pair by a PREDS that never saw its label: (matches, non_matches).

    `model` is a PREDS with settings of your own, or the forest or classifier to build one from.
    With a non_match_set, pairs in neither set are unknown: they are classified, not learned from.
    With by_entity, the folds hold whole entities, and large entities do not dominate training.
    The result's `.model` is fitted to all the labels, for classification.applyModel.
    """
    estimator = PREDS() if model is None else lab.supervised.clone_with_seed(model, seed)
    estimator = estimator if isinstance(estimator, PREDS) else PREDS(estimator)
    estimator.set_params(
        random_state=estimator.random_state or seed, n_jobs=jobs or estimator.n_jobs
    )
    pairs = lab.as_vectors(sim_vec_dict)
    fit = lab.supervised.make_fitter(estimator, seed, MAX_TRAINING_PAIRS)
    options: dict = {"threshold": threshold, "seed": seed, "jobs": 1, "by_entity": by_entity}
    return lab.supervised.cross_classify(pairs, true_match_set, non_match_set, fit, **options)


def member_spread(decision: lab.supervised.CrossFitted, pair: Pair) -> Floats:
    """Return the members' probabilities behind one pair's score from predsClassify."""
    return decision.model_for(pair).member_probabilities([decision.scores.pairs[pair]])[0]
