"""Many strings in one buffer, with no Python object for any of them until it is read."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from linklab.core.arrays import Bools, Ints
from linklab.core.byte_ranges import (
    BLOCK_BYTES,
    SLICE_RANGES,
    Bytes,
    allocate_buffer,
    copy_ranges,
    hash_ranges,
    read_words,
)
from linklab.core.hashing import Hashes

MAX_CACHED_STRINGS = 1 << 16  # so few stay in the processor's cache as objects, once they are read


class PackedStrings:
    """A read-only sequence of strings. In `data`, which is UTF-8, a NUL ends each one.

    It is indexed like a NumPy array of objects: a number gives a string, and an array of indices,
    a mask or a slice gives an array.

    >>> names = pack_strings(["", "mira", "oren"])
    >>> names[1], names.lengths.tolist(), names.take([2, 2, 0]).tolist()
    ('mira', [0, 4, 4], ['oren', 'oren', ''])
    """

    def __init__(self, data: str | bytes | Bytes) -> None:
        if isinstance(data, str):
            data = data.encode(errors="surrogatepass")
        self.buffer = allocate_buffer(len(data))
        self.buffer[: len(data)] = np.frombuffer(data, np.uint8)

    @classmethod
    def from_buffer(cls, buffer: Bytes, offsets: Ints | None = None) -> PackedStrings:
        """Wrap a buffer from `allocate_buffer`, without copying it."""
        strings = cls.__new__(cls)
        strings.buffer = buffer
        if offsets is not None:
            strings.offsets = offsets
        return strings

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return PackedStrings, (self.data.tobytes(),)

    def __repr__(self) -> str:
        return f"pack_strings({self.tolist()})" if len(self) <= 20 else f"<{len(self):,} strings>"

    # Positions in bytes

    @property
    def data(self) -> Bytes:
        """The buffer without its padding."""
        return self.buffer[:-BLOCK_BYTES]

    @cached_property
    def offsets(self) -> Ints:
        """String n is data[offsets[n] : offsets[n + 1] - 1]."""
        ends = np.flatnonzero(self.data == 0)
        offsets = np.zeros(len(ends) + 1, _get_offset_type(len(self.buffer)))
        np.add(ends, 1, out=offsets[1:], casting="unsafe")
        return offsets

    def get_ranges(self, indices: Ints | slice = slice(None)) -> Ranges:
        """Return where some strings are in the buffer."""
        starts, next_starts = self.offsets[:-1][indices], self.offsets[1:][indices]
        return Ranges(self.buffer, starts, next_starts - 1)

    # Positions in characters

    @cached_property
    def is_ascii(self) -> bool:
        """Whether every character is one byte."""
        return bool(self.data.max(initial=0) < 128)

    @property
    def text(self) -> str:
        """The strings, each with the NUL that ends it."""
        return str(self.data.data, "utf-8", "surrogatepass")

    def get_code_points(self) -> Ints:
        """Return the characters of `text` as numbers."""
        if self.is_ascii:
            return self.data
        return np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")

    @cached_property
    def bounds(self) -> Ints:
        """String n is text[bounds[n] : bounds[n + 1] - 1]."""
        if self.is_ascii:
            return self.offsets
        continuations = np.flatnonzero(self.data & 0xC0 == 0x80)  # a character's later bytes
        return self.offsets - continuations.searchsorted(self.offsets).astype(self.offsets.dtype)

    @property
    def lengths(self) -> Ints:
        """The number of characters in each string."""
        return np.diff(self.bounds) - 1

    # Reading

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[str]:
        return iter(self.tolist())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.fromiter(self.tolist(), object, len(self)).astype(dtype or object, copy=False)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            index = range(len(self))[index]
            start, end = self.offsets.item(index), self.offsets.item(index + 1) - 1
            return str(self.buffer.data[start:end], "utf-8", "surrogatepass")
        if isinstance(index, slice):
            return self.take(np.arange(*index.indices(len(self))))
        index = np.asarray(index)
        return self.take(np.flatnonzero(index) if index.dtype == bool else index)

    def tolist(self) -> list[str]:
        """Return all the strings."""
        strings = self.text.split("\0")
        strings.pop()
        return strings

    @cached_property
    def _objects(self) -> NDArray[np.object_]:
        return np.asarray(self)

    def _is_cached(self, index_count: int) -> bool:
        """Test whether to read so many strings from `_objects`."""
        is_worthwhile = len(self) <= min(16 * index_count, MAX_CACHED_STRINGS)
        return is_worthwhile or "_objects" in vars(self)

    def take(self, indices: Any) -> NDArray[np.object_]:
        """Return some strings as an array of objects."""
        indices = np.asarray(indices, np.intp)
        if self._is_cached(indices.size):
            return self._objects.take(indices)
        if indices.size > len(self):
            return np.asarray(self).take(indices)
        return np.asarray(self.select(indices.ravel())).reshape(indices.shape)

    def decode(self, indices: Ints) -> list[str]:
        """Return some strings as a list."""
        if self._is_cached(len(indices)) or len(indices) > len(self):
            return self.take(indices).tolist()
        return self.select(indices).tolist()

    def select(self, indices: Ints | slice) -> PackedStrings:
        """Return some strings, still packed."""
        return pack_ranges(self.get_ranges(indices))

    # Searching and rewriting

    def compute_hashes(self) -> Hashes:
        """Return a hash of each string, which depends on nothing else. That of "" is 0."""
        return self.get_ranges().compute_hashes()

    def argsort(self) -> Ints:
        """Return the indices that sort the strings. UTF-8 bytes sort as their characters do."""
        buffer, starts, ends = self.get_ranges()
        if (ends - starts).max(initial=0) > BLOCK_BYTES:
            return np.array(sorted(range(len(self)), key=self.tolist().__getitem__))
        words = read_words(buffer, starts, ends - starts)
        return words.view(f"S{8 * words.shape[1]}").ravel().argsort(kind="stable")

    def mark_containing(self, byte_mask: Bools) -> Bools:
        """Mark the strings that have a marked byte, given a mask of `data`."""
        return np.logical_or.reduceat(byte_mask, self.offsets[:-1])

    def find_non_ascii(self) -> Ints:
        """Return the indices of the strings that are not ASCII."""
        return np.flatnonzero([] if self.is_ascii else self.mark_containing(self.data > 127))

    def find_members(self, collection: Collection[str]) -> Ints:
        """Return the indices of the strings that are in a set, or are keys of a dict."""
        is_possible = np.zeros(1 << 16, bool)
        is_possible[pack_strings(collection)._compute_signatures()] = True
        candidates = np.flatnonzero(is_possible.take(self._compute_signatures()))
        strings = self.select(candidates).tolist()
        return candidates[np.fromiter(map(collection.__contains__, strings), bool, len(strings))]

    def _compute_signatures(self) -> NDArray[np.uint16]:
        """Return a cheap 16-bit hash of each string's size, first byte and last byte."""
        _, starts, ends = self.get_ranges()
        first, last = self.data.take(starts), self.data.take(np.maximum(ends - 1, starts))
        return (ends - starts).astype(np.uint16) * 10_007 + first * np.uint16(256) + last

    def replace(self, indices: Ints, strings: Iterable[str]) -> PackedStrings:
        """Return a copy in which the string at each index is replaced."""
        if not len(indices):
            return self
        joined = concatenate_strings([self, pack_strings(strings)])
        buffer, starts, ends = joined.get_ranges()
        starts = starts.copy()
        starts[indices], ends[indices] = starts[len(self) :], ends[len(self) :]
        return pack_ranges(Ranges(buffer, starts[: len(self)], ends[: len(self)]))

    def map_slices(self, function: Callable[[PackedStrings], PackedStrings]) -> PackedStrings:
        """Apply a function to a few strings at a time, so that its temporary arrays stay small."""
        if len(self) <= SLICE_RANGES:
            return function(self)
        cuts = [*self.offsets[:-1:SLICE_RANGES].tolist(), len(self.data)]
        parts = (PackedStrings(self.data[start:end]) for start, end in pairwise(cuts))
        return concatenate_strings(list(map(function, parts)))

    def rewrite(self, indices: Ints, function: Callable[[str], str]) -> PackedStrings:
        """Return a copy in which a function has been applied to the string at each index."""
        return self.replace(indices, map(function, self.select(indices)))


