"""Clusters as arrays of record numbers, and their view as a list of sets."""

from collections import UserList
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, Self, cast

import numpy as np

from linklab.core import copy_on_write
from linklab.core.arrays import Ints
from linklab.core.memory import pause_garbage_collection
from linklab.core.types import Clusters
from linklab.errors import UserError


@dataclass(frozen=True, eq=False)
class NumberedRecords:
    """Records are numbered in order of id. With two files, A's come first, and B's follow."""

    ids_a: list[str]
    ids_b: list[str] | None  # None in one file

    @cached_property
    def ids(self) -> list[str]:
        """Each record's id."""
        return self.ids_a if self.ids_b is None else self.ids_a + self.ids_b

    @property
    def start_b(self) -> int | None:
        """The number of B's first record, or None in one file."""
        return None if self.ids_b is None else len(self.ids_a)

    @property
    def record_count(self) -> int:
        """The number of records in both files."""
        return len(self.ids_a) + len(self.ids_b or ())

    def records(self, numbers: Ints) -> list[Any]:
        """Return these records as clusters hold them: id, or ("A", id) and ("B", id)."""
        ids = map(self.ids.__getitem__, numbers.data)
        if self.start_b is None:
            return list(ids)
        return list(zip(map("AB".__getitem__, (numbers >= self.start_b).data), ids, strict=True))

    def iter_records(self) -> Iterable[Any]:
        """Yield all the records in the same form."""
        if self.ids_b is None:
            return self.ids_a
        return chain(zip(repeat("A"), self.ids_a), zip(repeat("B"), self.ids_b))

    def has_same_ids(self, other: NumberedRecords) -> bool:
        """Tell whether each number means the same record in both."""
        return (self.ids_a, self.ids_b) == (other.ids_a, other.ids_b)


@dataclass(frozen=True, eq=False)
class Partition(NumberedRecords):
    """`members` holds the first cluster's sizes[0] records in order, then the second's, etc."""

    members: Ints
    sizes: Ints

    def get_member_clusters(self) -> Ints:
        """Return the index of each member's cluster."""
        return np.repeat(np.arange(len(self.sizes), dtype=np.int32), self.sizes)

    @pause_garbage_collection()
    def decode(self) -> list[set[Any]]:
        """Return the clusters as sets of records."""
        records = iter(self.records(self.members))
        return [set(islice(records, size)) for size in self.sizes.tolist()]

    def to_clusters(self) -> list[set[Any]]:
        """Return the same, but if there are many records, make no set until one is read."""
        is_small = len(self.members) <= copy_on_write.MAX_DECODED_ITEMS
        return self.decode() if is_small else cast(list, ClusterList.from_partition(self))


class ClusterList(UserList[set[Any]]):
    """A list of clusters. Reading one decodes them all, and they may then be changed."""

    partition: Partition | None = None  # None once it is decoded

    @classmethod
    def from_partition(cls, partition: Partition) -> Self:
        """Return the list, not yet decoded."""
        clusters = cls.__new__(cls)
        clusters.partition = partition
        return clusters

    @cached_property
    def data(self) -> list[set[Any]]:  # type: ignore[override]
        """The real list."""
        clusters, self.partition = self.partition.decode() if self.partition else [], None
        return clusters

    def __len__(self) -> int:
        return len(self.partition.sizes if self.partition else self.data)

    def __iter__(self) -> Any:
        return iter(self.data)

    def copy(self) -> Any:
        """Return a real list."""
        return self.data.copy()

    __copy__ = copy


def get_partition(clusters: Clusters) -> Partition | None:
    """Return the arrays behind some clusters, if they have not been decoded."""
    return clusters.partition if isinstance(clusters, ClusterList) else None


def get_cluster_sizes(clusters: Clusters) -> Ints:
    """Return the number of records in each cluster."""
    if partition := get_partition(clusters):
        return partition.sizes
    return np.fromiter(map(len, clusters), np.intp, len(clusters))


def encode_clusters(clusters: Clusters, one_file: bool | None) -> Partition:
    """Return any clusters as arrays. Their records tell how many files there are."""
    partition = get_partition(clusters) or _encode_sets(clusters)
    if len(partition.members) and one_file not in (None, partition.ids_b is None):
        raise UserError(
            f"one_file={one_file} does not fit these clusters: a record is its id in one file, "
            'and ("A", id) or ("B", id) in two. Leave one_file out.'
        )
    return partition


@pause_garbage_collection()
def _encode_sets(clusters: Clusters) -> Partition:
    """Number the records as they occur. That is in order of id only within each cluster."""
    records, sizes = list(chain.from_iterable(map(sorted, clusters))), get_cluster_sizes(clusters)
    if not (records and isinstance(records[0], tuple)):
        return Partition(records, None, np.arange(len(records)), sizes)
    is_in_b = np.fromiter((file != "A" for file, _ in records), bool, len(records))
    ids = np.fromiter((rec_id for _, rec_id in records), object, len(records))
    ids_a, ids_b = ids[~is_in_b].tolist(), ids[is_in_b].tolist()
    numbers = np.where(is_in_b, len(ids_a) + is_in_b.cumsum(), (~is_in_b).cumsum()) - 1
    return Partition(ids_a, ids_b, numbers, sizes)


def index_clusters(clusters: Clusters) -> dict[Any, int]:
    """Return {record: the index of its cluster}. Raise if clusters overlap."""
    numbers = {record: n for n, cluster in enumerate(clusters) for record in cluster}
    if len(numbers) < sum(map(len, clusters)):
        for n, cluster in enumerate(clusters):
            if repeated := [record for record in cluster if numbers[record] != n]:
                raise UserError(f"The record {min(repeated)!r} is in two clusters. Keep it in one.")
    return numbers


def find_cluster_indices(clusters: Clusters, records: NumberedRecords) -> Ints:
    """Return the index of each record's cluster, or -1."""
    if (partition := get_partition(clusters)) and partition.has_same_ids(records):
        indices = np.full(records.record_count, -1, np.int32)
        indices[partition.members] = partition.get_member_clusters()
        return indices
    cluster_of = index_clusters(clusters)
    return np.fromiter(map(cluster_of.get, records.iter_records(), repeat(-1)), np.int32)
