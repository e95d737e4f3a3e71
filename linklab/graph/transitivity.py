"""What transitivity implies grows with the square of a cluster's size, so count it first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import Any

import numpy as np

from linklab.core import copy_on_write
from linklab.core.arrays import Ints, concatenate_ranges
from linklab.core.memory import pause_garbage_collection
from linklab.core.types import Clusters, Pair, Pairs
from linklab.errors import UserError
from linklab.graph.edges import build_graph, is_one_file
from linklab.graph.partition import Partition, encode_clusters, get_partition, index_clusters

MAX_LINKS = 20_000_000  # about 2 GB as a set of pairs
MAX_CHAINS = 10_000_000


def link_clusters(clusters: Clusters, one_file: bool | None) -> Pairs:
    """Return the pairs of ids that share a cluster; with two files, only those across the files."""
    links = ClusterLinks(encode_clusters(clusters, one_file))
    if len(links) > copy_on_write.MAX_DECODED_ITEMS and not get_partition(clusters):
        index_clusters(clusters)  # raises if they overlap: the view would count a link twice
    return copy_on_write.make_set(links)


class ClusterLinks(Set[Pair]):
    """The links of some clusters, as a read-only set that stores only the clusters."""

    def __init__(self, partition: Partition) -> None:
        self.partition, self.one_file = partition, partition.ids_b is None
        self.ids_a = partition.ids_a
        self.ids_b = self.ids_a if partition.ids_b is None else partition.ids_b
        self.length = int(self._find_partners()[1].sum())

    def _find_partners(self) -> tuple[Ints, Ints]:
        """Return the start and length of the run of members that each member is linked to.

        In one file these are the rest of its cluster. In two, a record of A has those of B.
        """
        members, sizes = self.partition.members, self.partition.sizes
        clusters = self.partition.get_member_clusters()
        ends = np.cumsum(sizes)[clusters]
        if self.one_file:
            starts = np.arange(1, len(members) + 1)
            return starts, ends - starts
        is_in_b = members >= len(self.ids_a)
        lengths = np.bincount(clusters[is_in_b], minlength=len(sizes))[clusters] * ~is_in_b
        return ends - lengths, lengths

    def get_rows(self) -> tuple[Ints, Ints]:
        """Return each link's index in ids_a and in ids_b."""
        members, sizes = self.partition.members, self.partition.sizes
        if self.length > MAX_LINKS:
            (record,) = self.partition.records(members[sizes[: sizes.argmax()].sum() :][:1])
            raise UserError(
                f"These clusters imply {self.length:,} links, and the limit for listing them is "
                f"{MAX_LINKS:,}. The largest has {sizes.max():,} records, among them "
                f"{record!r}. Raise the threshold, or write --clusters and not --output."
            )
        starts, lengths = self._find_partners()
        partners = members[concatenate_ranges(starts, lengths)]
        return np.repeat(members, lengths), partners - (self.partition.start_b or 0)

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Pair]:
        rows_a, rows_b = self.get_rows()
        firsts = map(self.ids_a.__getitem__, rows_a.data)
        return zip(firsts, map(self.ids_b.__getitem__, rows_b.data), strict=True)

    @cached_property
    @pause_garbage_collection()
    def _cluster_of(self) -> dict[Any, int]:
        records = self.partition.records(self.partition.members)
        return dict(zip(records, self.partition.get_member_clusters().data, strict=True))

    def __contains__(self, pair: Any) -> bool:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            return False
        first, second = pair if self.one_file else (("A", pair[0]), ("B", pair[1]))
        return self._cluster_of.get(first, -1) == self._cluster_of.get(second) and first < second

    @classmethod
    def _from_iterable(cls, pairs: Iterable[Any]) -> set[Any]:
        return set(pairs)

    def __repr__(self) -> str:
        return f"<set of {self.length:,} pairs>"


@pause_garbage_collection()
def find_open_triples(links: Iterable[Pair], one_file: bool | None) -> list[tuple[Any, Any, Any]]:
    """Return, sorted, the records (a, b, c) with a < c and links a-b and b-c, but not a-c."""
    graph = build_graph(dict.fromkeys(links, 1.0), is_one_file(links, one_file))
    labels = graph.components()
    if graph.start_b is None:
        consistent = graph.cliques(labels)
    else:
        consistent = np.maximum(*graph.sizes(labels)) == 1
    graph = graph.only(~consistent[labels[graph.first]])
    degrees = graph.degrees()
    records = graph.records(np.arange(graph.record_count))
    if (chains := int((degrees * (degrees - 1) // 2).sum())) > MAX_CHAINS:
        raise UserError(
            f"These matches form {chains:,} chains of three records to check, and the limit is "
            f"{MAX_CHAINS:,}. The record {records[degrees.argmax()]!r} alone has "
            f"{degrees.max():,} matches. Raise the threshold."
        )
    linked = defaultdict(set)
    for a, b in zip(graph.first.data, graph.second.data, strict=True):
        linked[a].add(b)
        linked[b].add(a)
    return [
        (records[a], records[b], records[c])
        for a in sorted(linked)
        for b in sorted(linked[a])
        for c in sorted(linked[b] - linked[a])
        if a < c
    ]
