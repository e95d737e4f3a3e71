"""Model-written solution of the core tasks.

Sets a result variable in branches, and returns once.
"""

import re

from comparison import jaro_comp

Q = 2


def phoneticBlocking(rec_dict, blk_attr_list):
    block_dict = {}
    for rec_id in rec_dict.keys():
        codes = []
        for attr in blk_attr_list:
            value = rec_dict[rec_id][attr]
            code = "z000"
            if value != "":
                rest = re.sub("[^bfpvcgjkqsxzdtlmnr]", "", value[1:])
                rest = re.sub("[bfpv]+", "1", rest)
                rest = re.sub("[cgjkqsxz]+", "2", rest)
                rest = re.sub("[dt]+", "3", rest)
                rest = re.sub("l+", "4", rest)
                rest = re.sub("[mn]+", "5", rest)
                rest = re.sub("r+", "6", rest)
                code = value[0] + rest[:3].ljust(3, "0")
            codes.append(code)
        key = "".join(codes)
        block_dict[key] = block_dict.get(key, []) + [rec_id]
    return block_dict


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    block_dict = {}
    for rec_id in rec_dict.keys():
        record = rec_dict[rec_id]
        surname = re.sub("[^a-z]", "", record[fam_name_attr_ind])
        first_name = re.sub("[^a-z]", "", record[giv_name_attr_ind])
        surname = surname.ljust(5, "2" if surname else "9")
        first_name = first_name.ljust(3, "2" if first_name else "9")
        date = "01011900"
        if record[dob_attr_ind] != "":
            date = "".join(part.zfill(2) for part in record[dob_attr_ind].split("/"))
        sex_codes = {"m": "1", "f": "2"}
        sex = "9"
        if record[gender_attr_ind] in sex_codes:
            sex = sex_codes[record[gender_attr_ind]]
        key = surname[1:3] + surname[4] + first_name[1:3] + date + sex
        block_dict[key] = block_dict.get(key, []) + [rec_id]
    return block_dict


def jaccard_comp(val1, val2):
    grams1 = []
    grams2 = []
    for i in range(len(val1) - Q + 1):
        grams1.append(val1[i : i + Q])
    for i in range(len(val2) - Q + 1):
        grams2.append(val2[i : i + Q])
    sim = 0.0
    if val1 != "" and val1 == val2:
        sim = 1.0
    elif len(grams1) > 0 and len(grams2) > 0:
        sim = len(set(grams1) & set(grams2)) / len(set(grams1 + grams2))
    return sim


def dice_comp(val1, val2):
    grams1 = []
    grams2 = []
    for i in range(len(val1) - Q + 1):
        grams1.append(val1[i : i + Q])
    for i in range(len(val2) - Q + 1):
        grams2.append(val2[i : i + Q])
    sim = 0.0
    if val1 != "" and val1 == val2:
        sim = 1.0
    elif len(grams1) > 0 and len(grams2) > 0:
        sim = 2 * len(set(grams1) & set(grams2)) / (len(set(grams1)) + len(set(grams2)))
    return sim


def jaro_winkler_comp(val1, val2):
    sim = jaro_comp(val1, val2)
    same = 0
    for size in (1, 2, 3, 4):
        if len(val1) >= size and val1[:size] == val2[:size]:
            same = size
    sim += (1.0 - sim) * (same / 10.0)
    return sim


def bag_dist_sim_comp(val1, val2):
    sim = 0.0
    if val1 != "" and val2 != "":
        only1 = 0
        only2 = 0
        for letter in set(val1 + val2):
            only1 += max(val1.count(letter) - val2.count(letter), 0)
            only2 += max(val2.count(letter) - val1.count(letter), 0)
        sim = 1.0 - max(only1, only2) / max(len(val1), len(val2))
    return sim


def edit_dist_sim_comp(val1, val2):
    sim = 0.0
    if val1 != "" and val2 != "":
        table = [list(range(len(val2) + 1))]
        for i in range(len(val1)):
            table.append([i + 1])
            for j in range(len(val2)):
                if val1[i] == val2[j]:
                    table[i + 1].append(table[i][j])
                else:
                    table[i + 1].append(min(table[i][j], table[i][j + 1], table[i + 1][j]) + 1)
        sim = 1.0 - table[len(val1)][len(val2)] / max(len(val1), len(val2))
    return sim


def thresholdClassify(sim_vec_dict, sim_thres):
    match_list = []
    other_list = []
    for key in sim_vec_dict.keys():
        mean = sum(sim_vec_dict[key]) / len(sim_vec_dict[key])
        if mean >= sim_thres:
            match_list.append(key)
        else:
            other_list.append(key)
    return set(match_list), set(other_list)


def minThresholdClassify(sim_vec_dict, sim_thres):
    match_list = []
    other_list = []
    for key in sim_vec_dict.keys():
        below = [sim for sim in sim_vec_dict[key] if sim < sim_thres]
        if len(below) == 0:
            match_list.append(key)
        else:
            other_list.append(key)
    return set(match_list), set(other_list)


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    match_list = []
    other_list = []
    for key in sim_vec_dict.keys():
        mean = 0
        for sim, weight in zip(sim_vec_dict[key], weight_vec):
            mean += sim * weight
        mean /= sum(weight_vec)
        if mean >= sim_thres:
            match_list.append(key)
        else:
            other_list.append(key)
    return set(match_list), set(other_list)


def precision(confusion_matrix):
    tp = confusion_matrix[0]
    fp = confusion_matrix[1]
    value = 0.0
    if tp + fp > 0:
        value = tp / (tp + fp)
    return value


def recall(confusion_matrix):
    tp = confusion_matrix[0]
    fn = confusion_matrix[2]
    value = 0.0
    if tp + fn > 0:
        value = tp / (tp + fn)
    return value


def specificity(confusion_matrix):
    fp = confusion_matrix[1]
    tn = confusion_matrix[3]
    value = 0.0
    if tn + fp > 0:
        value = tn / (fp + tn)
    return value


def fmeasure(confusion_matrix):
    p = precision(confusion_matrix)
    r = recall(confusion_matrix)
    value = 0.0
    if p + r > 0:
        value = 2 * (p * r) / (p + r)
    return value


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    hits = [pair for pair in cand_rec_id_pair_list if pair in true_match_set]
    value = 0.0
    if len(true_match_set) > 0:
        value = len(hits) / len(true_match_set)
    return value


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    hits = [pair for pair in cand_rec_id_pair_list if pair in true_match_set]
    value = 0.0
    if len(cand_rec_id_pair_list) > 0:
        value = len(hits) / len(cand_rec_id_pair_list)
    return value
