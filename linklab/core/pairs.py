"""Millions of pairs in a few arrays, behaving like the course's dicts and sets."""

from bisect import bisect_left
from collections.abc import (
    Collection,
    ItemsView,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
    ValuesView,
)
from functools import cached_property
from itertools import chain, count, islice, repeat, starmap
from operator import lt
from typing import Any, NoReturn

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, make_slices, pack_pairs
from linklab.core.columns import Column, ReadOnlyList
from linklab.core.copy_on_write import get_contents
from linklab.core.display import PREVIEW_ROWS, format_table
from linklab.core.memory import pause_garbage_collection
from linklab.core.types import Pair, Pairs, ScoreDict, SimVecDict
from linklab.errors import UserError

PARTITION_PAIRS = 1 << 17
SEARCH_COST = 10  # of finding one id by bisection, against adding one to a dict
READ_AHEAD = range(32, 1024)  # pairs looked up in order before the next are fetched; maximum


class Vector(ReadOnlyList[float]):
    """One pair's similarities."""

    __slots__ = ()
    message = "This similarity vector is read-only. Change a copy: list(sim_vec)."


class PairMapping(Mapping[Pair, Any]):
    """What a dict offers beyond Mapping, and loops that look nothing up."""

    pairs: ComparisonVectors  # the keys
    _ahead: dict[Pair, Any] = {}  # replaced, never changed
    _next = _in_order = 0  # the index after the last one read; how many were read in order

    def iter_values(self, part: slice = slice(None)) -> Iterator[Any]:
        """Yield the values in the order of the keys."""
        raise NotImplementedError

    def get_value(self, index: int) -> Any:
        """Return one value."""
        raise NotImplementedError

    def __contains__(self, pair: object) -> bool:
        return self.pairs.find(pair) >= 0

    def __getitem__(self, pair: Pair) -> Any:
        if (value := self._ahead.get(pair)) is None and (value := self._search(pair)) is None:
            raise KeyError(pair)
        return value

    def get(self, pair: Pair, default: Any = None) -> Any:
        if (value := self._ahead.get(pair)) is None and (value := self._search(pair)) is None:
            return default
        return value

    def _search(self, pair: Pair) -> Any:
        """Search for a value. In a loop over the keys, fetch the coming ones too, in bulk."""
        if (index := self.pairs.find(pair)) < 0:
            return None
        self._in_order = self._in_order + 1 if 0 <= index - self._next <= 1 else 0
        self._next = index + 1
        if self._in_order >= READ_AHEAD.start:  # fetch no more than was used, so little is wasted
            part = slice(index, index + min(self._in_order, READ_AHEAD.stop))
            self._ahead = dict(
                zip(self.pairs.iter_pairs(part), self.iter_values(part), strict=True)
            )
            self._next, self._in_order = part.stop, self._in_order + len(self._ahead)
        return self.get_value(index)

    def __getstate__(self) -> dict[str, Any]:
        """Leave what speeds up searches out of copies and pickles."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def items(self) -> ItemsView[Pair, Any]:
        return _Items(self)

    def copy(self) -> dict[Pair, Any]:
        """Return a real dict, which may be changed."""
        with pause_garbage_collection():
            return dict(self.items())

    def __or__(self, other: Mapping[Pair, Any]) -> dict[Pair, Any]:
        return self.copy() | dict(other.items())

    def __ror__(self, other: Mapping[Pair, Any]) -> dict[Pair, Any]:
        return dict(other) | self.copy()

    def __ior__(self, other: Mapping[Pair, Any]) -> NoReturn:
        raise TypeError("This mapping is read-only. Change a copy: dict(sim_vec_dict).")

    def __repr__(self) -> str:
        return repr(self.copy()) if len(self) <= 20 else f"<{self._describe()}>"

    def _describe(self) -> str:
        names = ", ".join(self._list_column_names())
        return f"{type(self).__name__}: {len(self):,} pairs with {names}"

    def _list_column_names(self) -> list[str]:
        return ["score"]

    def _repr_html_(self) -> str:
        rows = [
            [*pair, *(f"{number:.3f}" for number in np.atleast_1d(value))]
            for pair, value in islice(self.items(), PREVIEW_ROWS)
        ]
        return format_table(self._describe(), ["id_a", "id_b", *self._list_column_names()], rows)


class _Values(ValuesView[Any]):
    _mapping: PairMapping

    def __iter__(self) -> Iterator[Any]:
        return self._mapping.iter_values()


class _Items(ItemsView[Pair, Any]):
    _mapping: PairMapping

    def __iter__(self) -> Iterator[tuple[Pair, Any]]:
        return zip(self._mapping, self._mapping.iter_values(), strict=True)


class ComparisonVectors(PairMapping):
    """A read-only {(id_a, id_b): [similarity, ...]}, in sorted order.

    Pair n is (ids_a[rows_a[n]], ids_b[rows_b[n]]), and its similarities are matrix[n].
    In one file, ids_a is ids_b and the lesser id comes first. `columns` holds the values that
    were compared, where they are known, and `jobs` the cores that further comparing may use.
    """

    cluster: Any = None  # the one that holds the pairs, if this machine does not
    context: Scores | None = None  # in an update, the earlier pairs that are not scored again

    def __init__(
        self,
        ids_a: list[str],
        ids_b: list[str],
        rows_a: Ints,
        rows_b: Ints,
        matrix: Floats,
        columns: Sequence[Column] = (),
        jobs: int | None = None,
    ) -> None:
        self.ids_a, self.ids_b, self.one_file = ids_a, ids_b, ids_a is ids_b
        self.rows_a, self.rows_b = rows_a, rows_b
        self.matrix, self.columns, self.jobs = matrix, columns, jobs
        matrix.flags.writeable = False

    def __len__(self) -> int:
        return len(self.rows_a)

    def __iter__(self) -> Iterator[Pair]:
        return self.iter_pairs(slice(None))

    def __reversed__(self) -> Iterator[Pair]:
        return self.iter_pairs(slice(None, None, -1))

    @property
    def pairs(self) -> ComparisonVectors:  # type: ignore[override]
        return self

    def keys(self) -> PairSet:  # type: ignore[override]
        return PairSet(self)

    def iter_values(self, part: slice = slice(None)) -> Iterator[Vector]:
        return map(Vector, zip(*(column.data for column in self.matrix[part].T), strict=True))

    def _list_column_names(self) -> list[str]:
        names = [column.name for column in self.columns]
        return names or [f"column {number}" for number in range(self.matrix.shape[1])]

    def get_value(self, index: int) -> Vector:
        return Vector(self.matrix[index].tolist())

    def iter_pairs(self, indices: Ints | Bools | slice) -> Iterator[Pair]:
        """Yield the pairs that a mask, a slice or an array of indices selects."""
        rows_a, rows_b = self.get_rows(indices)
        firsts = map(self.ids_a.__getitem__, rows_a.data)
        seconds = map(self.ids_b.__getitem__, rows_b.data)
        return zip(firsts, seconds, strict=True)

    def get_rows(self, indices: Ints | Bools | slice) -> tuple[Ints, Ints]:
        """Return the rows of some pairs. Unlike `rows_a`, it fetches no others from a cluster."""
        return self.rows_a[indices], self.rows_b[indices]

    def list_partitions(self) -> list[tuple[int, Any, Any]]:
        """Return (index of the first pair, (rows_a, rows_b), matrix) for consecutive parts."""
        parts = make_slices(len(self) or 1, PARTITION_PAIRS)
        return [(part.start, self.get_rows(part), self.matrix[part]) for part in parts]

    def to_set(self, mask: Bools) -> set[Pair]:
        """Return the masked pairs as a real set."""
        with pause_garbage_collection():
            return set(self.iter_pairs(mask))

    def find(self, pair: Any) -> int:
        """Return a pair's index, or -1."""
        row_of_a, row_of_b, starts, rows_b = self._lookup_tables
        try:
            id_a, id_b = pair
            row_a, row_b = row_of_a[id_a], row_of_b[id_b]
        except KeyError, TypeError, ValueError:
            return -1
        end = starts[row_a + 1]
        index = bisect_left(rows_b, row_b, starts[row_a], end)
        return index if index < end and rows_b[index] == row_b else -1

    def find_indices(self, pairs: Collection[Pair]) -> Ints:
        """Return each pair's index, or -1; in one file, in either order."""
        return self.find_row_indices(*self.find_rows(pairs))

    def find_rows(self, pairs: Collection[Pair]) -> tuple[Ints, Ints]:
        """Return the two rows of each pair of ids; -1 for an id that is unknown."""
        view: Any = get_contents(pairs)
        if hasattr(view, "get_rows") and (view.ids_a, view.ids_b) == (self.ids_a, self.ids_b):
            return view.get_rows()
        ids = list(chain.from_iterable(pairs))
        if SEARCH_COST * len(ids) < len(self.ids_a) and set(map(type, ids)) <= {
            type(self.ids_a[0])
        }:
            return _search_ids(self.ids_a, ids[::2]), _search_ids(self.ids_b, ids[1::2])
        row_of_a, row_of_b = self._row_indexes
        rows_a = np.fromiter(map(row_of_a.get, ids[::2], repeat(-1)), np.int32)
        return rows_a, np.fromiter(map(row_of_b.get, ids[1::2], repeat(-1)), np.int32)

    def find_row_indices(self, rows_a: Ints, rows_b: Ints) -> Ints:
        """Return the index of each pair of rows, or -1."""
        if not self:
            return np.full(len(rows_a), -1)
        if self.one_file:
            rows_a, rows_b = np.minimum(rows_a, rows_b), np.maximum(rows_a, rows_b)
        keys, queries = pack_pairs(self.rows_a, self.rows_b), pack_pairs(rows_a, rows_b)
        order = np.argsort(queries)  # searching in order is several times quicker
        indices = np.empty(len(order), np.intp)
        indices[order] = np.searchsorted(keys, queries[order]).clip(max=len(keys) - 1)
        return np.where(keys[indices] == queries, indices, -1)

    def mask_pairs(self, pairs: Iterable[Pair]) -> Bools:
        """Mark which of our pairs are among the given ones; in one file, in either order."""
        pairs = get_contents(pairs)
        if isinstance(pairs, PairSet) and pairs.pairs is self and pairs.mask is not None:
            return pairs.mask
        indices = self.find_indices(pairs if isinstance(pairs, Collection) else list(pairs))
        mask = np.zeros(len(self), bool)
        mask[indices[indices >= 0]] = True
        return mask

    @cached_property
    def _lookup_tables(self) -> tuple[dict[str, int], dict[str, int], list[int], memoryview]:
        """Each id's row, the index where each row of A starts, and rows_b as Python's ints."""
        rows = np.arange(len(self.ids_a) + 1, dtype=self.rows_a.dtype)
        return *self._row_indexes, np.searchsorted(self.rows_a, rows).tolist(), self.rows_b.data

    @cached_property
    def _row_indexes(self) -> tuple[dict[str, int], dict[str, int]]:
        row_of_a = index_ids(self.ids_a)
        return row_of_a, row_of_a if self.one_file else index_ids(self.ids_b)


