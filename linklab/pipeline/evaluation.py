"""Prepare the arguments of the measures in evaluation.py, and collect their values."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import compress, product
from typing import Any

import numpy as np

from linklab.core.arrays import Ints, factorize
from linklab.core.pairs import ComparisonVectors
from linklab.core.table import RecordTable
from linklab.core.types import Clusters, Pairs
from linklab.errors import NotWrittenError
from linklab.graph.edges import build_graph
from linklab.io.links import sort_links
from linklab.io.truth import Truth


class Measures(dict[str, Any]):
    """Each measure by its function's name; None if the function is not yet written."""

    confusion_matrix: list[int] | None = None  # [TP, FP, FN, TN]

    def __init__(self) -> None:
        super().__init__()
        self.matrix_functions: list[Callable[..., Any]] = []  # need only a confusion matrix

    def add(self, functions: Iterable[Callable[..., Any]], *arguments: Any) -> None:
        """Store each function(*arguments) under the function's name."""
        for function in functions:
            if len(arguments) == 1 and arguments[0] is self.confusion_matrix:
                self.matrix_functions.append(function)
            try:
                self[function.__name__] = function(*arguments)
            except NotWrittenError:
                self[function.__name__] = None


def select_labelled(pairs: Pairs, truth: Truth, sim_vec_dict: ComparisonVectors) -> Pairs:
    """Leave out the pairs of which the truth says nothing. If it is complete, return `pairs`."""
    size_b = 0 if sim_vec_dict.one_file else len(sim_vec_dict.ids_b)
    if truth.entities is None or len(truth.entities) == len(sim_vec_dict.ids_a) + size_b:
        return pairs
    return set(filter(truth.is_labelled, pairs))


def list_entities(links: Pairs, clusters: Clusters | None, pairs: ComparisonVectors) -> Clusters:
    """Return the clusters or, if there are none, the connected components of the links."""
    if clusters is not None:
        return clusters
    graph = build_graph(sort_links(links, pairs, np.ones(len(links))), None)
    return graph.clusters(graph.components())


def list_true_entities(truth: Truth) -> Clusters:
    """Return the truth's clusters, singletons too."""
    members: dict[Any, set[Any]] = {}
    for record, entity in (truth.entities or {}).items():
        members.setdefault(entity, set()).add(record)
    return list(members.values())


def count_overlap(cluster_ids: Ints, table: RecordTable) -> dict[tuple[str, ...], int]:
    """Count the entities by the exact set of files that they are in, most frequent first."""
    distinct_ids, clusters = factorize(cluster_ids)
    is_present = np.zeros((len(distinct_ids), len(table.sources)), bool)
    is_present[clusters, table.source_index] = True
    patterns = Counter(map(bytes, is_present))
    labels = [source.label for source in table.sources]
    return {tuple(compress(labels, pattern)): count for pattern, count in patterns.most_common()}


def tabulate_overlap(overlap: Mapping[tuple[str, ...], int]) -> dict[str, dict[str, int]]:
    """Return {file: {file: entities in both}}. The diagonal holds each file's entities."""
    labels = sorted({*files for files in overlap})
    table = {label: dict.fromkeys(labels, 0) for label in labels}
    for files, count in overlap.items():
        for first, second in product(files, repeat=2):
            table[first][second] += count
    return table
