"""PREDS: its summaries, its two subsets, and its conduct as a scikit-learn estimator."""

import pickle
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from linklab.models import ensemble
from preds import PREDS, distribution_summaries, member_spread, predsClassify

FOREST = RandomForestClassifier(10, min_samples_leaf=3)


def sample(size=400, seed=0):
    random = np.random.default_rng(seed)
    X = random.random((size, 3))
    return X, (X[:, 0] + random.normal(0, 0.1, size) > 0.7).astype(int)


@parametrize_with_checks([PREDS(RandomForestClassifier(10))])
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 20), min_size=1, max_size=30))
def test_summaries_against_scipy_and_whole_numbers(twentieths):
    p = [n / 20 for n in twentieths]
    expected = [
        statistics.mean(p),
        statistics.mean(n >= 10 for n in twentieths),
        min(statistics.multimode(min(n // 2, 9) for n in twentieths)) / 10 + 0.05,
        stats.skew(p) if len(set(p)) > 1 else 0,
        statistics.mean(n <= 2 for n in twentieths),
        statistics.mean(n >= 18 for n in twentieths),
    ]
    assert distribution_summaries([p])[0] == pytest.approx(expected, abs=1e-9)


def test_the_baselines_are_the_members_mean_and_vote():
    X, y = sample()
    model = PREDS(FOREST).fit(X, y)
    each = np.column_stack([tree.predict_proba(X)[:, 1] for tree in model.members_])
    assert model.member_probabilities(X) == pytest.approx(each)
    for method, expected in ("mean", each), ("vote", each >= 0.5):
        got = model.set_params(method=method).predict_proba(X)[:, 1]
        assert got == pytest.approx(expected.mean(axis=1))


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    """Keeps what it was fitted to, and gives each row its first column as a probability."""

    def fit(self, X, y):
        self.seen_, self.classes_ = X[:, 0], np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])


@pytest.mark.parametrize("grouped", [False, True])
def test_each_row_trains_exactly_one_model(grouped):
    X, y = sample()
    first_member = [lambda probabilities: probabilities[:, 0]]
    model = PREDS(
        RecordingClassifier(), parts=4, summaries=first_member, second_model=RecordingClassifier()
    )
    model.fit(X, y, groups=np.floor(X[:, 0] * 1000) % 10 if grouped else None)
    subsets = [member.seen_ for member in model.members_], [model.second_model_.seen_]
    assert len(subsets[0]) == 4
    assert sorted(np.concatenate(subsets[0] + subsets[1])) == sorted(X[:, 0])
    groups = [set(np.floor(np.concatenate(subset) * 1000) % 10) for subset in subsets]
    assert groups[0].isdisjoint(groups[1]) if grouped else len(subsets[1][0]) == 120


class MemorizingClassifier(RecordingClassifier):
    """Gives 1 to the rows that it was fitted to, and 0 to the others."""

    def predict_proba(self, X):
        is_seen = np.isin(X[:, 0], self.seen_)
        return np.column_stack([~is_seen, is_seen]).astype(float)


def test_out_of_bag_members_train_on_every_row_and_never_score_their_own():
    X, y = sample()
    maximum = [lambda probabilities: probabilities.max(axis=1)]
    second_model = RecordingClassifier()
    model = PREDS(MemorizingClassifier(), parts=4, holdout="oob", summaries=maximum)
    model.set_params(second_model=second_model).fit(X, y)
    assert sorted(np.concatenate([member.seen_ for member in model.members_])) == sorted(X[:, 0])
    assert model.second_model_.seen_.tolist() == [0] * len(X)


def test_out_of_bag_trees_cannot_predict_random_labels():
    X, _ = sample(1000)
    y = np.random.default_rng(0).integers(2, size=len(X))
    model = PREDS(RandomForestClassifier(30), holdout="oob").fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - 0.5).mean() < 0.15  # in-bag trees would give 0.5
    assert model.set_params(method="mean").score(X, y) > 0.95
    with pytest.raises(ValueError, match="groups has no effect"):
        model.fit(X, y, groups=y)
    with pytest.raises(ValueError, match="bootstrap"):
        model.set_params(estimator__bootstrap=False).fit(X, y)


def test_a_users_summary_joins_ours():
    X, y = sample()
    summaries = [distribution_summaries, lambda probabilities: probabilities.std(axis=1)]
    assert PREDS(FOREST, summaries=summaries).fit(X, y).second_model_.n_features_in_ == 7


def test_the_second_model_corrects_a_biased_ensemble():
    X, y = sample(2000)  # RecordingClassifier calls a match from 0.5, and the truth turns at 0.7
    model = PREDS(RecordingClassifier(), summaries=[lambda p: p.mean(axis=1)]).fit(X, y)
    X, y = sample(2000, seed=1)
    assert model.score(X, y) > 0.9 > 0.85 > model.set_params(method="mean").score(X, y)


@pytest.mark.parametrize("member", [LogisticRegression(alpha=0.01), SVC(), FOREST, None])
def test_a_large_training_set_is_cut_into_parts(member, monkeypatch):
    monkeypatch.setattr(ensemble, "MAX_ROWS", 300)
    model = PREDS(member).fit(*sample(3300))
    assert len(model.members_) == (100 if member is None else 10)
    assert model.score(*sample(seed=1)) > 0.88
    for tree in (each.tree_ for each in model.members_ if hasattr(each, "tree_")):
        assert tree.weighted_n_node_samples[0] == 300


def test_chunks_jobs_and_pickling_change_nothing(monkeypatch):
    X, y = sample()
    expected = PREDS(FOREST, n_jobs=1).fit(X, y).predict_proba(X)
    monkeypatch.setattr(ensemble, "CHUNK_CELLS", 70)
    model = pickle.loads(pickle.dumps(PREDS(FOREST, n_jobs=2).fit(X, y)))
    assert model.predict_proba(X) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"holdout": 30}, "holdout"),
        ({"holdout": "all"}, "holdout"),
        ({"parts": 0}, "parts"),
        ({"parts": 200}, "parts"),
        ({"method": "votes"}, "Did you mean 'vote'"),
        ({"summaries": [np.mean]}, "summary mean must return"),
        ({"summaries": distribution_summaries}, "list"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        PREDS(FOREST, **settings).fit(*sample())


def test_a_pairs_spread_is_that_of_the_model_that_scored_it():
    X, y = sample()
    pairs = {("a", f"b{n}"): row.tolist() for n, row in enumerate(X)}
    truth = {pair for pair, label in zip(pairs, y, strict=True) if label}
    decision = predsClassify(pairs, truth, model=PREDS(FOREST, method="mean"))
    for pair in list(pairs)[:40]:
        assert member_spread(decision, pair).mean() == pytest.approx(decision.scores[pair])
    assert decision.model.member_probabilities(X).shape == (400, 10)


def test_the_seed_decides():
    X, y = sample()
    pairs = {("a", f"b{n}"): row.tolist() for n, row in enumerate(X)}
    truth = {pair for pair, label in zip(pairs, y, strict=True) if label}
    runs = [predsClassify(pairs, truth, model=FOREST, seed=seed).scores for seed in (1, 1, 2)]
    assert dict(runs[0]) == dict(runs[1]) != dict(runs[2])
