"""Model-written solution of the core tasks.

Handles the edge cases with try and except.
"""

import itertools
import os

from comparison import jaro_comp

Q = 2
SOUNDS = ["bfpv", "cgjkqsxz", "dt", "l", "mn", "r"]


def make_code(word):
    try:
        first = word[0]
    except IndexError:
        return "z000"
    numbers = [
        str(n + 1) for letter in word[1:] for n, group in enumerate(SOUNDS) if letter in group
    ]
    merged = [number for number, _ in itertools.groupby(numbers)]
    return first + "".join((merged + ["0", "0", "0"])[0:3])


def add_to_block(blocks, key, rec_id):
    try:
        blocks[key].append(rec_id)
    except KeyError:
        blocks[key] = [rec_id]


def phoneticBlocking(rec_dict, blk_attr_list):
    blocks = dict()
    for rec_id, record in rec_dict.items():
        codes = [make_code(record[column]) for column in blk_attr_list]
        add_to_block(blocks, "".join(codes), rec_id)
    return blocks


def extract_part(name, indices):
    name = list(filter(str.isalpha, name))
    part = ""
    for index in indices:
        try:
            part += name[index]
        except IndexError:
            part += "2" if name else "9"
    return part


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    blocks = dict()
    for rec_id, record in rec_dict.items():
        pieces = [extract_part(record[fam_name_attr_ind], [1, 2, 4])]
        pieces.append(extract_part(record[giv_name_attr_ind], [1, 2]))
        try:
            dd, mm, yyyy = record[dob_attr_ind].split("/")
        except ValueError:
            dd, mm, yyyy = "01", "01", "1900"
        pieces.extend([dd.rjust(2, "0"), mm.rjust(2, "0"), yyyy])
        try:
            pieces.append(str(["m", "f"].index(record[gender_attr_ind]) + 1))
        except ValueError:
            pieces.append("9")
        add_to_block(blocks, "".join(pieces), rec_id)
    return blocks


def split_grams(text):
    grams = set()
    for end in range(Q, len(text) + 1):
        grams.add(text[end - Q : end])
    return grams


def jaccard_comp(val1, val2):
    first = split_grams(val1)
    second = split_grams(val2)
    try:
        return len(first & second) / len(first | second)
    except ZeroDivisionError:
        return float(val1 == val2 and val1 != "")


def dice_comp(val1, val2):
    first = split_grams(val1)
    second = split_grams(val2)
    try:
        return len(first & second) * 2 / (len(first) + len(second))
    except ZeroDivisionError:
        return float(val1 == val2 and val1 != "")


def jaro_winkler_comp(val1, val2):
    similarity = jaro_comp(val1, val2)
    length = min(len(os.path.commonprefix([val1, val2])), 4)
    return similarity + length / 10 * (1 - similarity)


def bag_dist_sim_comp(val1, val2):
    shorter, longer = sorted([val1, val2], key=len)
    remaining = list(longer)
    for letter in shorter:
        try:
            remaining.remove(letter)
        except ValueError:
            continue
    try:
        return 1 - len(remaining) / len(longer)
    except ZeroDivisionError:
        return 0


def edit_dist_sim_comp(val1, val2):
    table = {}
    for x, y in itertools.product(range(len(val1) + 1), range(len(val2) + 1)):
        try:
            deletion = table[x - 1, y] + 1
            insertion = table[x, y - 1] + 1
            substitution = table[x - 1, y - 1] + int(val1[x - 1] != val2[y - 1])
            table[x, y] = min(deletion, insertion, substitution)
        except KeyError:
            table[x, y] = max(x, y)
    try:
        return 1 - table[len(val1), len(val2)] / max(len(val1), len(val2))
    except ZeroDivisionError:
        return 0


def thresholdClassify(sim_vec_dict, sim_thres):
    classes = {True: set(), False: set()}
    for ids, vector in sim_vec_dict.items():
        classes[sum(vector) / len(vector) >= sim_thres].add(ids)
    return classes[True], classes[False]


def minThresholdClassify(sim_vec_dict, sim_thres):
    classes = {True: set(), False: set()}
    for ids, vector in sim_vec_dict.items():
        classes[min(vector) >= sim_thres].add(ids)
    return classes[True], classes[False]


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    classes = {True: set(), False: set()}
    for ids, vector in sim_vec_dict.items():
        products = [weight * vector[n] for n, weight in enumerate(weight_vec)]
        classes[sum(products) / sum(weight_vec) >= sim_thres].add(ids)
    return classes[True], classes[False]


def divide_safely(top, bottom):
    try:
        return top / bottom
    except ZeroDivisionError:
        return 0


def precision(confusion_matrix):
    return divide_safely(confusion_matrix[0], sum(confusion_matrix[:2]))


def recall(confusion_matrix):
    return divide_safely(confusion_matrix[0], sum(confusion_matrix[::2]))


def specificity(confusion_matrix):
    return divide_safely(confusion_matrix[3], sum(confusion_matrix[1::2]))


def fmeasure(confusion_matrix):
    p = precision(confusion_matrix)
    r = recall(confusion_matrix)
    return divide_safely(2 * p * r, p + r)


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    return divide_safely(
        sum(1 for ids in cand_rec_id_pair_list if ids in true_match_set), len(true_match_set)
    )


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    return divide_safely(
        sum(1 for ids in cand_rec_id_pair_list if ids in true_match_set), len(cand_rec_id_pair_list)
    )
