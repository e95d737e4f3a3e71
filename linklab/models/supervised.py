"""Fit models to labelled pairs, so that no pair is scored by a model that saw its label."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from linklab import rules
from linklab.core.arrays import Floats, Ints, make_slices
from linklab.core.classification import Classification, classify_by_score
from linklab.core.pairs import ComparisonVectors
from linklab.core.types import Pair, Pairs
from linklab.errors import UserError, check_fraction
from linklab.execution.progress import track_progress
from linklab.execution.workers import count_workers
from linklab.models.entities import split_by_entity
from linklab.models.labels import UNKNOWN, check_classes, label_pairs

FOLDS = 5
MAX_TRAINING_PAIRS = 50_000  # more than this are subsampled
CHUNK_SIZE = 50_000  # pairs scored at a time
TREE_LEAVES, RULE_LEAVES = 32, 16

Fit = Callable[[Floats, Ints], Any]  # (similarities, labels) -> model


class CrossFitted(Classification):
    """A decision whose `.model` saw every label, and so scored only the unlabelled pairs."""

    models: Sequence[Any] = ()  # one for each fold, then `.model`
    scored_by: Ints  # each pair's index in `models`

    def model_for(self, pair: Pair) -> Any:
        """Return the model that gave this pair its score."""
        if (index := self.scores.pairs.find(pair)) < 0:
            raise KeyError(pair)
        return self.models[self.scored_by[index]]


def cross_classify(
    pairs: ComparisonVectors,
    true_match_set: Pairs,
    non_match_set: Pairs | None,
    fit: Fit,
    *,
    threshold: float = 0.5,
    seed: int = 0,
    jobs: int | None = None,
    by_entity: bool = False,
) -> CrossFitted:
    """Split the pairs into folds, and score each fold by a model fitted to the others.

    The split ignores the labels, so a pair's own label has no path to its score. With
    `by_entity` it follows the entities, and each training set is resampled to balance them.
    """
    check_fraction(threshold)
    jobs = count_workers(jobs)
    if not 0 <= seed < 2**32:
        raise UserError(f"The seed must be a whole number from 0 to {2**32 - 1:,}, not {seed}.")
    if not pairs:
        decision = classify_by_score(pairs, np.zeros(0), threshold)
        return CrossFitted(decision, **vars(decision))
    labels = label_pairs(pairs, true_match_set, non_match_set)
    check_classes(labels, FOLDS)
    known = labels != UNKNOWN
    folds: Ints = np.full(len(pairs), FOLDS, np.int8)
    folds[known] = np.random.default_rng(seed).permutation(np.count_nonzero(known)) % FOLDS
    if by_entity:
        split = split_by_entity(pairs, labels, FOLDS, seed)
        folds = split.folds
    scores, models = np.empty(len(pairs)), []
    for fold in track_progress(range(FOLDS + 1), "learn", FOLDS + 1):
        held_out = folds == fold
        training: Ints = np.flatnonzero(known & ~held_out)
        training = split.resample(training) if by_entity and len(training) else training
        if np.bincount(labels[training], minlength=2).min() < 2:  # this fold took nearly all
            check_classes(labels, int(np.bincount(labels[known]).min()) + 1)
        models.append(fit(pairs.matrix[training], labels[training]))
        scores[held_out] = predict_probabilities(models[-1], pairs.matrix[held_out], jobs)
    models[-1].similarity_names_ = rules.similarity_names(pairs)
    decision = classify_by_score(pairs, scores, threshold, model=models[-1], is_probability=True)
    return CrossFitted(decision, **vars(decision), models=tuple(models), scored_by=folds)


def make_fitter(model: Any, seed: int, max_pairs: int = MAX_TRAINING_PAIRS) -> Fit:
    """Return what fits a seeded copy of a scikit-learn classifier; by default, a decision tree."""

    def fit(matrix: Floats, labels: Ints) -> Any:
        kept = subsample_pairs(matrix, labels, max_pairs, seed)
        matrix, labels = matrix[kept], labels[kept].astype(int)
        estimator = make_default_tree(labels, TREE_LEAVES) if model is None else model
        return clone_with_seed(estimator, seed).fit(matrix, labels)

    return fit


def make_default_tree(labels: Ints, leaves: int) -> Any:
    """Return a tree small enough to read, whose leaves grow with the rarer class."""
    from sklearn.tree import DecisionTreeClassifier

    leaf = int(np.clip(np.bincount(labels).min() // 100, 1, 5))
    return DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaves, min_samples_leaf=leaf)


def clone_with_seed(model: Any, seed: int) -> Any:
    """Return an unfitted copy of a model, with a seed wherever it has none."""
    from sklearn.base import clone

    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise UserError(f"A model must be a scikit-learn classifier, such as SVC(), not {model!r}.")
    settings = model.get_params().items()
    unseeded = [name for name, value in settings if name.endswith("random_state") and value is None]
    return clone(model).set_params(**dict.fromkeys(unseeded, seed))


def subsample_pairs(matrix: Floats, labels: Ints, max_pairs: int, seed: int) -> Ints | slice:
    """Choose up to about `max_pairs` training pairs, dropping mainly the obvious non-matches.

    A coarse tree sorts the pairs into regions, and mixed regions keep more. Inside a region
    both classes are sampled at one rate, so the odds of a match stay true. Dropping non-matches
    everywhere, or weighting matches up, would inflate those odds and cost precision.
    """
    if len(labels) <= max_pairs:
        return slice(None)
    from sklearn.tree import DecisionTreeClassifier

    draws = np.random.default_rng(seed).random(len(labels))
    balanced = draws * np.bincount(labels)[labels] < 10_000
    coarse = DecisionTreeClassifier(max_leaf_nodes=64, min_samples_leaf=10, random_state=seed)
    regions = coarse.fit(matrix[balanced], labels[balanced]).apply(matrix)
    sizes, matches = np.bincount(regions), np.bincount(regions, labels)
    allocation = np.sqrt(matches * (sizes - matches) + sizes)  # size times spread, and never none
    return np.flatnonzero(
        draws < (max_pairs * allocation / allocation.sum() / np.maximum(sizes, 1))[regions]
    )


def predict_probabilities(model: Any, matrix: Floats, jobs: int = 1) -> Floats:
    """Score each row from 0 to 1 by a fitted classifier, a chunk at a time."""

    def score_chunk(part: slice) -> Floats:
        if hasattr(model, "predict_proba"):
            return model.predict_proba(matrix[part])[:, np.asarray(model.classes_) == 1].sum(axis=1)
        if hasattr(model, "decision_function"):  # the logistic curve: a margin of 0 scores 0.5
            return (1 + np.tanh(model.decision_function(matrix[part]) / 2)) / 2
        return model.predict(matrix[part])

    with ThreadPoolExecutor(jobs) as pool:
        parts = list(pool.map(score_chunk, make_slices(len(matrix), CHUNK_SIZE)))
    return np.clip(np.concatenate([np.zeros(0), *parts]), 0, 1)


class LearnedRules(list[rules.Rule]):
    """A rule list that can also score a matrix, as a fitted classifier does."""

    similarity_names_: Sequence[str]

    def predict(self, matrix: Floats) -> Floats:
        """Return 1 for each row that a rule calls a match, and 0 for the others."""
        columns = dict(zip(self.similarity_names_, matrix.T, strict=True))
        return rules.score_outcomes(self, rules.first_to_fire(self, columns))


def make_rule_fitter(names: Sequence[str], seed: int) -> Fit:
    """Return what learns match rules: a small tree's paths, less the tests that save no errors."""

    def fit(matrix: Floats, labels: Ints) -> LearnedRules:
        kept = subsample_pairs(matrix, labels, MAX_TRAINING_PAIRS, seed)
        tree = clone_with_seed(make_default_tree(labels[kept], RULE_LEAVES), seed).fit(
            matrix[kept], labels[kept]
        )
        paths = [
            getattr(rule.condition, "parts", [rule.condition])
            for rule in rules.tree_rules(tree, names, matrix[kept])
            if rule.outcome == rules.MATCH
        ]
        columns = dict(zip(names, matrix[kept].T, strict=True))
        learned = LearnedRules(_simplify_paths(paths, columns, labels[kept] == 1))
        learned.similarity_names_ = names
        return learned

    return fit


