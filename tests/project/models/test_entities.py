"""Cross-validation by entity: whole entities are held out, and large ones do not dominate."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from classification import supervisedMLClassify
from comparison import compareBlocks
from linklab import fast
from recordLinkage import link

SIZES = [30, *[3] * 19]  # entity 0 has 435 of the 492 matches


class RecordingClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.seen_, self.labels_, self.classes_ = X[:, 0], y, np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


def classify(**options):
    """Each entity shares a block with one unrelated record. Its pairs' similarity identifies it."""
    records, blocks, truth = {}, {}, set()
    for entity, size in enumerate(SIZES):
        ids = [f"e{entity:02}-{n:02}" for n in range(size)]
        truth |= set(combinations(ids, 2))
        blocks[entity] = [*ids, f"x{entity}"]
        records |= dict.fromkeys(blocks[entity], [str(entity / 100)])
    vectors = compareBlocks(blocks, blocks, records, records, [(lambda a, b: float(a), 0, 0)])
    return vectors, supervisedMLClassify(vectors, truth, model=RecordingClassifier(), **options)


@pytest.mark.parametrize("seed", range(3))
def test_no_pair_is_scored_by_a_model_that_saw_its_entity(seed):
    vectors, decision = classify(by_entity=True, seed=seed)
    assert not any(vector[0] in decision.model_for(pair).seen_ for pair, vector in vectors.items())
    vectors, decision = classify(seed=seed)
    assert all(vector[0] in decision.model_for(pair).seen_ for pair, vector in vectors.items())


def test_the_sample_follows_the_documented_weights():
    model = classify(by_entity=True)[1].model
    large, small = 435 * (2 / 900) ** 0.75, 19 * 3 * (2 / 9) ** 0.75
    proportion = np.mean(model.seen_[model.labels_ == 1] == 0)
    assert proportion == pytest.approx(large / (large + small), abs=0.02)


def test_the_driver_takes_the_setting_for_two_files():
    comparisons = [(fast.jaro_winkler, "first_name"), (fast.date, "birth_date")]
    result = link(comparisons=comparisons, classifier="tree", by_entity=True)
    folds = {pair: result.decision.model_for(pair) for pair in result.sim_vec_dict}
    assert len(set(map(id, folds.values()))) == 5
    assert result.measures["precision"] > 0.9


def test_presence_ignores_the_values():
    assert [fast.present(*values) for values in ("ab", "aa", ["a", ""], ["", ""])] == [1, 1, 0, 0]
