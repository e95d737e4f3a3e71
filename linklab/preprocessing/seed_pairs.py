"""Find a few near-certain matches between two sources before their columns are matched.

Records that share several rare tokens, in any columns, are the same entity. Their columns then
show which of one source agree with which of the other (duplicate-based schema matching).
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from math import isqrt

import numpy as np

from linklab import dates
from linklab.core.arrays import Ints
from linklab.preprocessing.normalization import NORMALIZERS, has_serial_dates, infer_normalizer
from linklab.preprocessing.source_column import SourceColumn
from linklab.preprocessing.text import remove_grouping, transliterate

TOKEN = re.compile(r"[^\s,;/()]+")
LONG_NUMBER = re.compile(r"\d{7,15}")
MAX_TOKENS = 16  # of one value
MIN_SAMPLE_SIZE = 1000
# Samples of k sqrt(n) rows from two files of n hold k * k of their matches, if all have one.
SAMPLE_FACTOR = 25
MAX_TOKEN_PAIRS = 16  # a token that pairs more records is not rare

type Tokens = tuple[str, ...]


class SourceSample:
    """Random rows of one source. `cells[column][n]` holds the tokens of row `rows[n]`."""

    def __init__(self, columns: Sequence[SourceColumn], row_count: int) -> None:
        self.columns, self.row_count = list(columns), row_count

    @cached_property
    def rows(self) -> Ints:
        size = max(MIN_SAMPLE_SIZE, SAMPLE_FACTOR * isqrt(self.row_count))
        if self.row_count <= size:
            return np.arange(self.row_count)
        return np.sort(np.random.default_rng(0).permutation(self.row_count)[:size])

    @cached_property
    def cells(self) -> dict[SourceColumn, list[Tokens]]:
        return {column: self.tokenize(column) for column in self.columns}

    @cached_property
    def category_counts(self) -> dict[SourceColumn, int]:
        return {column: count_categories(Counter(cells)) for column, cells in self.cells.items()}

    def tokenize(self, column: SourceColumn) -> list[Tokens]:
        """Return each sampled value's tokens, in a form that other formats of it share."""
        column = column.select(self.rows)
        NORMALIZERS[normalizer := infer_normalizer([column])]([column])
        has_serials = normalizer == "number" and has_serial_dates(column.sample())
        values = transliterate([v[: 20 * MAX_TOKENS] for v in column.values], all_scripts=True)
        codes, tokens = remove_grouping(values), []
        for value, digits in zip(values, codes, strict=True):
            if normalizer != "date" and LONG_NUMBER.fullmatch(digits):
                value = digits[-7:]  # a phone, with or without its prefixes
            elif has_serials:
                value += " " + dates.convert_serial(value)
            words = TOKEN.findall(value)[:MAX_TOKENS]
            tokens.append(tuple([word.lstrip("0").rstrip(".") or word for word in words]))
        return list(map(tokens.__getitem__, column.codes.tolist()))

    @cached_property
    def index(self) -> dict[str | Tokens, list[int]]:
        """The rows that hold each token, or each whole value of several tokens."""
        index = defaultdict(list)
        for row, cells in enumerate(zip(*self.cells.values(), strict=True)):
            for key in {cell for cell in cells if len(cell) > 1}.union(*cells):
                index[key].append(row)
        return index


def find_seed_pairs(first: SourceSample, second: SourceSample) -> list[tuple[int, int]]:
    """Return mutual best pairs of sample rows that share two or more rare tokens, best first."""
    scores: Counter[tuple[int, int]] = Counter()
    for key in first.index.keys() & second.index.keys():
        rows_a, rows_b = first.index[key], second.index[key]
        if (pair_count := len(rows_a) * len(rows_b)) <= MAX_TOKEN_PAIRS:
            for pair in product(rows_a, rows_b):
                scores[pair] += 2 * MAX_TOKEN_PAIRS - pair_count + 1  # two tokens beat any one
    ranked = sorted((-score, pair) for pair, score in scores.items() if score > 2 * MAX_TOKEN_PAIRS)
    seeds, used_a, used_b = [], set(), set()
    for negative_score, (a, b) in ranked:
        # Pairs far below the best share their tokens by chance.
        if negative_score > ranked[min(len(ranked) - 1, 9)][0] / 2:
            break
        if a not in used_a and b not in used_b:
            seeds.append((a, b))
        used_a.add(a)
        used_b.add(b)
    return seeds


def count_categories[T](counts: Counter[T]) -> int:
    """Count the values, but not those that occur once if they are few: those are typing errors."""
    singles = sum(count == 1 for count in counts.values())
    return len(counts) - singles * (4 * singles < counts.total())


def find_category_mapping[T](pairs: Sequence[tuple[T, T]]) -> dict[T, T]:
    """Return {first: second} for codes that mean the same, such as 1 and male; {} if none do."""
    counts = Counter(pair for pair in pairs if all(pair))
    totals_a, totals_b = (Counter(pair[side] for pair in counts.elements()) for side in (0, 1))
    mapping = {
        a: b for (a, b), n in counts.items() if n > 1 and n > 0.7 * max(totals_a[a], totals_b[b])
    }
    total = counts.total()
    if len(mapping) < 2 or total < 4 * len(mapping) + 8:
        return {}
    agreement = sum(counts[pair] for pair in mapping.items()) / total
    chance = sum(totals_a[a] * totals_b[b] for a, b in mapping.items()) / total**2
    return mapping if agreement - chance > 0.7 * (1 - chance) else {}