def _simplify_paths(paths: list[list[Any]], columns: rules.Sims, is_match: Any) -> list[rules.Rule]:
    """Drop each test, then each rule, that saves no errors. The widest rule comes first."""

    def mask_fired(tests: Sequence[Any]) -> Any:
        return rules.Joined("&", tests).holds(columns)

    def count_errors(fired: Any) -> int:
        return int(np.count_nonzero(fired != is_match))

    def mask_covered(index: int) -> Any:
        rest = [mask_fired(tests) for other, tests in enumerate(paths) if tests and other != index]
        return np.any([np.zeros_like(is_match), *rest], axis=0)

    paths.sort(key=lambda tests: -np.count_nonzero(mask_fired(tests)))
    for index in range(len(paths)):
        covered = mask_covered(index)
        for test in list(paths[index]):
            fewer = [other for other in paths[index] if other is not test]
            if fewer and count_errors(covered | mask_fired(fewer)) <= count_errors(
                covered | mask_fired(paths[index])
            ):
                paths[index] = fewer
    for index in reversed(range(len(paths))):
        covered = mask_covered(index)
        if count_errors(covered) <= count_errors(covered | mask_fired(paths[index])):
            paths[index] = []
    kept = sorted(filter(None, paths), key=lambda tests: -np.count_nonzero(mask_fired(tests)))
    return [rules.Rule(rules.join_tests(tests), rules.MATCH) for tests in kept]
