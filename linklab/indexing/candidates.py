"""From blocks to candidate pairs: count them first, then build each one once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from heapq import nlargest
from itertools import chain, compress
from typing import Any

import numpy as np

from linklab.core.arrays import (
    Ints,
    concatenate_ranges,
    make_slices,
    pack_pairs,
    unpack_pairs,
)
from linklab.core.pairs import index_ids
from linklab.core.types import BlockDict
from linklab.errors import UserError
from linklab.execution import tasks
from linklab.indexing.grouping import is_encoded
from linklab.indexing.partitions import PartitionedPairs, Rows, count_partitions, deduplicate_pairs

MAX_PAIRS = 100_000_000  # two 10,000-record files with no blocking; 5.6 GB for six attributes
MIN_COPIED_LENGTH = 200  # longer slices are copied faster one by one than through their indices

type Plan = tuple[Ints, Ints, Ints]  # rows of A in order, and the start and length of their slices


class PairBlocks(Mapping[int, list[str]]):
    """One file's blocks when pairs were selected one by one: block n holds pair n's record."""

    def __init__(self, ids: list[str], pairs: PartitionedPairs, side: int) -> None:
        self.ids, self.pairs, self.side = ids, pairs, side

    @property
    def rows(self) -> Ints:
        """The row of each pair's record."""
        return self.pairs.rows[self.side]

    def __len__(self) -> int:
        return len(self.pairs)

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __getitem__(self, key: int) -> list[str]:
        if not isinstance(key, int) or not 0 <= key < len(self):
            raise KeyError(key)
        return [self.ids[self.rows[key]]]


