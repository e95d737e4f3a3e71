"""Blocking keys as arrays, with no string for a key until it is read.

Keys are matched by a 64-bit polynomial hash, because the hash of two values joined end to end
follows from the hash of each: hash(x + y) = hash(x) + BASE ** len(x) * hash(y), modulo 2 ** 64.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from linklab.core.arrays import Ints, make_slices
from linklab.core.columns import Strings, encode_hashes

type Hashes = NDArray[np.uint64]

BASE = np.uint64(0x9E3779B97F4A7C15)  # odd, so that no power of it is 0
HASHED_VALUES = 1 << 13  # at a time, so that their characters stay in the processor's cache


@dataclass(frozen=True, eq=False)
class BlockKeys(Sequence[Any]):
    """Key n is "".join(parts[codes[n]]), or in a union (passes[n], that). parts[0] is empty."""

    hashes: Hashes
    parts: Strings
    codes: Ints
    passes: Ints | None = None

    def __len__(self) -> int:
        return len(self.hashes)

    def __iter__(self) -> Iterator[Any]:
        texts = reduce(np.add, map(self.parts.take, self.codes.T)).tolist()
        return iter(texts) if self.passes is None else zip(self.passes.data, texts, strict=True)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int):
            text = "".join(map(self.parts.item, self.codes[index].tolist()))
            return text if self.passes is None else (self.passes.item(index), text)
        passes = None if self.passes is None else self.passes[index]
        return BlockKeys(self.hashes[index], self.parts, self.codes[index], passes)

    def find_texts(self, texts: Iterable[str]) -> Ints:
        """Return the indices of the keys that are among `texts`, in any pass."""
        hashes = self.hashes if self.passes is None else self.hashes - self.passes - np.uint64(1)
        return np.flatnonzero(np.isin(hashes, encode_keys(texts).hashes, kind="sort"))

    def encode(self) -> tuple[Ints, Ints]:
        """Return the first index of each distinct key, and each key's index among those."""
        return _encode(self.hashes)

    def find_indices(self, other: BlockKeys) -> Ints:
        """Return the index among these distinct keys of each key of `other`, or else -1."""
        if np.array_equal(self.hashes, other.hashes):
            return np.arange(len(self))
        indices = _encode(np.append(self.hashes, other.hashes))[1][len(self) :]
        return np.where(indices < len(self), indices, -1)


def _encode(hashes: Hashes) -> tuple[Ints, Ints]:
    first_indices, codes = encode_hashes(hashes + BASE // 3)  # it skips 0, the hash of ""
    return first_indices, codes - 1


def join_columns(columns: Iterable[tuple[Sequence[str], Ints]]) -> BlockKeys:
    """Return each row's key. A column is some values, and each row's index among them."""
    parts, part_codes = [""], []
    hashes: Any = np.uint64(0)
    scales: Any = np.uint64(1)
    for values, codes in columns:
        value_hashes, value_scales = _hash_values(values)
        hashes, scales = hashes + scales * value_hashes[codes], scales * value_scales[codes]
        part_codes.append(codes.astype(np.int32) + len(parts))
        parts += values
    return BlockKeys(hashes, np.array(parts, object), np.stack(part_codes).T)


def encode_keys(keys: Iterable[str]) -> BlockKeys:
    """Return any strings as BlockKeys."""
    if isinstance(keys, BlockKeys):
        return keys
    values = list(keys)
    return join_columns([(values, np.arange(len(values)))])


def concatenate_keys(key_lists: Sequence[BlockKeys], *, as_passes: bool = False) -> BlockKeys:
    """Return the keys of all the lists. With `as_passes`, each has the number of its list."""
    hashes = np.concatenate([keys.hashes for keys in key_lists])
    codes = np.zeros((len(hashes), max(keys.codes.shape[1] for keys in key_lists)), np.int32)
    start = part_count = 0
    for keys in key_lists:
        codes[start : start + len(keys), : keys.codes.shape[1]] = keys.codes + part_count
        start, part_count = start + len(keys), part_count + len(keys.parts)
    parts = np.concatenate([keys.parts for keys in key_lists])
    if not as_passes:
        return BlockKeys(hashes, parts, codes)
    passes = np.repeat(np.arange(len(key_lists), dtype=np.uint32), list(map(len, key_lists)))
    return BlockKeys(hashes + passes + np.uint64(1), parts, codes, passes)


def _hash_values(values: Sequence[str]) -> tuple[Hashes, Hashes]:
    """Return the sum of (code point n + 1) * BASE ** (n + 1) for each value, and BASE ** length."""
    lengths = np.fromiter(map(len, values), np.intp, len(values))
    powers: Any = BASE ** np.arange(lengths.max(initial=0) + 1, dtype=np.uint64)
    hashes = np.empty(len(values), np.uint64)
    for part in make_slices(len(values), HASHED_VALUES):
        text = "".join(values[part]).encode("utf-32-le", "surrogatepass")
        characters, ends = np.frombuffer(text, "<u4") + 1, np.cumsum(lengths[part])
        starts = ends - lengths[part]
        exponents = np.arange(1, len(characters) + 1) - np.repeat(starts, lengths[part])
        totals = np.append(np.uint64(0), np.cumsum(powers.take(exponents) * characters))
        hashes[part] = totals[ends] - totals[starts]
    return hashes, powers[lengths]
