"""Key-based blocking with no settings: many passes, each on a few keys, then meta-blocking.

A key is a value, a few characters of one, or the bin of a number. A pass uses just enough keys
to make its blocks small.
"""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from typing import NamedTuple

import numpy as np

from linklab import dates
from linklab.core.arrays import Bools, Floats, Ints, factorize
from linklab.core.strings import PackedStrings, pack_strings
from linklab.execution import tasks
from linklab.indexing.meta_blocking import select_pairs
from linklab.indexing.passes import run_pass
from linklab.indexing.stacked import StackedRecords
from linklab.preprocessing.amounts import parse_number

PASSES_PER_KEY, MAX_PASSES, MAX_KEYS_PER_PASS = 3, 90, 4
FEW_FIELDS, LONG_VALUE = 6, 11  # with so few fields, a longer value has independent parts
# The partners that a pass should give each record by chance, and all the records together.
MIN_PARTNERS_BY_CHANCE, MAX_PARTNERS_BY_CHANCE, TOTAL_PARTNERS_BY_CHANCE = 0.5, 2, 250_000
BIN_COUNTS = 8, 32, 128
MISSING_RISK = 10  # a value that is always missing is as unsafe as ten characters


class Key(NamedTuple):
    """One part of one field."""

    field: int
    number: int  # among the keys of the field
    part: int  # different parts of a long value can share a pass; 0 overlaps them all
    entropy: float  # -log2 of the probability that two records agree
    risk: float  # of an error: its length, and more if values are often missing


def find_key_pairs(records: StackedRecords, queries: Bools | None = None) -> list[tasks.Handle]:
    """Return, in shards, the pairs of record numbers that share the most, and the rarest, keys.

    With `queries`, find only the pairs of the records that it marks.
    """
    fields = [
        (number, pack_strings(column.values), column.codes_a, field.semantic_type)
        for number, (column, field) in enumerate(zip(records.columns, records.fields, strict=True))
    ]
    encoded = tasks.map_deferred(partial(_encode_keys, len(fields) <= FEW_FIELDS), fields[::-1])
    key_lists, codes = (each[::-1] for each in tasks.transpose(encoded, 2))
    keys = [*each for each in tasks.fetch(key_lists)]
    query_rows = None if queries is None else np.flatnonzero(queries)
    plan = _plan_passes(keys, max(records.split, len(records) - records.split))
    passes: list[Callable[[], Ints]] = [
        partial(run_pass, [(codes[k.field], k.number) for k in each], records.split, n, query_rows)
        for n, each in enumerate(plan)
    ]
    del encoded, codes  # select_pairs empties `passes`, which frees the keys
    return select_pairs(passes, records.split, len(records), queries)


def _encode_keys(
    has_few_fields: bool, column: tuple[int, PackedStrings, Ints, str]
) -> tuple[list[Key], list[Ints]]:
    """Return a field's whole value, and those parts that say clearly less than it does.

    Each key has a code for each record; 0 is empty.
    """
    field, values, codes, semantic_type = column
    counts = np.bincount(codes, minlength=len(values))
    keys: list[Key] = []
    key_codes: list[Ints] = []
    if not (filled := len(codes) - counts[0]):
        return keys, key_codes
    length, missing_risk = values.lengths.mean(), MISSING_RISK * counts[0] / len(codes)

    def measure_entropy(counts: np.ndarray) -> float:
        return -np.log2((counts[1:] @ (counts[1:] - 1) + 1) / (filled**2 + 1))

    if (whole := measure_entropy(counts)) > 0.5:
        keys.append(Key(field, 0, 0, whole, length + missing_risk))
        key_codes.append(codes)
    numbers = _parse_numbers(values, semantic_type)
    if numbers is None:
        parts = _encode_substrings(values, has_few_fields)
    else:
        parts = _encode_bins(numbers, counts)
    weights, indices = counts.astype(float), codes.astype(np.intp)
    for anchor, size, part_codes in parts:
        if 1 < (entropy := measure_entropy(np.bincount(part_codes, weights))) < whole - 0.15:
            part = anchor if has_few_fields and length > LONG_VALUE else 0
            keys.append(Key(field, len(keys), part, entropy, min(length, size) + missing_risk))
            key_codes.append(part_codes.astype(np.min_scalar_type(part_codes.max())).take(indices))
    return keys, key_codes


