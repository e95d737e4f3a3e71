"""Tell values apart by their 64-bit hashes.

Among a million distinct values, the probability that any two share a hash is 3 in 100 million.
"""

import numpy as np
lazy from numpy.typing import NDArray

from linklab.core.arrays import Ints

type Hashes = NDArray[np.uint64]

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 / the golden ratio


def mix_bits(words: Hashes) -> Hashes:
    """Scramble 64-bit words in place. No two give the same result, and 0 stays 0."""
    shifted = np.empty_like(words)
    for _ in range(2):
        words *= MULTIPLIER
        words ^= np.right_shift(words, np.uint64(32), out=shifted)
    return words


def find_first_occurrences(hashes: Hashes) -> Ints:
    """Return, for each hash, the least index at which it occurs.

    >>> find_first_occurrences(np.array([7, 5, 7, 5, 9], np.uint64)).tolist()
    [0, 1, 0, 1, 4]
    """
    # A hash table in which each slot keeps its least index. Those that collide get a new table.
    slot_bits = len(hashes).bit_length() + 1
    slots = (hashes >> np.uint64(64 - slot_bits)).view(np.int64)
    table = np.full(1 << slot_bits, len(hashes), np.int32)
    np.minimum.at(table, slots, np.arange(len(hashes), dtype=np.int32))
    firsts = table.take(slots)
    del table, slots
    if len(collided := np.flatnonzero(hashes.take(firsts) != hashes)):
        firsts[collided] = collided.take(find_first_occurrences(mix_bits(hashes.take(collided))))
    return firsts


def filter_members(hashes: Hashes, members: Hashes) -> Ints:
    """Return the indices of the hashes that are among `members`, and of a few of the rest.

    This is a Bloom filter with one hash function.
    """
    slot_bits = max(len(hashes), len(members)).bit_length() + 2
    shift, is_occupied = np.uint64(64 - slot_bits), np.zeros(1 << slot_bits, bool)
    is_occupied[(members >> shift).view(np.int64)] = True
    return np.flatnonzero(is_occupied.take((hashes >> shift).view(np.int64)))


def encode_hashes(hashes: Hashes) -> tuple[Ints, Ints]:
    """Return the first row of each hash but 0, and codes that number those from 1 in that order."""
    firsts = find_first_occurrences(hashes)
    is_first = firsts == np.arange(len(hashes), dtype=np.int32)
    is_first &= hashes != 0
    first_rows = np.flatnonzero(is_first)
    code_at_first = np.zeros(len(hashes), np.int32)
    code_at_first[first_rows] = np.arange(1, len(first_rows) + 1, dtype=np.int32)
    return first_rows, code_at_first.take(firsts)