class Blocks:
    """The blocks that two block dicts share, and their sizes. No pair is built to count them."""

    def __init__(self, blocks_a: BlockDict, blocks_b: BlockDict, one_file: bool) -> None:
        self.blocks_a: Any = blocks_a
        self.blocks_b: Any = blocks_b
        self.one_file, self.is_encoded = one_file, is_encoded(blocks_a) and is_encoded(blocks_b)
        self.is_pairwise = isinstance(blocks_a, PairBlocks) and isinstance(blocks_b, PairBlocks)

    @cached_property
    def _shared(self) -> tuple[Sequence[Any], Any, Any]:
        """The keys that both sides have, and their blocks on each side: lists, or else numbers."""
        blocks_a, blocks_b = self.blocks_a, self.blocks_b
        if self.is_encoded:
            numbers_b = blocks_b.block_keys.find_indices(blocks_a.block_keys)
            numbers_a = np.flatnonzero(numbers_b >= 0)
            return blocks_a.block_keys[numbers_a], numbers_a, numbers_b[numbers_a]
        in_b = list(map(blocks_b.get, blocks_a))
        found = [block is not None for block in in_b]
        keys, in_a = compress(blocks_a, found), compress(blocks_a.values(), found)
        return list(keys), list(in_a), list(compress(in_b, found))

    @property
    def keys(self) -> Sequence[Any]:
        """The keys that both sides have."""
        return range(len(self.blocks_a)) if self.is_pairwise else self._shared[0]

    @cached_property
    def sizes(self) -> list[Ints]:
        """The number of records in each shared block: in A, and in B."""
        if self.is_pairwise:
            return [get_block_sizes(self.blocks_a)] * 2
        if self.is_encoded:
            return [self.blocks_a.sizes[self._shared[1]], self.blocks_b.sizes[self._shared[2]]]
        return [np.fromiter(map(len, blocks), np.int64) for blocks in self._shared[1:]]

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether both sides are the same blocks of the same file."""
        blocks_a, blocks_b = self.blocks_a, self.blocks_b
        if self.one_file and self.is_encoded:
            has_same_rows = np.array_equal(blocks_a.rows, blocks_b.rows)
            has_same_keys = np.array_equal(blocks_a.block_keys.hashes, blocks_b.block_keys.hashes)
            return (
                has_same_rows and has_same_keys and np.array_equal(blocks_a.sizes, blocks_b.sizes)
            )
        return self.one_file and not self.is_pairwise and blocks_a == blocks_b

    @cached_property
    def pair_counts(self) -> Ints:
        """The pairs in each shared block. A pair that shares two blocks counts in both."""
        sizes_a, sizes_b = self.sizes
        if self.is_pairwise:
            return sizes_a
        if self.is_symmetric:
            return sizes_a * (sizes_a - 1) // 2
        return sizes_a * sizes_b

    def describe_largest(self, number: int = 3) -> str:
        """Name the blocks with the most pairs."""
        counts = self.pair_counts
        indices = np.flatnonzero(counts >= max(np.sort(counts)[-number:][0], 1)).tolist()
        top = nlargest(number, ((counts.item(index), repr(self.keys[index])) for index in indices))
        return ", ".join(f"{key} ({format_count(pairs, 'pair')})" for pairs, key in top)

    def check_size(self) -> None:
        """Reject more pairs than the limit."""
        if (total := int(self.pair_counts.sum())) > MAX_PAIRS:
            raise UserError(
                f"These blocks hold {total:,} pairs, and the limit is {MAX_PAIRS:,}. The largest: "
                f"{self.describe_largest()}. Block on more columns, or on more varied ones."
            )

    def build(self, ids_a: list[str], ids_b: list[str]) -> tuple[Ints, Ints]:
        """Return each candidate pair once, as sorted rows of the two lists of ids."""
        self.check_size()
        if pairs := self._get_selected_pairs(ids_a, ids_b):
            return pairs.rows
        members_b, (members_a, starts, partner_counts) = self._plan_pairs(ids_a, ids_b)
        rows = _expand_pairs(members_b, (members_a, starts, partner_counts))
        if not self.one_file and _are_sorted(members_a, members_b, self.sizes[1]):
            return rows
        return deduplicate_pairs(*rows, self.one_file)

    def partition(self, ids_a: list[str], ids_b: list[str]) -> PartitionedPairs:
        """Do the same in partitions, which the workers of a cluster build and keep."""
        self.check_size()
        pairs = self._get_selected_pairs(ids_a, ids_b)
        if pairs and pairs.cluster is tasks.get_cluster():
            return pairs
        members_b, plan = self._plan_pairs(ids_a, ids_b)
        totals = np.cumsum(plan[2])
        total = int(totals[-1]) if len(totals) else 0
        bounds = np.searchsorted(totals, np.linspace(0, total, count_partitions(total) + 1)[1:-1])
        parts = list(zip(*(np.split(each, bounds) for each in plan), strict=True))
        expand = partial(_expand_pairs, tasks.share(members_b))
        return PartitionedPairs.from_unsorted(expand, parts, len(ids_a), self.one_file)

    def _get_selected_pairs(self, ids_a: list[str], ids_b: list[str]) -> PartitionedPairs | None:
        """Return the pairs that one blocker selected for these ids, if that is what blocks hold."""
        a, b = self.blocks_a, self.blocks_b
        is_whole = self.is_pairwise and a.pairs is b.pairs and (a.side, b.side) == (0, 1)
        is_same = (
            is_whole and (a.ids is b.ids) == self.one_file and (a.ids, b.ids) == (ids_a, ids_b)
        )
        return a.pairs if is_same else None

    def _plan_pairs(self, ids_a: list[str], ids_b: list[str]) -> tuple[Ints, Plan]:
        """Return B's members of the blocks, and each of A's with the slice of those it meets."""
        sizes_a, sizes_b = self.sizes
        members_a = self.list_members(0, ids_a)
        members_b = (
            members_a if self.is_symmetric and ids_b is ids_a else self.list_members(1, ids_b)
        )
        # Each member of a block in A meets that block's whole slice of members in B.
        partner_counts = np.repeat(sizes_b, sizes_a)
        starts = np.repeat(np.cumsum(sizes_b) - sizes_b, sizes_a)
        if self.is_symmetric:  # or, in one file, only the members after itself
            after = np.arange(1, len(members_a) + 1)
            starts, partner_counts = after, starts + partner_counts - after
        order = np.argsort(members_a, kind="stable")
        return members_b, (members_a[order], starts[order], partner_counts[order])

    def list_members(self, side: int, ids: list[str]) -> Ints:
        """Return the rows in the shared blocks of A (side 0) or B, block after block."""
        blocks, sizes = (self.blocks_a, self.blocks_b)[side], self.sizes[side]
        if self.is_pairwise and isinstance(blocks, PairBlocks) and blocks.ids == ids:
            return blocks.rows
        if self.is_encoded:
            starts = (np.cumsum(blocks.sizes) - blocks.sizes)[self._shared[1 + side]]
            rows = blocks.rows[concatenate_ranges(starts, sizes)]
            if blocks.ids == ids:
                return rows
            members: Iterable[str] = map(blocks.ids.__getitem__, rows.data)
        else:
            members = chain.from_iterable(self._shared[1 + side])
        try:
            rows = np.fromiter(map(index_ids(ids).__getitem__, members), np.int32)
        except KeyError as error:
            raise UserError(
                f"A block holds the id {error}, which is not among that file's records. "
                "Check the order of the arguments, and that blocks hold ids."
            ) from None
        return unpack_pairs(np.sort(pack_pairs(np.repeat(np.arange(len(sizes)), sizes), rows)))[1]


def _expand_pairs(members_b: Ints, plan: Plan) -> Rows:
    members_a, starts, partner_counts = plan
    rows_a = np.repeat(members_a, partner_counts)
    return rows_a, _concatenate_slices(members_b, starts, partner_counts)


def _concatenate_slices(members: Ints, starts: Ints, lengths: Ints) -> Ints:
    """Return members[start : start + length] for each, end to end, with little memory to spare."""
    if lengths.sum() > MIN_COPIED_LENGTH * len(lengths):
        slices = zip(starts.tolist(), lengths.tolist(), strict=True)
        return np.concatenate([members[start : start + length] for start, length in slices])
    result, done = np.empty(lengths.sum(), members.dtype), 0
    for part in make_slices(len(starts), 2**16 * len(starts) // (len(result) + 1) + 1):
        indices = concatenate_ranges(starts[part], lengths[part])
        result[done : done + len(indices)] = members.take(indices)
        done += len(indices)
    return result


def _are_sorted(rows_a: Ints, members_b: Ints, sizes_b: Ints) -> bool:
    """Say whether pairs come out sorted and distinct: no row twice in A, or in a block of B."""
    in_blocks = pack_pairs(np.repeat(np.arange(len(sizes_b)), sizes_b), members_b)
    return bool(np.diff(rows_a).all() and (np.diff(in_blocks) > 0).all())


def format_count(number: int, noun: str) -> str:
    """Return "1 pair" or "2,000 pairs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def get_block_sizes(blocks: Any) -> Ints:
    """Return the number of records in each block."""
    if is_encoded(blocks):
        return blocks.sizes
    if isinstance(blocks, PairBlocks):
        return np.broadcast_to(np.int64(1), len(blocks))
    return np.fromiter(map(len, blocks.values()), np.int64)
