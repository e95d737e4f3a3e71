"""The case generators: random inputs for each group of tests.

A generator returns the arguments of one call. It keeps to its group's type of input, so that
a student who misses one edge case still loses only that group.
"""

from collections.abc import Callable
from functools import partial
from random import Random
from string import ascii_lowercase
from typing import Any

import numpy as np

from linklab.grading.estimators import NearestNeighbour
from linklab.rules import MATCH, NON_MATCH, POTENTIAL, Rule, sim

type CaseGenerator = Callable[[Random], tuple]

SOUNDEX_GROUPS = ["bfpv", "cgjkqsxz", "dt", "l", "mn", "r"]  # by Soundex digit


def sample_letters(rng: Random, min_length: int, max_length: int | None = None) -> str:
    """Return letters that are all different."""
    return "".join(rng.sample(ascii_lowercase, rng.randint(min_length, max_length or min_length)))


def make_records(prefix: str, rows: list[Any]) -> dict[str, list[str]]:
    """Return a rec_dict. A row is a list of values, or one value."""
    return {f"{prefix}{n}": row if type(row) is list else [row] for n, row in enumerate(rows, 1)}


def shuffle_items(rng: Random, items: Any) -> list[Any]:
    """Return the items in random order."""
    return rng.sample(list(items), len(items))


# Blocking


def sample_name(rng: Random, pattern: str = "0123") -> str:
    """Return a name whose consonants share a code where `pattern` repeats a digit."""
    groups = shuffle_items(rng, SOUNDEX_GROUPS)
    syllables = (
        rng.choice(groups[int(p)]) + rng.choice(["", *"aeiouhwy"]) if p.isdigit() else p
        for p in pattern
    )
    return "".join(syllables)


def make_soundex_generator(*patterns: str) -> CaseGenerator:
    """Return a generator of records for phoneticBlocking, with one name from each pattern."""
    return lambda rng: (make_records("a", [sample_name(rng, pattern) for pattern in patterns]), [0])


def generate_name_columns(count: int, rng: Random) -> tuple:
    rows = [[sample_name(rng) for _ in range(3)] for _ in range(4)]
    return make_records("a", shuffle_items(rng, rows + rows[:2])), rng.sample(range(3), count)


def make_slk_generator(*changes: Callable[[Random], dict[str, str]]) -> CaseGenerator:
    """Return a generator of records for slkBlocking: an ordinary one, then one for each change."""

    def generate_case(rng: Random) -> tuple:
        columns = shuffle_items(rng, ["family", "given", "born", "sex"])
        rows = []
        for change in (lambda _: {}, *changes):
            born = f"{rng.randint(13, 28)}/{rng.randint(10, 12)}/{rng.randint(1920, 2010)}"
            person = {
                "family": sample_letters(rng, 5, 9),
                "given": sample_letters(rng, 3, 7),
                "born": born,
            }
            person |= {"sex": rng.choice("mf")} | change(rng)
            rows.append([person[column] for column in columns])
        return make_records("a", rows + rows[:1]), *map(columns.index, person)

    return generate_case


def sample_punctuated_name(rng: Random) -> str:
    return sample_letters(rng, 1, 2) + rng.choice("'- ") + sample_letters(rng, 4, 6)


def split_into_files(rng: Random, rows: list[Any]) -> tuple[dict, dict]:
    """Assign the rows to A and B alternately, and shuffle each file."""
    return make_records("a", shuffle_items(rng, rows[::2])), make_records(
        "b", shuffle_items(rng, rows[1::2])
    )


def sample_keys(rng: Random, count: int) -> list[str]:
    return [first + sample_letters(rng, 3, 6) for first in sample_letters(rng, count)]


def sample_prefixes(rng: Random, lengths: list[int]) -> list[str]:
    """Return keys that begin one another. Of lengths m < n, they are (m - 1) / (n - 1) similar."""
    longest = sample_letters(rng, max(lengths))
    return [longest[:length] for length in lengths]


def split_into_columns(rng: Random, values: list[str]) -> tuple:
    return *split_into_files(rng, [[value[2:], value[:2]] for value in values]), [1, 0]


def sample_canopy_keys(rng: Random) -> list[str]:
    return [key for _ in range(4) for key in sample_prefixes(rng, [rng.randint(3, 6), 7])]