class Scores(PairMapping):
    """A read-only {(id_a, id_b): score}; `array` holds the scores in the order of `pairs`."""

    def __init__(self, pairs: ComparisonVectors, array: Floats) -> None:
        self.pairs, self.array, self.one_file = pairs, np.asarray(array, float), pairs.one_file

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)

    def select(self, indices: Ints) -> Scores:
        """Return the scores at some ascending indices, without their similarities."""
        pairs, array = self.pairs, self.array[indices]
        rows = pairs.get_rows(indices)
        return Scores(ComparisonVectors(pairs.ids_a, pairs.ids_b, *rows, array[:, None]), array)

    def iter_values(self, part: slice = slice(None)) -> Iterator[float]:
        return iter(self.array[part].data)

    def get_value(self, index: int) -> float:
        return self.array.item(index)


class PairSet(Set[Pair]):
    """A read-only set of all the pairs of a ComparisonVectors, or of those that `mask` selects."""

    def __init__(self, pairs: ComparisonVectors, mask: Bools | None = None) -> None:
        self.pairs, self.mask, self.one_file = pairs, mask, pairs.one_file
        self.ids_a, self.ids_b = pairs.ids_a, pairs.ids_b
        self._length = len(pairs) if mask is None else int(np.count_nonzero(mask))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Pair]:
        return self.pairs.iter_pairs(slice(None) if self.mask is None else self.mask)

    def get_rows(self) -> tuple[Ints, Ints]:
        """Return each pair's index in ids_a and in ids_b."""
        selection = slice(None) if self.mask is None else self.mask
        return self.pairs.get_rows(selection)

    def __contains__(self, pair: object) -> bool:
        index = self.pairs.find(pair)
        return index >= 0 and (self.mask is None or self.mask.item(index))

    def __getattr__(self, name: str) -> Any:
        """Offer the named methods of a set that change nothing, such as `union`."""
        if name.startswith("_") or not hasattr(frozenset, name):
            raise AttributeError(f"This set is read-only and has no {name!r}. Use set(...) first.")
        return getattr(set(self), name)

    def intersection(self, *others: Iterable[Pair]) -> set[Pair]:
        """Return the pairs that are also in all the others, without iterating over this set."""
        return set(filter(self.__contains__, others[0] if others else self)).intersection(
            *others[1:]
        )

    @classmethod
    def _from_iterable(cls, pairs: Iterable[Any]) -> set[Any]:
        return set(pairs)

    def __repr__(self) -> str:
        return repr(set(self)) if len(self) <= 20 else f"<set of {len(self):,} pairs>"


