"""One pass of key-based blocking: group the records by a few keys, and vote for their pairs."""

from functools import reduce

import numpy as np

from linklab.core.arrays import Ints, factorize, find_runs, make_slices
from linklab.core.hashing import find_first_occurrences, mix_bits
from linklab.indexing.meta_blocking import ROW_BITS, WEIGHT_BITS, list_votes

MAX_PARTNERS = 7  # pairs for each record of a block; a larger block is split at random
SUB_BLOCK_SIZE = 6
CHUNK_ROWS, MAX_TABLE_BITS = 1 << 17, 25  # so that each stays in the processor's cache
MULTIPLIER = np.uint32(2654435761)  # of Knuth's multiplicative hash


def run_pass(
    keys: list[tuple[list[Ints], int]], split: int, seed: int, query_rows: Ints | None
) -> Ints:
    """Return a vote for each pair in each block. A key is (the codes of its field, its index)."""
    parts = [field_codes[index] for field_codes, index in keys]
    rows = _find_paired_rows(parts, split, query_rows)
    indices, sizes = _group_indices([codes.take(rows) for codes in parts])
    members = rows.take(indices)
    second_counts = _count_second_source(members, sizes, split)
    if second_counts is None:
        pair_counts = sizes * (sizes - 1) // 4
    else:
        pair_counts = second_counts * (sizes - second_counts)
    frequencies = sizes

    # A large block is a common name, or one entity with many records. Sample its pairs.
    if (is_large := pair_counts > MAX_PARTNERS * sizes).any():
        in_large, large_sizes = np.repeat(is_large, sizes), sizes[is_large]
        rows, blocks = members[in_large], np.repeat(np.arange(len(large_sizes)), large_sizes)
        hashes = (rows * 2654435761 + seed * 40503) ** 2 >> 20 & 2**20 - 1
        sub_blocks = hashes % (large_sizes // SUB_BLOCK_SIZE).take(blocks)
        indices, sub_sizes = _group_indices([blocks, sub_blocks])
        parents = blocks[indices[np.cumsum(sub_sizes) - 1]]
        frequencies = np.append(sizes[~is_large], large_sizes[parents])
        members = np.append(members[~in_large], rows[indices])
        sizes = np.append(sizes[~is_large], sub_sizes)
        second_counts = _count_second_source(members, sizes, split)
    votes = list_votes(members, sizes, frequencies, second_counts)
    if query_rows is None:
        return votes
    ends = votes >> ROW_BITS + WEIGHT_BITS, votes >> WEIGHT_BITS & 2**ROW_BITS - 1
    return votes[np.isin(ends, query_rows, kind="table").any(axis=0)]


def _find_paired_rows(parts: list[Ints], split: int, query_rows: Ints | None) -> Ints:
    """Return the rows that share all their keys with a possible partner, and by chance a few more.

    Most rows have no partner, and a table of hashes rules them out faster than sorting would.
    """
    row_count = len(parts[0])
    marked_count = row_count if query_rows is None else min(32 * len(query_rows), row_count)
    bits = min(marked_count.bit_length() + 2, MAX_TABLE_BITS)
    hashes = np.empty(row_count, np.uint32)
    for chunk in make_slices(row_count, CHUNK_ROWS):
        _hash_rows([codes[chunk] for codes in parts], bits, out=hashes[chunk])

    def find_among(searched: Ints, marked: Ints) -> Ints:
        is_marked = np.zeros(2**bits + 1, bool)
        is_marked[marked] = True
        is_marked[0] = False
        is_found = np.empty(len(searched), bool)
        for chunk in make_slices(len(searched), CHUNK_ROWS):
            is_marked.take(searched[chunk], out=is_found[chunk], mode="wrap")
        return np.flatnonzero(is_found)

    if query_rows is not None:
        return find_among(hashes, hashes.take(query_rows))
    if split:
        second = split + find_among(hashes[split:], hashes[:split])
        return np.append(find_among(hashes[:split], hashes.take(second)), second)
    ordered = np.sort(hashes)
    return find_among(hashes, ordered[1:].compress(ordered[1:] == ordered[:-1]))


def _hash_rows(parts: list[Ints], bits: int, out: Ints) -> None:
    """Write a number from 1 to 2 ** bits for each row's codes, or 0 if one is missing."""
    np.multiply(parts[0], MULTIPLIER, out=out, dtype=np.uint32, casting="unsafe")
    for codes in parts[1:]:
        np.add(out, codes, out=out, dtype=np.uint32, casting="unsafe")
        out *= MULTIPLIER
    out >>= 32 - bits
    out += 1
    out *= reduce(np.logical_and, [codes > 0 for codes in parts])


def _group_indices(parts: list[Ints]) -> tuple[Ints, Ints]:
    """Return the indices that share all their codes, block after block, and the blocks' sizes."""
    bits = len(parts[0]).bit_length()
    combined: Ints = parts[0].astype(np.int64)
    limit = int(combined.max(initial=0)) + 1
    for codes in parts[1:]:
        if limit * (size := int(codes.max(initial=0)) + 1) >= 2**63:
            combined, limit = factorize(combined)[1], len(combined)
        combined *= size
        combined += codes
        limit *= size
    if limit << bits >= 2**63:
        combined = find_first_occurrences(mix_bits(combined.view(np.uint64))).astype(np.int64)
    combined <<= bits
    combined |= np.arange(len(combined))
    combined.sort()
    equals_previous = np.zeros(len(combined) + 1, bool)
    np.less(combined[1:] ^ combined[:-1], 2**bits, out=equals_previous[1:-1])
    combined = combined.compress(equals_previous[1:] | equals_previous[:-1])
    return combined & 2**bits - 1, find_runs(combined >> bits)[1]


def _count_second_source(members: Ints, sizes: Ints, split: int) -> Ints | None:
    """Count each block's records from `split` up, if there are two sources."""
    if not split:
        return None
    return np.diff(np.cumsum(members >= split).take(np.cumsum(sizes) - 1), prepend=0)
