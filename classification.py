"""Step 4, classification: decide from its similarities whether each pair is a match.

sim_vec_dict  {(id in A, id in B): [similarity, ...]}

Each classifier returns (matches, non_matches), two sets of pairs; some add potential_matches.
A loop over sim_vec_dict.items() that fills two sets is a good answer. For speed, two helpers
let NumPy run that loop:

pairs, matrix = to_matrix(sim_vec_dict)    a row for each pair, a column for each attribute
split_pairs(pairs, is_match)               the two sets, from a boolean for each row

The keywords of split_pairs are optional. They become attributes of the result, such as `.scores`.
Subtracting TOLERANCE makes a tie on paper a match: the float mean of three 0.7s is below 0.7.
"""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from linklab import lab
from linklab.lab import (
    TOLERANCE,
    AttrCompList,
    Classification,
    Pairs,
    RecDict,
    ScoreDict,
    SimVecDict,
    UserError,
    rules,
    split_pairs,
    to_matrix,
)


def exactClassify(sim_vec_dict: SimVecDict) -> Classification:
    """Call a pair a match if all of its similarities are 1.

    >>> exactClassify({("a1", "b1"): [1.0, 1.0], ("a1", "b2"): [1.0, 0.9]})
    ({('a1', 'b1')}, {('a1', 'b2')})
    """
    pairs, matrix = to_matrix(sim_vec_dict)
    scores = matrix.mean(axis=1)
    return split_pairs(pairs, scores >= 1 - TOLERANCE, scores=scores, threshold=1.0)


def thresholdClassify(sim_vec_dict: SimVecDict, sim_thres: float) -> Classification:
    """Call a pair a match if its mean similarity is at least sim_thres.

    >>> thresholdClassify({("a1", "b1"): [1.0, 0.5], ("a1", "b2"): [0.5, 0.5]}, 0.75)
    ({('a1', 'b1')}, {('a1', 'b2')})
    """
    lab.check_fraction(sim_thres)
    # SOLUTION thresholdClassify
    pairs, matrix = to_matrix(sim_vec_dict)
    scores = matrix.mean(axis=1)
    return split_pairs(pairs, scores >= sim_thres - TOLERANCE, scores=scores, threshold=sim_thres)


def minThresholdClassify(sim_vec_dict: SimVecDict, sim_thres: float) -> Classification:
    """Call a pair a match if every one of its similarities is at least sim_thres.

    >>> minThresholdClassify({("a1", "b1"): [0.5, 0.5], ("a1", "b2"): [1.0, 0.25]}, 0.5)
    ({('a1', 'b1')}, {('a1', 'b2')})
    """
    lab.check_fraction(sim_thres)
    # SOLUTION minThresholdClassify
    pairs, matrix = to_matrix(sim_vec_dict)
    scores = matrix.min(axis=1)
    return split_pairs(pairs, scores >= sim_thres - TOLERANCE, scores=scores, threshold=sim_thres)


def weightedSimilarityClassify(
    sim_vec_dict: SimVecDict, weight_vec: Sequence[float], sim_thres: float
) -> Classification:
    """Call a pair a match if its weighted mean similarity is at least sim_thres.

    sum(weight * similarity) / sum(weight)

    >>> sim_vec_dict = {("a1", "b1"): [1.0, 0.0], ("a1", "b2"): [0.0, 1.0]}
    >>> weightedSimilarityClassify(sim_vec_dict, [3, 1], 0.75)
    ({('a1', 'b1')}, {('a1', 'b2')})
    """
    lab.check_fraction(sim_thres)
    weights = lab.check_weights(weight_vec, len(next(iter(sim_vec_dict.values()), weight_vec)))
    # SOLUTION weightedSimilarityClassify
    pairs, matrix = to_matrix(sim_vec_dict)
    scores = matrix @ weights / weights.sum() if pairs else np.zeros(0)
    is_match = scores >= sim_thres - TOLERANCE
    return split_pairs(pairs, is_match, scores=scores, threshold=sim_thres, model=weights)


