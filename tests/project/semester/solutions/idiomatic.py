"""Model-written solution of the core tasks.

Uses the standard library's collections, truthiness and set operators.
"""

from collections import Counter, defaultdict

from comparison import jaro_comp

Q = 2
GROUPS = {"bfpv": "1", "cgjkqsxz": "2", "dt": "3", "l": "4", "mn": "5", "r": "6"}
DIGITS = {letter: digit for letters, digit in GROUPS.items() for letter in letters}


def encode(name):
    if not name:
        return "z000"
    digits = []
    for letter in name[1:]:
        digit = DIGITS.get(letter)
        if digit and (not digits or digits[-1] != digit):
            digits.append(digit)
    return (name[0] + "".join(digits)).ljust(4, "0")[:4]


def phoneticBlocking(rec_dict, blk_attr_list):
    blocks = defaultdict(list)
    for rec_id, rec in rec_dict.items():
        blocks["".join(encode(rec[attr]) for attr in blk_attr_list)].append(rec_id)
    return dict(blocks)


def pick_letters(name, positions):
    letters = [c for c in name if c.isalpha()]
    if not letters:
        return "9" * len(positions)
    return "".join(letters[p - 1] if p <= len(letters) else "2" for p in positions)


def format_date(dob):
    if not dob:
        return "01011900"
    day, month, year = dob.split("/")
    return f"{day:0>2}{month:0>2}{year}"


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    blocks = defaultdict(list)
    for rec_id, rec in rec_dict.items():
        key = (
            pick_letters(rec[fam_name_attr_ind], (2, 3, 5))
            + pick_letters(rec[giv_name_attr_ind], (2, 3))
            + format_date(rec[dob_attr_ind])
            + {"m": "1", "f": "2"}.get(rec[gender_attr_ind], "9")
        )
        blocks[key].append(rec_id)
    return dict(blocks)


def get_qgrams(value):
    return {value[i : i + Q] for i in range(len(value) - Q + 1)}


def jaccard_comp(val1, val2):
    if not val1 or not val2:
        return 0.0
    if val1 == val2:
        return 1.0
    a, b = get_qgrams(val1), get_qgrams(val2)
    return len(a & b) / len(a | b) if a or b else 0.0


def dice_comp(val1, val2):
    if not val1 or not val2:
        return 0.0
    if val1 == val2:
        return 1.0
    a, b = get_qgrams(val1), get_qgrams(val2)
    return 2 * len(a & b) / (len(a) + len(b)) if a or b else 0.0


def jaro_winkler_comp(val1, val2):
    jaro = jaro_comp(val1, val2)
    prefix = 0
    for a, b in zip(val1[:4], val2[:4]):
        if a != b:
            break
        prefix += 1
    return jaro + 0.1 * prefix * (1 - jaro)


def bag_dist_sim_comp(val1, val2):
    if not val1 or not val2:
        return 0.0
    a, b = Counter(val1), Counter(val2)
    distance = max(sum((a - b).values()), sum((b - a).values()))
    return 1 - distance / max(len(val1), len(val2))


def edit_dist_sim_comp(val1, val2):
    if not val1 or not val2:
        return 0.0
    previous = list(range(len(val2) + 1))
    for i, a in enumerate(val1, 1):
        current = [i]
        for j, b in enumerate(val2, 1):
            current.append(min(previous[j] + 1, current[-1] + 1, previous[j - 1] + (a != b)))
        previous = current
    return 1 - previous[-1] / max(len(val1), len(val2))


def thresholdClassify(sim_vec_dict, sim_thres):
    matches = {pair for pair, vec in sim_vec_dict.items() if sum(vec) / len(vec) >= sim_thres}
    return matches, set(sim_vec_dict) - matches


def minThresholdClassify(sim_vec_dict, sim_thres):
    matches = {pair for pair, vec in sim_vec_dict.items() if all(s >= sim_thres for s in vec)}
    return matches, set(sim_vec_dict) - matches


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    total = sum(weight_vec)
    matches = {
        pair
        for pair, vec in sim_vec_dict.items()
        if sum(w * s for w, s in zip(weight_vec, vec)) / total >= sim_thres
    }
    return matches, set(sim_vec_dict) - matches


def precision(confusion_matrix):
    tp, fp, _, _ = confusion_matrix
    return tp / (tp + fp) if tp + fp else 0.0


def recall(confusion_matrix):
    tp, _, fn, _ = confusion_matrix
    return tp / (tp + fn) if tp + fn else 0.0


def specificity(confusion_matrix):
    _, fp, _, tn = confusion_matrix
    return tn / (tn + fp) if tn + fp else 0.0


def fmeasure(confusion_matrix):
    tp, fp, fn, _ = confusion_matrix
    return 2 * tp / (2 * tp + fp + fn) if tp else 0.0


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    if not true_match_set:
        return 0.0
    return len(set(cand_rec_id_pair_list) & true_match_set) / len(true_match_set)


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    if not cand_rec_id_pair_list:
        return 0.0
    return len(set(cand_rec_id_pair_list) & true_match_set) / len(cand_rec_id_pair_list)
