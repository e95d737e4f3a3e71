"""Blockers that select pairs one by one: by shared keys, by nearest text, or by both."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from linklab import fast
from linklab.core.arrays import Bools, Ints
from linklab.core.types import RecDict
from linklab.errors import UserError
from linklab.execution import tasks
from linklab.indexing.candidates import PairBlocks
from linklab.indexing.partitions import PartitionedPairs, Rows
from linklab.indexing.shared_keys import find_key_pairs
from linklab.indexing.stacked import Numbering, StackedRecords
from linklab.similarity.encoding import read_columns
lazy from linklab.indexing.neighbours import find_neighbour_pairs

MAX_RECORDS = 100_000_000  # a vote holds each of its records in 27 bits
MAX_EXHAUSTIVE_PAIRS = 10_000  # so few are all compared
MIN_NEIGHBOURS, MAX_NEIGHBOURS, TOTAL_NEIGHBOURS = 3, 6, 150_000  # for each record; for all
MIN_TEXT_VARIETY = 0.05  # text with so few values, beside the most varied field, is a category

type BlockPair = tuple[PairBlocks, PairBlocks]


def find_hybrid_pairs(
    rec_a: RecDict,
    rec_b: RecDict,
    attr_list: Sequence[int],
    jobs: int | None = None,
    queries: Bools | None = None,
    *,
    use_neighbours: bool = True,
) -> BlockPair:
    """Return a block for each pair that shares rare keys or has near text.

    `queries` marks some records, A's in order of id and then B's. Pairs with none may be left out.
    """
    ids, records = _read_records(rec_a, rec_b, attr_list)
    if records.pair_count <= MAX_EXHAUSTIVE_PAIRS:
        grid = np.mgrid[: records.split or len(records), records.split : len(records)]
        return _make_blocks(ids, records, [grid.reshape(2, -1)])
    queries = None if queries is None else queries[records.numbering.input_rows]
    with tasks.use_workers(jobs):
        pairs = find_key_pairs(records, queries)
    # Exact duplicates are joined to their representative, whichever pairs a large block samples.
    copies = np.flatnonzero(~records.is_representative)
    pairs.append(np.array([copies, records.representatives[copies]]))
    variety = np.array([len(column.values) for column in records.columns]) * records.is_stable
    if use_neighbours and (variety * records.is_text).max() > MIN_TEXT_VARIETY * variety.max():
        columns = [records.columns[n] for n in np.flatnonzero(records.is_text | ~records.is_stable)]
        count = int(np.clip(TOTAL_NEIGHBOURS // len(records), MIN_NEIGHBOURS, MAX_NEIGHBOURS))
        close_count = max(count, min(3 * count, 2 * TOTAL_NEIGHBOURS // len(records)))
        extra = max(len(records.source_sizes) - 2, 0)
        counts = count + extra, close_count + extra
        pairs.append(np.array(find_neighbour_pairs(columns, records.split, *counts, queries)))
    return _make_blocks(ids, records, pairs)


def find_shared_key_pairs(
    rec_a: RecDict,
    rec_b: RecDict,
    attr_list: Sequence[int],
    jobs: int | None = None,
    queries: Bools | None = None,
) -> BlockPair:
    """Return a block for each pair that shares rare keys."""
    return find_hybrid_pairs(rec_a, rec_b, attr_list, jobs, queries, use_neighbours=False)


def find_nearest_pairs(
    rec_a: RecDict, rec_b: RecDict, attr_list: Sequence[int], *, keep: int = 10
) -> BlockPair:
    """Return a block for each record and each of its `keep` nearest, or more if they are close."""
    if keep < 1:
        raise UserError(f"keep must be at least 1; got {keep}.")
    ids, records = _read_records(rec_a, rec_b, attr_list)
    if not records.pair_count:
        return _make_blocks(ids, records, [np.empty((2, 0), int)])
    pairs = find_neighbour_pairs(records.columns, records.split, keep, 30 * keep)
    return _make_blocks(ids, records, [np.array(pairs)])


def _read_records(
    rec_a: RecDict, rec_b: RecDict, attr_list: Sequence[int]
) -> tuple[tuple[list[str], list[str]], StackedRecords]:
    if not len(attr_list):
        raise UserError("attr_list is empty. Give at least one column.")
    if (record_count := len(rec_a) + len(rec_b) * (rec_b is not rec_a)) > MAX_RECORDS:
        raise UserError(
            f"There are {record_count:,} records, and the limit for this blocker is "
            f"{MAX_RECORDS:,}. Split them, such as by region, and link each part."
        )
    schema = getattr(getattr(rec_a, "table", None), "schema", None)
    long_text = [n for n, f in enumerate(schema.fields if schema else ()) if f.data_type == "text"]
    comparisons = [(fast.text if n in long_text else fast.exact, n, n) for n in attr_list]
    ids_a, ids_b, columns = read_columns(comparisons, rec_a, rec_b)
    return (ids_a, ids_b), StackedRecords(ids_a, ids_b, columns)


def _make_blocks(
    ids: tuple[list[str], list[str]], records: StackedRecords, shards: Sequence[tasks.Handle]
) -> BlockPair:
    convert = partial(_convert_pairs, tasks.share(records.numbering), len(ids[0]))
    pairs = PartitionedPairs.from_unsorted(convert, shards, len(ids[0]), ids[0] is ids[1])
    return PairBlocks(ids[0], pairs, 0), PairBlocks(ids[1], pairs, 1)


def _convert_pairs(numbering: Numbering, size_a: int, shard: Ints) -> Rows:
    """Return the input rows of some pairs of records. With two files, both must be in a pair."""
    rows_a, rows_b = numbering.to_input_rows(*shard)
    is_valid = (rows_b >= 0) & (rows_a < size_a)
    return rows_a[is_valid], rows_b[is_valid]
