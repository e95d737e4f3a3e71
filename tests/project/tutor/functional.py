"""Every task with recursion, regular expressions, fractions, generators and frozen sets."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import pairwise, takewhile
from math import log2
from statistics import fmean, multimode, pvariance

TABLE = {}
for _digit, _letters in enumerate(["bfpv", "cgjkqsxz", "dt", "l", "mn", "r"], 1):
    TABLE.update(dict.fromkeys(map(ord, _letters), str(_digit)))


@dataclass
class Index:
    key_of: object

    def __call__(self, rec_dict):
        blocks = defaultdict(set)
        for rec_id, rec in rec_dict.items():
            blocks[self.key_of(rec)].add(rec_id)
        return blocks


def soundex(name):
    digits = re.sub("[^1-6]", "", re.sub(r"\d", "", name[1:]).translate(TABLE))
    return "{:0<4.4}".format((name or "z")[0] + re.sub(r"(.)\1+", r"\1", digits))


def phoneticBlocking(rec_dict, blk_attr_list):
    return Index(lambda rec: "".join(soundex(rec[n]) for n in blk_attr_list))(rec_dict)


def slkBlocking(rec_dict, *columns):
    def key_of(rec):
        family, given, born, sex = (rec[n] for n in columns)
        f, g = (re.sub("[^a-z]", "", n) + "22222" if n else "99999" for n in (family, given))
        date = "{:0>2}{:0>2}{}".format(*born.split("/")) if born else "01011900"
        return f"{f[1:3]}{f[4]}{g[1:3]}{date}{1 if sex == 'm' else 2 if sex == 'f' else 9}"

    return Index(key_of)(rec_dict)


def gathered(rec_dicts, columns, groups_of):
    sides = [Index(lambda rec: "".join(rec[n] for n in columns))(each) for each in rec_dicts]
    groups = groups_of(sorted(sides[0] | sides[1]))
    return ({g: [i for key in g for i in source[key]] for g in groups} for source in sides)


def sortedNeighbourhoodBlocking(recA_dict, recB_dict, blk_attr_list, window=3):
    def windows(keys):
        return [tuple(keys[:window]), *windows(keys[1:])] if keys else []

    return gathered((recA_dict, recB_dict), blk_attr_list, windows)


def fraction(part, whole):
    return Fraction(part, whole or 1)


def tversky(val1, val2, weight):
    a, b = set(pairwise(val1)), set(pairwise(val2))
    return int(val1 == val2 != "") or fraction(len(a & b), len(a & b) + weight * len(a ^ b))


def canopyBlocking(recA_dict, recB_dict, blk_attr_list, loose=0.5, tight=0.8):
    def canopies(pool):
        sims = {key: tversky(pool[0], key, 1) for key in pool}
        rest = [key for key in pool if sims[key] < tight]
        return [tuple(key for key in pool if sims[key] >= loose), *canopies(rest)] if pool else []

    return gathered((recA_dict, recB_dict), blk_attr_list, canopies)


def jaccard_comp(val1, val2):
    return tversky(val1, val2, 1)


def dice_comp(val1, val2):
    return tversky(val1, val2, Fraction(1, 2))


def matched(val1, val2):
    reach, free = max(len(val1), len(val2)) // 2 - 1, dict(enumerate(val2))
    for i, char in enumerate(val1):
        if near := [j for j in free if free[j] == char and abs(i - j) <= reach]:
            yield free.pop(near[0])


def jaro_winkler_comp(val1, val2):
    one, two = [*matched(val1, val2)], [*matched(val2, val1)]
    c, t = len(one), Fraction(sum(map(str.__ne__, one, two)), 2)
    jaro = sum(map(fraction, (c, c, c - t), (len(val1), len(val2), c))) / 3
    prefix = len([*takewhile(bool, map(str.__eq__, val1[:4], val2))])
    return int(val1 == val2 != "") or 1 - (1 - jaro) * Fraction(10 - prefix, 10)


def bag_dist_sim_comp(val1, val2):
    return fraction((Counter(val1) & Counter(val2)).total(), max(len(val1), len(val2)))


@cache
def distance(a, b):
    if not a or not b:
        return len(a + b)
    change = distance(a[1:], b[1:]) + (a[0] != b[0])
    return min(change, distance(a[1:], b) + 1, distance(a, b[1:]) + 1)


def edit_dist_sim_comp(val1, val2):
    longer = max(len(val1), len(val2))
    return fraction(longer - distance(val1, val2), longer)


def partition(mapping, test):
    selected = frozenset(pair for pair, value in mapping.items() if test(value))
    return selected, mapping.keys() - selected


def thresholdClassify(sim_vec_dict, sim_thres):
    return partition(sim_vec_dict, lambda sims: sum(sims) >= sim_thres * len(sims))


def minThresholdClassify(sim_vec_dict, sim_thres):
    return partition(sim_vec_dict, lambda sims: not any(sim < sim_thres for sim in sims))


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    return partition(sim_vec_dict, lambda sims: fmean(sims, weight_vec) >= sim_thres)


def log2_weights(recA_dict, recB_dict, attr_comp_list):
    for _, *columns in attr_comp_list:
        files = zip((recA_dict, recB_dict), columns, strict=True)
        yield log2(len({rec[n] for each, n in files for rec in each.values() if rec[n]}) or 1)


def costClassify(prob_dict, cost_uu=0, cost_um=1, cost_mu=1, cost_mm=0):
    min_probability = (cost_mu - cost_uu) / (cost_mu - cost_uu + cost_um - cost_mm)
    return partition(prob_dict, lambda p: p >= min_probability)


def ruleClassify(sim_vec_dict, rule_list, names=None):
    def outcome(sims):
        named = dict(zip(names, sims, strict=True))
        return next((rule.outcome for rule in rule_list if rule.fires(named)), "non-match")

    for expected in "match", "non-match", "potential match":
        yield {pair for pair, sims in sim_vec_dict.items() if outcome(sims) == expected}


def measure(right, *wrong):
    return lambda m: fraction(len(wrong) * m[right], sum(m[right] + m[n] for n in wrong))


precision, recall, specificity = measure(0, 1), measure(0, 2), measure(3, 1)
fmeasure = measure(0, 1, 2)


def pairs_completeness(candidates, truth):
    return fraction(len(truth.intersection(candidates)), len(truth))


def pairs_quality(candidates, truth):
    return fraction(len(truth.intersection(candidates)), len(candidates))


def transitiveClosure(class_match_set, *, one_file=None):
    edges = [{a, b} if one_file else {("A", a), ("B", b)} for a, b in class_match_set]

    def grown(cluster):
        larger = cluster.union(*(edge for edge in edges if edge & cluster))
        return frozenset(cluster) if larger == cluster else grown(larger)

    return set(map(grown, edges))


def distribution_summaries(probabilities):
    for row in probabilities.tolist():
        mean, variance = fmean(row), pvariance(row)
        yield (
            mean,
            fmean(p >= 0.5 for p in row),
            min(multimode(min(int(10 * p), 9) for p in row)) / 10 + 0.05,
            variance >= 1e-12 and fmean((p - mean) ** 3 for p in row) / variance**1.5,
            fmean(p <= 0.1 for p in row),
            fmean(p >= 0.9 for p in row),
        )


def make_strategy(get_key):
    def select_batch(values, labelled, count):
        pairs = values.keys() - labelled
        yield from sorted(pairs, key=lambda pair: (get_key(values[pair]), pair))[:count]

    return select_batch


def vote_entropy(votes):
    return sum(n / len(votes) * log2(len(votes) / n) for n in Counter(votes).values())


uncertaintySampling = make_strategy(lambda p: round(abs(p - 0.5), 12))
queryByCommittee = make_strategy(lambda votes: -round(vote_entropy(votes), 12))


def sklearnClassify(sim_vec_dict, truth, estimator, fold_count=5):
    folds = {pair: n % fold_count for n, pair in enumerate(sorted(sim_vec_dict))}

    def predict_label(pair):
        others = [other for other in folds if folds[other] != folds[pair]]
        model = deepcopy(estimator).fit(
            [*map(sim_vec_dict.get, others)], [p in truth for p in others]
        )
        return model.predict([sim_vec_dict[pair]])[0]

    matches = set(filter(predict_label, folds))
    return matches, folds.keys() - matches
