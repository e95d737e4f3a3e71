"""The records of any number of sources as encoded columns, and their views as rec_dicts."""

import copy
from collections.abc import ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np

from linklab.core.arrays import Ints, make_slices
from linklab.core.columns import EncodedColumn, ReadOnlyList, SpelledColumn
from linklab.core.display import format_table
from linklab.core.hashing import Hashes, mix_bits
from linklab.core.schema import Schema, find_column
from linklab.core.strings import MAX_CACHED_STRINGS, PackedStrings
from linklab.errors import UserError, make_choice_error

PREVIEW_ROWS = 3  # of each source, in a notebook
DECODED_ROWS = 4096  # at a time, while iterating


@dataclass(frozen=True, eq=False)
class SourceData:
    """One input as it was read. `columns` maps each column number but the id's to its values."""

    name: str
    header: list[str]
    id_column: int
    ids: PackedStrings
    spelled_ids: SpelledColumn
    columns: dict[int, SpelledColumn]
    warnings: Sequence[str] = ()

    def sort_by_id(self) -> SourceData:
        """Return the same records in order of id."""
        order = self.ids.argsort()
        if (order[1:] > order[:-1]).all():
            return self
        spelled = SpelledColumn(self.spelled_ids.values, self.spelled_ids.codes.take(order))
        columns = {n: SpelledColumn(c.values, c.codes.take(order)) for n, c in self.columns.items()}
        return copy.replace(self, ids=self.ids.select(order), spelled_ids=spelled, columns=columns)


@dataclass(frozen=True, eq=False)
class Source:
    """One input file. `spelled_columns` maps a column number to its values before normalization."""

    name: str
    label: str
    rows: slice
    spelled_ids: SpelledColumn
    spelled_columns: Mapping[int, SpelledColumn]

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start


@dataclass(frozen=True, eq=False, repr=False)
class RecordTable:
    """One column for each field of the schema. Rows are sorted by source, then by id."""

    schema: Schema
    sources: tuple[Source, ...]
    ids: list[str]
    columns: tuple[EncodedColumn, ...]
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def spelled_ids(self) -> list[str]:
        """Each row's id, as its source spelled it."""
        return [each.strip() for source in self.sources for each in source.spelled_ids.decode()]

    @cached_property
    def source_index(self) -> Ints:
        """The index in `sources` of each row."""
        indices = np.arange(len(self.sources), dtype=np.int32)
        return np.repeat(indices, list(map(len, self.sources)))

    def get_view(self, source_number: int) -> RecordView:
        """Return the rec_dict of one source."""
        return RecordView(self, [self.sources[source_number]])

    def find_source(self, name: str) -> int:
        """Return the index of a source, given its label or its file's name."""
        for index, source in enumerate(self.sources):
            if name.strip().upper() == source.label or name == source.name:
                return index
        raise make_choice_error("file", name, [source.label for source in self.sources])

    def get_rec_dicts(self) -> tuple[RecordView, RecordView]:
        """Return (recA_dict, recB_dict). Unless there are two sources, they are one object."""
        return self._rec_dicts

    @cached_property
    def _rec_dicts(self) -> tuple[RecordView, RecordView]:
        if len(self.sources) == 2:
            return self.get_view(0), self.get_view(1)
        return (RecordView(self, self.sources),) * 2

    def get_spelled_values(self, column: int) -> list[str]:
        """Return every row's value in a column, as its source spelled it."""
        values: list[str] = []
        for source in self.sources:
            spelled = source.spelled_columns.get(column)
            values += map(str.strip, spelled.decode()) if spelled else [""] * len(source)
        return values

    def hash_records(self, columns: Iterable[int]) -> Hashes:
        """Return a fingerprint of each row's normalized values in some columns, in that order.

        It depends on nothing else, so it is the same in every table, process and platform.
        """
        hashes = np.zeros(len(self), np.uint64)
        for values, codes in map(self.columns.__getitem__, columns):
            hashes += values.compute_hashes().take(codes)
            mix_bits(np.invert(hashes, out=hashes))  # so that an empty value counts too
        return hashes

    def __repr__(self) -> str:
        sources = ", ".join(f"{each.label}: {len(each):,} in {each.name}" for each in self.sources)
        return f"<RecordTable of {len(self):,} records ({sources}): {', '.join(self.schema.names)}>"

    def _repr_html_(self) -> str:
        rows = []
        for source in self.sources:
            for row in range(len(self))[source.rows][:PREVIEW_ROWS]:
                cells = [column.values[column.codes[row]] for column in self.columns]
                cells[self.schema.id_column] = self.spelled_ids[row]
                rows.append([source.label, *cells])
        return format_table(f"{len(self):,} records", ["file", *self.schema.names], rows)


def split_id(rec_id: str) -> tuple[str, str]:
    """Return the source label and the id within that source: ("A", "r17") for "A:r17"."""
    label, _, local_id = rec_id.partition(":")
    return label, local_id


