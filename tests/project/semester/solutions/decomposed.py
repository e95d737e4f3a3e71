"""Model-written solution of the core tasks.

Splits each task into small helpers, with guard clauses.
"""

import functools
import operator

from comparison import jaro_comp

Q = 2
TRANSLATION = str.maketrans("bfpvcgjkqsxzdtlmnr", "111122222222334556")


def remove_repeats(text):
    return "".join(char for index, char in enumerate(text) if index == 0 or text[index - 1] != char)


def to_soundex(text):
    if text == "":
        return "z000"
    consonants = "".join(char for char in text[1:] if ord(char) in TRANSLATION)
    digits = remove_repeats(consonants.translate(TRANSLATION))
    return f"{text[0]}{digits}000"[:4]


def build_index(rec_dict, make_key):
    index = {}
    for rec_id, record in rec_dict.items():
        index.setdefault(make_key(record), []).append(rec_id)
    return index


def phoneticBlocking(rec_dict, blk_attr_list):
    def make_key(record):
        return "".join([to_soundex(record[i]) for i in blk_attr_list])

    return build_index(rec_dict, make_key)


def clean_name(text):
    letters = "".join(filter(str.isalpha, text))
    if letters == "":
        return "99999"
    return letters + "2" * 5


def encode_birth_date(text):
    fields = text.split("/")
    if len(fields) < 3:
        return "01011900"
    return fields[0].zfill(2) + fields[1].zfill(2) + fields[2].zfill(4)


def encode_gender(text):
    if text == "m":
        return "1"
    if text == "f":
        return "2"
    return "9"


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    def make_key(record):
        family = clean_name(record[fam_name_attr_ind])
        given = clean_name(record[giv_name_attr_ind])
        name_part = family[1] + family[2] + family[4] + given[1] + given[2]
        return (
            name_part
            + encode_birth_date(record[dob_attr_ind])
            + encode_gender(record[gender_attr_ind])
        )

    return build_index(rec_dict, make_key)


def is_missing(val1, val2):
    return "" in (val1, val2)


def to_gram_set(text, q):
    return set(text[start : start + q] for start in range(0, len(text) - q + 1))


def count_overlap(val1, val2):
    left = to_gram_set(val1, Q)
    right = to_gram_set(val2, Q)
    return len(left.intersection(right)), len(left) + len(right)


def jaccard_comp(val1, val2):
    if is_missing(val1, val2):
        return 0.0
    if val1 == val2:
        return 1.0
    shared, size = count_overlap(val1, val2)
    return shared / (size - shared) if size > 0 else 0.0


def dice_comp(val1, val2):
    if is_missing(val1, val2):
        return 0.0
    if val1 == val2:
        return 1.0
    shared, size = count_overlap(val1, val2)
    return 2 * shared / size if size > 0 else 0.0


def measure_prefix(val1, val2):
    for index, (left, right) in enumerate(zip(val1, val2)):
        if left != right:
            return index
    return min(len(val1), len(val2))


def jaro_winkler_comp(val1, val2):
    base = jaro_comp(val1, val2)
    boost = 0.1 * min(4, measure_prefix(val1, val2))
    return base + boost * (1 - base)


def subtract_bag(text, other):
    for char in other:
        text = text.replace(char, "", 1)
    return text


def to_similarity(distance, val1, val2):
    if is_missing(val1, val2):
        return 0.0
    return 1.0 - distance / max(len(val1), len(val2))


def bag_dist_sim_comp(val1, val2):
    distance = max(len(subtract_bag(val1, val2)), len(subtract_bag(val2, val1)))
    return to_similarity(distance, val1, val2)


def compute_levenshtein(source, target):
    @functools.cache
    def solve(i, j):
        if min(i, j) == 0:
            return max(i, j)
        if source[i - 1] == target[j - 1]:
            return solve(i - 1, j - 1)
        return 1 + min(solve(i - 1, j), solve(i, j - 1), solve(i - 1, j - 1))

    return solve(len(source), len(target))


def edit_dist_sim_comp(val1, val2):
    return to_similarity(compute_levenshtein(val1, val2), val1, val2)


def split_by_score(sim_vec_dict, compute_score, threshold):
    matches, non_matches = set(), set()
    for pair, vector in sim_vec_dict.items():
        target = matches if compute_score(vector) >= threshold else non_matches
        target.add(pair)
    return matches, non_matches


def thresholdClassify(sim_vec_dict, sim_thres):
    return split_by_score(sim_vec_dict, lambda vector: sum(vector) / len(vector), sim_thres)


def minThresholdClassify(sim_vec_dict, sim_thres):
    return split_by_score(sim_vec_dict, min, sim_thres)


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    def compute_score(vector):
        return sum(map(operator.mul, vector, weight_vec)) / sum(weight_vec)

    return split_by_score(sim_vec_dict, compute_score, sim_thres)


def compute_rate(correct, incorrect):
    total = correct + incorrect
    return 0.0 if total == 0 else correct / total


def precision(confusion_matrix):
    return compute_rate(confusion_matrix[0], confusion_matrix[1])


def recall(confusion_matrix):
    return compute_rate(confusion_matrix[0], confusion_matrix[2])


def specificity(confusion_matrix):
    return compute_rate(confusion_matrix[3], confusion_matrix[1])


def fmeasure(confusion_matrix):
    return compute_rate(2 * confusion_matrix[0], confusion_matrix[1] + confusion_matrix[2])


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    missed = len(true_match_set.difference(cand_rec_id_pair_list))
    return compute_rate(len(true_match_set) - missed, missed)


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    found = len(true_match_set.intersection(cand_rec_id_pair_list))
    return compute_rate(found, len(cand_rec_id_pair_list) - found)
