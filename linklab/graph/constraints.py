"""Must-link and cannot-link constraints, which hold whatever the classifier and the clustering.

A group of records that violates one is rebuilt as in Kruskal's algorithm: the must-links first,
then the matches from the best down, skipping each that would cause a violation.
Records are numbered as in `Graph`: A's in order of id, then B's.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from linklab.core.arrays import (
    Bools,
    Ints,
    count_unique,
    label_components,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.copy_on_write import make_set
from linklab.core.pairs import ComparisonVectors, PairSet, Scores
from linklab.core.types import Clusters, Pair, Pairs
from linklab.errors import UserError
from linklab.graph.edges import Graph, build_graph
from linklab.graph.partition import ClusterList, find_cluster_indices

type Assigner = Callable[..., set[Pair]]  # such as clustering.greedyAssignment


@dataclass(frozen=True)
class Restriction:
    """A code for each record, 0 if missing, and which codes may not meet in a cluster."""

    description: str
    codes: Ints
    forbids_equal: bool  # else it forbids different codes

    def mask_violations(self, first: Ints, second: Ints) -> Bools:
        """Mark the pairs of records that may not share a cluster."""
        codes_1, codes_2 = self.codes[first], self.codes[second]
        return (codes_1 > 0) & (codes_2 > 0) & ((codes_1 == codes_2) == self.forbids_equal)

    def find_violated_groups(self, groups: Ints) -> Ints:
        """Return the groups that hold two such records, given each record's group."""
        is_present = self.codes > 0
        packed, counts = count_unique(pack_pairs(groups[is_present], self.codes[is_present]))
        owners = unpack_pairs(packed)[0]
        return owners[counts > 1] if self.forbids_equal else owners[1:][np.diff(owners) == 0]


@dataclass(frozen=True)
class Constraints:
    """What the user knows for certain. With the defaults, nothing."""

    as_keywords: dict[str, Any] = field(default_factory=dict)  # the labels, for a classifier
    must_link: Pairs = frozenset()
    cannot_link: Pairs = frozenset()
    restrictions: Sequence[Restriction] = ()
    source_index: Ints | None = None  # of each record, if there are three or more files

    def __bool__(self) -> bool:
        return bool(self.must_link or self.cannot_link or self.restrictions)

    def check_consistency(self, ids_a: list[str], ids_b: list[str]) -> None:
        """Raise UserError, naming two records, if no clustering can obey every constraint."""
        if self.must_link:
            no_rows = np.zeros(0, np.int32)
            pairs = ComparisonVectors(ids_a, ids_b, no_rows, no_rows, np.zeros((0, 1)))
            self.apply_to_links(set(), Scores(pairs, np.zeros(0)))

    def apply_to_pairs(self, matches: Pairs, scores: Scores) -> tuple[Pairs, Scores]:
        """Make each must-link a match with score 1, and each forbidden pair a non-match with 0."""
        if not self:
            return matches, scores
        pairs, graph = scores.pairs, build_graph(scores, None)
        is_required = pairs.mask_pairs(self.must_link)
        is_open = ~is_required & ~pairs.mask_pairs(self.cannot_link)
        for restriction in self.restrictions:
            is_open &= ~restriction.mask_violations(graph.first, graph.second)
        matches = make_set(PairSet(pairs, is_open & pairs.mask_pairs(matches) | is_required))
        return matches, Scores(pairs, np.where(is_open, scores.array, is_required))

    def apply_to_links(self, links: Pairs, scores: Scores) -> Pairs:
        """Add the must-links, and drop the links that join what must stay apart."""
        if not self:
            return links
        pairs, graph = scores.pairs, build_graph(scores, None)
        graph = graph.only(pairs.mask_pairs(links))
        groups = self._split_groups(pairs, graph, graph.components())
        return graph.only(groups[graph.first] == groups[graph.second]).pairs() | {*self.must_link}

    def assign_one_to_one(self, assign: Assigner, matches: Pairs, scores: Scores) -> Pairs:
        """Link each record to at most one record of each other file, by `assign`.

        Three or more files are assigned two at a time, and no group keeps two records of one file.
        """
        pairs, graph = scores.pairs, build_graph(scores, None)
        sources = self.source_index
        if sources is None:
            sources = np.zeros(graph.record_count, np.int32)
        # A must-link takes up each of its records' one link to the other record's file.
        first, second = _number_pairs(self.must_link, pairs)
        taken = [*pack_pairs(first, sources[second]), *pack_pairs(second, sources[first])]
        indices = np.flatnonzero(pairs.mask_pairs(matches))
        first, second = graph.first[indices], graph.second[indices]
        is_free = ~np.isin(pack_pairs(first, sources[second]), taken)
        is_free &= ~np.isin(pack_pairs(second, sources[first]), taken)
        if self.source_index is None:
            return self.apply_to_links(assign(scores.select(indices[is_free])), scores)
        is_free &= sources[first] != sources[second]
        file_pairs, links = pack_pairs(sources[first], sources[second]), set[Pair]()
        for file_pair in np.unique(file_pairs[is_free]):
            selected = scores.select(indices[is_free & (file_pairs == file_pair)])
            links |= assign(selected, one_file=False)
        unique = Restriction("assignment is one-to-one", sources + 1, forbids_equal=True)
        return replace(self, restrictions=[*self.restrictions, unique]).apply_to_links(
            links, scores
        )

    def apply_to_clusters(self, clusters: Clusters, matches: Pairs, scores: Scores) -> Any:
        """Merge the clusters that a must-link joins, and split those that violate a constraint."""
        if not self:
            return clusters if isinstance(clusters, ClusterList) else list(clusters)
        pairs, graph = scores.pairs, build_graph(scores, None)
        size, indices = graph.record_count, find_cluster_indices(clusters, graph)
        members = np.flatnonzero(indices >= 0)
        groups = label_components(size + len(clusters), members, size + indices[members])[:size]
        is_inside = groups[graph.first] == groups[graph.second]
        edges = graph.only(pairs.mask_pairs(matches) & is_inside)
        return graph.clusters(self._split_groups(pairs, edges, groups))

    def _split_groups(self, pairs: ComparisonVectors, matches: Graph, groups: Ints) -> Ints:
        """Return each record's group, named by its least record, once every constraint holds."""
        must, cannot = _number_pairs(self.must_link, pairs), _number_pairs(self.cannot_link, pairs)
        groups = label_components(len(groups), groups[must[0]], groups[must[1]])[groups]
        violated = [restriction.find_violated_groups(groups) for restriction in self.restrictions]
        violated.append(groups[cannot[0]][groups[cannot[0]] == groups[cannot[1]]])
        is_affected = np.isin(groups, np.concatenate(violated))
        records = np.flatnonzero(is_affected)
        forest = _ConstrainedForest(records.tolist(), cannot, self.restrictions)
        for first, second in _iter_edges(*must, is_affected):
            if conflict := forest.join(first, second):
                names = matches.records(np.array(conflict[1:]))
                raise UserError(
                    f"The records {names[0]!r} and {names[1]!r} cannot be one entity "
                    f"({conflict[0]}), but labels or must_match join them. Remove one of those."
                )
        best_first = matches.only(np.argsort(-matches.scores.round(12), kind="stable"))
        for first, second in _iter_edges(best_first.first, best_first.second, is_affected):
            forest.join(first, second)
        groups[records] = [forest.find_root(record) for record in records.tolist()]
        return groups


