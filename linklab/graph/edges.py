"""Scored pairs as a graph of numbered records, and its connected components."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from linklab.core.arrays import (
    TOLERANCE,
    Bools,
    Floats,
    Ints,
    find_runs,
    label_components,
    make_slices,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.memory import pause_garbage_collection
from linklab.core.pairs import Scores, as_scores, index_ids
from linklab.core.types import Pair, ScoreDict
from linklab.errors import UserError
from linklab.graph.partition import NumberedRecords, Partition


@dataclass(frozen=True, eq=False)
class Graph(NumberedRecords):
    """Edge n joins the records first[n] < second[n] with scores[n]. The edges are sorted."""

    first: Ints
    second: Ints
    scores: Floats

    def only(self, edges: Bools | Ints | slice) -> Graph:
        """Return the same records with only the selected edges."""
        first, second, scores = self.first[edges], self.second[edges], self.scores[edges]
        return replace(self, first=first, second=second, scores=scores)

    def pairs(self) -> set[Pair]:
        """Return the edges as pairs of ids."""
        id_of = self.ids.__getitem__
        with pause_garbage_collection():
            return set(zip(map(id_of, self.first.data), map(id_of, self.second.data), strict=True))

    def degrees(self) -> Ints:
        """Count each record's edges."""
        return np.bincount(np.concatenate([self.first, self.second]), minlength=self.record_count)

    def mask_isolated_edges(self) -> Bools:
        """Mark the edges that share no record with another."""
        is_leaf = self.degrees() == 1
        return is_leaf[self.first] & is_leaf[self.second]

    def iter_best_first(self, mask: Bools, skip: Bools) -> Iterator[tuple[int, int, int]]:
        """Yield (edge, first, second), best first, omitting most edges of `skip` records."""
        edges = np.flatnonzero(mask)
        edges = edges[np.argsort(-quantize_scores(self.scores[edges]), kind="stable")]
        for part in make_slices(len(edges), 4096):  # `skip` may change between batches
            batch = edges[part][~(skip[self.first[edges[part]]] | skip[self.second[edges[part]]])]
            yield from zip(batch.data, self.first[batch].data, self.second[batch].data, strict=True)

    def components(self) -> Ints:
        """Label each record with the first record that a path of edges joins it to."""
        return label_components(self.record_count, self.first, self.second)

    def sizes(self, labels: Ints) -> tuple[Ints, Ints]:
        """Count the records with each label in A and in B. In one file both are all of them."""
        in_a, in_b = labels[: self.start_b], labels[self.start_b :]
        return np.bincount(in_a, minlength=len(labels)), np.bincount(in_b, minlength=len(labels))

    def cliques(self, labels: Ints) -> Bools:
        """Mark the labels of the components in which every pair of records is an edge."""
        in_a, in_b = self.sizes(labels)
        possible = in_a * (in_a - 1) // 2 if self.start_b is None else in_a * in_b
        return np.bincount(labels[self.first], minlength=len(labels)) == possible

    def split(self, labels: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yield first, second and scores for the edges of each component."""
        edges = self.only(np.argsort(labels[self.first], kind="stable"))
        for part in iter_run_slices(labels[edges.first]):
            yield edges.first[part], edges.second[part], edges.scores[part]

    def clusters(self, labels: Ints) -> list[set[Any]]:
        """Return the sets of two or more records that share a label, in order of label."""
        members: Ints = np.flatnonzero(np.bincount(labels)[labels] > 1)
        ordered, members = unpack_pairs(np.sort(pack_pairs(labels[members], members)))
        return Partition(self.ids_a, self.ids_b, members, find_runs(ordered)[1]).to_clusters()


def iter_run_slices(ordered: Ints) -> Iterator[slice]:
    """Yield the slice of each run of equal numbers."""
    starts = find_runs(ordered)[0].tolist()
    return (slice(start, end) for start, end in pairwise([*starts, len(ordered)]))


def quantize_scores(scores: Floats) -> Floats:
    """Return scores as whole numbers of TOLERANCE, so that ties on paper are ties here."""
    return np.rint(scores / TOLERANCE)


def is_one_file(pairs: object, one_file: bool | None) -> bool:
    """Return what the caller says, else what our containers know, else False."""
    if one_file is not None:
        return one_file
    return getattr(pairs.pairs if isinstance(pairs, Scores) else pairs, "one_file", False)


def iter_record_pairs(pairs: Iterable[Pair], one_file: bool | None) -> Iterator[tuple[Any, Any]]:
    """Yield pairs of ids as pairs of different records."""
    if is_one_file(pairs, one_file):
        return ((a, b) for a, b in pairs if a != b)
    return ((("A", a), ("B", b)) for a, b in pairs)


@pause_garbage_collection()
def build_graph(score_dict: ScoreDict, one_file: bool | None) -> Graph:
    """Return the graph of any {pair: score}.

    In one file, self-pairs are dropped, and a pair given in both orders keeps its greater score.
    """
    scored = as_scores(score_dict)
    pairs, scores = scored.pairs, scored.array
    if not np.isfinite(scores).all():
        raise UserError("A pair's score is NaN or infinite. Give every pair a finite score.")
    if not is_one_file(score_dict, one_file):
        second = pairs.rows_b.astype(np.int32) + len(pairs.ids_a)
        return Graph(pairs.ids_a, pairs.ids_b, pairs.rows_a, second, scores)
    if pairs.one_file:
        return Graph(pairs.ids_a, None, pairs.rows_a, pairs.rows_b, scores)
    ids = list(dict.fromkeys(sorted(pairs.ids_a + pairs.ids_b)))
    number = index_ids(ids).__getitem__
    a = np.fromiter(map(number, pairs.ids_a), np.int32)[pairs.rows_a]
    b = np.fromiter(map(number, pairs.ids_b), np.int32)[pairs.rows_b]
    graph = Graph(ids, None, np.minimum(a, b), np.maximum(a, b), scores).only(a != b)
    edges = pack_pairs(graph.first, graph.second)
    order = np.lexsort((-graph.scores, edges))
    return graph.only(order[find_runs(edges[order])[0]])
