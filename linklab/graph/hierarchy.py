"""Agglomerative clustering: merge the two closest clusters until no two are within the cut.

A pair that was never compared has P = 0. With two files, two records of the same file are not a
pair at all. A cluster has the index of its first record, and ties go to the lower indices.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linklab.core.arrays import TOLERANCE, Ints, is_at_least
from linklab.errors import UserError, check_fraction, make_choice_error
from linklab.graph.edges import Graph
from linklab.graph.similarity_tables import DenseTables, SparseTable

LINKAGES = ("single", "complete", "average")
MAX_COMPONENT_PAIRS = 10_000_000  # about 2 GB while they are merged
MAX_DEGREE = 10_000  # merging a record's neighbours one by one is quadratic in their number

Merge = tuple[int, int, float]  # the lower cluster, the higher, and the height where they join


class Agglomeration:
    """The clusters so far, and the tables of similarities between those that may yet merge.

    No cluster extends beyond a connected component of the pairs within the cut. A component ends
    as one cluster under single linkage, or if it is a clique. Only the others need a table.
    """

    def __init__(self, graph: Graph, linkage: str, cut: float) -> None:
        check_linkage(graph, linkage, cut)
        self.linkage, self.min_similarity = linkage, quantize_cut(cut)
        indices = np.arange(graph.record_count)
        self.components: Ints = indices
        self.parents: Ints = indices.copy()  # the cluster that each one joined
        if self.min_similarity <= 0:  # even pairs that were never compared are within the cut
            is_scored = graph.degrees() > 0
            self.parents[is_scored] = indices[is_scored][:1]
            self.edges = graph.only(slice(0))
            return
        close = graph.only(is_at_least(graph.scores, 1 - cut))
        self.components = labels = close.components()
        if linkage == "single":
            self.edges, self.parents = graph.only(slice(0)), labels
            return
        is_open = ~close.cliques(labels)[labels]
        self.parents = np.where(is_open, indices, labels)
        edges = graph if linkage == "average" else close  # only a mean can use a distant pair
        is_inside = labels[edges.first] == labels[edges.second]
        self.edges = edges.only(is_open[edges.first] & is_inside)
        check_size(self.edges, labels)

    def iter_tables(self) -> Iterator[Any]:
        """Yield tables with `find_closest` and `merge`: dense for small components, else sparse."""
        if len(self.edges.first):
            sizes = np.bincount(self.components)[self.components[self.edges.first]]
            is_small = sizes <= DenseTables.MAX_SIZE
            settings = self.linkage, self.min_similarity, self.parents
            yield from DenseTables.build(self.edges.only(is_small), self.components, *settings)
            yield from SparseTable.build(self.edges.only(~is_small), *settings)

    def get_labels(self) -> Ints:
        """Label each record with its cluster."""
        labels = self.parents
        while not np.array_equal(grandparents := labels[labels], labels):
            labels = grandparents
        return labels


def list_merges(graph: Graph, linkage: str) -> list[Merge]:
    """Return every merge that the edges support, lowest first in each component."""
    merges = []
    for table in SparseTable.build(graph, linkage, quantize_cut(1), np.arange(graph.record_count)):
        while closest := table.find_closest():
            merges.append((*closest, 1 - table.get_similarity(*closest) * TOLERANCE))
            table.merge(*closest)
    return merges


def quantize_cut(cut: float) -> float:
    """Return the minimum similarity within the cut, in the units of `quantize_scores`."""
    return (1 - cut - TOLERANCE) / TOLERANCE


def check_linkage(graph: Graph, linkage: str, cut: float) -> None:
    """Raise on an unknown linkage, and on a cut or scores outside 0 to 1."""
    if linkage not in LINKAGES:
        raise make_choice_error("linkage", linkage, LINKAGES)
    check_fraction(cut, "cut")
    if (outside := ~(is_at_least(graph.scores, 0) & is_at_least(-graph.scores, -1))).any():
        raise UserError(
            f"Hierarchical clustering needs scores from 0 to 1, not {graph.scores[outside][0]:g}. "
            "Give it match probabilities, not match weights."
        )


def check_size(graph: Graph, labels: Ints) -> None:
    """Raise if a component would take too much memory or time to merge."""
    for counts, limit, description in (
        (np.bincount(labels[graph.first]), MAX_COMPONENT_PAIRS, "is in a connected component with"),
        (graph.degrees(), MAX_DEGREE, "alone has"),
    ):
        if counts.max(initial=0) > limit:
            (record,) = graph.records(np.array([counts.argmax()]))
            raise UserError(
                f"The record {record!r} {description} {counts.max():,} scored pairs, and the limit "
                f"for this linkage is {limit:,}. Use smaller blocks, a lower cut or single linkage."
            )
