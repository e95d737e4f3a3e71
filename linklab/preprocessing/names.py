"""What is known of personal names: nicknames, and given name and surname in swapped columns."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from linklab.core.arrays import Ints, pack_pairs
from linklab.core.columns import EncodedColumn, merge_dictionaries
from linklab.core.hashing import MULTIPLIER, Hashes, filter_members, find_first_occurrences
from linklab.core.imports import defer_transitive_imports
from linklab.core.strings import PackedStrings
from linklab.execution.sizing import map_if_large

MIN_SIMILARITY = 0.85  # Jaro-Winkler, of the name that is not exactly equal


@cache
def load_nicknames() -> list[tuple[str, str]]:
    """Return (given name, nickname) pairs, from the `nicknames` package."""
    with defer_transitive_imports():  # else it imports importlib.metadata and zipfile
        from nicknames import name_triplets

        triplets = name_triplets()
    return [(a, b) for a, relationship, b in triplets if relationship == "has_nickname"]


@cache
def load_given_names() -> frozenset[str]:
    """Return about 2,000 common given names and nicknames."""
    return frozenset(name for pair in load_nicknames() for name in pair if len(name) > 2)


def repair_swapped_names(
    given: EncodedColumn, surname: EncodedColumn, identifiers: Sequence[EncodedColumn]
) -> tuple[EncodedColumn, EncodedColumn]:
    """Swap a record's names if another has them in the other order and shares an identifier.

    Of the two records, the one whose order is rarer in the table changes.
    """
    names, (given_codes, surname_codes) = merge_dictionaries([given.values, surname.values])
    first, last = given_codes.take(given.codes), surname_codes.take(surname.codes)
    first_counts, last_counts = (np.bincount(each, minlength=len(names)) for each in (first, last))
    is_usable = (first > 0) & (last > 0) & (first != last)
    rows_a = np.flatnonzero(is_usable & (last_counts > 0).take(first))
    rows_b = np.flatnonzero(is_usable & (first_counts > 0).take(last))
    find_pairs = partial(_find_crossed_pairs, rows_a, first[rows_a], rows_b, last[rows_b])
    codes = [column.codes for column in identifiers]
    found = map_if_large(find_pairs, codes, [each.nbytes for each in codes])
    pairs = set[tuple[int, int]]().union(*found)
    if not pairs:
        return given, surname
    from rapidfuzz.distance.JaroWinkler import similarity

    given_odds = (first_counts + 1) / (last_counts + 1)

    def rank_order(row: int) -> tuple[float, str]:
        return given_odds[first[row]] / given_odds[last[row]], names[first[row]]

    swapped = [
        min(a, b, key=rank_order)
        for a, b in pairs
        if similarity(names[last[a]], names[first[b]]) >= MIN_SIMILARITY
    ]
    first[swapped], last[swapped] = last[swapped], first[swapped]
    return _prune(names, first), _prune(names, last)


def _find_crossed_pairs(
    rows_a: Ints, given: Ints, rows_b: Ints, surname: Ints, identifier: Ints
) -> set[tuple[int, int]]:
    """Return (a, b) where a's given name is b's surname, and they have one identifier.

    Each row is paired with only the first such row of the other side.
    """
    keys_a, keys_b = pack_pairs(identifier[rows_a], given), pack_pairs(identifier[rows_b], surname)
    hashes_a, hashes_b = (keys.view(np.uint64) * MULTIPLIER for keys in (keys_a, keys_b))
    # Nearly all rows have no partner, and are cheaply set aside.
    kept_a = filter_members(hashes_a, hashes_b)
    kept_a = kept_a[identifier[rows_a[kept_a]] > 0]
    kept_b = filter_members(hashes_b, hashes_a[kept_a])
    a, b = (hashes_a[kept_a], rows_a[kept_a]), (hashes_b[kept_b], rows_b[kept_b])
    return {*_join(*a, *b), *((left, right) for right, left in _join(*b, *a))}


def _join(
    hashes: Hashes, rows: Ints, other_hashes: Hashes, other_rows: Ints
) -> Iterator[tuple[int, int]]:
    """Pair each row with the first other row that has its hash."""
    firsts = find_first_occurrences(np.append(other_hashes, hashes))[len(other_rows) :]
    is_found = firsts < len(other_rows)
    return zip(rows[is_found].tolist(), other_rows[firsts[is_found]].tolist(), strict=True)


def _prune(values: PackedStrings, codes: Ints) -> EncodedColumn:
    """Drop the values that no row has."""
    is_used = np.zeros(len(values), bool)
    is_used[0] = is_used[codes] = True
    new_codes = np.cumsum(is_used, dtype=np.int32) - 1
    return EncodedColumn(values.select(np.flatnonzero(is_used)), new_codes.take(codes))