def log2_weights(
    recA_dict: RecDict, recB_dict: RecDict, attr_comp_list: AttrCompList
) -> list[float]:
    """Return a weight for each comparison, greater for an attribute with more distinct values.

    log2 |U|, where U is its values in both files. Empty is not a value, and no values weigh 0.
    `lab.get_column(rec_dict, column)` lists every record's value in one column.

    >>> recA_dict, recB_dict = {"a1": ["f"], "a2": [""]}, {"b1": ["m"], "b2": ["f"]}
    >>> log2_weights(recA_dict, recB_dict, [(None, 0, 0)])
    [1.0]
    """
    # SOLUTION log2_weights
    weights = []
    for _, colA, colB in attr_comp_list:
        values = {*lab.get_column(recA_dict, colA), *lab.get_column(recB_dict, colB)} - {""}
        weights.append(math.log2(len(values)) if values else 0.0)
    return weights


def probabilisticClassify(
    sim_vec_dict: SimVecDict,
    lower: float = 0.1,
    upper: float = 0.5,
    *,
    true_match_set: Pairs | None = None,
    non_match_set: Pairs | None = None,
    max_rounds: int = 200,
    seed: int = 0,
) -> Classification:
    """Classify as Fellegi and Sunter do: (matches, non_matches, potential_matches).

    Each similarity falls into a level of agreement, which has the probability m among matches
    and u among non-matches. They come from the labels if any are given, and otherwise from EM.

    match weight = sum of log2(m / u)        odds of a match = prior odds * 2 ** match weight

    A pair is a match from probability `upper`, and a potential match from `lower`.
    The result's `.model` holds m, u and the weights.

    >>> sim_vec_dict = {("a", f"b{n}"): [1, 1, 1] if n < 6 else [1, 0, 0] for n in range(36)}
    >>> [len(pairs) for pairs in probabilisticClassify(sim_vec_dict)]
    [6, 30, 0]
    """
    pairs, _ = to_matrix(sim_vec_dict)
    model = lab.fellegi_sunter.fit(pairs, true_match_set, non_match_set, max_rounds, seed)
    model = copy.replace(model, match_weights=model.weigh_pairs(pairs))
    probabilities = lab.fellegi_sunter.to_probability(model.prior + model.match_weights)
    return lab.classify_by_score(
        pairs, probabilities, upper, lower=lower, model=model, is_probability=True
    )


def unsupervisedClassify(
    sim_vec_dict: SimVecDict, lower: float = 0.1, upper: float = 0.5, *, seed: int = 0
) -> Classification:
    """Classify with no labels, by the model of --auto: see docs/auto.md.

    It extends Fellegi-Sunter with dependent fields, token evidence for text, competition among
    a record's candidates, and clusters.
    """
    pairs = lab.as_vectors(sim_vec_dict)
    model = lab.unsupervised_model.fit(pairs, seed=seed)
    return lab.unsupervised_model.classify_pairs(pairs, model, lower, upper)


def costClassify(
    prob_dict: ScoreDict,
    cost_uu: float = 0,
    cost_um: float = 1,
    cost_mu: float = 1,
    cost_mm: float = 0,
) -> Classification:
    """Give each pair the decision of least expected cost, from its probability p of a match.

    A cost's first letter is the decision and its second the truth: cost_um is a missed match.
    The pair is a match if (1 - p) * cost_mu + p * cost_mm <= (1 - p) * cost_uu + p * cost_um.
    A tie on paper is a tie, whatever the rounding error.

    >>> costClassify({("a1", "b1"): 0.9, ("a1", "b2"): 0.8}, cost_mu=9)
    ({('a1', 'b1')}, {('a1', 'b2')})
    """
    check_costs(cost_uu, cost_um, cost_mu, cost_mm)
    check_probabilities(prob_dict)
    # SOLUTION costClassify
    pairs, matrix = to_matrix(prob_dict)
    p = matrix[:, 0]
    as_match, as_non_match = (1 - p) * cost_mu + p * cost_mm, (1 - p) * cost_uu + p * cost_um
    tolerance = TOLERANCE * max(map(abs, (cost_uu, cost_um, cost_mu, cost_mm)))
    is_match = as_match - as_non_match <= tolerance
    false_match, miss = cost_mu - cost_uu, cost_um - cost_mm  # what each error adds
    has_threshold = false_match >= 0 and miss >= 0 and false_match + miss > 0
    threshold = false_match / (false_match + miss) if has_threshold else None
    return split_pairs(pairs, is_match, scores=p, threshold=threshold, is_probability=True)


