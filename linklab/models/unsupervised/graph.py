"""The candidate pairs as a graph over records, with each pair's level of agreement per field."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, factorize, pack_pairs
from linklab.core.pairs import Scores
from linklab.core.strings import pack_strings
from linklab.indexing.stacked import StackedRecords
from linklab.preprocessing.names import load_given_names
from linklab.similarity.engine import compare_rows

# Many narrow levels, each with its own weight, so that no single cut has to be chosen.
CUTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.85, 0.92, 0.999)
CLOSE, EQUAL, MISSING = 9, 12, 13  # similarity from 0.85; the same value; either value is empty
OTHER_NAME = 0  # for a given name, the level of two established names that are not similar
MAX_OTHER_NAME_LEVEL = CUTS.index(0.7)  # a similarity below 0.7
UNSEEN_VALUES = 200  # in a small file every value looks common: assume up to this many more
# The count that a value of each length has by chance: the longer it is, the less often it recurs.
BY_CHANCE = np.exp2((6 - np.arange(22, dtype=np.float32)) / 3).clip(max=1)


class Agreement(NamedTuple):
    """Some pairs, with a row for each field and a column for each pair."""

    levels: Ints
    rarity: Floats  # -log2 of the term frequency of the more common of the two values

    def select(self, pairs: Ints | Bools) -> Agreement:
        """Return the agreement of the selected pairs."""
        indices = np.flatnonzero(pairs) if pairs.dtype == bool else pairs
        return Agreement(self.levels.take(indices, axis=1), self.rarity.take(indices, axis=1))

    def count_levels(self, sample_weight: Floats | None = None) -> Floats:
        """Return the weighted number of pairs at each level of each field."""
        counts = [np.bincount(row, sample_weight, MISSING + 1)[:MISSING] for row in self.levels]
        return np.array(counts, float)


class Edges(NamedTuple):
    """Some pairs: their indices in the ComparisonVectors, their records, and `quantize`d rows."""

    indices: Ints
    first: Ints
    second: Ints
    levels: Ints


class TermFrequencies(NamedTuple):
    """For one field: each value's count, and its length; and the total count."""

    counts: Floats
    lengths: Ints
    total: float


