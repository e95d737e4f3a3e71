"""Supervised classifiers: honest scores, partial labels, imbalance, and other models."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from classification import applyModel, learnedRuleClassify, supervisedMLClassify
from comparison import compareBlocks, edit_dist_sim_comp, exact_comp
from linklab.models.supervised import subsample_pairs
from loadDataset import load_data_set
from preds import predsClassify


def small_preds(*args, **kwargs):
    return predsClassify(*args, model=RandomForestClassifier(5), **kwargs)


every_classifier = pytest.mark.parametrize(
    "classify", [supervisedMLClassify, learnedRuleClassify, small_preds]
)


def sample(matches=40, non_matches=160, gap=0.6, seed=0):
    """Return pairs and their truth. The classes overlap if the gap is under 0.5."""
    matrix = np.random.default_rng(seed).random((matches + non_matches, 3)) * (1 - gap)
    matrix[:matches] += gap
    pairs = {(f"a{n}", f"b{n}"): row.tolist() for n, row in enumerate(matrix)}
    return pairs, set(list(pairs)[:matches])


@every_classifier
def test_separate_classes_are_found(classify):
    pairs, truth = sample()
    matches, non_matches = classify(pairs, truth)
    assert matches == truth
    assert set(non_matches) == pairs.keys() - truth


@every_classifier
def test_a_pairs_own_label_cannot_change_its_score(classify):
    pairs, truth = sample(gap=0.1)
    scores = classify(pairs, truth).scores
    for pair in list(pairs)[::25]:
        assert classify(pairs, truth ^ {pair}).scores[pair] == scores[pair]


def test_random_labels_are_not_memorised():
    pairs, truth = sample(100, 400, gap=0)
    matches, _ = supervisedMLClassify(pairs, truth, model=KNeighborsClassifier(1))
    assert len(matches & truth) < 35  # chance gives 20, and memory 100


@every_classifier
def test_unknown_pairs_are_not_taken_for_non_matches(classify):
    pairs, truth = sample(200, 200)
    known_yes, known_no = set(sorted(truth)[:20]), set(sorted(pairs.keys() - truth)[:20])
    assert classify(pairs, known_yes, non_match_set=known_no)[0] == truth


@every_classifier
def test_row_order_changes_nothing(classify):
    pairs, truth = sample(gap=0.1)
    backwards = dict(reversed(pairs.items()))
    assert dict(classify(pairs, truth).scores) == dict(classify(backwards, truth).scores)


@every_classifier
@pytest.mark.parametrize(("matches", "others"), [(0, 30), (30, 0), (1, 29), (4, 26)])
def test_too_few_of_a_class_is_rejected_with_the_counts(classify, matches, others):
    with pytest.raises(ValueError, match=f"{matches} matches and {others} non-matches"):
        classify(*sample(matches, others))


@every_classifier
def test_the_fewest_labels_work_or_are_rejected_with_the_true_counts(classify):
    pairs, truth = sample(5, 25)
    found = 0
    for seed in range(4):
        try:
            found += len(classify(pairs, truth, seed=seed)[0] & truth)
        except ValueError as error:
            assert "5 matches and 25 non-matches" in str(error)
    assert found >= 15


@every_classifier
def test_no_pairs(classify):
    decision = classify({}, {("a", "b")})
    assert [len(part) for part in (*decision, decision.scores)] == [0, 0, 0]


def test_mistakes_are_named():
    pairs, truth = sample()
    with pytest.raises(ValueError, match="both a match and a non-match"):
        supervisedMLClassify(pairs, truth, non_match_set=set(pairs))
    with pytest.raises(ValueError, match="threshold"):
        supervisedMLClassify(pairs, truth, threshold=70)
    with pytest.raises(ValueError, match="NaN"):
        supervisedMLClassify(pairs | {("a", "b"): [0, 0, float("nan")]}, truth)
    with pytest.raises(ValueError, match="seed"):
        supervisedMLClassify(pairs, truth, seed=-1)
    for classify in supervisedMLClassify, predsClassify:
        with pytest.raises(ValueError, match="scikit-learn classifier"):
            classify(pairs, truth, model=SVC)


@pytest.mark.parametrize(
    "model",
    [SVC(), KNeighborsClassifier(3), make_pipeline(StandardScaler(), LogisticRegression())],
)
def test_any_classifier_will_do_and_is_left_unfitted(model):
    pairs, truth = sample()
    decision = supervisedMLClassify(pairs, truth, model=model)
    assert decision[0] == truth
    assert 0 <= decision.scores.array.min() < decision.scores.array.max() <= 1
    assert not hasattr(model, "classes_")


@every_classifier
def test_a_model_applies_to_another_data_set(classify):
    model = classify(*sample()).model
    pairs, truth = sample(seed=1)
    assert applyModel(pairs, model)[0] == truth
    assert applyModel({}, model)[0] == set()
    with pytest.raises(ValueError, match="3 similarities|length 3"):
        applyModel({("a", "b"): [1, 1]}, model)


def one_file(comparisons):
    people = [{"id": f"r{n:02}", "name": "abcdefgh"[n // 2] * 3, "town": "yass"} for n in range(16)]
    records = load_data_set(people, "id", None, True)
    blocks = {"all": list(records)}
    return compareBlocks(blocks, blocks, records, records, comparisons)


@pytest.mark.parametrize("container", [lambda pairs: pairs, dict])
def test_one_files_truth_counts_in_either_order(container):
    pairs = container(one_file([(exact_comp, 1, 1)]))
    backwards = {(f"r{n + 1:02}", f"r{n:02}") for n in range(0, 16, 2)}
    assert supervisedMLClassify(pairs, backwards)[0] == {(b, a) for a, b in backwards}


def test_two_files_with_the_same_ids_keep_their_order():
    truth = {(str(n), str(n + 1)) for n in range(9)}
    pairs = {pair: [1.0] for pair in truth} | {(b, a): [0.0] for a, b in truth}
    assert supervisedMLClassify(pairs, truth)[0] == truth


def test_a_model_is_not_applied_to_shuffled_columns_or_unfitted():
    comparisons = [(edit_dist_sim_comp, 1, 1), (exact_comp, 2, 2)]
    truth = {(f"r{n:02}", f"r{n + 1:02}") for n in range(0, 16, 2)}
    model = supervisedMLClassify(one_file(comparisons), truth).model
    with pytest.raises(ValueError, match="same order"):
        applyModel(one_file(comparisons[::-1]), model)
    with pytest.raises(ValueError, match="fitted"):
        applyModel(one_file(comparisons), DecisionTreeClassifier())


def test_subsampling_keeps_the_rare_matches_and_the_true_odds():
    random = np.random.default_rng(0)
    x = random.choice([0.1, 0.6, 0.9], 200_000, p=[0.98, 0.019, 0.001])
    labels = (random.random(len(x)) < np.select([x > 0.8, x > 0.5], [0.9, 0.2])).astype(np.int8)
    kept = subsample_pairs(x[:, None], labels, 20_000, seed=0)
    assert len(kept) <= 20_500
    assert labels[kept].sum() == labels.sum()
    assert labels[kept][x[kept] == 0.6].mean() == pytest.approx(0.2, abs=0.02)