def check_probabilities(prob_dict: ScoreDict) -> None:
    """Raise if a probability is outside 0 to 1."""
    p = getattr(prob_dict, "array", None)
    p = np.fromiter(prob_dict.values(), float) if p is None else p
    if not (is_valid := (p >= -TOLERANCE) & (p <= 1 + TOLERANCE)).all():
        raise UserError(f"A probability must be from 0 to 1, not {p[~is_valid][0]}.")


def check_costs(*costs: float) -> None:
    """Raise if a cost is not finite."""
    if not all(map(math.isfinite, costs)):
        raise UserError(f"No cost may be NaN or infinite; got {list(costs)}.")


def total_cost(
    confusion_matrix: Sequence[int],
    cost_uu: float = 0,
    cost_um: float = 1,
    cost_mu: float = 1,
    cost_mm: float = 0,
) -> float:
    """Return what any result costs, from its [TP, FP, FN, TN].

    >>> total_cost([1000, 600, 400, 8000], cost_mu=5)
    3400
    """
    check_costs(cost_uu, cost_um, cost_mu, cost_mm)
    tp, fp, fn, tn = confusion_matrix
    return tp * cost_mm + fp * cost_mu + fn * cost_um + tn * cost_uu


def ruleClassify(
    sim_vec_dict: SimVecDict, rule_list: Sequence[rules.Rule], names: Sequence[str] | None = None
) -> Classification:
    """Let the first rule that fires decide: (matches, non_matches, potential_matches).

    A pair on which no rule fires is a non-match. `rule.fires({name: similarity, ...})` tries a
    rule on one pair, or on every pair if it is given columns. `rule.outcome` is rules.MATCH,
    rules.NON_MATCH or rules.POTENTIAL, which score 1, 0 and 0.5.

    >>> from linklab.rules import MATCH, Rule, sim
    >>> rule_list = [Rule((sim("given") >= 0.9) & (sim("surname") == 1), MATCH)]
    >>> sim_vec_dict = {("a1", "b1"): [0.9, 1.0], ("a1", "b2"): [0.9, 0.8]}
    >>> ruleClassify(sim_vec_dict, rule_list, ["given", "surname"])
    ({('a1', 'b1')}, {('a1', 'b2')}, set())
    """
    rules.check_rule_list(rule_list)
    names = rules.similarity_names(sim_vec_dict, names)
    # SOLUTION ruleClassify
    pairs, matrix = to_matrix(sim_vec_dict)
    columns = dict(zip(names, matrix.T, strict=False))
    score_of = {rules.MATCH: 1.0, rules.POTENTIAL: 0.5, rules.NON_MATCH: 0.0}
    scores = np.zeros(len(pairs))
    for rule in reversed(rule_list) if pairs else ():  # an earlier rule overwrites a later one
        scores[rule.fires(columns)] = score_of[rule.outcome]
    return split_pairs(pairs, scores == 1, scores == 0.5, scores=scores, model=rule_list)


def learn_rules(
    sim_vec_dict: SimVecDict,
    true_match_set: Pairs,
    *,
    non_match_set: Pairs | None = None,
    names: Sequence[str] | None = None,
    seed: int = 0,
) -> list[rules.Rule]:
    """Learn a few match rules from labelled pairs: a small tree's paths, simplified.

    >>> sim_vec_dict = {("a1", "b1"): [0.5, 0.9], ("a1", "b2"): [0.5, 0.3]}
    >>> learn_rules(sim_vec_dict, {("a1", "b1")}, names=["given", "surname"])
    [Rule(sim("surname") > 0.6, MATCH)]
    """
    pairs, matrix = to_matrix(sim_vec_dict)
    if not pairs:
        return []
    labels = lab.label_pairs(pairs, true_match_set, non_match_set)
    lab.check_classes(labels, 1)
    fit = lab.supervised.make_rule_fitter(rules.similarity_names(pairs, names), seed)
    return fit(matrix[labels != lab.UNKNOWN], labels[labels != lab.UNKNOWN])