class Population:
    """All the records, and what is counted over them.

    In an update, `earlier_matches` holds the record numbers of the matches not scored again.
    """

    def __init__(self, records: StackedRecords, context: Scores | None = None) -> None:
        self.records, self.earlier_matches = records, None
        if context is not None:
            rows_a, rows_b = context.pairs.get_rows(context.array >= 0.5)
            numbers = records.numbering.invert()
            self.earlier_matches = numbers[[rows_a, rows_b + records.numbering.offset_b]]
        self.term_frequencies = list(map(self._count_terms, range(len(records.fields))))
        self.established_names = {
            field: self._mask_established_names(field)
            for field, each in enumerate(records.fields)
            if each.semantic_type in ("full_name", "given_name")
        }

    def _count_terms(self, field: int) -> TermFrequencies:
        """Exact duplicates count once."""
        records, column = self.records, self.records.columns[field]
        counts = np.bincount(column.codes_a, minlength=len(column.values)).astype(np.float32)
        if records.is_stable[field]:
            np.subtract.at(counts, column.codes_a[~records.is_representative], np.float32(1))
        counts[0] = 0
        unseen = min(20 * int(np.count_nonzero(counts == 1)), UNSEEN_VALUES)
        lengths = pack_strings(column.values).lengths.clip(max=len(BY_CHANCE) - 1).astype(np.uint8)
        return TermFrequencies(counts, lengths, max(float(counts.sum()) + unseen, 1))

    def _mask_established_names(self, field: int) -> Bools:
        """Mark the given names that are no typing error or initial."""
        counts, lengths, _ = self.term_frequencies[field]
        if self.records.fields[field].semantic_type == "full_name":
            return np.ones(len(counts), bool)
        values = self.records.columns[field].values
        is_listed = np.fromiter(map(load_given_names().__contains__, values), bool)
        return (lengths > 2) & (is_listed | (counts >= 2 + len(self.records) // 10_000))


def quantize(similarities: Floats) -> Ints:
    """Return the number of CUTS that each similarity reaches."""
    levels = np.zeros(len(similarities), np.uint8)
    for cut in CUTS:
        levels += similarities >= cut - 1e-6
    return levels


def number_slots(records: StackedRecords, ends: Ints) -> tuple[Ints, Ints]:
    """Number each (record, partner's source) of some pairs. The pairs that share a slot compete.

    Return both slots of each pair, and each slot's cell in the table of source pairs.
    """
    sources, source_count = records.source_index, len(records.source_sizes)
    keys, slots = factorize((ends.astype(np.intp) * source_count + sources[ends[::-1]]).ravel())
    members, partner_sources = np.divmod(keys, source_count)
    return slots.reshape(2, -1), sources[members] * source_count + partner_sources


class CandidateGraph:
    """Pair n joins records first[n] < second[n]. It is pair order[n] of the ComparisonVectors.

    A graph of a `proportion` of the pairs, or of an update, has only the records in those pairs.
    """

    def __init__(self, population: Population, edges: Edges, proportion: float = 1) -> None:
        self.population, self.records, self.proportion = population, population.records, proportion
        order = np.argsort(pack_pairs(edges.first, edges.second), kind="stable")
        self.order, first, second, levels = (each.take(order, -1) for each in edges)
        self.first: Ints = first.astype(np.intp)
        self.second: Ints = second.astype(np.intp)
        if proportion < 1 or population.earlier_matches is not None:
            numbers, ends = factorize(np.concatenate([self.first, self.second]))
            self.first, self.second = np.split(ends, 2)
            self.records = self.records.select(numbers)
        self.agreement = self._measure_agreement(self.first, self.second, levels)

    def __len__(self) -> int:
        return len(self.first)

    def compare_records(self, first: Ints, second: Ints) -> Agreement:
        """Return the agreement of any pairs of records."""
        matrix = compare_rows(self.records.columns, first, second)
        return self._measure_agreement(first, second, np.array(list(map(quantize, matrix.T))))

    def to_input_order(self, values: Floats) -> Floats:
        """Return an array over all the pairs in the order of the ComparisonVectors."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    @cached_property
    def is_exact_duplicate(self) -> Bools:
        """Mark the pairs of one source that are equal on all stable fields."""
        representatives = self.records.representatives
        return representatives[self.first] == representatives[self.second]

    @cached_property
    def slots(self) -> tuple[Ints, Ints]:
        """See `number_slots`."""
        return number_slots(self.records, np.array([self.first, self.second]))

    def find_best_competitors(self, scores: Floats, default: float) -> Floats:
        """Return, for both records of each pair, the best score of another pair in its slot."""
        slots, size = self.slots[0].ravel(), len(self.slots[1])
        both = np.tile(scores, 2)
        best, second_best = np.full((2, size), default, both.dtype)
        np.maximum.at(best, slots, both)
        is_best = both >= best[slots]
        np.maximum.at(second_best, slots[~is_best], both[~is_best])
        is_tied = np.bincount(slots[is_best], minlength=size) > 1
        return np.where(is_best & ~is_tied[slots], second_best[slots], best[slots]).reshape(2, -1)

    def mask_best_pairs(self, scores: Floats) -> Bools:
        """Mark, for both records of each pair, whether the record has no better pair."""
        best = np.full(len(self.records), -np.inf, scores.dtype)
        np.maximum.at(best, self.first, scores)
        np.maximum.at(best, self.second, scores)
        return np.array([scores >= best[self.first], scores >= best[self.second]])

    def sum_by_record(self, values: Floats) -> Floats:
        """Return, for both records of each pair, the sum of `values` over the record's pairs."""
        size = len(self.records)
        totals = np.bincount(self.first, values, size) + np.bincount(self.second, values, size)
        return np.array([totals[self.first], totals[self.second]])

    def _measure_agreement(self, first: Ints, second: Ints, levels: Ints) -> Agreement:
        """Complete the `quantize`d similarities, in place."""
        records, rarity = self.records, np.empty(levels.shape, np.float32)
        are_distinct = records.representatives[first] != records.representatives[second]
        for field, (codes, row) in enumerate(zip(records.codes, levels, strict=True)):
            codes_a, codes_b = (codes.take(each).astype(np.intp) for each in (first, second))
            if (is_name := self.population.established_names.get(field)) is not None:
                differs = is_name[codes_a] & is_name[codes_b] & (row <= MAX_OTHER_NAME_LEVEL)
                row[:] = np.where(differs, OTHER_NAME, row.clip(1))
            np.putmask(row, is_equal := codes_a == codes_b, EQUAL)
            np.putmask(row, (codes_a == 0) | (codes_b == 0), MISSING)
            counts, lengths, total = self.population.term_frequencies[field]
            others = np.maximum(counts.take(codes_a), counts.take(codes_b)) - 1
            others -= is_equal & are_distinct  # a pair is no evidence that its own value is common
            by_chance = BY_CHANCE.take(np.minimum(lengths.take(codes_a), lengths.take(codes_b)))
            rarity[field] = np.log2(total / (others.clip(0) + by_chance))
        return Agreement(levels, rarity)
