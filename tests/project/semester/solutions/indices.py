"""Model-written solution of the core tasks.

Written as in C: while loops, indices and float casts.
"""

from comparison import jaro_comp

Q = 2
ALPHABET = "abcdefghijklmnopqrstuvwxyz"
NUMBERS = "01230120022455012623010202"


def phoneticBlocking(rec_dict, blk_attr_list):
    result = {}
    for rid in rec_dict:
        key = ""
        for k in range(len(blk_attr_list)):
            s = rec_dict[rid][blk_attr_list[k]]
            if len(s) == 0:
                s = "z"
            out = [s[0], "0", "0", "0"]
            n = 1
            i = 1
            while i < len(s) and n < 4:
                pos = ALPHABET.find(s[i])
                if pos >= 0 and NUMBERS[pos] != "0" and NUMBERS[pos] != out[n - 1]:
                    out[n] = NUMBERS[pos]
                    n = n + 1
                i = i + 1
            key = key + "".join(out)
        if key not in result:
            result[key] = []
        result[key].append(rid)
    return result


def get_char(s, n):
    seen = 0
    for i in range(len(s)):
        if s[i] in ALPHABET:
            seen = seen + 1
            if seen == n:
                return s[i]
    if seen == 0:
        return "9"
    return "2"


def slkBlocking(rec_dict, fam_name_attr_ind, giv_name_attr_ind, dob_attr_ind, gender_attr_ind):
    result = {}
    for rid in rec_dict:
        r = rec_dict[rid]
        f = r[fam_name_attr_ind]
        g = r[giv_name_attr_ind]
        key = get_char(f, 2) + get_char(f, 3) + get_char(f, 5) + get_char(g, 2) + get_char(g, 3)
        d = r[dob_attr_ind].split("/")
        if len(d) != 3:
            d = ["1", "1", "1900"]
        for i in range(3):
            if len(d[i]) < 2:
                key = key + "0"
            key = key + d[i]
        sex = 9
        if r[gender_attr_ind] == "m":
            sex = 1
        if r[gender_attr_ind] == "f":
            sex = 2
        key = key + str(sex)
        if key not in result:
            result[key] = []
        result[key].append(rid)
    return result


def make_grams(s):
    out = []
    i = 0
    while i + Q <= len(s):
        if s[i : i + Q] not in out:
            out.append(s[i : i + Q])
        i = i + 1
    return out


def count_common(x, y):
    c = 0
    for i in range(len(x)):
        if x[i] in y:
            c = c + 1
    return c


def jaccard_comp(val1, val2):
    if val1 == val2 and len(val1) > 0:
        return 1.0
    x = make_grams(val1)
    y = make_grams(val2)
    c = count_common(x, y)
    if c == 0:
        return 0.0
    return float(c) / float(len(x) + len(y) - c)


def dice_comp(val1, val2):
    if val1 == val2 and len(val1) > 0:
        return 1.0
    x = make_grams(val1)
    y = make_grams(val2)
    c = count_common(x, y)
    if c == 0:
        return 0.0
    return 2.0 * float(c) / float(len(x) + len(y))


def jaro_winkler_comp(val1, val2):
    j = jaro_comp(val1, val2)
    n = 0
    while n < 4 and n < len(val1) and n < len(val2) and val1[n] == val2[n]:
        n = n + 1
    return j + float(n) * 0.1 * (1.0 - j)


def bag_dist_sim_comp(val1, val2):
    if len(val1) < 1 or len(val2) < 1:
        return 0.0
    counts = {}
    for i in range(len(val1)):
        counts[val1[i]] = counts.get(val1[i], 0) + 1
    for i in range(len(val2)):
        counts[val2[i]] = counts.get(val2[i], 0) - 1
    plus = 0
    minus = 0
    for c in counts:
        if counts[c] > 0:
            plus = plus + counts[c]
        else:
            minus = minus - counts[c]
    return 1.0 - float(max(plus, minus)) / float(max(len(val1), len(val2)))


def edit_dist_sim_comp(val1, val2):
    n = len(val1)
    m = len(val2)
    if n < 1 or m < 1:
        return 0.0
    d = []
    for i in range(n + 1):
        d.append([0] * (m + 1))
        for j in range(m + 1):
            if i == 0 or j == 0:
                d[i][j] = i + j
                continue
            best = d[i - 1][j - 1]
            if val1[i - 1] != val2[j - 1]:
                best = best + 1
            if d[i - 1][j] + 1 < best:
                best = d[i - 1][j] + 1
            if d[i][j - 1] + 1 < best:
                best = d[i][j - 1] + 1
            d[i][j] = best
    return 1.0 - float(d[n][m]) / float(max(n, m))


def thresholdClassify(sim_vec_dict, sim_thres):
    yes = set()
    no = set()
    for k in sim_vec_dict:
        v = sim_vec_dict[k]
        s = 0.0
        for i in range(len(v)):
            s = s + v[i]
        if s / float(len(v)) < sim_thres:
            no.add(k)
        else:
            yes.add(k)
    return yes, no


def minThresholdClassify(sim_vec_dict, sim_thres):
    yes = set()
    no = set()
    for k in sim_vec_dict:
        v = sim_vec_dict[k]
        i = 0
        while i < len(v) and v[i] >= sim_thres:
            i = i + 1
        if i < len(v):
            no.add(k)
        else:
            yes.add(k)
    return yes, no


def weightedSimilarityClassify(sim_vec_dict, weight_vec, sim_thres):
    yes = set()
    no = set()
    for k in sim_vec_dict:
        v = sim_vec_dict[k]
        s = 0.0
        w = 0.0
        for i in range(len(v)):
            s = s + v[i] * weight_vec[i]
            w = w + weight_vec[i]
        if s / w < sim_thres:
            no.add(k)
        else:
            yes.add(k)
    return yes, no


def precision(confusion_matrix):
    if confusion_matrix[0] == 0:
        return 0.0
    return float(confusion_matrix[0]) / (confusion_matrix[0] + confusion_matrix[1])


def recall(confusion_matrix):
    if confusion_matrix[0] == 0:
        return 0.0
    return float(confusion_matrix[0]) / (confusion_matrix[0] + confusion_matrix[2])


def specificity(confusion_matrix):
    if confusion_matrix[3] == 0:
        return 0.0
    return float(confusion_matrix[3]) / (confusion_matrix[3] + confusion_matrix[1])


def fmeasure(confusion_matrix):
    if confusion_matrix[0] == 0:
        return 0.0
    return 2.0 / (1.0 / precision(confusion_matrix) + 1.0 / recall(confusion_matrix))


def pairs_completeness(cand_rec_id_pair_list, true_match_set):
    c = 0
    for i in range(len(cand_rec_id_pair_list)):
        if cand_rec_id_pair_list[i] in true_match_set:
            c = c + 1
    if c == 0:
        return 0.0
    return float(c) / len(true_match_set)


def pairs_quality(cand_rec_id_pair_list, true_match_set):
    c = 0
    for i in range(len(cand_rec_id_pair_list)):
        if cand_rec_id_pair_list[i] in true_match_set:
            c = c + 1
    if c == 0:
        return 0.0
    return float(c) / len(cand_rec_id_pair_list)
