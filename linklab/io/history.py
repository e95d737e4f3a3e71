"""Keep the cluster ids of an earlier run.

An earlier id goes to the cluster that now holds most of its records. A cluster that could take
several takes the one with most records. Ties go to the lower id, then to the earlier cluster.
Every other cluster gets an id above all that were ever used.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from linklab.core.arrays import Ints, count_unique, factorize, pack_pairs, unpack_pairs
from linklab.core.columns import normalize_packed
from linklab.core.decimals import parse_integers
from linklab.core.hashing import find_first_occurrences, mix_bits
from linklab.core.schema import find_column, normalize_column_name
from linklab.core.strings import PackedStrings, concatenate_strings, pack_strings
from linklab.core.table import RecordTable
from linklab.errors import UserError
from linklab.io.outputs import FileName, get_changes_path, unescape_formula, write_csv
from linklab.io.tables import open_table

CHANGES_HEADER = "change", "old_cluster_id", "new_cluster_id", "record_count"
MAX_ID = 2**31 - 1
type Change = tuple[str, int | None, int | None, int | None]


@dataclass(frozen=True, eq=False)
class PreviousClusters:
    """The rows of an earlier clusters file, and the highest id used by then."""

    name: str
    files: PackedStrings
    ids: PackedStrings
    cluster_ids: Ints
    last_id: int

    def find_rows(self, table: RecordTable) -> Ints:
        """Return the row in `table` of each earlier record, or -1 if it was removed."""
        labels = pack_strings(source.label.lower() for source in table.sources)
        keys = np.append(pack_strings(table.ids).compute_hashes(), self.ids.compute_hashes())
        mix_bits(keys)
        keys[: len(table)] += labels.compute_hashes().take(table.source_index)
        keys[len(table) :] += self.files.compute_hashes()
        rows = find_first_occurrences(keys)[len(table) :].astype(np.intp)
        rows[rows >= len(table)] = -1
        present = rows[rows >= 0]
        if len(rows) and not len(present):
            raise UserError(
                f"{self.name} has none of these records. Give the clusters file of an earlier run "
                "on these files, with the files in the same order."
            )
        if len(present) and (counts := np.bincount(present)).max() > 1:
            rec_id = table.spelled_ids[counts.argmax()]
            raise UserError(f"{self.name} lists the record {rec_id!r} twice. Keep one row.")
        return rows


def read_previous(file_name: FileName) -> PreviousClusters:
    """Read a clusters file, and the highest id from its file of changes if it has one."""
    columns = _Columns(file_name)
    ids, cluster_ids = columns.read_text("rec_id"), columns.read_numbers("cluster_id")
    has_files = "file" in map(normalize_column_name, columns.header)
    files = columns.read_text("file") if has_files else PackedStrings("a\0" * len(ids))
    last_id = int(cluster_ids.max(initial=0))
    if (changes_path := get_changes_path(file_name)).is_file():
        new_ids = _Columns(changes_path).read_numbers("new_cluster_id", default="0")
        last_id = int(new_ids.max(initial=last_id))
    return PreviousClusters(os.fspath(file_name), files, ids, cluster_ids, last_id)


class _Columns:
    """A table whose columns are read by name, one batch of rows at a time."""

    def __init__(self, file_name: FileName) -> None:
        with open_table(file_name) as table:
            self.source, self.header, self.width = table.source, table.header or [], table.width
            self.batches = list(table.batches)

    def _iter_cells(self, name: str) -> Iterator[PackedStrings]:
        column = slice(find_column(self.header, name, self.source), None, self.width)
        return (batch.cells.select(column) for batch in self.batches)

    def read_text(self, name: str) -> PackedStrings:
        values = concatenate_strings(list(map(normalize_packed, self._iter_cells(name))))
        is_escaped = values.data.take(values.offsets[:-1]) == ord("'")
        return values.rewrite(np.flatnonzero(is_escaped), unescape_formula)

    def read_numbers(self, name: str, default: str = "") -> Ints:
        def parse_cell(cell: str) -> int:
            text = cell.strip().removesuffix(".0") or default
            return int(text) if text.isdecimal() and len(text) < 11 else -1

        parts = [parse_integers(cells, parse_cell) for cells in self._iter_cells(name)]
        numbers = np.concatenate([np.zeros(0, int), *parts])
        if len(invalid := np.flatnonzero((numbers < 0) | (numbers >= MAX_ID))):
            line = [*chain.from_iterable(batch.lines for batch in self.batches)][invalid[0]]
            raise UserError(
                f"{self.source}, line {line}: {name} must be a whole "
                f"number below {MAX_ID:,}; got {self.read_text(name)[invalid[0]]!r:.30}."
            )
        return numbers


def carry_ids(numbers: Ints, rows: Ints, previous: PreviousClusters) -> tuple[Ints, list[Change]]:
    """Return each record's stable cluster id, and the changes.

    `numbers` holds each record's cluster, from 1. `rows` comes from `previous.find_rows`.
    """
    old_ids, old_indices = factorize(previous.cluster_ids)
    packed, counts = count_unique(pack_pairs(old_indices[rows >= 0], numbers[rows[rows >= 0]]))
    old, new = unpack_pairs(packed)  # each overlap of an earlier cluster with one of today's
    ids = np.full(int(numbers.max(initial=0)) + 1, -1)
    is_kept = np.zeros(len(old_ids), bool)
    is_simple = (np.bincount(old)[old] == 1) & (np.bincount(new)[new] == 1)
    ids[new[is_simple]], is_kept[old[is_simple]] = old_ids[old[is_simple]], True
    contested = np.flatnonzero(~is_simple)
    for index in contested[np.argsort(-counts[contested], kind="stable")]:
        if not is_kept[old[index]] and ids[new[index]] < 0:
            ids[new[index]], is_kept[old[index]] = old_ids[old[index]], True
    has_old_id = ids >= 0
    unnamed = np.flatnonzero(~has_old_id)[1:]  # there is no cluster 0
    ids[unnamed] = previous.last_id + 1 + np.arange(len(unnamed))

    changes: list[Change] = [
        ("merged" if has_old_id[new[n]] else "split", *map(int, (old_id, new_id, counts[n])))  # type: ignore[misc]
        for n in contested
        if (old_id := old_ids[old[n]]) != (new_id := ids[new[n]])
    ]
    changes += [("retired", old_id, None, None) for old_id in old_ids[~is_kept].tolist()]
    return ids[numbers], [*changes, ("last id", None, previous.last_id + len(unnamed), None)]


def write_changes(clusters_file: FileName, changes: list[Change]) -> None:
    """Write the merges, splits and retired ids beside the clusters file."""
    write_csv(get_changes_path(clusters_file), [CHANGES_HEADER, *changes])