class Ranges(NamedTuple):
    """Strings, or parts of them, by their positions: buffer[starts[n] : ends[n]]."""

    buffer: Bytes
    starts: Ints
    ends: Ints

    def compute_hashes(self) -> Hashes:
        """Return a hash of each range."""
        return hash_ranges(self.buffer, self.starts, self.ends - self.starts)

    def skip_leading(self, character: str) -> Ranges:
        """Return the ranges without the repeats of an ASCII character that start them."""
        starts = self.starts.copy()
        active = np.flatnonzero((self.buffer.take(starts) == ord(character)) & (starts < self.ends))
        while len(active):
            starts[active] = moved = starts.take(active) + 1
            active = active[
                (self.buffer.take(moved) == ord(character)) & (moved < self.ends[active])
            ]
        return self._replace(starts=starts)

    def find_byte(self, character: str, *, last: bool = False) -> Ints:
        """Return the position of an ASCII character in each range, or else the range's end."""
        positions = np.flatnonzero(self.buffer[:-BLOCK_BYTES] == ord(character))
        positions = np.concatenate([[-1], positions, [len(self.buffer)]])
        if last:
            found = positions.take(positions.searchsorted(self.ends) - 1)
            return np.where(found >= self.starts, found, self.ends)
        return np.minimum(positions.take(positions.searchsorted(self.starts)), self.ends)