def _number_pairs(id_pairs: Pairs, pairs: ComparisonVectors) -> tuple[Ints, Ints]:
    """Return the record numbers of some pairs of ids, in sorted order."""
    rows_a, rows_b = unpack_pairs(np.sort(pack_pairs(*pairs.find_rows(id_pairs))))
    return rows_a, rows_b + (0 if pairs.one_file else len(pairs.ids_a))


def _iter_edges(first: Ints, second: Ints, is_affected: Bools) -> Iterator[tuple[int, int]]:
    mask = is_affected[first]
    return zip(first[mask].tolist(), second[mask].tolist(), strict=True)


class _ConstrainedForest:
    """A union-find structure that rejects a union which would violate a constraint.

    Each set holds {key: (value, record)}. Two sets conflict if they give one key different values.
    """

    def __init__(
        self, records: list[int], cannot: tuple[Ints, Ints], restrictions: Sequence[Restriction]
    ) -> None:
        self.parents = {record: record for record in records}
        self.entries: dict[int, dict[Hashable, Any]] = defaultdict(dict)
        for pair in zip(*(each.tolist() for each in cannot), strict=True):
            for record in pair:
                self.entries[record]["they are labelled no", pair] = record, record
        for restriction in restrictions:
            for record, code in zip(records, restriction.codes[records].tolist(), strict=True):
                if code:
                    key, value = (code, record) if restriction.forbids_equal else (None, code)
                    self.entries[record][restriction.description, key] = value, record

    def find_root(self, record: int) -> int:
        """Return the least record of a record's set."""
        while (parent := self.parents[record]) != record:
            self.parents[record] = self.parents[parent]
            record = parent
        return record

    def join(self, first: int, second: int) -> tuple[str, int, int] | None:
        """Unite two records' sets, or else return the constraint and the records that forbid it."""
        root, other_root = sorted((self.find_root(first), self.find_root(second)))
        if root == other_root:
            return None
        smaller, larger = sorted((self.entries[root], self.entries[other_root]), key=len)
        for key, (value, record) in smaller.items():
            if key in larger and larger[key][0] != value:
                return key[0], *sorted((record, larger[key][1]))  # type: ignore[index]
        larger.update(smaller)
        self.parents[other_root], self.entries[root] = root, larger
        del self.entries[other_root]
        return None
