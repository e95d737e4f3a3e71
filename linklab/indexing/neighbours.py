"""Blocking for text: each record's nearest records by TF-IDF, found through its rarest q-grams."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linklab.core.arrays import (
    Bools,
    Floats,
    Ints,
    concatenate_ranges,
    factorize,
    find_runs,
    make_slices,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.columns import Column, merge_dictionaries
from linklab.core.strings import PackedStrings, concatenate_strings, pack_strings
from linklab.execution.tasks import map_parallel
from linklab.preprocessing.text import normalize_texts
from linklab.similarity.tokens import Tokens, compute_tfidf, make_batches

MAX_LENGTH = 120  # characters of a value that are searched
MIN_POSTINGS = 100  # that one search may read, so that time grows linearly
TOTAL_POSTINGS = 4_000_000  # the searches of a smaller file share this many
BATCH_POSTINGS = 100_000  # read at a time, so that arrays stay in the processor's cache
TASK_BATCHES = 5
BATCH_RECORDS = 5000  # whose texts are Python objects at a time
DENSE_SPEEDUP = 8  # sorting a posting costs about as much as this many cells of a dense matrix
MIN_GROUPS = 128  # of columns, in `_bound_greatest`
CLOSE_COSINE = 0.3
MAX_DISTANCE = 2**16 - 1  # cosines are ranked as integers, from this for 0 to 0 for 1


def find_neighbour_pairs(
    columns: Sequence[Column],
    split: int,
    min_count: int,
    max_count: int,
    queries: Bools | None = None,
) -> tuple[Ints, Ints]:
    """Pair each record with its `min_count` nearest texts, or up to `max_count` that are close.

    Equal texts are searched once and represented by their first record, so that copies do not
    use up the neighbours. With `split`, neighbours are on the other side of that record number.
    With `queries`, a mask of records, only the pairs whose first record it marks are returned.
    """
    vectors, codes = _vectorize_records(columns)
    left, right = np.arange(split or len(codes)), np.arange(split, len(codes))
    itself = not split
    pairs = []
    for records, targets in [(left, right), (right, left)] if split else [(left, right)]:
        text_count = np.count_nonzero(np.bincount(codes[records]))
        max_postings = max(MIN_POSTINGS, TOTAL_POSTINGS // max(int(text_count), 1))
        records = records if queries is None else records[queries[records]]
        query_codes, query_indices = np.unique(codes[records], return_inverse=True)
        target_codes, first_targets = np.unique(codes[targets], return_index=True)
        owners, found = NeighbourSearch(
            vectors,
            *_index_targets(vectors, target_codes, max_postings),
            max_postings,
            min_count + itself,
            max_count + itself,
        ).find_nearest(query_codes)
        counts = np.bincount(np.searchsorted(query_codes, owners), minlength=len(query_codes))
        starts, counts = (counts.cumsum() - counts)[query_indices], counts[query_indices]
        neighbours = targets[first_targets[found[concatenate_ranges(starts, counts)]]]
        pairs.append([np.repeat(records, counts), neighbours])
    first, second = np.hstack(pairs)
    return first, second


def _vectorize_records(columns: Sequence[Column]) -> tuple[Tokens, Ints]:
    """Return the TF-IDF vector of each distinct text, and each record's row among them."""
    parts = make_slices(len(columns[0].codes_a) or 1, BATCH_RECORDS)
    texts = concatenate_strings([_join_prefixes(columns, part) for part in parts])
    values, (codes,) = merge_dictionaries([texts])
    q = max(4, len(str(len(codes))))  # among more records, fewer short q-grams are rare
    return compute_tfidf(values, q, hashed=True), codes


def _join_prefixes(columns: Sequence[Column], records: slice) -> PackedStrings:
    """Return the text of each record: the normalized prefixes of its values, joined."""
    fields = []
    for column in columns:
        codes, indices = factorize(column.codes_a[records])
        prefixes = normalize_texts(value[:MAX_LENGTH] for value in column.values.select(codes))
        fields.append(np.array(prefixes, object).take(indices))
    return pack_strings(" ".join(filter(None, row)) for row in zip(*fields, strict=True))


def _index_targets(vectors: Tokens, rows: Ints, max_postings: int) -> tuple[Tokens, Floats]:
    """Invert some rows: for each q-gram, indices into `rows`, and the weight of each of those.

    A q-gram that has more than `max_postings` gets none.
    """
    parts = make_batches(vectors.sizes[rows])
    counts = np.zeros(vectors.width, np.intp)
    for part in parts:
        np.add.at(counts, vectors.tokens.take(vectors.list_entries(rows[part])), 1)
    counts[counts > max_postings] = 0
    is_indexed, ends = counts > 0, counts.cumsum() - counts  # of each q-gram's postings so far
    targets, weights = np.empty(counts.sum(), np.int32), np.empty(counts.sum(), np.float32)
    for part in parts:
        grams, batch_weights = vectors.read_rows(rows[part])
        owners = np.repeat(np.arange(part.start, part.stop), vectors.sizes[rows[part]])
        kept = np.flatnonzero(is_indexed.take(grams))
        grams, order = unpack_pairs(np.sort(pack_pairs(grams.take(kept), kept)))
        starts, sizes = find_runs(grams)
        distinct = grams.take(starts).astype(np.intp)
        positions = concatenate_ranges(batch_starts := ends.take(distinct), sizes)
        targets[positions], weights[positions] = owners.take(order), batch_weights.take(order)
        ends[distinct] = batch_starts + sizes
    return Tokens(counts, targets), weights


