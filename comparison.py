"""Step 3, comparison: give each candidate pair a vector of similarities.

attr_comp_list  [(comparator, column in A, column in B), ...]
sim_vec_dict    {(id in A, id in B): [similarity, ...]}

A comparator takes two values and returns a similarity from 0 to 1.
Every one gives 0 if either value is empty, and otherwise 1 if the values are equal.
"""

from collections import Counter
from collections.abc import Sequence

from linklab import lab
from linklab.lab import AttrCompList, BlockDict, ComparisonVectors, RecDict

Q = 2  # the length of a q-gram


def exact_comp(val1: str, val2: str) -> float:
    """Return 1 if the values are equal, else 0.

    >>> exact_comp("nsw", "nsw"), exact_comp("nsw", "act"), exact_comp("", "")
    (1.0, 0.0, 0.0)
    """
    return 1.0 if val1 and val1 == val2 else 0.0


def qgrams(val: str) -> set[str]:
    """Return the distinct runs of Q characters, with no padding.

    >>> sorted(qgrams("barbara"))
    ['ar', 'ba', 'ra', 'rb']
    """
    return {val[start : start + Q] for start in range(len(val) - Q + 1)}


def jaccard_comp(val1: str, val2: str) -> float:
    """Return the Jaccard similarity of the two sets of q-grams; 0 if there are none.

    shared q-grams / q-grams in either

    >>> jaccard_comp("jones", "johnson")
    0.25
    """
    # SOLUTION jaccard_comp
    if not val1 or not val2 or val1 == val2:
        return exact_comp(val1, val2)
    grams1, grams2 = qgrams(val1), qgrams(val2)
    return len(grams1 & grams2) / len(grams1 | grams2) if grams1 and grams2 else 0.0


def dice_comp(val1: str, val2: str) -> float:
    """Return the Dice similarity of the two sets of q-grams; 0 if there are none.

    2 * shared q-grams / (q-grams in val1 + q-grams in val2)

    >>> dice_comp("jones", "johnson")
    0.4
    """
    # SOLUTION dice_comp
    if not val1 or not val2 or val1 == val2:
        return exact_comp(val1, val2)
    grams1, grams2 = qgrams(val1), qgrams(val2)
    return 2 * len(grams1 & grams2) / (len(grams1) + len(grams2)) if grams1 and grams2 else 0.0


def jaro_comp(val1: str, val2: str) -> float:
    """Return the Jaro similarity.

    (c / len1 + c / len2 + (c - t) / c) / 3

    c characters match within longer // 2 - 1 positions, and t is half of those out of order.

    >>> round(jaro_comp("martha", "marhta"), 5)
    0.94444
    """
    if not val1 or not val2 or val1 == val2:
        return exact_comp(val1, val2)
    window = max(len(val1), len(val2)) // 2 - 1
    common1, indices2 = [], set()
    for index, char in enumerate(val1):
        found = val2.find(char, max(index - window, 0), index + window + 1)
        while found in indices2:  # each character of val2 matches only once
            found = val2.find(char, found + 1, index + window + 1)
        if found >= 0:
            common1.append(char)
            indices2.add(found)
    if not (c := len(common1)):
        return 0.0
    t = sum(char != val2[index] for char, index in zip(common1, sorted(indices2), strict=True)) / 2
    return (c / len(val1) + c / len(val2) + (c - t) / c) / 3


def jaro_winkler_comp(val1: str, val2: str) -> float:
    """Return the Jaro similarity, raised for a common beginning.

    jaro + 0.1 * common prefix (at most 4) * (1 - jaro)

    >>> round(jaro_winkler_comp("martha", "marhta"), 5)
    0.96111
    """
    # SOLUTION jaro_winkler_comp
    jaro = jaro_comp(val1, val2)
    prefix = 0
    while prefix < min(4, len(val1), len(val2)) and val1[prefix] == val2[prefix]:
        prefix += 1
    return jaro + 0.1 * prefix * (1 - jaro)


def bag_dist_sim_comp(val1: str, val2: str) -> float:
    """Return the bag similarity of the characters, in which order does not count.

    1 - max(|bag1 - bag2|, |bag2 - bag1|) / longer length

    >>> bag_dist_sim_comp("crate", "trace"), bag_dist_sim_comp("ann", "anna")
    (1.0, 0.75)
    """
    # SOLUTION bag_dist_sim_comp
    if not val1 or not val2:
        return 0.0
    bag1, bag2 = Counter(val1), Counter(val2)
    distance = max((bag1 - bag2).total(), (bag2 - bag1).total())
    return 1 - distance / max(len(val1), len(val2))


def edit_dist_sim_comp(val1: str, val2: str) -> float:
    """Return the edit (Levenshtein) similarity.

    1 - fewest insertions, deletions and substitutions / longer length

    >>> edit_dist_sim_comp("crate", "trace")
    0.6
    """
    # SOLUTION edit_dist_sim_comp
    if not val1 or not val2 or val1 == val2:
        return exact_comp(val1, val2)
    above = list(range(len(val2) + 1))  # row[j] is the distance from val1[:i] to val2[:j]
    for i, char1 in enumerate(val1, 1):
        row = [i]
        for j, char2 in enumerate(val2):
            row.append(above[j] if char1 == char2 else 1 + min(above[j], above[j + 1], row[j]))
        above = row
    return 1 - above[-1] / max(len(val1), len(val2))


