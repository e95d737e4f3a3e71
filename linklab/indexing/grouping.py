"""Group records by a key, computing the key once for each distinct value."""

from collections import defaultdict
from collections.abc import (
    Callable,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    Sequence,
)
from functools import cache
from itertools import chain, cycle, pairwise
from operator import call
from typing import Any

import numpy as np

from linklab.core.arrays import Ints, concatenate_ranges, factorize, pack_pairs, unpack_pairs
from linklab.core.columns import check_column, select_columns
from linklab.core.memory import pause_garbage_collection
from linklab.core.table import RecordView
from linklab.core.types import BlockDict, RecDict
from linklab.indexing.block_keys import BlockKeys, concatenate_keys, encode_keys, join_columns


class EncodedBlocks(MutableMapping[Any, list[str]]):
    """A block_dict held as arrays, until a block is first read or changed; then it is a dict.

    Block `block_keys[n]` holds the records `ids[row]` for the next `sizes[n]` of `rows`.
    """

    def __init__(self, block_keys: BlockKeys, sizes: Ints, rows: Ints, ids: list[str]) -> None:
        self.block_keys, self.sizes, self.rows, self.ids = block_keys, sizes, rows, ids
        self.decoded: dict[Any, list[str]] | None = None

    @pause_garbage_collection()
    def _decode(self) -> dict[Any, list[str]]:
        if self.decoded is None:
            members = list(map(self.ids.__getitem__, self.rows.data))
            bounds = pairwise([0, *np.cumsum(self.sizes).tolist()])
            blocks = (members[start:end] for start, end in bounds)
            self.decoded = dict(zip(self.block_keys, blocks, strict=True))
        return self.decoded

    def select(self, indices: Ints) -> tuple[Ints, Ints]:
        """Return the bounds and the rows of these blocks, end to end. Block -1 is empty."""
        sizes = np.append(self.sizes, 0)
        starts, sizes = (np.cumsum(sizes) - sizes)[indices], sizes[indices]
        return np.append(0, np.cumsum(sizes)), self.rows[concatenate_ranges(starts, sizes)]

    def select_containing(self, rec_ids: set[str]) -> EncodedBlocks:
        """Return only the blocks that hold any of these records."""
        is_selected = np.fromiter(map(rec_ids.__contains__, self.ids), bool, len(self.ids))
        positions = np.flatnonzero(is_selected[self.rows])
        indices = factorize(np.cumsum(self.sizes).searchsorted(positions, "right"))[0]
        rows = self.select(indices)[1]
        return EncodedBlocks(self.block_keys[indices], self.sizes[indices], rows, self.ids)

    def __len__(self) -> int:
        return len(self.block_keys if self.decoded is None else self.decoded)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.block_keys if self.decoded is None else self.decoded)

    def __getitem__(self, key: Any) -> list[str]:
        return (self.decoded or self._decode())[key]

    def __setitem__(self, key: Any, rec_ids: list[str]) -> None:
        self._decode()[key] = rec_ids

    def __delitem__(self, key: Any) -> None:
        del self._decode()[key]

    def items(self) -> Any:
        return self._decode().items()

    def values(self) -> Any:
        return self._decode().values()

    def __getattr__(self, name: str) -> Any:
        """Offer the rest of a dict's methods, such as `copy`."""
        if name.startswith("_") or not hasattr(dict, name):
            raise AttributeError(name)
        return getattr(self._decode(), name)

    def __repr__(self) -> str:
        return repr(self._decode())


def is_encoded(block_dict: BlockDict) -> bool:
    """Tell whether a block_dict is still held as arrays."""
    return isinstance(block_dict, EncodedBlocks) and block_dict.decoded is None


def encode_blocks(block_dict: Any) -> EncodedBlocks:
    """Return any block_dict whose keys are strings as arrays."""
    if is_encoded(block_dict):
        return block_dict
    sizes = np.fromiter(map(len, block_dict.values()), np.int64)
    ids = list(chain.from_iterable(block_dict.values()))
    return EncodedBlocks(encode_keys(block_dict), sizes, np.arange(len(ids)), ids)