@dataclass(frozen=True, eq=False)
class NeighbourSearch:
    """An inverted index, and the limits of each search in it."""

    vectors: Tokens
    index: Tokens  # for each q-gram, the targets that hold it
    index_weights: Floats
    max_postings: int
    min_count: int
    max_count: int

    @property
    def batch_size(self) -> int:
        """The number of queries that are searched together."""
        return min(BATCH_POSTINGS // self.max_postings + 1, 2**32 // self.index.width)

    def find_nearest(self, queries: Ints) -> Ints:
        """Return two rows: each of some rows of `vectors`, beside each of its nearest targets."""
        parts = make_slices(len(queries), TASK_BATCHES * self.batch_size)
        found = map_parallel(self._search_batches, [queries[part] for part in parts])
        return np.hstack([np.empty((2, 0), np.int32), *found])

    def _search_batches(self, queries: Ints) -> Ints:
        found = []
        for part in make_slices(len(queries), self.batch_size):
            rows, targets = self._select_greatest(*self._compute_cosines(queries[part]))
            found.append([queries[part][rows], targets])
        return np.hstack(found)

    def _select_rarest(self, queries: Ints) -> tuple[Ints, Ints, Floats]:
        """Keep the rarest q-grams of each query, as long as they have `max_postings` in all.

        Return each one's index in `queries`, its number and its weight.
        """
        grams, weights = self.vectors.read_rows(queries)
        costs = self.index.sizes.take(grams)
        indexed = np.flatnonzero(costs > 0)
        owners = np.repeat(np.arange(len(queries)), self.vectors.sizes[queries]).take(indexed)
        keys = owners * (self.max_postings + 1) + costs.take(indexed)
        order = np.sort(pack_pairs(keys, indexed)).astype(np.int32)
        costs = costs.take(order)
        totals, (starts, sizes) = costs.cumsum(), find_runs(owners)
        is_kept = totals - np.repeat(totals[starts] - costs[starts], sizes) <= self.max_postings
        kept = order[is_kept]
        return owners[is_kept], grams.take(kept), weights.take(kept).astype(np.float32)

    def _compute_cosines(self, queries: Ints) -> tuple[Ints, Ints, Floats]:
        """Return the row, column and value of the cells of queries @ index that could be kept."""
        owners, grams, weights = self._select_rarest(queries)
        width = self.index.width
        postings, sizes = self.index.list_entries(grams), self.index.sizes.take(grams)
        cells = np.repeat(owners * width, sizes)
        cells += self.index.tokens.take(postings)
        products = np.repeat(weights, sizes)
        products *= self.index_weights.take(postings)
        if width <= DENSE_SPEEDUP * self.max_postings:
            sums = np.zeros((len(queries), width), np.float32)
            np.add.at(sums.ravel(), cells, products)
            cells = np.flatnonzero(sums > _bound_greatest(sums, self.max_count)[:, None])
            cosines = sums.take(cells)
        else:
            cells, products = _sort_by_cell(cells, products)
            starts, _ = find_runs(cells)
            cells, cosines = cells.take(starts), np.add.reduceat(products, starts)
        rows = cells // width
        return rows, cells - rows * width, cosines

    def _select_greatest(self, rows: Ints, columns: Ints, cosines: Floats) -> tuple[Ints, Ints]:
        """Return each row's greatest cells. Ties go to the lesser column."""
        distances = ((1 - cosines.clip(0, 1)) * MAX_DISTANCE).astype(np.int32)
        keys = np.sort(pack_pairs(rows << 16 | distances, columns))
        starts, sizes = find_runs(rows)
        close_counts = np.add.reduceat(cosines >= CLOSE_COSINE, starts, dtype=int)
        counts = np.minimum(sizes, close_counts.clip(self.min_count, self.max_count))
        keys, columns = unpack_pairs(keys.take(concatenate_ranges(starts, counts)))
        return keys >> 16, columns


def _bound_greatest(cosines: Floats, count: int) -> Floats:
    """Return for each row a value below its `count` greatest cosines and their ties, or else 0.

    The maxima of groups of columns give it much faster than partitioning the whole row.
    """
    group_count = max(MIN_GROUPS, 2 * count)
    groups = cosines[:, : cosines.shape[1] // group_count * group_count]
    maxima = groups.reshape(len(cosines), -1, group_count).max(axis=1, initial=0)
    return (np.sort(maxima)[:, -count] - 2 / MAX_DISTANCE).clip(0)


def _sort_by_cell(cells: Ints, products: Floats) -> tuple[Ints, Floats]:
    """Sort cells below 2**32 with their float32 products, which is faster than argsort."""
    keys = np.sort(pack_pairs(cells, products.view(np.uint32)).view(np.uint64))
    return (keys >> 32).view(np.int64), keys.astype(np.uint32).view(np.float32)