BLOCKING: dict[str, dict[str, CaseGenerator]] = {
    "phoneticBlocking": {
        "basics": partial(generate_name_columns, 1),
        "short names": make_soundex_generator("0", "01", "012", "a1"),
        "long names": make_soundex_generator("01234", "012345", "e1234"),
        "equal digits": make_soundex_generator("01123", "01a123", "012223"),
        "first letter": make_soundex_generator("0012"),
        "empty values": make_soundex_generator("0123", "", "0123", ""),
        "other characters": make_soundex_generator("0'123", "01-23", "012 3"),
        "several columns": partial(generate_name_columns, 2),
    },
    "slkBlocking": {
        "basics": make_slk_generator(lambda rng: {}, lambda rng: {}),
        "short names": make_slk_generator(
            lambda rng: {"family": sample_letters(rng, 1, 4)},
            lambda rng: {"given": sample_letters(rng, 1, 2)},
        ),
        "other characters": make_slk_generator(
            lambda rng: {"family": sample_punctuated_name(rng)},
            lambda rng: {"given": sample_punctuated_name(rng)},
        ),
        "missing names": make_slk_generator(lambda rng: {"family": ""}, lambda rng: {"given": ""}),
        "short dates": make_slk_generator(
            lambda rng: {"born": f"{rng.randint(1, 9)}/{rng.randint(1, 9)}/1975"}
        ),
        "missing dates": make_slk_generator(lambda rng: {"born": ""}),
        "corrupt dates": make_slk_generator(
            lambda rng: {"born": f"{rng.randint(13, 28)}/10/19{sample_letters(rng, 1)}4"}
        ),
        "unknown sex": make_slk_generator(lambda rng: {"sex": rng.choice(["", "x", "u"])}),
    },
    "sortedNeighbourhoodBlocking": {
        "basics": lambda rng: (
            *split_into_files(rng, sample_keys(rng, 10)),
            [0],
            rng.randint(2, 4),
        ),
        "equal keys": lambda rng: (
            *split_into_files(rng, rng.choices(sample_keys(rng, 7), k=16)),
            [0],
            rng.randint(1, 3),
        ),
        "wide window": lambda rng: (
            *split_into_files(rng, sample_keys(rng, 4)),
            [0],
            rng.randint(5, 9),
        ),
        "several columns": lambda rng: (*split_into_columns(rng, sample_keys(rng, 10)), 2),
    },
    "canopyBlocking": {  # no similarity equals one of these thresholds, except in "ties"
        "basics": lambda rng: (
            *split_into_files(rng, sample_canopy_keys(rng)),
            [0],
            rng.choice([0.43, 0.59]),
            0.61,
        ),
        "the pool": lambda rng: (
            *split_into_files(rng, sample_prefixes(rng, [*range(4, 12)])),
            [0],
            0.59,
            0.77,
        ),
        "ties": lambda rng: (
            *split_into_files(rng, sample_prefixes(rng, [3, 4, 5, 7])),
            [0],
            0.5,
            0.75,
        ),
        "several columns": lambda rng: (
            *split_into_columns(rng, sample_canopy_keys(rng)),
            0.59,
            0.61,
        ),
    },
}


# Comparison


def make_pair_generator(*patterns: str) -> CaseGenerator:
    """Return a generator of two values: one of `patterns`, with random letters substituted."""

    def generate_case(rng: Random) -> tuple:
        cipher = str.maketrans(ascii_lowercase, sample_letters(rng, 26))
        return tuple(shuffle_items(rng, rng.choice(patterns).translate(cipher).split(":")))

    return generate_case


def generate_typo(rng: Random) -> tuple:
    """Return two values of one length. They repeat no letter, and begin alike."""
    letters = sample_letters(rng, 8, 13)
    first, replacements = letters[:-2], letters[-2:]
    second = list(first)
    second[rng.randrange(1, len(second))] = replacements[0]
    if rng.random() < 0.6:
        del second[rng.randrange(1, len(second) - 2)]
        second.append(replacements[1])
    return first, "".join(second)


def generate_overlap(rng: Random) -> tuple:
    letters = sample_letters(rng, 14)
    return letters[: rng.randint(6, 9)], letters[rng.randint(0, 4) : rng.randint(10, 14)]


