"""Split a large graph of candidate pairs into partitions that are scored independently.

A pair's probability depends only on its connected component, and on rates that hold for the whole
population. A partition is a random sample of the components, large enough to estimate those rates
by itself. The partitions are the same on any number of threads or workers.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from linklab.core.arrays import Floats, Ints, factorize, label_components
from linklab.core.memory import release_freed_memory
from linklab.core.pairs import ComparisonVectors
from linklab.errors import UserError
from linklab.execution import tasks
from linklab.indexing.stacked import StackedRecords
from linklab.models.unsupervised.graph import CandidateGraph, Edges, Population, quantize

MIN_PARTITION_PAIRS = 100_000
MIN_PARTITIONS, MAX_PARTITIONS = 4, 64  # a graph that gives fewer is not split


class Partition:
    """Whole components, with this `proportion` of all the pairs.

    The first partition is the sample that the model is fitted to. It keeps its graph in `cache`.
    """

    def __init__(
        self, population: Population, pieces: Sequence[Edges], proportion: float, is_sample: bool
    ) -> None:
        self.population, self.pieces = population, pieces
        self.proportion, self.is_sample = proportion, is_sample
        self.cache: dict = {}

    def get_graph(self) -> CandidateGraph:
        """Return the pairs as a graph."""
        if (graph := self.cache.get("graph")) is None:
            edges = Edges(*(np.hstack(each) for each in zip(*self.pieces, strict=True)))
            graph = CandidateGraph(self.population, edges, self.proportion)
            if self.is_sample:
                self.cache["graph"] = graph
        return graph

    def has_pair(self, index: int) -> bool:
        """Say whether this holds the pair with an index in the ComparisonVectors."""
        return any((piece.indices == index).any() for piece in self.pieces)


def map_partitions[T](
    function: Callable[[Partition], T], pairs: ComparisonVectors, count: int | None = None
) -> list[T]:
    """Call a function on each partition, or on the first `count`, where the pairs are held."""
    with tasks.use_cluster(pairs.cluster), tasks.use_workers(pairs.jobs):
        return tasks.map_parallel(function, _get_partitions(pairs)[:count])


def get_local_partitions(pairs: ComparisonVectors) -> list[Partition]:
    """Return the partitions, on this machine."""
    if pairs.cluster and "_fetched_partitions" not in vars(pairs):
        vars(pairs)["_fetched_partitions"] = map_partitions(_drop_cache, pairs)
    with tasks.use_cluster(None), tasks.use_workers(pairs.jobs):
        return vars(pairs).get("_fetched_partitions") or _get_partitions(pairs)


def join_partitions(pairs: ComparisonVectors) -> Partition:
    """Return all the pairs as one partition, on this machine."""
    first, *others = partitions = get_local_partitions(pairs)
    if others and "_whole_partition" not in vars(pairs):
        pieces = [piece for partition in partitions for piece in partition.pieces]
        vars(pairs)["_whole_partition"] = Partition(first.population, pieces, 1, True)
    return vars(pairs).get("_whole_partition", first)


def _drop_cache(partition: Partition) -> Partition:
    return Partition(
        partition.population, partition.pieces, partition.proportion, partition.is_sample
    )


def _get_partitions(pairs: ComparisonVectors) -> list[tasks.Handle]:
    """Build the partitions once for fitting and scoring."""
    if "_partitions" not in vars(pairs):
        vars(pairs)["_partitions"] = _build_partitions(pairs)
    return vars(pairs)["_partitions"]


def _build_partitions(pairs: ComparisonVectors) -> list[tasks.Handle]:
    if not pairs.columns:
        raise UserError("This classifier needs the records: give it compareBlocks' result.")
    records = StackedRecords(pairs.ids_a, pairs.ids_b, pairs.columns)
    numbers = tasks.share(records.numbering.invert())
    read = partial(_read_edges, numbers, records.numbering.offset_b, records.column_order)
    parts = tasks.map_deferred(read, pairs.list_partitions())
    population = tasks.share(Population(records, pairs.context))
    partition_of, sizes = _assign_records(parts, len(records), len(pairs))
    pieces = [parts]
    if len(sizes) > 1:
        split = partial(_split_edges, tasks.share(partition_of), len(sizes))
        pieces = tasks.transpose(tasks.map_deferred(split, parts), len(sizes))
        del parts
        release_freed_memory()
    sample, *others = (
        Partition(population, each, size / len(pairs), number == 0)
        for number, (each, size) in enumerate(zip(pieces, sizes, strict=True))
    )
    return [tasks.share(sample), *others]  # so that a worker keeps the sample's cache


def _read_edges(
    numbers: Ints, offset_b: int, column_order: list[int], part: tuple[int, tuple, Floats]
) -> Edges:
    start, (rows_a, rows_b), matrix = part
    ends = numbers.take(rows_a), numbers.take(rows_b + offset_b)
    levels = np.array([quantize(matrix[:, column]) for column in column_order])
    return Edges(
        start + np.arange(len(rows_a), dtype=np.int32), np.minimum(*ends), np.maximum(*ends), levels
    )


def _assign_records(
    parts: Sequence[tasks.Handle], record_count: int, pair_count: int
) -> tuple[Ints, list[int]]:
    """Return each record's partition, and the number of pairs in each partition."""
    count = min(pair_count // MIN_PARTITION_PAIRS, MAX_PARTITIONS)
    if count >= MIN_PARTITIONS:
        members, roots, degrees = np.hstack(tasks.map_parallel(_find_forest, parts))
        labels = label_components(record_count, members, roots)
        sizes = np.bincount(labels[members], degrees, record_count)
        # One component must not make its partition unlike the others.
        count = min(count, int(pair_count / sizes.max() / 4))
    if count < MIN_PARTITIONS:
        return np.zeros(0, np.uint8), [pair_count]
    partition_of_label = np.random.default_rng(0).integers(count, size=record_count, dtype=np.uint8)
    totals = np.bincount(partition_of_label, sizes, count)
    return partition_of_label.take(labels), totals.astype(int).tolist()


def _find_forest(edges: Edges) -> Ints:
    """Return three rows: some records, one that each is connected to, and the pairs each starts."""
    members, ends = factorize(np.concatenate([edges.first, edges.second]))
    first, second = np.split(ends, 2)
    roots = members[label_components(len(members), first, second)]
    return np.array([members, roots, np.bincount(first, minlength=len(members))], np.int32)


def _split_edges(partition_of: Ints, count: int, edges: Edges) -> list[Edges]:
    partitions = partition_of.take(edges.first)
    order = np.argsort(partitions, kind="stable")
    groups = np.split(order, np.bincount(partitions, minlength=count).cumsum()[:-1])
    return [Edges(*(array.take(group, axis=-1) for array in edges)) for group in groups]