def learnedRuleClassify(
    sim_vec_dict: SimVecDict,
    true_match_set: Pairs,
    *,
    non_match_set: Pairs | None = None,
    seed: int = 0,
) -> Classification:
    """Classify each pair by rules learned without its label. `.model` is the rules from all."""
    pairs, _ = to_matrix(sim_vec_dict)
    fit = lab.supervised.make_rule_fitter(rules.similarity_names(pairs), seed)
    decision = lab.supervised.cross_classify(pairs, true_match_set, non_match_set, fit, seed=seed)
    return copy.replace(decision, model=decision.model or [], is_probability=False)


def supervisedMLClassify(
    sim_vec_dict: SimVecDict,
    true_match_set: Pairs,
    *,
    non_match_set: Pairs | None = None,
    model: Any = None,
    threshold: float = 0.5,
    seed: int = 0,
    jobs: int | None = None,
    by_entity: bool = False,
) -> Classification:
    """Classify each pair by a decision tree, or any scikit-learn model, that never saw its label.

    With a non_match_set, pairs in neither set are unknown: they are classified, not learned from.
    With by_entity, the folds hold whole entities, and large entities do not dominate training.
    The result's `.model` is fitted to all the labels, for applyModel.

    >>> sim_vec_dict = {("a", f"b{n}"): [0.9 if n < 10 else 0.2] for n in range(30)}
    >>> true_match_set = {("a", f"b{n}") for n in range(10)}
    >>> supervisedMLClassify(sim_vec_dict, true_match_set)[0] == true_match_set
    True
    """
    pairs, _ = to_matrix(sim_vec_dict)
    fit = lab.supervised.make_fitter(model, seed)
    options: dict = {"threshold": threshold, "seed": seed, "jobs": jobs, "by_entity": by_entity}
    return lab.supervised.cross_classify(pairs, true_match_set, non_match_set, fit, **options)


def sklearnClassify(
    sim_vec_dict: SimVecDict, true_match_set: Pairs, estimator: Any, fold_count: int = 5
) -> Classification:
    """Classify by cross-validation with any scikit-learn classifier, such as LinearSVC().

    Pair number n of sorted(sim_vec_dict) is in fold n % fold_count. For each fold, fit a
    copy.deepcopy(estimator) to the pairs of the other folds with .fit(X, y), where y is 1 for a
    true match and otherwise 0. Then .predict(X) classifies the pairs of the fold.

    >>> from sklearn.svm import LinearSVC
    >>> sim_vec_dict = {("a", f"b{n}"): [0.9 if n < 10 else 0.2] for n in range(30)}
    >>> true_match_set = {("a", f"b{n}") for n in range(10)}
    >>> sklearnClassify(sim_vec_dict, true_match_set, LinearSVC())[0] == true_match_set
    True
    """
    if fold_count < 2:
        raise UserError(f"fold_count must be at least 2; got {fold_count}.")
    # SOLUTION sklearnClassify
    pairs, matrix = to_matrix(sim_vec_dict)  # in sorted order
    labels = np.array([pair in true_match_set for pair in pairs], int)
    folds = np.arange(len(pairs)) % fold_count
    is_match = np.zeros(len(pairs), bool)
    for fold in np.unique(folds):
        model = copy.deepcopy(estimator)
        model.fit(matrix[folds != fold], labels[folds != fold])
        is_match[folds == fold] = model.predict(matrix[folds == fold])
    return split_pairs(pairs, is_match, scores=is_match.astype(float))


def applyModel(sim_vec_dict: SimVecDict, model: Any, threshold: float = 0.5) -> Classification:
    """Classify by a model fitted to another data set, compared with the same comparison list."""
    pairs, _ = to_matrix(sim_vec_dict)
    rule_list = getattr(model, "rule_list", model)
    if rules.is_rule_list(rule_list) and any(rule.outcome == rules.POTENTIAL for rule in rule_list):
        raise UserError("These rules give potential matches too. Apply them with ruleClassify.")
    return lab.classify_by_score(pairs, lab.apply_model(pairs, model), threshold, model=model)
