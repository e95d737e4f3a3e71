"""Every task with plain loops, prints and asserts, and nothing from linklab.

This is how a submission on the course's own skeleton looks. The wrong solutions are edits of it.
"""

import copy
import math

Q = 2
CODES = {"1": "bfpv", "2": "cgjkqsxz", "3": "dt", "4": "l", "5": "mn", "6": "r"}


def soundex(name):
    digits = ""
    for letter in name[1:]:
        for digit, letters in CODES.items():
            if letter in letters and not digits.endswith(digit):
                digits += digit
    return (name[0] + digits + "000")[:4]


def phoneticBlocking(rec_dict, blk_attr_list):
    print("Run phonetic blocking:", len(rec_dict))
    by_sound = {}
    for rec_id, values in rec_dict.items():
        key = ""
        for attr in blk_attr_list:
            code = soundex(values[attr]) if values[attr] else "z000"
            key += code
        by_sound.setdefault(key, []).append(rec_id)
    return by_sound


def select_letters(name, indexes):
    name = "".join(c for c in name if c.isalpha())
    if name == "":
        return "9" * len(indexes)
    return "".join(name[index] if index < len(name) else "2" for index in indexes)


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    by_slk = {}
    for rec_id, values in rec_dict.items():
        slk = select_letters(values[fam_name_attr_ind], [1, 2, 4])
        slk += select_letters(values[giv_name_attr_ind], [1, 2])
        day, month, year = (values[dob_attr_ind] or "1/1/1900").split("/")
        slk += day.zfill(2) + month.zfill(2) + year
        slk += {"m": "1", "f": "2"}.get(values[gender_attr_ind], "9")
        by_slk.setdefault(slk, []).append(rec_id)
    return by_slk


def keys_of(rec_dict, blk_attr_list):
    return {rec_id: "".join(rec[n] for n in blk_attr_list) for rec_id, rec in rec_dict.items()}


def blocks_of(groups, keys):
    return {n: [i for i in keys if keys[i] in group] for n, group in enumerate(groups)}


def sortedNeighbourhoodBlocking(recA_dict, recB_dict, blk_attr_list, window=3):
    keysA, keysB = keys_of(recA_dict, blk_attr_list), keys_of(recB_dict, blk_attr_list)
    order = sorted({*keysA.values(), *keysB.values()})
    windows = [order[start : start + window] for start in range(len(order))]
    return blocks_of(windows, keysA), blocks_of(windows, keysB)


def key_similarity(key1, key2):
    set1, set2 = (set(zip(key, key[1:], strict=False)) for key in (key1, key2))
    return 1 if key1 == key2 else len(set1 & set2) / max(len(set1 | set2), 1)


def canopyBlocking(recA_dict, recB_dict, blk_attr_list, loose=0.5, tight=0.8):
    keysA, keysB = keys_of(recA_dict, blk_attr_list), keys_of(recB_dict, blk_attr_list)
    pool, canopies = sorted({*keysA.values(), *keysB.values()}), []
    while pool:
        centre = pool[0]
        canopies.append([key for key in pool if key_similarity(centre, key) >= loose])
        pool = [key for key in pool if key_similarity(centre, key) < tight]
    return blocks_of(canopies, keysA), blocks_of(canopies, keysB)


def grams(val):
    return [val[i : i + Q] for i in range(len(val) - Q + 1)]


def jaccard_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    either = set(grams(val1)) | set(grams(val2))
    if not either:
        return 0.0
    sim = len(set(grams(val1)) & set(grams(val2))) / len(either)
    assert 0 <= sim <= 1
    return sim


def dice_comp(val1, val2):
    jaccard = jaccard_comp(val1, val2)
    return 2 * jaccard / (1 + jaccard)


def jaro_comp(val1, val2):
    reach, free, common = max(len(val1), len(val2)) // 2 - 1, list(val2), []
    for i, char in enumerate(val1):
        for j in range(max(0, i - reach), min(len(val2), i + reach + 1)):
            if free[j] == char:
                free[j] = None
                common.append(char)
                break
    taken = [char for char, left in zip(val2, free, strict=True) if left is None]
    c, t = len(common), sum(x != y for x, y in zip(common, taken, strict=True)) / 2
    return (c / len(val1) + c / len(val2) + (c - t) / c) / 3 if c else 0.0


def jaro_winkler_comp(val1, val2):
    if val1 == val2:
        return 1.0 if val1 else 0.0
    jaro, prefix = jaro_comp(val1, val2), 0
    for i in range(min(len(val1), len(val2), 4)):
        if val1[i] != val2[i]:
            break
        prefix += 1
    return jaro + prefix * 0.1 * (1 - jaro)


def bag_dist_sim_comp(val1, val2):
    if val1 == "" or val2 == "":
        return 0.0
    left1, left2 = list(val1), list(val2)
    for char in val1:
        if char in left2:
            left1.remove(char)
            left2.remove(char)
    return 1.0 - max(len(left1), len(left2)) / max(len(val1), len(val2))


def edit_dist_sim_comp(val1, val2):
    n, m = len(val1), len(val2)
    if n == 0 or m == 0:
        return 0.0
    d = [[i + j for j in range(m + 1)] for i in range(n + 1)]
    for i in range(1, n + 1):
        for j in range(1, m + 1):
            cost = 0 if val1[i - 1] == val2[j - 1] else 1
            d[i][j] = min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + cost)
    return 1.0 - d[n][m] / max(n, m)


