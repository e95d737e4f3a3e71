"""Lab 5's classifiers as plain loops: shown in lab_answers.md, and the oracle of the tests."""

# mypy: ignore-errors
# These are written as a student would write them, without annotations.

import copy
from collections.abc import Callable

from linklab.rules import MATCH, NON_MATCH, POTENTIAL

TOLERANCE = 1e-9


def exactClassify(sim_vec_dict):
    matches, non_matches = set(), set()
    for pair, sim_vec in sim_vec_dict.items():
        if min(sim_vec) >= 1 - TOLERANCE:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def thresholdClassify(sim_vec_dict, sim_thres):
    matches, non_matches = set(), set()
    for pair, sim_vec in sim_vec_dict.items():
        if sum(sim_vec) / len(sim_vec) >= sim_thres - TOLERANCE:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def minThresholdClassify(sim_vec_dict, sim_thres):
    matches, non_matches = set(), set()
    for pair, sim_vec in sim_vec_dict.items():
        if min(sim_vec) >= sim_thres - TOLERANCE:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    matches, non_matches = set(), set()
    for pair, sim_vec in sim_vec_dict.items():
        total = sum(weight * sim for weight, sim in zip(weight_vec, sim_vec, strict=True))
        if total / sum(weight_vec) >= sim_thres - TOLERANCE:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def costClassify(prob_dict, cost_uu=0, cost_um=1, cost_mu=1, cost_mm=0):
    matches, non_matches = set(), set()
    for pair, p in prob_dict.items():
        cost_as_match = (1 - p) * cost_mu + p * cost_mm
        cost_as_non_match = (1 - p) * cost_uu + p * cost_um
        if cost_as_match <= cost_as_non_match + TOLERANCE:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def ruleClassify(sim_vec_dict, rule_list, names):
    classes = {MATCH: set(), NON_MATCH: set(), POTENTIAL: set()}
    for pair, sim_vec in sim_vec_dict.items():
        sims = dict(zip(names, sim_vec, strict=True))
        outcomes = [rule.outcome for rule in rule_list if rule.fires(sims)]
        classes[outcomes[0] if outcomes else NON_MATCH].add(pair)
    return classes[MATCH], classes[NON_MATCH], classes[POTENTIAL]


def sklearnClassify(sim_vec_dict, true_match_set, estimator, fold_count=5):
    matches, non_matches = set(), set()
    pairs = sorted(sim_vec_dict)
    for fold in range(min(fold_count, len(pairs))):
        training = [pair for n, pair in enumerate(pairs) if n % fold_count != fold]
        X = [sim_vec_dict[pair] for pair in training]
        y = [int(pair in true_match_set) for pair in training]
        model = copy.deepcopy(estimator)
        model.fit(X, y)
        held_out = pairs[fold::fold_count]
        predictions = model.predict([sim_vec_dict[pair] for pair in held_out])
        for pair, prediction in zip(held_out, predictions, strict=True):
            (matches if prediction == 1 else non_matches).add(pair)
    return matches, non_matches


LOOPS: list[Callable] = [
    exactClassify,
    thresholdClassify,
    minThresholdClassify,
    weightedSimilarityClassify,
    costClassify,
    ruleClassify,
    sklearnClassify,
]
