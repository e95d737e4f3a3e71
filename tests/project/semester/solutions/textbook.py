"""Model-written solution of the core tasks.

Follows the lecture's steps one by one, with named intermediate values.
"""

from comparison import jaro_comp

Q = 2


def get_soundex(value):
    if value == "":
        return "z000"
    code = value[0]
    previous = ""
    for ch in value[1:]:
        if ch in "bfpv":
            digit = "1"
        elif ch in "cgjkqsxz":
            digit = "2"
        elif ch in "dt":
            digit = "3"
        elif ch == "l":
            digit = "4"
        elif ch in "mn":
            digit = "5"
        elif ch == "r":
            digit = "6"
        else:
            continue
        if digit != previous:
            code += digit
        previous = digit
    while len(code) < 4:
        code += "0"
    return code[:4]


def phoneticBlocking(rec_dict, blk_attr_list):
    block_dict = {}
    for rec_id, rec_values in rec_dict.items():
        rec_bkv = ""
        for attr in blk_attr_list:
            rec_bkv += get_soundex(rec_values[attr])
        if rec_bkv in block_dict:
            block_dict[rec_bkv].append(rec_id)
        else:
            block_dict[rec_bkv] = [rec_id]
    return block_dict


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    block_dict = {}
    for rec_id, rec_values in rec_dict.items():
        family = "".join([c for c in rec_values[fam_name_attr_ind] if c.isalpha()])
        given = "".join([c for c in rec_values[giv_name_attr_ind] if c.isalpha()])
        if family == "":
            rec_bkv = "999"
        else:
            family = family + "2222"
            rec_bkv = family[1] + family[2] + family[4]
        if given == "":
            rec_bkv += "99"
        else:
            given = given + "22"
            rec_bkv += given[1] + given[2]
        dob = rec_values[dob_attr_ind]
        if dob == "":
            rec_bkv += "01011900"
        else:
            parts = dob.split("/")
            rec_bkv += parts[0].zfill(2) + parts[1].zfill(2) + parts[2]
        gender = rec_values[gender_attr_ind]
        if gender == "m":
            rec_bkv += "1"
        elif gender == "f":
            rec_bkv += "2"
        else:
            rec_bkv += "9"
        if rec_bkv in block_dict:
            block_dict[rec_bkv].append(rec_id)
        else:
            block_dict[rec_bkv] = [rec_id]
    return block_dict


def jaccard_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    elif val1 == val2:
        return 1.0
    set1 = set([val1[i : i + Q] for i in range(len(val1) - (Q - 1))])
    set2 = set([val2[i : i + Q] for i in range(len(val2) - (Q - 1))])
    intersection = set1.intersection(set2)
    union = set1.union(set2)
    if len(union) == 0:
        return 0.0
    return len(intersection) / len(union)


def dice_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    elif val1 == val2:
        return 1.0
    set1 = set([val1[i : i + Q] for i in range(len(val1) - (Q - 1))])
    set2 = set([val2[i : i + Q] for i in range(len(val2) - (Q - 1))])
    if len(set1) + len(set2) == 0:
        return 0.0
    return 2 * len(set1.intersection(set2)) / (len(set1) + len(set2))


def jaro_winkler_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    elif val1 == val2:
        return 1.0
    jaro_sim = jaro_comp(val1, val2)
    p = 0
    for i in range(min(4, len(val1), len(val2))):
        if val1[i] == val2[i]:
            p += 1
        else:
            break
    return jaro_sim + (1 - jaro_sim) * p / 10


def bag_dist_sim_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    elif val1 == val2:
        return 1.0
    bag1 = list(val1)
    bag2 = list(val2)
    for ch in val2:
        if ch in bag1:
            bag1.remove(ch)
    for ch in val1:
        if ch in bag2:
            bag2.remove(ch)
    distance = max(len(bag1), len(bag2))
    return 1.0 - distance / max(len(val1), len(val2))


def edit_dist_sim_comp(val1, val2):
    if len(val1) == 0 or len(val2) == 0:
        return 0.0
    elif val1 == val2:
        return 1.0
    rows = len(val1) + 1
    cols = len(val2) + 1
    matrix = [[0 for _ in range(cols)] for _ in range(rows)]
    for i in range(rows):
        matrix[i][0] = i
    for j in range(cols):
        matrix[0][j] = j
    for i in range(1, rows):
        for j in range(1, cols):
            if val1[i - 1] == val2[j - 1]:
                matrix[i][j] = matrix[i - 1][j - 1]
            else:
                matrix[i][j] = 1 + min(matrix[i - 1][j], matrix[i][j - 1], matrix[i - 1][j - 1])
    return 1.0 - matrix[-1][-1] / max(len(val1), len(val2))


def thresholdClassify(sim_vec_dict, sim_thres):
    class_match_set = set()
    class_nonmatch_set = set()
    for rec_id_tuple, sim_vec in sim_vec_dict.items():
        average = sum(sim_vec) / len(sim_vec)
        if average >= sim_thres:
            class_match_set.add(rec_id_tuple)
        else:
            class_nonmatch_set.add(rec_id_tuple)
    return class_match_set, class_nonmatch_set


def minThresholdClassify(sim_vec_dict, sim_thres):
    class_match_set = set()
    class_nonmatch_set = set()
    for rec_id_tuple, sim_vec in sim_vec_dict.items():
        is_match = True
        for sim in sim_vec:
            if sim < sim_thres:
                is_match = False
        if is_match:
            class_match_set.add(rec_id_tuple)
        else:
            class_nonmatch_set.add(rec_id_tuple)
    return class_match_set, class_nonmatch_set


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    class_match_set = set()
    class_nonmatch_set = set()
    weight_sum = sum(weight_vec)
    for rec_id_tuple, sim_vec in sim_vec_dict.items():
        total = 0.0
        for i in range(len(sim_vec)):
            total += sim_vec[i] * weight_vec[i]
        if total / weight_sum >= sim_thres:
            class_match_set.add(rec_id_tuple)
        else:
            class_nonmatch_set.add(rec_id_tuple)
    return class_match_set, class_nonmatch_set


def precision(confusion_matrix):
    num_tp = confusion_matrix[0]
    num_fp = confusion_matrix[1]
    if num_tp + num_fp == 0:
        return 0.0
    return num_tp / (num_tp + num_fp)


def recall(confusion_matrix):
    num_tp = confusion_matrix[0]
    num_fn = confusion_matrix[2]
    if num_tp + num_fn == 0:
        return 0.0
    return num_tp / (num_tp + num_fn)


def specificity(confusion_matrix):
    num_tn = confusion_matrix[3]
    num_fp = confusion_matrix[1]
    if num_tn + num_fp == 0:
        return 0.0
    return num_tn / (num_tn + num_fp)


def fmeasure(confusion_matrix):
    prec = precision(confusion_matrix)
    rec = recall(confusion_matrix)
    if prec + rec == 0:
        return 0.0
    return 2 * prec * rec / (prec + rec)


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    if len(true_match_set) == 0:
        return 0.0
    count = 0
    for pair in cand_rec_id_pair_list:
        if pair in true_match_set:
            count += 1
    return count / len(true_match_set)


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    if len(cand_rec_id_pair_list) == 0:
        return 0.0
    count = 0
    for pair in cand_rec_id_pair_list:
        if pair in true_match_set:
            count += 1
    return count / len(cand_rec_id_pair_list)
