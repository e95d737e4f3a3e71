"""Values as sets of numbered tokens, and the overlap between them as a matrix product."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property, partial
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from linklab.core.arrays import (
    Floats,
    Ints,
    concatenate_ranges,
    count_unique,
    factorize,
    find_runs,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.columns import encode_values
from linklab.core.imports import defer_transitive_imports
from linklab.core.strings import PackedStrings, pack_strings
from linklab.similarity.token_table import Cells, TokenTable

DENSE_CELLS = 20_000_000  # the largest matrices worth filling with zeros
BATCH_VALUES, BATCH_TOKENS = 4000, 100_000  # at a time, so that arrays stay in the cache
BATCH_CELLS = 250_000  # of the table in which tokens are looked up
CODE_POINT_BITS = 21

type Values = Collection[str] | PackedStrings


class Tokens:
    """A sparse matrix with a row for each value, a column for each token, and their weights."""

    dtype: DTypeLike = np.float32  # of the weights

    def __init__(self, sizes: Ints, tokens: Ints) -> None:
        """Value n has the next sizes[n] tokens."""
        self.sizes, self.tokens = sizes, tokens
        self.starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self.width = int(tokens.max(initial=0)) + 1

    def read_rows(self, rows: Ints) -> tuple[Ints, Floats]:
        """Return the tokens of some rows, end to end, and their weights, which here are 1."""
        tokens = self.tokens.take(self.list_entries(rows))
        return tokens, np.ones(len(tokens), self.dtype)

    @cached_property
    def sparse(self) -> Any:
        """The same matrix for SciPy."""
        import scipy  # noqa: F401 - eagerly, because it sets up its shared libraries

        with defer_transitive_imports():  # else it imports all of NumPy, and pytest
            from scipy.sparse import csr_array

        shape = len(self.sizes), self.width
        weights = np.empty(len(self.tokens), self.dtype)
        for part in make_batches(self.sizes):
            entries = slice(self.starts[part.start], self.starts[part.stop])
            _, weights[entries] = self.read_rows(np.arange(part.start, part.stop))
        matrix = csr_array((weights, self.tokens, self.starts), shape=shape)
        return matrix if matrix.has_sorted_indices else matrix.sorted_indices()

    def list_entries(self, rows: Ints) -> Ints:
        """Return the indices into `tokens` of some rows, end to end."""
        return concatenate_ranges(self.starts.take(rows), self.sizes.take(rows))

    def score_table(self, rows_a: Ints, rows_b: Ints) -> Floats:
        """Return the overlap of every value in rows_a with every value in rows_b."""
        used, _ = factorize(self.tokens[self.list_entries(rows_a)])
        if len(used) * (len(rows_a) + len(rows_b)) > DENSE_CELLS:
            return (self.sparse[rows_a] @ self.sparse[rows_b].T).toarray()
        return self._densify(rows_a, used) @ self._densify(rows_b, used).T

    def score_pairs(self, rows_a: Ints, rows_b: Ints) -> Floats:
        """Return the overlap of each value in rows_a with the value beside it in rows_b.

        The longer values are stored in a table, in batches, and the shorter are looked up there.
        """
        is_longer = self.sizes.take(rows_a) >= self.sizes.take(rows_b)
        longer, shorter = np.where(is_longer, rows_a, rows_b), np.where(is_longer, rows_b, rows_a)
        nonempty = np.flatnonzero(self.sizes.take(shorter) > 0)
        longer, pairs = unpack_pairs(np.sort(pack_pairs(longer.take(nonempty), nonempty)))
        shorter, (starts, pair_counts) = shorter.take(pairs), find_runs(longer)
        distinct, ranks = longer.take(starts), np.repeat(np.arange(len(starts)), pair_counts)
        batch_rows = int((BATCH_CELLS * len(starts) / (self.sizes[distinct].sum() + 1)) ** 0.5) + 1
        table, overlap = TokenTable(self.width, self.dtype), np.zeros(len(rows_a))
        for part in make_batches(self.sizes.take(shorter), starts[::batch_rows]):
            rows = ranks[part] - ranks[part.start]
            stored = distinct[ranks[part.start] :][: rows[-1] + 1]
            table.store(*self._list_cells(np.arange(len(stored)), stored), len(stored))
            cells, products = self._list_cells(rows, shorter[part])
            products *= table.look_up(cells)
            sizes = self.sizes.take(shorter[part])
            overlap[pairs[part]] = np.add.reduceat(products, sizes.cumsum() - sizes)
        return overlap

    def _list_cells(self, table_rows: Ints, rows: Ints) -> tuple[Cells, Floats]:
        """Return the tokens of each of `rows` as cells of its table row, and their weights."""
        tokens, weights = self.read_rows(rows)
        return Cells(np.repeat(table_rows, self.sizes.take(rows)), tokens), weights

    def _densify(self, rows: Ints, used: Ints) -> Floats:
        """Return some rows in full, keeping only the columns of the used tokens."""
        column_of = np.full(self.width, len(used))  # the rest land in a column that is dropped
        column_of[used] = np.arange(len(used))
        cells, weights = self._list_cells(np.arange(len(rows)), rows)
        dense = np.zeros((len(rows), len(used) + 1), self.dtype)
        dense[cells.rows, column_of[cells.tokens]] = weights
        return dense[:, :-1]


def make_batches(sizes: Ints, starts: Iterable[int] = ()) -> list[slice]:
    """Cut items into slices whose sizes sum to about BATCH_TOKENS, and at each of `starts`."""
    totals = np.cumsum(sizes)
    cuts = np.searchsorted(totals, np.arange(BATCH_TOKENS, sizes.sum(), BATCH_TOKENS))
    bounds = sorted({0, *cuts.tolist(), *map(int, starts), len(sizes)})
    return [slice(start, end) for start, end in pairwise(bounds)]


class QgramCounts(NamedTuple):
    """The distinct q-grams of some values, by number. Value n has the next sizes[n] of them."""

    sizes: Ints
    grams: Ints
    counts: Ints


def count_qgrams(values: Values, q: int, *, padded: bool = False) -> QgramCounts:
    """Count the q-grams of each value. They are numbered in sorted order; q <= 3."""
    batches = _map_batches(partial(_count_exact_batch, q), values, padded)
    all_grams, _ = count_unique(np.concatenate([vocabulary for _, vocabulary in batches]))
    numberings = (np.searchsorted(all_grams, vocabulary) for _, vocabulary in batches)
    return _join_batches([counted for counted, _ in batches], numberings, len(all_grams))


def count_hashed_qgrams(values: Values, q: int, bits: int) -> QgramCounts:
    """Do the same for padded values and any q. Q-grams with the same hash share a number."""
    batches = _map_batches(partial(_count_hashed_batch, q, bits), values, padded=True)
    is_used = np.zeros(1 << bits, bool)
    for counted in batches:
        is_used[counted.grams.astype(np.intp)] = True
    used = np.flatnonzero(is_used)
    number_of = np.empty(len(is_used), np.int32)
    number_of[used] = np.arange(len(used))
    return _join_batches(batches, [number_of] * len(batches), len(used))


def _map_batches[T](function: Callable[[Ints, Ints], T], values: Values, padded: bool) -> list[T]:
    """Call function(code points, lengths) on at least one batch of values.

    Padding gives the first and last words edges like the rest.
    """
    strings = pack_strings(values)
    lengths = strings.lengths.astype(np.intp)
    if padded:
        lengths[lengths > 0] += 2

    def process_batch(part: slice) -> T:
        batch = strings.select(part)
        text = f" {'  '.join(filter(None, batch))} " if padded else "".join(batch)
        letters = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        return function(letters[: lengths[part].sum()], lengths[part])

    parts = make_batches(lengths, range(0, len(lengths), BATCH_VALUES))
    return list(map(process_batch, parts or [slice(0)]))


def _count_exact_batch(q: int, code_points: Ints, lengths: Ints) -> tuple[QgramCounts, Ints]:
    """Return counts in the batch's own numbering, and each number's code points, packed."""
    alphabet, letters = factorize(code_points)
    grams = letters
    for offset in range(1, q):
        grams = grams[:-1] * len(alphabet) + letters[offset:]
    distinct, grams = factorize(grams)
    vocabulary = np.zeros(len(distinct), np.int64)
    for offset in range(q):
        distinct, last_letters = np.divmod(distinct, len(alphabet))
        vocabulary |= alphabet[last_letters].astype(np.int64) << offset * CODE_POINT_BITS
    return _count_by_value(lengths, grams, q, len(vocabulary).bit_length()), vocabulary


def _count_hashed_batch(q: int, bits: int, code_points: Ints, lengths: Ints) -> QgramCounts:
    grams = np.zeros(max(len(code_points) - q + 1, 0), np.uint32)
    for offset in range(q):  # Knuth's multiplicative hash, whose top bits are well mixed
        grams += code_points.view(np.uint32)[offset:][: len(grams)]
        grams *= np.uint32(2654435761)
    return _count_by_value(lengths, grams >> (32 - bits), q, bits)


def _count_by_value(lengths: Ints, grams: Ints, q: int, bits: int) -> QgramCounts:
    """Count `grams`, which has a number below 2**bits at each position of the joined values."""
    dtype: Any = np.uint32 if len(lengths) << bits < 2**32 else np.uint64  # narrow keys sort faster
    bounds: Ints = np.arange(len(lengths) + 1, dtype=dtype) << dtype(bits)
    owners = np.repeat(bounds[:-1], lengths)
    is_inside = owners[: len(grams)] == owners[q - 1 :]  # not across the join of two values
    keys, counts = count_unique((owners[: len(grams)] | grams.astype(dtype))[is_inside])
    return QgramCounts(
        np.diff(np.searchsorted(keys, bounds)),
        (keys & dtype(2**bits - 1)).astype(np.min_scalar_type(2**bits - 1)),
        counts.astype(np.min_scalar_type(counts.max(initial=0))),
    )


def _join_batches(
    batches: list[QgramCounts], numberings: Iterable[Ints], gram_count: int
) -> QgramCounts:
    """Concatenate batches, each renumbered by its array, in the narrowest type that fits."""
    sizes, batch_grams, counts = zip(*batches, strict=True)
    grams, end = np.empty(sum(map(len, batch_grams)), np.min_scalar_type(gram_count)), 0
    for each, number_of in zip(batch_grams, numberings, strict=True):
        grams[end : (end := end + len(each))] = number_of.take(each)
    return QgramCounts(np.concatenate(sizes), grams, np.concatenate(counts))


def tokenize_bigrams(values: Values) -> Tokens:
    """Overlap is the number of shared bigrams."""
    sizes, grams, _ = count_qgrams(values, 2)
    return Tokens(sizes, grams.astype(np.int32))


def tokenize_letters(values: Values) -> Tokens:
    """Overlap is the number of shared letters: the first a and the second a are two tokens."""
    _, letters, counts = count_qgrams(values := pack_strings(values), 1)
    nth = concatenate_ranges(np.zeros(len(counts), int), counts.astype(int))
    _, tokens = factorize(nth * (int(letters.max(initial=0)) + 1) + np.repeat(letters, counts))
    return Tokens(values.lengths.astype(int), tokens)


def tokenize_items(values: Values) -> Tokens:
    """Overlap is the number of shared items, in lists of distinct items joined by |."""
    lists = [value.split("|") if value else [] for value in values]
    _, (items,) = encode_values(chain.from_iterable(lists))
    return Tokens(np.fromiter(map(len, lists), int), items)


class TfidfTokens(Tokens):
    """Unit vectors. The weights are computed when they are read, as they would triple the memory.

    weight = (1 + ln count) * (1 + ln((1 + values) / (1 + values that hold the q-gram))) / norm
    """

    dtype = np.float64

    def __init__(self, counted: QgramCounts, value_count: int) -> None:
        super().__init__(counted.sizes, counted.grams)
        frequencies = np.zeros(self.width, int)
        np.add.at(frequencies, self.tokens, 1)
        self.idf = 1 + np.log((1 + value_count) / (1 + frequencies))
        self.counts = counted.counts
        self.tf = 1 + np.log(np.arange(int(self.counts.max(initial=0)) + 1).clip(1))
        self.scales = np.ones(len(self.sizes))  # 1 / norm
        nonempty = np.flatnonzero(self.sizes)
        for part in make_batches(self.sizes[nonempty]):
            rows = nonempty[part]
            starts, squares = self.starts[rows] - self.starts[rows[0]], self.read_rows(rows)[1] ** 2
            self.scales[rows] = 1 / np.sqrt(np.add.reduceat(squares, starts))

    def read_rows(self, rows: Ints) -> tuple[Ints, Floats]:
        entries = self.list_entries(rows)
        tokens = self.tokens.take(entries).astype(np.intp)
        weights = self.tf.take(self.counts.take(entries))
        weights *= self.idf.take(tokens)
        weights *= np.repeat(self.scales.take(rows), self.sizes.take(rows))
        return tokens, weights


def compute_tfidf(values: Values, q: int, *, hashed: bool = False) -> Tokens:
    """Overlap is the cosine of q-gram vectors, in which rare q-grams weigh more.

    With `hashed` q may be over 3, but a few q-grams share a number.
    """
    strings = pack_strings(values)
    if hashed:
        counted = count_hashed_qgrams(strings, q, min(max(len(strings).bit_length() + 5, 19), 24))
    else:
        counted = count_qgrams(strings, q, padded=True)
    return TfidfTokens(counted, int(np.count_nonzero(strings.lengths)))