def pack_strings(values: Iterable[str]) -> PackedStrings:
    """Return any strings in packed form. A NUL inside one becomes a space."""
    if isinstance(values, PackedStrings):
        return values
    strings = [*(values.tolist() if isinstance(values, np.ndarray) else values), ""]
    packed = PackedStrings("\0".join(strings))
    if len(packed) >= len(strings):
        return pack_strings(string.replace("\0", " ") for string in strings[:-1])
    return packed


def pack_ranges(*parts: Ranges) -> PackedStrings:
    """Copy out the ranges of one or more buffers, in order."""
    sizes = np.concatenate([ends - starts for _, starts, ends in parts])
    total = int(sizes.sum()) + len(sizes)
    offsets = np.zeros(len(sizes) + 1, _get_offset_type(total + BLOCK_BYTES))
    np.cumsum(sizes + 1, dtype=offsets.dtype, out=offsets[1:])
    target, first = allocate_buffer(total), 0
    for source, starts, _ in parts:
        part = slice(first, first := first + len(starts))
        copy_ranges(source, starts, sizes[part], target, offsets[part])
    target[offsets[1:] - np.intp(1)] = 0
    return PackedStrings.from_buffer(target, offsets)


def concatenate_strings(parts: Sequence[PackedStrings]) -> PackedStrings:
    """Return the strings of all the parts, in order."""
    if len(parts) == 1:
        return parts[0]
    buffer = np.concatenate([*(part.data for part in parts), allocate_buffer(0)])
    offsets, first = np.zeros(sum(map(len, parts)) + 1, _get_offset_type(len(buffer))), 0
    for part in parts:
        target = offsets[first + 1 : first + 1 + len(part)]
        np.add(part.offsets[1:], offsets[first], out=target, casting="unsafe")
        first += len(part)
    return PackedStrings.from_buffer(buffer, offsets)


def _get_offset_type(size: int) -> type[np.integer]:
    return np.int32 if size < 2**31 else np.int64
