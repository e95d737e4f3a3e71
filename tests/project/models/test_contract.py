"""One contract for every model: frozen parameters that score, explain and round-trip as JSON."""

import dataclasses
import functools
import json

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import classification as c
from blocking import noBlocking
from comparison import compareBlocks
from linklab import fast
from linklab.errors import UserError
from linklab.models.adapters import as_model
from linklab.models.base import Model
from linklab.pipeline import Constraints, learn_from_labels
from linklab.rules import MATCH, NON_MATCH, Rule, sim
from linklab.settings import Settings
from preds import PREDS, predsClassify

NAMES = ["column 0", "column 1", "column 2"]
RULES = [
    Rule(~(sim("column 0") > 0.3), NON_MATCH),
    Rule((sim("column 1") == 1) | ((sim("column 0") > 0.8) & (sim("column 2") > 0.8)), MATCH),
]
TRUTH = {(f"a{n:02}", f"b{n:02}") for n in range(30)}


def classify_with_labels(pairs):
    labels = {"true_match_set": set(sorted(TRUTH)[:5]), "non_match_set": {("a00", "b01")}}
    return learn_from_labels(c.unsupervisedClassify(pairs), Constraints(labels), Settings())


MODELS = {
    "weighted": lambda pairs: c.weightedSimilarityClassify(pairs, [3, 2, 1], 0.7),
    "rules": lambda pairs: c.ruleClassify(pairs, RULES),
    "learned rules": lambda pairs: c.learnedRuleClassify(pairs, TRUTH),
    "fellegi-sunter": c.probabilisticClassify,
    "semi-supervised": classify_with_labels,
    "unsupervised": c.unsupervisedClassify,
    "tree": lambda pairs: c.supervisedMLClassify(pairs, TRUTH),
    "preds": lambda pairs: predsClassify(pairs, TRUTH, model=RandomForestClassifier(3)),
}


@functools.cache
def make_vectors(seed):
    """Compare 30 random records with copies in which some values have a changed letter."""
    random = np.random.default_rng(seed)
    rows = [["".join(random.choice(list("abcdefghij"), 8)) for _ in NAMES] for _ in range(30)]
    copies = [[value[:-1] + "z" if random.random() < 0.3 else value for value in r] for r in rows]
    records_a = {f"a{n:02}": row for n, row in enumerate(rows)}
    records_b = {f"b{n:02}": row for n, row in enumerate(copies)}
    blocks = noBlocking(records_a), noBlocking(records_b)
    return compareBlocks(*blocks, records_a, records_b, [(fast.edit, n, n) for n in range(3)])


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return as_model(MODELS[request.param](make_vectors(0)).model, NAMES)


def test_a_model_finds_the_matches_of_other_records(model):
    scores = model.predict_proba(make_vectors(1))
    is_true = make_vectors(1).mask_pairs(TRUTH)
    assert scores.shape == is_true.shape and 0 <= scores.min() <= scores.max() <= 1
    assert scores[is_true].mean() > 0.8 and scores[~is_true].mean() < 0.2


def test_a_model_is_frozen_and_scoring_is_repeatable(model):
    before = model.predict_proba(make_vectors(0))
    model.predict_proba(make_vectors(1))
    assert np.array_equal(model.predict_proba(make_vectors(0)), before)
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.similarity_names = ()


def test_an_explanation_adds_up_to_the_score(model):
    pairs = make_vectors(1)
    scores = model.predict_proba(pairs)
    for index in 0, 1, 31, 899:
        total = sum(term for _, term in model.explain(pairs, index))
        expected = 1 / (1 + 2**-total) if model.unit == "bits" else total
        assert scores[index] == pytest.approx(expected, rel=1e-3)


def test_json_restores_the_scores_and_holds_no_records(model):
    text, pairs = model.to_json(), make_vectors(1)
    loaded = Model.from_json(text)
    assert type(loaded) is type(model)
    assert np.array_equal(loaded.predict_proba(pairs), model.predict_proba(pairs))
    assert c.applyModel(pairs, loaded) == c.applyModel(pairs, model)
    assert not any(value in text for value in make_vectors(0).columns[0].values[1:])


def test_another_number_of_similarities_is_an_error(model):
    with pytest.raises(UserError, match="3 similarities|length 3"):
        c.applyModel({("a", "b"): [1.0, 1.0]}, model)


@pytest.mark.parametrize(
    "corrupt, message",
    [
        (lambda document: document.pop("format"), "not a saved model"),
        (lambda document: document.update(version=2), "version 1"),
        (lambda document: document.update(model=[]), "no model type"),
        (lambda document: document["model"].update(type="os.system"), "invalid.*os.system"),
        (lambda document: document["model"]["weights"].update(values=[1]), "length 1"),
    ],
)
def test_invalid_json_names_the_cause(corrupt, message):
    document = json.loads(as_model(np.ones(3), NAMES).to_json())
    corrupt(document)
    with pytest.raises(UserError, match=message):
        Model.from_json(json.dumps(document))


def test_an_estimator_that_could_not_be_loaded_safely_is_not_saved():
    X, y = np.arange(20.0)[:, None], np.arange(20) // 10
    estimator = PREDS(RandomForestClassifier(2), summaries=[np.copy]).fit(X, y)
    with pytest.raises(UserError, match="numpy.*cannot be saved"):
        as_model(estimator, ["x"]).to_json()
    tree = DecisionTreeClassifier().fit(X, y)
    tree.tree_.children_right[0] = 1000
    with pytest.raises(UserError, match="out of range"):
        as_model(tree, ["x"]).to_json()
