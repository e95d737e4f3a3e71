"""Every task with NumPy and SciPy, returning their types: float32, arrays, lists for sets."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import skew

DIGITS = np.array([*"01230120022455012623010202"])


def grouped(rec_dict, keys):
    ids, keys = np.array(list(rec_dict)), np.array(keys)
    return {key: ids[keys == key][::-1] for key in np.unique(keys)}


def phoneticBlocking(rec_dict, blk_attr_list):
    def code(name):
        digits = DIGITS[[ord(c) - 97 for c in name[1:] if "a" <= c <= "z"]].astype(int)
        digits = digits[digits > 0]
        digits = digits[np.diff(digits, prepend=0) != 0]
        return (name[:1] or "z") + "".join(map(str, digits[:3])).ljust(3, "0")

    to_matrix = np.array(list(rec_dict.values()))[:, blk_attr_list]
    return grouped(rec_dict, ["".join(map(code, row)) for row in to_matrix])


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    def select_letters(name, indexes):
        letters = [c for c in name if c.isalpha()]
        return "".join(np.array(letters + ["2" if letters else "9"] * 5)[indexes])

    keys = [
        select_letters(rec[fam_name_attr_ind], [1, 2, 4])
        + select_letters(rec[giv_name_attr_ind], [1, 2])
        + "".join(np.char.zfill((rec[dob_attr_ind] or "1/1/1900").split("/"), 2))
        + str("mf".index(sex) + 1 if (sex := rec[gender_attr_ind]) in ("m", "f") else 9)
        for rec in rec_dict.values()
    ]
    return grouped(rec_dict, keys)


def ranked(recA_dict, recB_dict, columns):
    keys = ["".join(np.array(rec)[columns]) for d in (recA_dict, recB_dict) for rec in d.values()]
    distinct, ranks = np.unique(keys, return_inverse=True)
    return distinct, ranks[: len(recA_dict)], ranks[len(recA_dict) :]


def one_block_a_pair(recA_dict, recB_dict, paired):
    indexes = np.argwhere(paired)
    return [
        {tuple(index): [list(rec_dict)[index[source]]] for index in indexes}
        for source, rec_dict in enumerate((recA_dict, recB_dict))
    ]


def sortedNeighbourhoodBlocking(recA_dict, recB_dict, blk_attr_list, window=3):
    _, a, b = ranked(recA_dict, recB_dict, blk_attr_list)
    return one_block_a_pair(recA_dict, recB_dict, abs(a[:, None] - b) < window)


def overlap(val1, val2):
    grams1, grams2 = (np.unique([v[i : i + 2] for i in range(len(v) - 1)]) for v in (val1, val2))
    if not len(grams1) or not len(grams2):
        return float(val1 == val2 != ""), 2
    return len(np.intersect1d(grams1, grams2)), len(grams1) + len(grams2)


def jaccard(val1, val2):
    shared, both = overlap(val1, val2)
    return shared / (both - shared)


def canopyBlocking(recA_dict, recB_dict, blk_attr_list, loose=0.5, tight=0.8):
    keys, a, b = ranked(recA_dict, recB_dict, blk_attr_list)
    pool, together = np.ones(len(keys), bool), np.zeros((len(keys), len(keys)), bool)
    while pool.any():
        sims = np.array([jaccard(keys[pool.argmax()], key) for key in keys])
        canopy = pool & (sims >= loose)
        together |= np.outer(canopy, canopy)
        pool &= sims < tight
    return one_block_a_pair(recA_dict, recB_dict, together[np.ix_(a, b)])


def jaccard_comp(val1, val2):
    return np.float32(jaccard(val1, val2))


def dice_comp(val1, val2):
    shared, both = overlap(val1, val2)
    return np.divide(2 * shared, both)


def jaro_winkler_comp(val1, val2):
    if not val1 or not val2 or val1 == val2:
        return np.bool_(val1 == val2 != "")
    a, b = np.array([*val1]), np.array([*val2])
    apart = abs(np.subtract.outer(np.arange(len(a)), np.arange(len(b))))
    free = (a[:, None] == b) & (apart < max(len(a), len(b)) // 2)
    in_a, in_b = np.zeros(len(a), bool), np.zeros(len(b), bool)
    for i, row in enumerate(free):
        if (row & ~in_b).any():
            in_a[i] = in_b[(row & ~in_b).argmax()] = True
    c, t = in_a.sum(), (a[in_a] != b[in_b]).sum() / 2
    jaro = np.mean([c / len(a), c / len(b), (c - t) / c]) if c else 0
    n = min(len(a), len(b), 4)
    return jaro + np.cumprod(a[:n] == b[:n]).sum() / 10 * (1 - jaro)


def bag_dist_sim_comp(val1, val2):
    bags = [np.bincount([*v.encode()], minlength=256) for v in (val1 + "\0", val2 + "\0")]
    return (np.minimum(*bags).sum() - 1) / max(len(val1), len(val2), 1)


def edit_dist_sim_comp(val1, val2):
    if not val1 or not val2:
        return 0
    row = steps = np.arange(len(val2) + 1)
    for char in val1:
        row = np.r_[row[0] + 1, np.minimum(row[1:] + 1, row[:-1] + (np.array([*val2]) != char))]
        row = np.minimum.accumulate(row - steps) + steps
    return 1 - row[-1] / max(len(val1), len(val2))


def select_pairs(pairs, *masks):
    return [list(map(tuple, np.array(list(pairs))[mask])) for mask in masks]


def to_matrix(sim_vec_dict):
    return np.array(list(sim_vec_dict.values()))


def thresholdClassify(sim_vec_dict, sim_thres):
    high = to_matrix(sim_vec_dict).mean(axis=1) >= sim_thres
    return select_pairs(sim_vec_dict, high, ~high)


def minThresholdClassify(sim_vec_dict, sim_thres):
    high = (to_matrix(sim_vec_dict) >= sim_thres).all(axis=1)
    return select_pairs(sim_vec_dict, high, ~high)


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    high = to_matrix(sim_vec_dict) @ (np.array(weight_vec) / np.sum(weight_vec)) >= sim_thres
    return select_pairs(sim_vec_dict, high, ~high)


def log2_weights(recA_dict, recB_dict, attr_comp_list):
    a, b = to_matrix(recA_dict), to_matrix(recB_dict)
    sizes = [(np.union1d(a[:, i], b[:, j]) != "").sum() for _, i, j in attr_comp_list]
    return np.log2(np.maximum(sizes, 1))


def costClassify(prob_dict, cost_uu=0, cost_um=1, cost_mu=1, cost_mm=0):
    p = to_matrix(prob_dict)
    high = np.argmin(np.array([[cost_mu, cost_mm], [cost_uu, cost_um]]) @ [1 - p, p], axis=0) == 0
    return select_pairs(prob_dict, high, ~high)


def ruleClassify(sim_vec_dict, rule_list, names=None):
    columns = dict(zip(names, to_matrix(sim_vec_dict).T, strict=True))
    fired = [rule.fires(columns) for rule in rule_list]
    outcomes = np.select(fired, [rule.outcome for rule in rule_list], "non-match")
    return select_pairs(
        sim_vec_dict, outcomes == "match", outcomes == "non-match", outcomes == "potential match"
    )


def divide(part, whole):
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(np.divide(part, whole))


def precision(confusion_matrix):
    return divide(confusion_matrix[0], np.dot(confusion_matrix, [1, 1, 0, 0]))


def recall(confusion_matrix):
    return divide(confusion_matrix[0], np.dot(confusion_matrix, [1, 0, 1, 0]))


def specificity(confusion_matrix):
    return divide(confusion_matrix[3], np.dot(confusion_matrix, [0, 1, 0, 1]))


def fmeasure(confusion_matrix):
    return divide(confusion_matrix[0], np.dot(confusion_matrix, [1, 0.5, 0.5, 0]))


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    return divide(sum(p in cand_rec_id_pair_list for p in true_match_set), len(true_match_set))


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    return np.mean([pair in true_match_set for pair in cand_rec_id_pair_list] or [0])


def transitiveClosure(class_match_set, *, one_file=None):
    edges = [(a, b) if one_file else (("A", a), ("B", b)) for a, b in class_match_set]
    records = sorted({record for edge in edges for record in edge})
    joined = np.zeros((len(records), len(records)))
    for a, b in edges:
        joined[records.index(a), records.index(b)] = 1
    count, labels = connected_components(joined, directed=False) if edges else (0, [])
    return [[records[n] for n in np.flatnonzero(labels == label)] for label in range(count)]


def distribution_summaries(probabilities):
    p = probabilities
    counts = [np.bincount(np.clip(row * 10, 0, 9).astype(int)) for row in p]
    return np.transpose(
        [
            p.mean(1),
            np.mean(p >= 0.5, 1),
            [each.argmax() / 10 + 0.05 for each in counts],
            np.where(p.var(1) < 1e-12, 0, skew(p, axis=1)),
            np.mean(p <= 0.1, 1),
            np.mean(p >= 0.9, 1),
        ]
    )


def select_lowest(pairs, keys, labelled_set, count):
    order = np.argsort(np.round(keys, 12), kind="stable")
    return [pairs[index] for index in order if pairs[index] not in labelled_set][:count]


def uncertaintySampling(prob_dict, labelled_set, batch_size):
    pairs = sorted(prob_dict)
    distances = np.abs(np.array([prob_dict[pair] for pair in pairs]) - 0.5)
    return select_lowest(pairs, distances, labelled_set, batch_size)


def vote_entropy(votes):
    proportions = np.unique(votes, return_counts=True)[1] / max(len(votes), 1)
    return -(proportions * np.log2(proportions)).sum()


def queryByCommittee(vote_dict, labelled_set, batch_size):
    pairs = sorted(vote_dict)
    entropies = np.array([vote_entropy(vote_dict[pair]) for pair in pairs])
    return np.array(select_lowest(pairs, -entropies, labelled_set, batch_size))


def sklearnClassify(sim_vec_dict, true_match_set, estimator, fold_count=5):
    from sklearn.model_selection import PredefinedSplit, cross_val_predict

    ordered = dict(sorted(sim_vec_dict.items()))
    labels = np.array([pair in true_match_set for pair in ordered], int)
    folds = PredefinedSplit(np.arange(len(ordered)) % fold_count)
    is_match = cross_val_predict(estimator, to_matrix(ordered), labels, cv=folds) == 1
    return select_pairs(ordered, is_match, ~is_match)