def _parse_numbers(values: PackedStrings, semantic_type: str) -> Floats | None:
    """Return a row for each dimension of a type that is compared by distance; NaN if invalid."""
    rows: list
    if semantic_type == "amount":
        rows = [[parse_number(value)] for value in values]
    elif semantic_type == "date":
        rows = [[parts and date(*parts[::-1]).toordinal()] for parts in map(dates.parse, values)]
    elif semantic_type == "coordinates":
        rows = [list(map(parse_number, value.partition(" ")[::2])) for value in values]
    else:
        return None
    return np.array(rows, float).T


def _encode_bins(numbers: Floats, counts: Ints) -> Iterator[tuple[int, float, Ints]]:
    """Number the values by quantile bins. Close values share a bin at one offset at least."""
    is_valid = ~np.isnan(numbers).any(axis=0)
    counts, order = counts * is_valid, numbers.argsort(axis=1)
    quantiles = np.empty(numbers.shape)
    np.put_along_axis(quantiles, order, counts[order].cumsum(axis=1) / (counts.sum() + 1), axis=1)
    for bin_count in BIN_COUNTS:
        for offset in 0, 0.5:
            bins = (quantiles * bin_count + offset).astype(int)
            cells = (bin_count + 1) ** np.arange(len(bins)) @ bins
            yield 0, 0.7 * np.log2(bin_count), (cells + 1) * is_valid


def _encode_substrings(
    values: PackedStrings, use_second_word: bool
) -> Iterator[tuple[int, float, Ints]]:
    """Number the values by two and by four characters: the first, the last, the second word's."""
    text, lengths = values.get_code_points(), values.lengths
    starts = values.bounds[:-1].astype(np.intp)
    ends = starts + lengths
    anchors = [(starts, 1, lengths), (ends - 1, -1, lengths)]
    if use_second_word:
        words = np.append(
            np.flatnonzero((text[:-1] == ord(" ")) & (text[1:] != ord(" "))), len(text)
        )
        second = words[np.searchsorted(words, starts)] + 1
        if np.count_nonzero(second < ends) > 0.8 * len(values):
            anchors.append((second, 1, ends - second))
    base = np.int64(text.max()) + 1
    for anchor, (start, step, available) in enumerate(anchors, 1):
        letters = [text.take(start + step * n, mode="clip") * (n < available) for n in range(4)]
        (_, prefixes), (distinct, rest) = (
            factorize(a * base + b) for a, b in (letters[:2], letters[2:])
        )
        yield anchor, 2, prefixes
        yield anchor, 4, factorize(prefixes * len(distinct) + rest)[1]


def _plan_passes(keys: list[Key], size: int) -> list[list[Key]]:
    """Combine the safest keys, and vary them so that no few errors lose a pair."""
    partners = np.clip(
        TOTAL_PARTNERS_BY_CHANCE / size, MIN_PARTNERS_BY_CHANCE, MAX_PARTNERS_BY_CHANCE
    )
    required = max(np.log2(size / partners), 1)
    attributes = [(key.field, key.part, key.entropy, key.risk) for key in keys]
    fields, parts, entropy, risk = np.array(attributes).reshape(-1, 4).T
    are_disjoint = np.not_equal.outer(parts, parts) & (np.outer(parts, parts) > 0)
    overlaps = np.equal.outer(fields, fields) & ~are_disjoint
    joint_uses = np.zeros(overlaps.shape)
    passes = {}
    for _ in range(min(PASSES_PER_KEY * len(keys), MAX_PASSES)):
        selected: list[int] = []
        while (deficit := required - entropy[selected].sum()) > 0:
            is_excluded = overlaps[selected].any(axis=0)
            if len(selected) == MAX_KEYS_PER_PASS or is_excluded.all():
                break
            reuse_penalty = 0.5 * joint_uses.diagonal() + 3 * joint_uses[selected].sum(axis=0)
            cost = (risk + reuse_penalty) / np.minimum(entropy, deficit)
            selected.append(int(np.where(is_excluded, np.inf, cost).argmin()))
        uses = 0.5 * overlaps[selected].sum(axis=0)  # one error can spoil a field's other keys
        uses[selected] = 1
        joint_uses += np.outer(uses, uses)
        passes[frozenset(selected)] = [keys[index] for index in selected]
    return list(passes.values())
