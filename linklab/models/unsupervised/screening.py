"""Find the fields that say nothing about identity, before they can dilute the blocking keys."""

import numpy as np

from linklab.core.arrays import Ints, count_unique, pack_pairs, unpack_pairs
from linklab.core.schema import Field
from linklab.indexing.stacked import StackedRecords
from linklab.similarity.engine import compare_rows

MIN_UNINFORMATIVE = 3  # EM copes with fewer, and a test can be wrong
MIN_SEED_PAIRS, MAX_SEED_PAIRS = 20, 400
MAX_SEED_FREQUENCY = 4  # of a value that pairs its records
MIN_Z_SCORE = 3


def is_screened(field: Field) -> bool:
    """Say whether a field's type leaves open whether it describes the entity at all."""
    if field.semantic_type:
        return field.semantic_type in ("amount", "date")
    return field.data_type in ("category", "code")


def find_uninformative_columns(records: StackedRecords) -> list[int]:
    """Return the columns on which likely matches are no more similar than random pairs."""
    screened = [n for n, field in enumerate(records.fields) if is_screened(field)]
    first, second = _find_seed_pairs(records, np.delete(records.codes, screened, axis=0))
    if len(first) < MIN_SEED_PAIRS:
        return []
    columns = [records.columns[n] for n in screened]
    shifted = np.roll(second, len(second) // 2)
    similarities = compare_rows(columns, np.tile(first, 2), np.concatenate([second, shifted]), 1)
    seeds, random = np.split(similarities, 2)
    standard_error = np.sqrt((seeds.var(axis=0) + random.var(axis=0)) / len(first))
    is_similar = seeds.mean(axis=0) - random.mean(axis=0) > MIN_Z_SCORE * standard_error
    is_equal = (seeds == 1).sum(axis=0) > 3 * (random == 1).sum(axis=0) + 5
    is_tested = (records.codes[screened][:, [first, second]] > 0).all(axis=1).sum(
        axis=1
    ) >= MIN_SEED_PAIRS
    rejected = np.compress(is_tested & ~is_similar & ~is_equal, screened)
    return [records.column_order[n] for n in rejected] if len(rejected) >= MIN_UNINFORMATIVE else []


def _find_seed_pairs(records: StackedRecords, codes: Ints) -> tuple[Ints, Ints]:
    """Return the pairs that share a rare value and are equal on the most fields."""
    packed: list[Ints] = [np.empty(0, np.int64)]
    for row in codes:
        rare = np.flatnonzero((np.bincount(row)[row] <= MAX_SEED_FREQUENCY) & (row > 0))
        values, members = unpack_pairs(np.sort(pack_pairs(row[rare], rare)))
        first, second = members[:-1], members[1:]
        is_pair = (values[:-1] == values[1:]) & (second >= records.split)
        packed.append(
            pack_pairs(first, second)[is_pair & (first < (records.split or len(records)))]
        )
    first, second = unpack_pairs(count_unique(np.concatenate(packed))[0])
    equal_counts = np.sum((codes[:, first] == codes[:, second]) & (codes[:, first] > 0), axis=0)
    best = np.argsort(-equal_counts, kind="stable")[:MAX_SEED_PAIRS]
    return first[best], second[best]
