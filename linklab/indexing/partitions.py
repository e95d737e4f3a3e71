"""Candidate pairs in partitions, which on a cluster stay with the workers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from linklab.core.arrays import Bools, Ints, count_unique, pack_pairs, unpack_pairs
from linklab.execution import tasks

PARTITIONS_PER_THREAD, MAX_PARTITION_PAIRS = 4, 2_000_000

type Rows = tuple[Ints, Ints]  # of some pairs, in A and in B


class PartitionedPairs:
    """Sorted, distinct pairs. Partition n has those with a row of A from limits[n - 1] up."""

    def __init__(self, handles: Sequence[tasks.Handle], limits: Ints) -> None:
        self.handles, self.limits, self.cluster = handles, limits, tasks.get_cluster()
        sizes = tasks.map_parallel(_count_pairs, handles)
        self.offsets = np.cumsum([0, *sizes])  # the index of each partition's first pair

    @classmethod
    def from_unsorted(
        cls, function: Callable[[Any], Rows], items: Sequence[Any], row_count: int, one_file: bool
    ) -> PartitionedPairs:
        """Sort the pairs that function(item) gives for all the items. A has `row_count` rows."""
        count = len(items) if tasks.get_cluster() else 1
        limits = np.linspace(0, row_count, count + 1).astype(np.int64)[1:-1]
        pieces = tasks.map_deferred(partial(_split_pairs, function, limits, one_file), items)
        return cls(tasks.map_deferred(_merge_pairs, tasks.transpose(pieces, count)), limits)

    def __len__(self) -> int:
        return int(self.offsets[-1])

    def map(self, function: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
        """Return function(rows, ...) for each partition, with its item of each further list."""
        with tasks.use_cluster(self.cluster):
            calls = zip(self.handles, *arguments, strict=True)
            return tasks.map_parallel(partial(tasks.call_with, function), calls)

    @cached_property
    def rows(self) -> Rows:
        """All the pairs, on this machine."""
        with tasks.use_cluster(self.cluster):
            return _concatenate(tasks.fetch(self.handles))

    def get_rows(self, indices: Ints | Bools) -> Rows:
        """Return the pairs that a mask, or an array of indices, selects."""
        distinct, inverse = np.unique(
            np.flatnonzero(indices) if indices.dtype == bool else indices, return_inverse=True
        )
        parts = np.split(distinct, np.searchsorted(distinct, self.offsets[1:-1]))
        rows_a, rows_b = _concatenate(self.map(_take_pairs, parts, self.offsets[:-1]))
        return rows_a[inverse], rows_b[inverse]

    def find_indices(self, rows_a: Ints, rows_b: Ints) -> Ints:
        """Return the index of each pair of rows, or -1."""
        queries, inverse = np.unique(pack_pairs(rows_a, rows_b), return_inverse=True)
        parts = np.split(queries, np.searchsorted(queries, self.limits << 32))
        return np.concatenate(self.map(_search_pairs, parts, self.offsets[:-1]))[inverse]


def count_partitions(pair_count: int) -> int:
    """Return enough partitions to occupy a cluster's threads, and to keep each one small."""
    cluster = tasks.get_cluster()
    thread_count = cluster.count_threads() if cluster else 0
    return max(PARTITIONS_PER_THREAD * thread_count, pair_count // MAX_PARTITION_PAIRS + 1)


def deduplicate_pairs(rows_a: Ints, rows_b: Ints, one_file: bool) -> Rows:
    """Sort pairs and drop repeats; in one file, also self-pairs and mirror images."""
    if one_file:
        differ = rows_a != rows_b
        rows_a, rows_b = np.minimum(rows_a, rows_b)[differ], np.maximum(rows_a, rows_b)[differ]
    packed = pack_pairs(rows_a, rows_b)
    if not (packed[1:] > packed[:-1]).all():
        packed, _ = count_unique(packed)
    return unpack_pairs(packed)


def _split_pairs(
    function: Callable[[Any], Rows], limits: Ints, one_file: bool, item: Any
) -> list[Rows]:
    rows = deduplicate_pairs(*function(item), one_file)
    bounds = np.searchsorted(rows[0], limits)
    return list(zip(*(np.split(each, bounds) for each in rows), strict=True))


def _merge_pairs(pieces: Sequence[Rows]) -> Rows:
    return deduplicate_pairs(*_concatenate(pieces), one_file=False)


def _concatenate(pieces: Sequence[Rows]) -> Rows:
    rows_a, rows_b = map(np.concatenate, zip(*pieces, strict=True))
    return rows_a, rows_b


def _count_pairs(rows: Rows) -> int:
    return len(rows[0])


def _take_pairs(rows: Rows, indices: Ints, offset: int) -> Rows:
    return rows[0][indices - offset], rows[1][indices - offset]


def _search_pairs(rows: Rows, queries: Ints, offset: int) -> Ints:
    keys = np.append(pack_pairs(*rows), np.iinfo(np.int64).max)
    indices = np.searchsorted(keys, queries)
    return np.where(keys[indices] == queries, indices + offset, -1)
