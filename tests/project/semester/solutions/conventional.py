"""Model-written solution of the core tasks.

The most usual form of each algorithm, as a textbook or a reference page gives it.
"""

from collections import Counter

from comparison import jaro_comp

Q = 2


def compute_soundex(name):
    if len(name) == 0:
        return "z000"
    mapping = {
        "b": "1",
        "f": "1",
        "p": "1",
        "v": "1",
        "c": "2",
        "g": "2",
        "j": "2",
        "k": "2",
        "q": "2",
        "s": "2",
        "x": "2",
        "z": "2",
        "d": "3",
        "t": "3",
        "l": "4",
        "m": "5",
        "n": "5",
        "r": "6",
    }
    result = name[0]
    for char in name[1:]:
        if char in mapping:
            if mapping[char] != result[-1]:
                result += mapping[char]
    result = result + "000"
    return result[:4]


def phoneticBlocking(rec_dict, blk_attr_list):
    block_dict = {}
    for rec_id, rec_values in rec_dict.items():
        bkv = ""
        for attr in blk_attr_list:
            attr_val = rec_values[attr]
            bkv += compute_soundex(attr_val)
        if bkv not in block_dict:
            block_dict[bkv] = []
        block_dict[bkv].append(rec_id)
    return block_dict


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    block_dict = {}
    for rec_id, rec_values in rec_dict.items():
        fam_name = "".join(c for c in rec_values[fam_name_attr_ind] if c.isalpha())
        giv_name = "".join(c for c in rec_values[giv_name_attr_ind] if c.isalpha())
        dob = rec_values[dob_attr_ind]
        gender = rec_values[gender_attr_ind]
        slk = ""
        if len(fam_name) == 0:
            slk += "999"
        else:
            for i in [1, 2, 4]:
                slk += fam_name[i] if len(fam_name) > i else "2"
        if len(giv_name) == 0:
            slk += "99"
        else:
            for i in [1, 2]:
                slk += giv_name[i] if len(giv_name) > i else "2"
        if len(dob) == 0:
            dob = "01/01/1900"
        day, month, year = dob.split("/")
        slk += day.zfill(2) + month.zfill(2) + year
        if gender == "m":
            slk += "1"
        elif gender == "f":
            slk += "2"
        else:
            slk += "9"
        if slk not in block_dict:
            block_dict[slk] = []
        block_dict[slk].append(rec_id)
    return block_dict


def jaccard_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    qgrams1 = {val1[i : i + Q] for i in range(len(val1) - Q + 1)}
    qgrams2 = {val2[i : i + Q] for i in range(len(val2) - Q + 1)}
    common = len(qgrams1 & qgrams2)
    total = len(qgrams1 | qgrams2)
    if total == 0:
        return 0.0
    return common / total


def dice_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    qgrams1 = {val1[i : i + Q] for i in range(len(val1) - Q + 1)}
    qgrams2 = {val2[i : i + Q] for i in range(len(val2) - Q + 1)}
    common = len(qgrams1 & qgrams2)
    total = len(qgrams1) + len(qgrams2)
    if total == 0:
        return 0.0
    return 2 * common / total


def jaro_winkler_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    jaro = jaro_comp(val1, val2)
    prefix_len = 0
    for i in range(min(len(val1), len(val2))):
        if val1[i] == val2[i]:
            prefix_len += 1
        else:
            break
    prefix_len = min(prefix_len, 4)
    return jaro + prefix_len * 0.1 * (1 - jaro)


def bag_dist_sim_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    bag1 = Counter(val1)
    bag2 = Counter(val2)
    diff1 = sum((bag1 - bag2).values())
    diff2 = sum((bag2 - bag1).values())
    return 1 - max(diff1, diff2) / max(len(val1), len(val2))


def edit_dist_sim_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    if val1 == val2:
        return 1.0
    m, n = len(val1), len(val2)
    dp = [[0] * (n + 1) for _ in range(m + 1)]
    for i in range(m + 1):
        dp[i][0] = i
    for j in range(n + 1):
        dp[0][j] = j
    for i in range(1, m + 1):
        for j in range(1, n + 1):
            cost = 0 if val1[i - 1] == val2[j - 1] else 1
            dp[i][j] = min(dp[i - 1][j] + 1, dp[i][j - 1] + 1, dp[i - 1][j - 1] + cost)
    return 1 - dp[m][n] / max(m, n)


def thresholdClassify(sim_vec_dict, sim_thres):
    matches = set()
    non_matches = set()
    for pair, sim_vec in sim_vec_dict.items():
        if sum(sim_vec) / len(sim_vec) >= sim_thres:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def minThresholdClassify(sim_vec_dict, sim_thres):
    matches = set()
    non_matches = set()
    for pair, sim_vec in sim_vec_dict.items():
        if min(sim_vec) >= sim_thres:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    matches = set()
    non_matches = set()
    for pair, sim_vec in sim_vec_dict.items():
        weighted_sum = sum(s * w for s, w in zip(sim_vec, weight_vec))
        if weighted_sum / sum(weight_vec) >= sim_thres:
            matches.add(pair)
        else:
            non_matches.add(pair)
    return matches, non_matches


def precision(confusion_matrix):
    tp, fp, fn, tn = confusion_matrix
    if tp + fp == 0:
        return 0.0
    return tp / (tp + fp)


def recall(confusion_matrix):
    tp, fp, fn, tn = confusion_matrix
    if tp + fn == 0:
        return 0.0
    return tp / (tp + fn)


def specificity(confusion_matrix):
    tp, fp, fn, tn = confusion_matrix
    if tn + fp == 0:
        return 0.0
    return tn / (tn + fp)


def fmeasure(confusion_matrix):
    p = precision(confusion_matrix)
    r = recall(confusion_matrix)
    if p + r == 0:
        return 0.0
    return 2 * p * r / (p + r)


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    if len(true_match_set) == 0:
        return 0.0
    found = set(cand_rec_id_pair_list).intersection(true_match_set)
    return len(found) / len(true_match_set)


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    if len(cand_rec_id_pair_list) == 0:
        return 0.0
    found = set(cand_rec_id_pair_list).intersection(true_match_set)
    return len(found) / len(cand_rec_id_pair_list)