@pause_garbage_collection()
def group_by_key(keyed_ids: Iterable[tuple[Hashable, str]]) -> dict[Any, list[str]]:
    """Gather (key, rec_id) items into {key: [rec_id, ...]}."""
    block_dict = defaultdict(list)
    for key, rec_id in keyed_ids:
        block_dict[key].append(rec_id)
    return dict(block_dict)


def group_by_values(
    rec_dict: RecDict, attr_list: Sequence[int], *encoders: Callable[[str], str]
) -> BlockDict:
    """Return {key: [rec_id, ...]}, where a key is the record's values, joined end to end.

    Give one function to encode the values of every column first, or one for each column.
    """
    if not isinstance(rec_dict, RecordView) or not np.ndim(attr_list) or not len(attr_list):
        records = select_columns(rec_dict, attr_list)
        cached = list(map(cache, encoders))
        return group_by_key(
            ("".join(map(call, cycle(cached), values) if cached else values), rec_id)
            for rec_id, values in records
        )
    columns = []
    for attr, encode in zip(attr_list, cycle(encoders or [None])):
        check_column(rec_dict, attr)
        values, codes = rec_dict.get_encoded(attr)
        used, codes = factorize(codes)
        parts = values.take(used).tolist()
        columns.append((list(map(encode, parts)) if encode else parts, codes))
    keys = join_columns(columns)
    first_rows, blocks = keys.encode()
    rows = unpack_pairs(np.sort(pack_pairs(blocks, np.arange(len(blocks)))))[1]
    return EncodedBlocks(keys[first_rows], np.bincount(blocks), rows, rec_dict.ids)


def merge_blocks(block_dict: Any, groups: Mapping[str, Sequence[str]]) -> BlockDict:
    """Return a block for each group of keys, which holds the records of those keys' blocks.

    >>> merge_blocks({"ann": ["a1"], "anna": ["a2", "a3"]}, {"ann": ["amy", "ann", "anna"]})
    {'ann': ['a1', 'a2', 'a3']}
    """
    blocks, members = encode_blocks(block_dict), encode_keys(chain.from_iterable(groups.values()))
    bounds, rows = blocks.select(blocks.block_keys.find_indices(members))
    sizes = np.diff(bounds[np.cumsum([0, *map(len, groups.values())])])
    merged = EncodedBlocks(encode_keys(groups), sizes, rows, blocks.ids)
    return merged if blocks is block_dict else merged.copy()


def merge_ranges(
    block_dict: BlockDict, keys: Sequence[str], centres: Ints, starts: Ints, stops: Ints
) -> BlockDict:
    """Merge the blocks of keys[start:stop], within its bounds, under each key keys[centre].

    >>> centres = np.array([0, 1])
    >>> merge_ranges({"a": ["b1"], "c": ["b2"]}, ["a", "b", "c"], centres, centres - 1, centres + 2)
    {'a': ['b1'], 'b': ['b1', 'b2']}
    """
    blocks, keys = encode_blocks(block_dict), encode_keys(keys)
    bounds, rows = blocks.select(blocks.block_keys.find_indices(keys))
    starts, stops = bounds.take(starts, mode="clip"), bounds.take(stops, mode="clip")
    rows = rows[concatenate_ranges(starts, stops - starts)]
    merged = EncodedBlocks(keys[centres], stops - starts, rows, blocks.ids)
    return merged if blocks is block_dict else merged.copy()


@pause_garbage_collection()
def join_passes(block_dicts: Sequence[Any]) -> BlockDict:
    """Return the blocks of all the passes, each under the key (pass number, its own key)."""
    if block_dicts and all(
        is_encoded(each) and each.ids is block_dicts[0].ids and each.block_keys.passes is None
        for each in block_dicts
    ):
        keys = concatenate_keys([each.block_keys for each in block_dicts], as_passes=True)
        sizes = np.concatenate([each.sizes for each in block_dicts])
        rows = np.concatenate([each.rows for each in block_dicts])
        return EncodedBlocks(keys, sizes, rows, block_dicts[0].ids)
    passes = enumerate(block_dicts)
    return {(number, key): rec_ids for number, each in passes for key, rec_ids in each.items()}
