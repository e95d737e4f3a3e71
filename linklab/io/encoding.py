"""Dictionary-encode the cells of a table in NumPy, with no Python object for any cell.

Each chunk of rows is encoded by itself, and then each column's dictionaries are merged.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Ints
from linklab.core.columns import SpelledColumn, merge_dictionaries
from linklab.core.hashing import Hashes, encode_hashes
from linklab.core.strings import PackedStrings, Ranges, concatenate_strings, pack_ranges
from linklab.execution import tasks
from linklab.io.layout import Batch

CHUNK_BYTES = 1 << 23
CLUSTER_TASKS = 8  # at a time, which bounds the memory; on one machine, one for each thread


class ColumnChunk(NamedTuple):
    """Row n holds values[codes[n]], whose hash is hashes[codes[n]]. Code 0 is the empty string."""

    values: PackedStrings
    hashes: Hashes
    codes: Ints


def encode_batches(
    batches: Iterable[Batch], width: int
) -> tuple[list[SpelledColumn], list[Sequence[int]]]:
    """Return each column of the batches, and each batch's line numbers."""
    lines: list[Sequence[int]] = []
    chunks = _join_batches(batches, lines)
    if len((first := next(chunks)).data) < CHUNK_BYTES:  # then there is no other
        return [SpelledColumn(c.values, c.codes) for c in _encode_chunk(width, first)], lines
    chunks = chain(iter([first]), chunks)
    del first
    task_count = CLUSTER_TASKS if tasks.get_cluster() else tasks.count_threads()
    handles = []  # on a cluster, the encoded chunks stay on the workers
    for group in batched(chunks, task_count, strict=False):
        handles += tasks.map_deferred(partial(_encode_chunk, width), group)
        del group
    columns = tasks.transpose(handles, width)
    del handles
    merged: list[SpelledColumn] = []
    while columns:  # a few at a time, so that later columns reuse the memory of their chunks
        merged += tasks.map_parallel(_merge_chunks, columns[: 2 * task_count])
        del columns[: 2 * task_count]
    return merged, lines


def _join_batches(batches: Iterable[Batch], lines: list[Sequence[int]]) -> Iterator[PackedStrings]:
    """Yield one or more chunks of cells, and append each batch's line numbers to `lines`."""
    pending, byte_count = [PackedStrings("")], 0
    for batch in batches:
        if byte_count >= CHUNK_BYTES:
            chunk, pending, byte_count = concatenate_strings(pending), [], 0
            yield chunk
            del chunk  # else it stays in memory while the next is read
        pending.append(batch.cells)
        lines.append(batch.lines)
        byte_count += len(batch.cells.data)
    yield concatenate_strings(pending)


def _encode_chunk(width: int, cells: PackedStrings) -> list[ColumnChunk]:
    """Encode each column of some rows."""
    chunks, empty = [], PackedStrings("\0").get_ranges()
    for number in range(width):
        buffer, starts, ends = cells.get_ranges(slice(number, None, width))
        ranges = Ranges(buffer, starts.copy(), ends)  # contiguous, for speed
        hashes = ranges.compute_hashes()
        rows, codes = encode_hashes(hashes)
        values = pack_ranges(empty, Ranges(buffer, ranges.starts.take(rows), ends.take(rows)))
        distinct_hashes = np.append(np.uint64(0), hashes.take(rows))
        chunks.append(ColumnChunk(values, distinct_hashes, _narrow_codes(codes, values)))
    return chunks


def _merge_chunks(chunks: Sequence[ColumnChunk]) -> SpelledColumn:
    values, new_codes = merge_dictionaries([c.values for c in chunks], [c.hashes for c in chunks])
    pairs = zip(new_codes, chunks, strict=True)
    codes = np.concatenate([_narrow_codes(new, values).take(chunk.codes) for new, chunk in pairs])
    return SpelledColumn(values, codes)


def _narrow_codes(codes: Ints, values: PackedStrings) -> Ints:
    """Return the codes in the smallest signed type that holds them."""
    return codes.astype(np.min_scalar_type(-len(values)), copy=False)
