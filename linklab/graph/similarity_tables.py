"""Two storage formats for the similarities between clusters, with one interface.

`find_closest()` returns the arguments of the next `merge`, or None once nothing is within the cut.
`merge` records it in `parents`. Similarities are in the units of `quantize_scores`.
"""

from collections.abc import Iterator
from heapq import heapify, heappop, heappush
from typing import Self

import numpy as np

from linklab.core.arrays import Floats, Ints, concatenate_ranges, find_runs, make_slices, pack_pairs
from linklab.graph.edges import Graph, iter_run_slices, quantize_scores


class DenseTables:
    """A batch of small components, each a square matrix. One step merges in all of them."""

    MAX_SIZE = 96  # the work grows with the cube of a component's size
    WIDTHS = (4, *range(8, MAX_SIZE + 1, 8))
    BATCH_CELLS = 250_000

    @classmethod
    def build(
        cls, graph: Graph, labels: Ints, linkage: str, min_similarity: float, parents: Ints
    ) -> Iterator[Self]:
        """Yield the components that `labels` gives, in batches of one width."""
        members = np.flatnonzero(graph.degrees())
        sizes = np.bincount(labels[members], minlength=len(labels))
        members = members[np.lexsort((labels[members], sizes[labels[members]]))]
        starts, lengths = find_runs(labels[members])
        table_of, row_of = np.zeros((2, len(labels)), int)
        table_of[members] = np.repeat(np.arange(len(starts)), lengths)
        row_of[members] = concatenate_ranges(np.zeros_like(starts), lengths)
        graph = graph.only(np.argsort(table_of[graph.first], kind="stable"))
        edge_tables, ends = table_of[graph.first], np.searchsorted(lengths, cls.WIDTHS, "right")
        for width, start, end in zip(cls.WIDTHS, [0, *ends], ends, strict=False):
            for part in make_slices(end - start, cls.BATCH_CELLS // width**2):
                first, last = start + part.start, min(start + part.stop, end)
                edges = graph.only(slice(*np.searchsorted(edge_tables, [first, last])))
                scores = np.zeros((last - first, width, width))
                t, x, y = table_of[edges.first] - first, row_of[edges.first], row_of[edges.second]
                scores[t, x, y] = scores[t, y, x] = quantize_scores(edges.scores)
                records = np.full((last - first, width), -1)  # -1 pads a table to its width
                indices = concatenate_ranges(starts[first:last], lengths[first:last])
                records[np.arange(width) < lengths[first:last, None]] = members[indices]
                yield cls(scores, records, graph.start_b, linkage, min_similarity, parents)

    def __init__(
        self,
        scores: Floats,
        records: Ints,
        start_b: int | None,
        linkage: str,
        min_similarity: float,
        parents: Ints,
    ) -> None:
        self.scores, self.similarities, self.records = scores, scores.copy(), records
        self.linkage, self.min_similarity, self.parents = linkage, min_similarity, parents
        # Clusters x and y have a[x] * b[y] + b[x] * a[y] pairs between them.
        self.a, self.b = (records >= 0) * 1.0, (records >= 0) * 0.5
        if start_b is not None:
            in_b = records >= start_b
            self.a, self.b = self.a - in_b, in_b * 1.0
            if linkage == "complete":  # two records of one file are never the farthest pair
                scores[in_b[:, :, None] == in_b[:, None, :]] = np.inf

    def find_closest(self) -> tuple[Ints, Ints, Ints] | None:
        """Return the tables that have a merge left, and the two rows to merge in each."""
        count, width = self.records.shape
        x, y = np.divmod(self.similarities.reshape(count, -1).argmax(axis=1), width)
        t = np.flatnonzero(self.similarities[np.arange(count), x, y] >= self.min_similarity)
        return (t, x[t], y[t]) if len(t) else None

    def merge(self, t: Ints, x: Ints, y: Ints) -> None:
        """In each table t, make cluster y a part of cluster x."""
        a, b, scores, similarities = self.a, self.b, self.scores, self.similarities
        self.parents[self.records[t, y]] = self.records[t, x]
        for sizes in a, b:
            sizes[t, x] += sizes[t, y]
            sizes[t, y] = 0
        pair_counts = a[t, x, None] * b[t] + b[t, x, None] * a[t]
        row = (np.add if self.linkage == "average" else np.minimum)(scores[t, x], scores[t, y])
        scores[t, x] = scores[t, :, x] = row
        if self.linkage == "average":
            row /= np.maximum(pair_counts, 1)
        similarities[t, x] = similarities[t, :, x] = np.where(pair_counts > 0, row, 0)
        similarities[t, y] = similarities[t, :, y] = similarities[t, x, x] = 0


class SparseTable:
    """One component of any size, in memory that grows with its edges.

    links[x][y] is the maximum (single linkage), minimum (complete) or sum (average) of the scores
    between two clusters. A heap holds each cluster's nearest neighbour; a stale entry is
    recomputed only when it reaches the top.
    """

    @classmethod
    def build(
        cls, graph: Graph, linkage: str, min_similarity: float, parents: Ints
    ) -> Iterator[Self]:
        """Yield a table for each component."""
        if not len(graph.first):
            return
        in_a, in_b = graph.sizes(np.arange(graph.record_count))
        sizes = in_a.astype(float).tolist(), (in_b / (1 + (graph.start_b is None))).tolist()
        owners = np.concatenate([graph.second, graph.first])
        labels = graph.components()[owners]
        order = np.argsort(pack_pairs(labels, owners), kind="stable")  # neighbours stay sorted
        owners, labels = owners[order], labels[order]
        others = np.concatenate([graph.first, graph.second])[order].data
        scores = np.tile(quantize_scores(graph.scores), 2)[order].data
        links: dict[int, dict[int, float]] = {}
        for part in iter_run_slices(owners):
            links[owners.item(part.start)] = dict(zip(others[part], scores[part], strict=True))
            if part.stop == len(labels) or labels[part.stop] != labels[part.start]:
                yield cls(links, sizes, linkage, min_similarity, parents)
                links = {}

    def __init__(
        self,
        links: dict[int, dict[int, float]],
        sizes: tuple[list[float], list[float]],
        linkage: str,
        min_similarity: float,
        parents: Ints,
    ) -> None:
        self.links, (self.a, self.b) = links, sizes  # as in DenseTables
        self.linkage, self.min_similarity, self.parents = linkage, min_similarity, parents
        self.versions = dict.fromkeys(links, 0)  # how often each cluster has merged
        nearest = ((x, max(scores, key=scores.__getitem__)) for x, scores in links.items())
        self.heap = [(-links[x][y], min(x, y), max(x, y), x, 0) for x, y in nearest]
        heapify(self.heap)

    def find_closest(self) -> tuple[int, int] | None:
        """Return the two closest clusters."""
        heap, links = self.heap, self.links
        while heap and -heap[0][0] >= self.min_similarity:
            negated, x, y, owner, version = heappop(heap)
            if version == self.versions[owner]:
                if x in links and y in links[x] and self.get_similarity(x, y) == -negated:
                    return x, y
                self.push_nearest(owner)
        return None

    def count_pairs(self, x: int, y: int) -> float:
        """Count the pairs between two clusters, compared or not."""
        return self.a[x] * self.b[y] + self.b[x] * self.a[y]

    def get_similarity(self, x: int, y: int) -> float:
        """Return the similarity of two linked clusters."""
        return self.links[x][y] / (self.count_pairs(x, y) if self.linkage == "average" else 1)

    def push_nearest(self, x: int) -> None:
        """Put x's nearest neighbour on the heap, if it has one."""
        links, a, b = self.links[x], self.a, self.b
        if not links:
            return
        ax, bx = a[x], b[x]
        if self.linkage == "average":  # get_similarity, inlined because most time is spent here
            similarities = [total / (ax * b[y] + bx * a[y]) for y, total in links.items()]
        else:
            similarities = list(links.values())
        best = max(similarities)
        if similarities.count(best) == 1:
            y = list(links)[similarities.index(best)]
        else:
            y = min([y for y, each in zip(links, similarities, strict=True) if each == best])
        heappush(self.heap, (-best, min(x, y), max(x, y), x, self.versions[x]))

    def merge(self, x: int, y: int) -> None:
        """Make cluster y a part of cluster x."""
        links = self.links
        row_x, row_y = links[x], links.pop(y)
        del row_x[y], row_y[x]
        if self.linkage == "complete":  # a pair that was never compared makes the minimum 0
            for z in row_x.keys() ^ row_y.keys():
                linked, unlinked, row = (x, y, row_x) if z in row_x else (y, x, row_y)
                if self.count_pairs(unlinked, z):
                    del row[z], links[z][linked]
        is_sum, combine = self.linkage == "average", max if self.linkage == "single" else min
        for z, score in row_y.items():
            row_z = links[z]
            del row_z[y]
            if z in row_x:
                score = score + row_x[z] if is_sum else combine(score, row_x[z])
            row_z[x] = row_x[z] = score
        self.a[x] += self.a[y]
        self.b[x] += self.b[y]
        self.parents[y] = x
        self.versions[x] += 1
        self.versions[y] += 1
        self.push_nearest(x)