@lab.normalize_with(lab.dates.standardise)  # day or month first is decided for each column
def date_comp(val1: str, val2: str) -> float:
    """Return the proportion of day, month and year that agree. Non-dates are compared as text.

    A swapped day and month count as one disagreement.

    >>> date_comp("5/1/1981", "1981-01-05"), round(date_comp("5/1/1981", "1/5/1981"), 2)
    (1.0, 0.67)
    """
    date1, date2 = lab.dates.parse(val1), lab.dates.parse(val2)
    if not date1 or not date2:
        return lab.compare_as_text(val1, val2)
    (day1, month1, year1), (day2, month2, year2) = date1, date2
    swapped = (day1, month1) == (month2, day2)
    return (max((day1 == day2) + (month1 == month2), swapped) + (year1 == year2)) / 3


def age_comp(val1: str, val2: str, *, max_diff: float = 10) -> float:
    """Compare two ages, or other numbers, by their difference. Others are compared as text.

    1 - |difference| / max_diff, and never below 0

    >>> age_comp("47", "48")
    0.9
    """
    age1, age2 = lab.parse_number(val1), lab.parse_number(val2)
    if age1 is None or age2 is None:
        return lab.compare_as_text(val1, val2)
    return max(1 - abs(age1 - age2) / max_diff, 0.0)


def number_comp(val1: str, val2: str) -> float:
    """Compare two amounts by their relative difference. Others are compared as text.

    1 - |difference| / greater size, and never below 0

    >>> number_comp("80", "100.0")
    0.8
    """
    num1, num2 = lab.parse_number(val1), lab.parse_number(val2)
    if num1 is None or num2 is None:
        return lab.compare_as_text(val1, val2)
    return 1.0 if num1 == num2 else max(1 - abs(num1 - num2) / max(abs(num1), abs(num2)), 0.0)


def phone_comp(val1: str, val2: str) -> float:
    """Return the edit similarity of the last eight digits, which leave out most dialling codes.

    >>> phone_comp("(02) 0125 5000", "+61 2 0125-5000"), phone_comp("0125 5000", "0125 5001")
    (1.0, 0.875)
    """
    digits1, digits2 = ("".join(filter(str.isdigit, val))[-8:] for val in (val1, val2))
    return lab.compare_as_text(digits1, digits2) if digits1 and digits2 else exact_comp(val1, val2)


def email_comp(val1: str, val2: str) -> float:
    """Return the edit similarity of the parts before the @, less a fifth if the domains differ.

    >>> email_comp("mira@example.org", "mina@example.org")
    0.75
    >>> email_comp("mira@example.org", "mira@example.com")
    0.8
    """
    if not val1 or not val2 or val1 == val2:
        return exact_comp(val1, val2)
    (user1, _, domain1), (user2, _, domain2) = val1.partition("@"), val2.partition("@")
    return lab.compare_as_text(user1, user2) * (1.0 if domain1 == domain2 else 0.8)


def compareRecord(
    recA: Sequence[str], recB: Sequence[str], attr_comp_list: AttrCompList
) -> list[float]:
    """Return the similarity vector of one pair of records, with their values in lower case.

    >>> compareRecord(["Mira", "NSW"], ["mira", "act"], [(exact_comp, 0, 0), (exact_comp, 1, 1)])
    [1.0, 0.0]
    """
    return [comp(recA[colA].lower(), recB[colB].lower()) for comp, colA, colB in attr_comp_list]


def compareBlocks(
    blockA_dict: BlockDict,
    blockB_dict: BlockDict,
    recA_dict: RecDict,
    recB_dict: RecDict,
    attr_comp_list: AttrCompList,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> ComparisonVectors:
    """Compare each pair of records that share a block, and return a read-only sim_vec_dict.

    To deduplicate, give the same rec_dict twice: each pair then comes once, lesser id first.
    Long jobs use `jobs` cores (default: all), or the Dask cluster at `scheduler`.

    >>> recA_dict, recB_dict = {"a1": ["mira"]}, {"b1": ["mira"], "b2": ["mina"]}
    >>> blockA_dict, blockB_dict = {"m": ["a1"]}, {"m": ["b1", "b2"]}
    >>> compareBlocks(blockA_dict, blockB_dict, recA_dict, recB_dict, [(exact_comp, 0, 0)])
    {('a1', 'b1'): [1.0], ('a1', 'b2'): [0.0]}
    """
    blocks = lab.Blocks(blockA_dict, blockB_dict, one_file=recA_dict is recB_dict)
    return lab.compare_blocks(blocks, recA_dict, recB_dict, attr_comp_list, jobs, scheduler)