def generate_deletion(rng: Random) -> tuple:
    value, index = sample_letters(rng, 6, 12), rng.randint(0, 3)
    return tuple(shuffle_items(rng, [value, value[:index] + value[index + 1 :]]))


EVERY_COMPARATOR = {
    "empty values": make_pair_generator(":abcde", ":a", ":"),
    "equal values": make_pair_generator("a:a", "ab:ab", "abcade:abcade"),
}
QGRAMS = EVERY_COMPARATOR | {
    "basics": generate_overlap,
    "repeated qgrams": make_pair_generator(
        "ababc:abcd", "abcabc:abcb", "aaab:aabb", "abcbcd:bcbce"
    ),
    "no qgrams": make_pair_generator("a:b", "a:ab", "b:abc"),
}
DIFFERENT_LENGTHS = make_pair_generator("abc:abdefc", "abcde:abxd", "ab:axbyz", "abcdefg:acxg")
COMPARISON: dict[str, dict[str, CaseGenerator]] = {
    "jaccard_comp": QGRAMS,
    "dice_comp": QGRAMS,
    "jaro_winkler_comp": EVERY_COMPARATOR
    | {
        "basics": generate_deletion,
        "one begins the other": make_pair_generator(
            "ab:abc", "abc:abcde", "abcd:abcde", "abc:abcdef"
        ),
        "long prefix": make_pair_generator(
            "abcdefg:abcdefx", "abcdefgh:abcdexgh", "abcdefghi:abcdefgx"
        ),
        "broken prefix": make_pair_generator("abcdef:axcdef", "abcdefg:xbcdefg", "abcdef:abxdef"),
        "low similarity": make_pair_generator(
            "abcde:avwxyz", "abcdef:abwxyz", "abcdefgh:abcuvwxyz"
        ),
    },
    "bag_dist_sim_comp": EVERY_COMPARATOR
    | {
        "basics": generate_typo,
        "different lengths": DIFFERENT_LENGTHS,
        "repeated characters": make_pair_generator("aabc:abbc", "aaab:abbb", "abcabc:aabbbd"),
    },
    "edit_dist_sim_comp": EVERY_COMPARATOR
    | {
        "basics": generate_typo,
        "different lengths": DIFFERENT_LENGTHS,
        "different beginnings": make_pair_generator("xyabcde:abcdevw", "xabc:abcy", "xbcde:ybcde"),
        "swapped characters": make_pair_generator("abcde:abdce", "abcdefg:acbdegf"),
    },
}


# Classification. Scores keep clear of the threshold, except in ties, where all are exact.


def assign_pairs(values: list[Any]) -> dict[tuple[str, str], Any]:
    return {(f"a{n}", f"b{n % 5}"): value for n, value in enumerate(values)}


def sample_vectors(rng: Random, length: int) -> dict[tuple[str, str], Any]:
    return assign_pairs([[rng.randint(2, 10) / 10 for _ in range(length)] for _ in range(12)])


def sample_threshold(rng: Random) -> float:
    return rng.randint(30, 70) / 100 + 0.0013


def generate_tie(rng: Random) -> tuple:
    level = rng.randint(4, 12) / 16
    return assign_pairs(
        [[level + step] * 2 for step in shuffle_items(rng, [0, 1 / 16, -1 / 16])]
    ), level


def generate_weights(total: float | None, rng: Random) -> tuple:
    weights = shuffle_items(rng, rng.choice([[1.0, 2.0, 5.0], [1.0, 1.0, 6.0], [1.0, 3.0, 4.0]]))
    scale = (total or rng.choice([0.5, 8, 24])) / 8
    return sample_vectors(rng, 3), [weight * scale for weight in weights], sample_threshold(rng)


def generate_weighted_tie(rng: Random) -> tuple:
    sims, level = generate_tie(rng)
    return sims, shuffle_items(rng, [0.25, 0.75]), level


def generate_attributes(columns: int, empty: list[str], rng: Random) -> tuple:
    pools = [sample_keys(rng, rng.randint(2, 20)) + empty for _ in range(columns)]
    rows = [[rng.choice(pool) for pool in pools] for _ in range(30)]
    order = shuffle_items(rng, range(columns))
    return *split_into_files(rng, rows), [(None, *pair) for pair in enumerate(order)]