def index_ids(ids: Iterable[str]) -> dict[str, int]:
    """Return {id: its index among the ids}."""
    return dict(zip(ids, count()))


def _search_ids(sorted_ids: list[str], ids: list[str]) -> Ints:
    """Return the index of each id, or -1."""
    rows = (bisect_left(sorted_ids, each) for each in ids)
    found = (
        row if sorted_ids[row : row + 1] == [each] else -1
        for row, each in zip(rows, ids, strict=True)
    )
    return np.fromiter(found, np.int32, len(ids))


def as_vectors(sim_vec_dict: SimVecDict) -> ComparisonVectors:
    """Return any {pair: [similarity, ...]} as arrays, checking its numbers."""
    if isinstance(sim_vec_dict, ComparisonVectors):
        return sim_vec_dict
    lengths = set(map(len, sim_vec_dict.values())) or {1}
    if len(lengths) > 1 or 0 in lengths:
        raise UserError(f"Similarity vectors need one length above 0, not {sorted(lengths)}.")
    matrix = np.array(list(sim_vec_dict.values()), float).reshape(-1, lengths.pop())
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        pair = list(sim_vec_dict)[finite.argmin()]
        raise UserError(f"The pair {pair} has a similarity that is NaN or infinite. Use 0 to 1.")
    (ids_a, rows_a), (ids_b, rows_b) = (_index_side(sim_vec_dict, side) for side in (0, 1))
    order = np.argsort(pack_pairs(rows_a, rows_b))
    return ComparisonVectors(ids_a, ids_b, rows_a[order], rows_b[order], matrix[order])