class NamedColumns:
    """What a loaded rec_dict knows of its file. `loaded` holds the numbers of its columns."""

    source: str
    header: list[str]
    loaded: set[int]
    id_col: int

    def column(self, name_or_number: str | int) -> int:
        """Return the number of a loaded column, given its number or its name in any format."""
        number = find_column(self.header, name_or_number, self.source)
        if number not in self.loaded:
            name = self.header[number]
            if number == self.id_col:
                raise UserError(f"{name!r} is the id column of {self.source}. Choose another.")
            raise UserError(
                f"The column {name!r} was not loaded from {self.source}. "
                "Check that the file has it and that use_attr_list includes it."
            )
        return number


class Records(dict[str, list[str]], NamedColumns):
    """The course's rec_dict: a real dict, with the column names and id spellings of its file."""

    spelled_ids: dict[str, str]

    def spelled(self, rec_id: str) -> str:
        """Return an id as the input spelled it."""
        return self.spelled_ids.get(rec_id, rec_id)

    def copy(self) -> Self:
        """Return a shallow copy that keeps the column names."""
        return copy.copy(self)


class Row(ReadOnlyList[str]):
    """One record's values."""

    __slots__ = ()
    message = "This record is read-only. Change a copy: rec_dict = rec_dict.copy()."


class RecordView(Mapping[str, list[str]], NamedColumns):
    """A read-only rec_dict of consecutive sources. With several, ids have the form "A:r17"."""

    def __init__(self, table: RecordTable, sources: Sequence[Source]) -> None:
        self.table, self.sources, self.is_combined = table, sources, len(sources) > 1
        self.rows = slice(sources[0].rows.start, sources[-1].rows.stop)
        self.source = ", ".join(source.name for source in sources)
        self.header, self.id_col = table.schema.names, table.schema.id_column
        self.loaded = {number for source in sources for number in source.spelled_columns}

    @cached_property
    def ids(self) -> list[str]:
        """The ids in order."""
        return self._select_ids(self.table.ids)

    def _select_ids(self, ids: list[str]) -> list[str]:
        if not self.is_combined:
            return ids[self.rows]
        return [f"{each.label}:{rec_id}" for each in self.sources for rec_id in ids[each.rows]]

    @cached_property
    def _index_of(self) -> dict[str, int]:
        return dict(zip(self.ids, count()))

    @cached_property
    def spelled_ids(self) -> list[str]:
        """The ids in order, as the input spelled them."""
        return self._select_ids(self.table.spelled_ids)

    def spelled(self, rec_id: str) -> str:
        """Return an id as the input spelled it."""
        index = self._index_of.get(rec_id)
        return rec_id if index is None else self.spelled_ids[index]

    def column(self, name_or_number: str | int) -> int:
        """Return the number of a loaded column, given its number or its name in any source."""
        if isinstance(name_or_number, str):
            name_or_number = self.table.schema.resolve_name(name_or_number)
        return super().column(name_or_number)

    def get_spelled_record(self, rec_id: str) -> list[str]:
        """Return a record's values as its file spelled them, for a person to read."""
        row = self.rows.start + self._index_of[rec_id]
        source = self.table.sources[self.table.source_index[row]]
        record = [""] * len(self.header)
        for number, column in source.spelled_columns.items():
            record[number] = column.values[column.codes[row - source.rows.start]].strip()
        return record

    def get_encoded(self, column: int) -> EncodedColumn:
        """Return these rows of a column. Its distinct values are those of the whole table."""
        values, codes = self.table.columns[column]
        return EncodedColumn(values, codes[self.rows])

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __contains__(self, rec_id: object) -> bool:
        return rec_id in self._index_of

    def __getitem__(self, rec_id: str) -> list[str]:
        row = self.rows.start + self._index_of[rec_id]
        return Row([values[codes[row]] for values, codes in self._indexed_columns])

    @cached_property
    def _indexed_columns(self) -> list[tuple[Any, Ints]]:
        """The columns with their values as objects, which are quicker to index, unless many."""
        return [
            (values.tolist() if len(values) <= MAX_CACHED_STRINGS else values, codes)
            for values, codes in self.table.columns
        ]

    def iter_rows(self) -> Iterator[Row]:
        """Yield the records in order of id."""
        columns = [(np.asarray(values), codes[self.rows]) for values, codes in self.table.columns]
        for part in make_slices(len(self), DECODED_ROWS):
            cells = (values.take(codes[part]).tolist() for values, codes in columns)
            yield from map(Row, zip(*cells, strict=True))

    def values(self) -> ValuesView[list[str]]:
        return _Values(self)

    def items(self) -> ItemsView[str, list[str]]:
        return _Items(self)

    def copy(self) -> Records:
        """Return a real dict of real lists, which may be changed."""
        records = Records(zip(self.ids, map(list, self.iter_rows()), strict=True))
        records.source, records.header = self.source, self.header.copy()
        records.loaded, records.id_col = self.loaded.copy(), self.id_col
        records.spelled_ids = dict(zip(self.ids, self.spelled_ids, strict=True))
        return records

    def __repr__(self) -> str:
        return repr(self.copy()) if len(self) <= 20 else f"<{len(self):,} records of {self.source}>"


class _Values(ValuesView[Any]):
    _mapping: RecordView

    def __iter__(self) -> Iterator[Row]:
        return self._mapping.iter_rows()


class _Items(ItemsView[str, Any]):
    _mapping: RecordView

    def __iter__(self) -> Iterator[tuple[str, Row]]:
        return zip(self._mapping, self._mapping.iter_rows(), strict=True)
