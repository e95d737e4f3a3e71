"""Rank the clusters, find the links that hold each together, and sample them for the page."""

from functools import cached_property

import numpy as np

from linklab.core.arrays import Bools, Ints, label_components
from linklab.graph.edges import Graph, quantize_scores
from linklab.graph.partition import find_cluster_indices
from linklab.pipeline import LinkageResult

LISTED_CLUSTERS = 10  # of the largest, and of the weakest
MAX_LISTED_RECORDS = 500  # of one cluster, in a sample


class ClusterIndex:
    """Records are numbered as in `Graph`. A cluster is labelled by its first record."""

    def __init__(self, result: LinkageResult, links: Graph) -> None:
        """`links` has the links that were compared as its edges."""
        self.links, size = links, len(links.ids)
        members, others = links.first, links.second
        if result.clusters is not None:
            indices = find_cluster_indices(result.clusters, links)
            members = np.flatnonzero(indices >= 0)
            others = size + indices[members]  # each cluster is a node after the records
        elif result.constraints.must_link:  # such a link need not have been compared
            rows_a, rows_b = result.sim_vec_dict.find_rows(result.constraints.must_link)
            members, others = (
                np.append(members, rows_a),
                np.append(others, rows_b + (links.start_b or 0)),
            )
        self.labels = label_components(size + len(result.clusters or ()), members, others)[:size]
        self.size_by_label = np.bincount(self.labels, minlength=size)
        self.sizes = self.size_by_label[self.size_by_label > 0]  # singletons too

    @cached_property
    def forest(self) -> Graph:
        """The strongest links that connect each cluster, weakest first."""
        return find_maximum_spanning_forest(self.links)

    @cached_property
    def largest(self) -> Ints:
        """The labels of the largest clusters. Among equal sizes, the weakest come first."""
        ranks = np.full(len(self.labels), len(self.labels))
        ranks[self._weakest_first] = np.arange(len(self._weakest_first))
        labels = np.flatnonzero(self.size_by_label > 1)
        return labels[np.lexsort((ranks[labels], -self.size_by_label[labels]))[:LISTED_CLUSTERS]]

    @property
    def weakest(self) -> Ints:
        """The labels of the clusters whose weakest link in `forest` has the lowest score."""
        return self._weakest_first[:LISTED_CLUSTERS]

    @cached_property
    def _weakest_first(self) -> Ints:
        labels = self.labels[self.forest.first]
        return labels[np.sort(np.unique(labels, return_index=True)[1])]

    def sample_records(self, max_count: int, seed: int) -> Ints:
        """Return all the records, or else the listed clusters and then whole clusters at random.

        A listed cluster gives at most MAX_LISTED_RECORDS, from the ends of its weakest links.
        """
        size = len(self.labels)
        if size <= max_count:
            return np.arange(size)
        is_selected: Bools = np.zeros(size, bool)
        listed = np.union1d(self.largest, self.weakest)
        ends = np.column_stack([self.forest.first, self.forest.second]).ravel()
        candidates = np.concatenate([ends, np.arange(size)])
        for label in listed:
            records = candidates[self.labels[candidates] == label]
            first_indices = np.sort(np.unique(records, return_index=True)[1])
            is_selected[records[first_indices[:MAX_LISTED_RECORDS]]] = True
        room = max_count - np.count_nonzero(is_selected)
        others = np.flatnonzero((self.size_by_label > 0) & (self.size_by_label <= room))
        others = np.random.default_rng(seed).permutation(np.setdiff1d(others, listed))
        others = others[np.cumsum(self.size_by_label[others]) <= room]
        return np.flatnonzero(is_selected | np.isin(self.labels, others))


def find_maximum_spanning_forest(graph: Graph) -> Graph:
    """Return the forest of greatest total score, weakest edge first, by Borůvka's algorithm."""
    graph = graph.only(np.argsort(-quantize_scores(graph.scores), kind="stable"))
    size, edge_count = len(graph.ids), len(graph.scores)
    is_kept, edges = np.zeros(edge_count, bool), np.arange(edge_count)
    labels: Ints = np.arange(size)
    while len(edges := edges[labels[graph.first[edges]] != labels[graph.second[edges]]]):
        best_edges = np.full(size, edge_count)  # each component's strongest edge to another
        for ends in graph.first, graph.second:
            np.minimum.at(best_edges, labels[ends[edges]], edges)
        is_kept[best_edges[best_edges < edge_count]] = True
        labels = graph.only(is_kept).components()
    return graph.only(np.flatnonzero(is_kept)[::-1])
