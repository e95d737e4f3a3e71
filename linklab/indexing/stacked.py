"""The records of all sources as one sequence, in an order that the order of files cannot change."""

import copy
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Ints
from linklab.core.columns import Column
from linklab.core.hashing import find_first_occurrences, mix_bits
from linklab.core.recoding import select_rows
from linklab.core.schema import Field
from linklab.core.table import split_id
from linklab.preprocessing.inference import get_field

NAME_TYPES = frozenset({"given_name", "middle_name", "surname", "full_name", "locality"})
FINGERPRINT_ROWS = 20
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # of Fibonacci hashing


class Numbering(NamedTuple):
    """Record n is row input_rows[n] of the input, in which B's rows start at `offset_b`."""

    input_rows: Ints
    offset_b: int

    def invert(self) -> Ints:
        """Return the number of each row of the input."""
        numbers = np.empty_like(self.input_rows)
        numbers[self.input_rows] = np.arange(len(numbers))
        return numbers

    def to_input_rows(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """Return the rows in A and in B of some pairs of records."""
        rows = self.input_rows.take(first), self.input_rows.take(second)
        return np.minimum(*rows), np.maximum(*rows) - np.int32(self.offset_b)


class StackedRecords:
    """Sources and fields are sorted by their content, so that every tie breaks the same way.

    codes          a row for each field and a column for each record
    source_index   of each record; sources are contiguous
    column_order   for each field, its index among the given columns
    split          if only pairs between two sources count, the second one's first record; else 0
    """

    def __init__(self, ids_a: list[str], ids_b: list[str], columns: Sequence[Column]) -> None:
        one_file = ids_a is ids_b

        def get_codes(column: Column, rows: range) -> Ints:
            is_in_b = not one_file and rows.start >= len(ids_a)
            return (
                column.codes_b[: len(rows)] if is_in_b else column.codes_a[rows.start : rows.stop]
            )

        def get_fingerprint(rows: range) -> tuple[int, list[str]]:
            head = rows[:FINGERPRINT_ROWS]
            return len(rows), sorted(
                value for c in columns for value in c.values[get_codes(c, head)]
            )

        def describe_column(number: int) -> tuple[int, list[str]]:
            column = columns[number]
            head = np.concatenate([get_codes(column, rows[:FINGERPRINT_ROWS]) for rows in sources])
            return len(column.values), column.values[head[:FINGERPRINT_ROWS]].tolist()

        starts = _find_source_starts(ids_a, columns) if one_file else [len(ids_a)]
        bounds = [0, *starts, len(ids_a) + (0 if one_file else len(ids_b))]
        sources = sorted(map(range, bounds, bounds[1:]), key=get_fingerprint)
        input_rows = np.concatenate([np.arange(rows.start, rows.stop) for rows in sources])
        self.numbering = Numbering(input_rows.astype(np.int32), 0 if one_file else len(ids_a))
        self.source_sizes = np.array(list(map(len, sources)))
        self.source_index = np.repeat(np.arange(len(sources), dtype=np.int32), self.source_sizes)
        self.split = 0 if one_file else len(sources[0])
        self.column_order = sorted(range(len(columns)), key=describe_column)
        self.codes = np.empty((len(columns), len(input_rows)), np.int32)
        for row, n in zip(self.codes, self.column_order, strict=True):
            np.concatenate([get_codes(columns[n], rows) for rows in sources], out=row)
        no_codes = self.codes[0, :0]
        self.all_columns = [
            columns[n]._replace(codes_a=no_codes, codes_b=no_codes) for n in self.column_order
        ]
        self.fields = list(map(get_field, self.columns))

    def __len__(self) -> int:
        return len(self.source_index)

    @property
    def population_size(self) -> int:
        """The number of records, including those that `select` left out."""
        return int(self.source_sizes.sum())

    @property
    def pair_count(self) -> int:
        """The number of pairs of the population that could be links."""
        size = self.population_size
        return int(self.source_sizes.prod()) if self.split else size * (size - 1) // 2

    @cached_property
    def columns(self) -> list[Column]:
        """Each field, with the values of these records."""
        columns = zip(self.all_columns, self.codes, strict=True)
        result = [c._replace(codes_a=codes, codes_b=codes) for c, codes in columns]
        if len(self) == self.population_size:
            return result
        rows = np.arange(len(self))
        return [select_rows(column, rows, rows) for column in result]

    def select(self, numbers: Ints) -> StackedRecords:
        """Return some records, given in order, numbered from 0. `codes` keep their meaning."""
        subset = copy.copy(self)
        for name in ("columns", "is_representative", "numbering"):
            vars(subset).pop(name, None)
        subset.codes = self.codes.take(numbers, axis=1)
        subset.source_index = self.source_index.take(numbers)
        subset.split = int(np.searchsorted(numbers, self.split))
        hashes = mix_bits(self.representatives.take(numbers).astype(np.uint64))
        subset.representatives = find_first_occurrences(hashes)
        return subset

    @cached_property
    def is_stable(self) -> Bools:
        """Mark the fields that describe an entity. A list tends to describe one occurrence."""
        is_list = np.array([field.semantic_type == "list" for field in self.fields])
        return ~is_list | is_list.all()

    @cached_property
    def is_text(self) -> Bools:
        """Mark the fields of free text. Where a record has one name only, that is free text too."""
        has_one_name = sum(field.semantic_type in NAME_TYPES for field in self.fields) == 1
        is_text = [_is_free_text(field, has_one_name) for field in self.fields]
        return self.is_stable & is_text

    @cached_property
    def representatives(self) -> Ints:
        """For each record, the first of its source that equals it on all stable fields."""
        hashes = self.source_index.astype(np.uint64)
        for codes in compress(self.codes, self.is_stable):
            hashes *= MULTIPLIER
            hashes += codes.view(np.uint32)
        return find_first_occurrences(mix_bits(hashes))

    @cached_property
    def is_representative(self) -> Bools:
        """Mark one record of each group of exact duplicates."""
        return self.representatives == np.arange(len(self))


def _is_free_text(field: Field, include_names: bool) -> bool:
    if field.semantic_type in ("organisation", "list", "full_name"):
        return True
    is_untyped = not field.semantic_type or (include_names and field.semantic_type in NAME_TYPES)
    return is_untyped and field.data_type in ("name", "text")


def _find_source_starts(ids: list[str], columns: Sequence[Column]) -> list[int]:
    """Return the first row of each source but the first, where three or more share one view."""
    if not columns[0].field or len(columns[0].field.source_columns) < 3 or ":" not in ids[0]:
        return []
    starts = [0]
    while starts[-1] < len(ids):
        label = split_id(ids[starts[-1]])[0]
        starts.append(bisect_left(ids, True, starts[-1], key=lambda i: split_id(i)[0] != label))
    return starts[1:-1]