def generate_costs(max_correct_cost: int, rng: Random) -> tuple:
    probabilities = assign_pairs([rng.randint(0, 98) / 100 + 0.0013 for _ in range(12)])
    uu, mm = rng.randint(0, max_correct_cost), rng.randint(0, max_correct_cost)
    return probabilities, uu, mm + rng.randint(1, 9), uu + rng.randint(1, 9), mm


def generate_cost_tie(rng: Random) -> tuple:
    mu = rng.randint(1, 7)
    return assign_pairs([mu / 8, (mu - 1) / 8]), 0, 8 - mu, mu, 0


def generate_rules(first: str, rest: str | None, overlap: bool, rng: Random) -> tuple:
    """One rule decides `first`. Another, if any, decides `rest`, and may fire on the same pairs."""
    columns = sample_keys(rng, 3)
    test = sim(rng.choice(columns)) >= sample_threshold(rng)
    other = sim(rng.choice(columns)) >= 0 if overlap else ~test
    return (
        sample_vectors(rng, 3),
        [Rule(test, first)] + ([Rule(other, rest)] if rest else []),
        columns,
    )


def generate_training(fold_count: int | None, warm_start: bool, rng: Random) -> tuple:
    """With None, each pair is a fold, so the assignment of pairs to folds makes no difference."""
    vectors = assign_pairs([[rng.random(), rng.random()] for _ in range(8)])
    truth = set(rng.sample(list(vectors), 4))
    shuffled = dict(shuffle_items(rng, vectors.items()))
    return shuffled, truth, NearestNeighbour(warm_start), fold_count or len(vectors)


THRESHOLDS: dict[str, CaseGenerator] = {
    "basics": lambda rng: (sample_vectors(rng, 3), sample_threshold(rng)),
    "ties": generate_tie,
    "other lengths": lambda rng: (
        sample_vectors(rng, rng.choice([1, 2, 5, 7])),
        sample_threshold(rng),
    ),
}
CLASSIFICATION: dict[str, dict[str, CaseGenerator]] = {
    "thresholdClassify": THRESHOLDS,
    "minThresholdClassify": THRESHOLDS,
    "weightedSimilarityClassify": {
        "basics": partial(generate_weights, 1),
        "any weights": partial(generate_weights, None),
        "ties": generate_weighted_tie,
    },
    "log2_weights": {
        "basics": partial(generate_attributes, 1, []),
        "several columns": partial(generate_attributes, 3, []),
        "empty values": partial(generate_attributes, 1, [""] * 5),
    },
    "costClassify": {
        "basics": partial(generate_costs, 0),
        "right decisions cost too": partial(generate_costs, 5),
        "ties": generate_cost_tie,
    },
    "sklearnClassify": {
        "basics": partial(generate_training, None, False),
        "folds": partial(generate_training, 3, False),
        "fresh copies": partial(generate_training, None, True),
        "few pairs": partial(generate_training, 11, False),
    },
    "ruleClassify": {
        "basics": partial(generate_rules, MATCH, NON_MATCH, False),
        "no rule fires": partial(generate_rules, MATCH, None, False),
        "potential matches": partial(generate_rules, POTENTIAL, MATCH, False),
        "first rule decides": partial(generate_rules, NON_MATCH, MATCH, True),
    },
}


# Evaluation, clustering and PREDS


def make_confusion_generator(*zeros: int) -> CaseGenerator:
    """Return a generator of [TP, FP, FN, TN] with 0 in these indexes."""
    return lambda rng: ([0 if n in zeros else rng.randint(1, 500) for n in range(4)],)


def generate_candidates(empty: bool, rng: Random) -> tuple:
    pairs = shuffle_items(rng, [(f"a{a}", f"b{b}") for a in range(6) for b in range(6)])
    found, true = pairs[: rng.randint(10, 20)], set(pairs[rng.randint(1, 9) : 25])
    return rng.choice([([], true), (found, set()), ([], set())]) if empty else (found, true)


def generate_chains(rng: Random) -> tuple:
    ids = sample_keys(rng, 7)
    return ({(ids[n], ids[n + 1]) for n in (0, 1, 3, 5)},)