def thresholdClassify(sim_vec_dict, sim_thres):
    assert 0.0 <= sim_thres <= 1.0, sim_thres
    above, below = set(), set()
    for pair, sims in sim_vec_dict.items():
        if sum(sims) / len(sims) >= sim_thres:
            above.add(pair)
        else:
            below.add(pair)
    print("  Classified", len(above), "record pairs as matches")
    return above, below


def minThresholdClassify(sim_vec_dict, sim_thres):
    good, bad = set(), set()
    for pair, sims in sim_vec_dict.items():
        (good if min(sims) >= sim_thres else bad).add(pair)
    return good, bad


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    assert len(weight_vec) == len(list(sim_vec_dict.values())[0])
    heavy, light = set(), set()
    for pair, sims in sim_vec_dict.items():
        score = sum(s * w for s, w in zip(sims, weight_vec, strict=True)) / sum(weight_vec)
        (heavy if score >= sim_thres else light).add(pair)
    return heavy, light


def log2_weights(recA_dict, recB_dict, attr_comp_list):
    weights = []
    for _, colA, colB in attr_comp_list:
        seen = {rec[colA] for rec in recA_dict.values()} | {rec[colB] for rec in recB_dict.values()}
        seen.discard("")
        weights.append(math.log(max(len(seen), 1), 2))
    return weights


def costClassify(prob_dict, cost_uu=0, cost_um=1, cost_mu=1, cost_mm=0):
    cheaper = set()
    for pair, p in prob_dict.items():
        if (1 - p) * cost_mu + p * cost_mm <= (1 - p) * cost_uu + p * cost_um:
            cheaper.add(pair)
    return cheaper, set(prob_dict) - cheaper


def ruleClassify(sim_vec_dict, rule_list, names=None):
    sets = {"match": set(), "non-match": set(), "potential match": set()}
    for pair, sims in sim_vec_dict.items():
        fired = [rule for rule in rule_list if rule.fires(dict(zip(names, sims, strict=True)))]
        sets[fired[0].outcome if fired else "non-match"].add(pair)
    return tuple(sets.values())


def precision(confusion_matrix):
    found = confusion_matrix[0] + confusion_matrix[1]
    return confusion_matrix[0] / found if found else 0.0


def recall(confusion_matrix):
    positives = confusion_matrix[0] + confusion_matrix[2]
    return confusion_matrix[0] / positives if positives else 0.0


def specificity(confusion_matrix):
    negatives = confusion_matrix[3] + confusion_matrix[1]
    return confusion_matrix[3] / negatives if negatives else 0.0


def fmeasure(confusion_matrix):
    p, r = precision(confusion_matrix), recall(confusion_matrix)
    return 2 * p * r / (p + r) if p + r else 0.0


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    kept = len([pair for pair in cand_rec_id_pair_list if pair in true_match_set])
    return kept / len(true_match_set) if true_match_set else 0.0


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    right = len(set(cand_rec_id_pair_list) & true_match_set)
    return right / len(cand_rec_id_pair_list) if cand_rec_id_pair_list else 0.0


def transitiveClosure(class_match_set, *, one_file=None):
    groups = []
    for a, b in class_match_set:
        ends = {a, b} if one_file else {("A", a), ("B", b)}
        touched = [group for group in groups if group & ends]
        groups = [group for group in groups if group not in touched] + [ends.union(*touched)]
    return groups


def distribution_summaries(probabilities):
    rows = []
    for row in probabilities:
        size, mean = len(row), sum(row) / len(row)
        counts = [0] * 11
        for p in row:
            counts[min(int(10 * p), 9)] += 1
        variance = sum((p - mean) ** 2 for p in row) / size
        third = sum((p - mean) ** 3 for p in row) / size
        skew = third / variance**1.5 if variance >= 1e-12 else 0
        vote = len([p for p in row if p >= 0.5]) / size
        low, high = len([p for p in row if p <= 0.1]), len([p for p in row if p >= 0.9])
        mode = (counts.index(max(counts)) + 0.5) / 10
        rows.append([mean, vote, mode, skew, low / size, high / size])
    return rows


def uncertaintySampling(prob_dict, labelled_set, batch_size):
    ranked = []
    for pair, probability in prob_dict.items():
        if pair not in labelled_set:
            ranked.append((round(abs(probability - 0.5), 12), pair))
    ranked.sort()
    return [pair for _, pair in ranked[:batch_size]]


def vote_entropy(votes):
    entropy = 0.0
    for vote in set(votes):
        proportion = votes.count(vote) / len(votes)
        entropy -= proportion * math.log2(proportion)
    return entropy


def queryByCommittee(vote_dict, labelled_set, batch_size):
    unlabelled = sorted(set(vote_dict) - set(labelled_set))
    unlabelled.sort(key=lambda pair: -round(vote_entropy(vote_dict[pair]), 12))
    return unlabelled[:batch_size]


def sklearnClassify(sim_vec_dict, true_match_set, estimator, fold_count=5):
    ordered, predicted = sorted(sim_vec_dict), set()
    for fold in range(min(fold_count, len(ordered))):
        held_out = ordered[fold::fold_count]
        training = [pair for pair in ordered if pair not in held_out]
        model = copy.deepcopy(estimator)
        model.fit([sim_vec_dict[p] for p in training], [int(p in true_match_set) for p in training])
        for pair, label in zip(
            held_out, model.predict([sim_vec_dict[p] for p in held_out]), strict=True
        ):
            if label == 1:
                predicted.add(pair)
    return predicted, set(ordered) - predicted