def _index_side(pairs: Collection[Pair], side: int) -> tuple[list[str], Ints]:
    """Return the sorted ids on one side of the pairs, and each pair's row among them."""
    each = [pair[side] for pair in pairs]
    ids = sorted(set(each))
    return ids, np.fromiter(map(index_ids(ids).__getitem__, each), np.int32, len(each))


def as_scores(score_dict: ScoreDict) -> Scores:
    """Return any {pair: score} as arrays."""
    if isinstance(score_dict, Scores):
        return score_dict
    pairs = as_vectors({pair: (score,) for pair, score in score_dict.items()})
    return Scores(pairs, pairs.matrix[:, 0])


def order_pairs(pairs: Iterable[Pair]) -> set[Pair]:
    """Return pairs from one file, each once with its lesser id first, and no self-pairs."""
    return {(a, b) if a < b else (b, a) for a, b in pairs if a != b}


def align_pair_order(pairs: Iterable[Pair], like: object) -> Pairs:
    """Return the pairs as a set; lesser id first if `like` holds pairs from one file."""
    pairs = pairs if isinstance(pairs, Set) else set(pairs)
    if getattr(like, "one_file", False) and not all(starmap(lt, pairs)):
        return order_pairs(pairs)
    return pairs


def count_all_pairs(pairs: ComparisonVectors) -> int:
    """Count the pairs of records that there are without blocking."""
    size_a, size_b = len(pairs.ids_a), len(pairs.ids_b)
    return size_a * (size_a - 1) // 2 if pairs.one_file else size_a * size_b


def count_shared(pairs: Iterable[Pair], true_match_set: Pairs) -> int:
    """Count the true matches among the pairs, without walking millions of pairs."""
    pairs = pairs.keys() if isinstance(pairs, ComparisonVectors) else get_contents(pairs)
    if isinstance(pairs, PairSet):
        true = pairs.pairs.mask_pairs(true_match_set)
        return int(np.count_nonzero(true if pairs.mask is None else true & pairs.mask))
    truth = true_match_set if isinstance(true_match_set, set) else set(true_match_set)
    if isinstance(pairs, Set) and len(pairs) > 4 * len(truth):  # a view may be huge
        return sum(map(pairs.__contains__, truth))
    return len(truth.intersection(pairs))
