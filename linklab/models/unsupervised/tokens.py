"""Token evidence: which words of one record's text the other record has, in any of its fields.

Two descriptions of one thing differ by omissions, abbreviations and typing errors. Two similar
things differ by substitution: each has a word (black, silver) or a code (fx35, fx37) that the
other lacks. That is a token conflict. A code is a word with a digit in it.
"""

from collections import defaultdict
from itertools import chain, count
from math import prod
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import (
    Floats,
    Ints,
    factorize,
    find_runs,
    make_slices,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.columns import Column
from linklab.execution.tasks import map_parallel
from linklab.indexing.stacked import StackedRecords
from linklab.models.unsupervised.vocabulary import Vocabulary, list_entries
from linklab.models.unsupervised.weights import FieldWeights
from linklab.preprocessing.text import normalize_texts
from linklab.similarity.token_table import Cells
from linklab.similarity.tokens import make_batches

MAX_WORDS = 30  # of a value
BATCH_VALUES = 2000  # split into words at a time
BATCH_TARGETS, TASK_TARGETS = 128, 512  # records in which words are looked up at a time


class TokenOverlap(NamedTuple):
    """Arrays of [direction, pair, text field]: one record's words, looked up in the other."""

    mass: Floats  # the sum of the squared IDF of the trigrams
    shared_mass: Floats
    missing_words: Floats  # the sum of their rarity, which is from 0 to 1 for each
    code_mass: Floats
    missing_code_mass: Floats
    rarest_shared_code: Floats
    rarest_shared_word: Floats


def compute_field_importance(records: StackedRecords, parameters: FieldWeights) -> Floats:
    """Return each field's mean contribution to the weight of a match."""
    return parameters.information * np.count_nonzero(records.codes, axis=1) / len(records) + 1e-9


def compute_text_proportion(records: StackedRecords, parameters: FieldWeights) -> float:
    """Return how far token evidence replaces the field weights: 1 if text gives most of them."""
    if not records.is_text.any():
        return 0.0
    importance = compute_field_importance(records, parameters)
    proportion = importance[records.is_text].sum() / importance[records.is_stable].sum()
    return float(np.clip(2 * proportion - 0.3, 0, 1))


class TokenIndex:
    """The distinct words of each record's text fields, and their totals in each field."""

    def __init__(self, records: StackedRecords, slots: dict[int, int]) -> None:
        """`slots` maps each field to index to its position in the arrays of TokenOverlap."""
        self.field_count = max(slots.values()) + 1
        distinct_words, owners, self.words, self.fields = _list_record_words(records, slots)
        self.sizes = np.bincount(owners, minlength=len(records))
        self.starts = self.sizes.cumsum() - self.sizes

        is_counted = records.is_representative[owners]  # and once, if several fields have it
        is_counted[1:] &= (self.words[1:] != self.words[:-1]) | (owners[1:] != owners[:-1])
        self.vocabulary = vocabulary = Vocabulary(
            distinct_words,
            np.bincount(self.words[is_counted], minlength=len(distinct_words)),
            max(int(records.is_representative.sum()), 100),
        )
        cells = owners.astype(np.intp) * self.field_count + self.fields
        totals = [
            np.bincount(cells, term[self.words], len(records) * self.field_count)
            for term in (vocabulary.mass, vocabulary.word_rarity, vocabulary.code_mass)
        ]
        self.totals = np.reshape(totals, (len(totals), len(records), self.field_count))

    def compare_records(self, first: Ints, second: Ints) -> TokenOverlap:
        """Look up the words of each pair's records in each other."""
        queries, targets = np.concatenate([first, second]), np.concatenate([second, first])
        order = np.sort(pack_pairs(targets, np.arange(len(targets)))).astype(np.int32)
        tasks = np.split(order, find_runs(targets[order])[0][TASK_TARGETS::TASK_TARGETS])
        overlaps = map_parallel(self._look_up_batches, [(queries[t], targets[t]) for t in tasks])
        result = np.empty((len(TokenOverlap._fields), len(queries), self.field_count), np.float32)
        for pairs in reversed(tasks):
            result[:, pairs] = overlaps.pop()
        return TokenOverlap(*result.reshape(len(result), 2, len(first), self.field_count))

    def _look_up_batches(self, pairs: tuple[Ints, Ints]) -> Floats:
        """Return the arrays of TokenOverlap for (queries, targets), which are sorted by target."""
        queries, targets = pairs
        result = np.empty((len(TokenOverlap._fields), len(queries), self.field_count), np.float32)
        for part in make_batches(self.sizes[queries], find_runs(targets)[0][::BATCH_TARGETS]):
            result[:, part] = self._look_up(queries[part], targets[part])
        return result

    def _look_up(self, queries: Ints, targets: Ints) -> list[Floats]:
        vocabulary, shape = self.vocabulary, (len(queries), self.field_count)
        starts, pair_counts = find_runs(targets)
        held_rows, held_entries = list_entries(self.starts, self.sizes, targets[starts])
        pairs, entries = list_entries(self.starts, self.sizes, queries)
        words = self.words.take(entries).astype(np.intp)
        matched, is_exact, shared_mass, found = vocabulary.match_words(
            Cells(np.repeat(np.arange(len(starts)), pair_counts).take(pairs), words),
            Cells(held_rows, self.words.take(held_entries)),
            len(starts),
        )
        words = words.take(matched)
        cells = pairs.take(matched) * self.field_count + self.fields.take(entries.take(matched))

        def sum_cells(terms: Floats) -> Floats:
            return np.bincount(cells, terms, prod(shape)).reshape(shape)

        def maximize_cells(terms: Floats) -> Floats:
            maxima = np.zeros(shape)
            np.maximum.at(maxima.ravel(), cells, terms)
            return maxima

        mass, word_rarity, code_mass = self.totals.take(queries, axis=1)
        return [
            mass,
            sum_cells(shared_mass),
            (word_rarity - sum_cells(found * vocabulary.word_rarity.take(words))).clip(0),
            code_mass,
            (code_mass - sum_cells(found * vocabulary.code_mass.take(words))).clip(0),
            maximize_cells(found * vocabulary.code_rarity.take(words)),
            maximize_cells(is_exact * vocabulary.rarity.take(words)),
        ]


def _list_record_words(
    records: StackedRecords, slots: dict[int, int]
) -> tuple[list[str], Ints, Ints, Ints]:
    """Return the distinct words, and each distinct (record, word, slot) in sorted order."""
    number_of: defaultdict[str, int] = defaultdict(count().__next__)
    slot_count, batches = max(slots.values()) + 1, []
    for field, slot in slots.items():
        owners, words = _list_column_words(records.columns[field], number_of)
        batches.append(pack_pairs(owners, words * slot_count + slot))
    keys = np.concatenate(batches)
    del batches, owners, words
    keys.sort()
    owners, words = unpack_pairs(keys[np.diff(keys, prepend=-1) > 0])
    return list(number_of), owners, words // slot_count, (words % slot_count).astype(np.uint8)


def _list_column_words(column: Column, number_of: defaultdict[str, int]) -> tuple[Ints, Ints]:
    """Return the record and the number of each word in a column. New words join `number_of`."""
    codes, indices = factorize(column.codes_a)
    sizes, batches = np.empty(len(codes), np.intp), [np.empty(0, np.int32)]
    for part in make_slices(len(codes), BATCH_VALUES):
        texts = normalize_texts(column.values.select(codes[part]))
        lists = [text.split(maxsplit=MAX_WORDS)[:MAX_WORDS] for text in texts]
        sizes[part] = list(map(len, lists))
        batches.append(np.fromiter(map(number_of.__getitem__, chain(*lists)), np.int32))
    owners, entries = list_entries(sizes.cumsum() - sizes, sizes, indices)
    return owners, np.concatenate(batches).take(entries)
