"""Learn blocking keys for the labelled matches that blocking missed, by greedy set cover."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from linklab.core.arrays import Bools, Ints, factorize, pack_pairs

MAX_KEYS = 3
MIN_COVERED = 2  # a key that covers one match may be a coincidence
MAX_COLUMNS = 12  # those on which the missed matches agree most often are tried


def learn_keys(
    columns: Mapping[int, Ints], start_b: int, missed: tuple[Ints, Ints], max_pairs: int
) -> list[tuple[int, ...]]:
    """Return keys of one or two columns, whose blocks together hold at most `max_pairs` pairs.

    `columns` gives each record's value as a code, 0 if it is missing. B's records start at
    `start_b`, which is 0 in one file. `missed` holds the two records of each missed match.
    """
    first, second = missed
    agrees = {
        n: (codes[first] == codes[second]) & (codes[first] > 0) for n, codes in columns.items()
    }
    numbers = sorted(sorted(agrees, key=lambda n: -np.count_nonzero(agrees[n]))[:MAX_COLUMNS])
    options: dict[tuple[int, ...], tuple[Bools, int]] = {}
    for key in [*combinations(numbers, 1), *combinations(numbers, 2)]:
        is_covered = agrees[key[0]] & agrees[key[-1]]
        if np.count_nonzero(is_covered) >= MIN_COVERED:
            blocks = factorize(pack_pairs(columns[key[0]], columns[key[-1]]))[1]
            options[key] = is_covered, _count_pairs(blocks, start_b)
    keys: list[tuple[int, ...]] = []
    is_missed = np.ones(len(first), bool)
    while len(keys) < MAX_KEYS:
        ranked = [
            (-int(np.count_nonzero(is_covered & is_missed)), pair_count, key)
            for key, (is_covered, pair_count) in options.items()
            if pair_count <= max_pairs
        ]
        if not ranked or -min(ranked)[0] < MIN_COVERED:
            break
        _, pair_count, key = min(ranked)
        keys.append(key)
        is_missed &= ~options[key][0]
        max_pairs -= pair_count
    return keys


def _count_pairs(blocks: Ints, start_b: int) -> int:
    size = int(blocks.max()) + 1
    sizes_b = np.bincount(blocks[start_b:], minlength=size)
    if not start_b:
        return int((sizes_b * (sizes_b - 1) // 2).sum())
    return int(np.bincount(blocks[:start_b], minlength=size) @ sizes_b)