def generate_random_graph(rng: Random) -> tuple:
    ids = sample_keys(rng, 14)
    return ({tuple(rng.sample(ids, 2)) for _ in range(11)},)


def make_probability_generator(
    *patterns: list[int], exact: tuple[float, ...] = ()
) -> CaseGenerator:
    """Return a generator of rows of probabilities, in one bin where a pattern repeats a number."""

    def sample_row(rng: Random, pattern: list[int]) -> list[float]:
        bins = shuffle_items(rng, range(10))
        inside = [(bins[n] + rng.randint(2, 8) / 10) / 10 for n in pattern]
        return shuffle_items(rng, inside + list(exact))

    return lambda rng: (np.array([sample_row(rng, pattern) for pattern in patterns * 2]),)


PAIR_MEASURES: dict[str, CaseGenerator] = {
    "basics": partial(generate_candidates, False),
    "nothing to count": partial(generate_candidates, True),
}
OTHERS: dict[str, dict[str, CaseGenerator]] = {
    "precision": {
        "basics": make_confusion_generator(),
        "no matches": make_confusion_generator(0, 1),
    },
    "recall": {
        "basics": make_confusion_generator(),
        "no true matches": make_confusion_generator(0, 2),
    },
    "specificity": {
        "basics": make_confusion_generator(),
        "no true non matches": make_confusion_generator(1, 3),
    },
    "fmeasure": {
        "basics": make_confusion_generator(),
        "no true positives": make_confusion_generator(0),
    },
    "pairs_completeness": PAIR_MEASURES,
    "pairs_quality": PAIR_MEASURES,
    "transitiveClosure": {
        "basics": generate_chains,
        "clusters that meet": generate_random_graph,
        "two files": lambda rng: (
            set(zip(sample_letters(rng, 12), sample_letters(rng, 12), strict=True)),
        ),
    },
    "distribution_summaries": {
        "basics": make_probability_generator([0, 0, 0, 1, 2], [0, 0, 1, 2, 3]),
        "all agree": lambda rng: (np.full((2, 3), rng.randint(0, 9) / 10 + 0.03),),
        "certainty": make_probability_generator([0], exact=(1.0, 1.0, 1.0)),
        "tied bins": make_probability_generator([0, 0, 1, 1, 2]),
        "boundaries": make_probability_generator([0] * 4, exact=(0.1, 0.5, 0.9)),
    },
}


# Active learning. A level is a distance from an even split, so equal levels tie.


def make_query_generator(
    make_value: Callable[[Random, int], Any], levels: list[int], labelled_count: int = 0
) -> CaseGenerator:
    """Return a generator of (values, labelled_set, batch_size), with a pair at each level."""

    def generate_case(rng: Random) -> tuple:
        values = assign_pairs([make_value(rng, level) for level in shuffle_items(rng, levels)])
        labelled_set = set(rng.sample(list(values), labelled_count))
        return dict(shuffle_items(rng, values.items())), labelled_set, rng.randint(3, 5)

    return generate_case


def sample_probability(rng: Random, level: int) -> float:
    return (50 + rng.choice([-5, 5]) * level) / 100


def sample_votes(rng: Random, level: int) -> list[int]:
    match_count = 10 + rng.choice([-1, 1]) * level
    return shuffle_items(rng, [1] * match_count + [0] * (20 - match_count))


ACTIVE_LEARNING: dict[str, dict[str, CaseGenerator]] = {
    task: {
        "basics": make_query_generator(make_value, [*range(1, 9)]),
        "labelled pairs": make_query_generator(make_value, [*range(1, 10)], 4),
        "ties": make_query_generator(make_value, [1, 1, 4, 4, 4, 7]),
        "few pairs": make_query_generator(make_value, [2, 5]),
    }
    for task, make_value in [
        ("uncertaintySampling", sample_probability),
        ("queryByCommittee", sample_votes),
    ]
}
ACTIVE_LEARNING["vote_entropy"] = {
    "basics": lambda rng: (sample_votes(rng, rng.randint(1, 9)),),
    "unanimous votes": lambda rng: ([rng.randint(0, 1)] * rng.randint(1, 9),),
}

CASE_GENERATORS = BLOCKING | COMPARISON | CLASSIFICATION | OTHERS | ACTIVE_LEARNING
