"""Comparison vectors that stay on the workers of a cluster."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints
from linklab.core.columns import Column
from linklab.core.pairs import ComparisonVectors
from linklab.core.strings import pack_strings
from linklab.execution import tasks
from linklab.indexing.partitions import PartitionedPairs, Rows


class PartitionedVectors(ComparisonVectors):
    """A sim_vec_dict like any other. Reading `rows_a`, `rows_b` or `matrix` fetches all of it.

    `matrices` holds a handle to the similarities of each of the `partitions`.
    """

    def __init__(
        self,
        ids: tuple[list[str], list[str]],
        partitions: PartitionedPairs,
        matrices: Sequence[tasks.Handle],
        columns: Sequence[Column],
        shared_columns: tasks.Handle,
        jobs: int | None,
    ) -> None:
        self.ids_a, self.ids_b, self.one_file = *ids, ids[0] is ids[1]
        self.partitions, self.matrices, self.cluster = partitions, matrices, partitions.cluster
        self.columns, self.shared_columns, self.jobs = columns, shared_columns, jobs

    def __len__(self) -> int:
        return len(self.partitions)

    def __reduce__(self) -> tuple[Any, ...]:
        rows = self.rows_a, self.rows_b
        return ComparisonVectors, (self.ids_a, self.ids_b, *rows, self.matrix, self.columns)

    @property
    def rows_a(self) -> Ints:  # type: ignore[override]
        return self.partitions.rows[0]

    @property
    def rows_b(self) -> Ints:  # type: ignore[override]
        return self.partitions.rows[1]

    @cached_property
    def matrix(self) -> Floats:  # type: ignore[override]
        with tasks.use_cluster(self.cluster):
            matrix = np.asfortranarray(np.concatenate(tasks.fetch(self.matrices)))
        matrix.flags.writeable = False
        return matrix

    def get_rows(self, indices: Ints | Bools | slice) -> Rows:
        if isinstance(indices, slice) or "rows" in vars(self.partitions):
            return super().get_rows(indices)
        return self.partitions.get_rows(indices)

    def find_row_indices(self, rows_a: Ints, rows_b: Ints) -> Ints:
        if self.one_file:
            rows_a, rows_b = np.minimum(rows_a, rows_b), np.maximum(rows_a, rows_b)
        return self.partitions.find_indices(rows_a, rows_b)

    def list_partitions(self) -> list[tuple[int, tasks.Handle, tasks.Handle]]:
        offsets = self.partitions.offsets[:-1].tolist()
        return list(zip(offsets, self.partitions.handles, self.matrices, strict=True))

    def map_vectors[T](self, function: Callable[[ComparisonVectors], T]) -> list[T]:
        """Call a function on each partition, as a sim_vec_dict of its own."""
        ids = [self.ids_a] if self.one_file else [self.ids_a, self.ids_b]
        with tasks.use_cluster(self.cluster):
            shared_ids = tasks.map_deferred(list, map(pack_strings, ids))
        task = partial(_call_on_vectors, function, shared_ids, self.shared_columns)
        return self.partitions.map(task, self.matrices)


def _call_on_vectors[T](
    function: Callable[[ComparisonVectors], T],
    ids: list[list[str]],
    columns: Sequence[Column],
    rows: Rows,
    matrix: Floats,
) -> T:
    return function(ComparisonVectors(ids[0], ids[-1], *rows, matrix, columns))
