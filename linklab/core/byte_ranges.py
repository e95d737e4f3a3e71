"""Copy or hash many ranges of a byte buffer at once.

NumPy reads a block of bytes at an index as quickly as it reads one byte, so each range is read as
whole blocks. A buffer ends in BLOCK_BYTES of padding, which the last block may overlap.
"""

import numpy as np
lazy from numpy.typing import NDArray

from linklab.core.arrays import Ints, concatenate_ranges, make_slices
from linklab.core.hashing import Hashes, mix_bits

type Bytes = NDArray[np.uint8]

BLOCK_BYTES = 64
SLICE_RANGES = 1 << 15  # at a time, so that their blocks stay in the processor's cache
# Row n keeps the first n bytes of a block, as 64-bit words.
WORD_MASKS = (np.tri(BLOCK_BYTES + 1, BLOCK_BYTES, -1, np.uint8) * 255).view("<u8")
WORD_WEIGHTS = mix_bits(~np.arange(BLOCK_BYTES // 8, dtype=np.uint64)) | 1


def allocate_buffer(size: int) -> Bytes:
    """Return an uninitialized buffer of `size` bytes and the padding."""
    return np.empty(size + BLOCK_BYTES, np.uint8)


def copy_ranges(source: Bytes, starts: Ints, sizes: Ints, target: Bytes, offsets: Ints) -> None:
    """Copy each range to its offset. The offsets must ascend; the gaps are overwritten too."""
    for part in make_slices(len(starts), SLICE_RANGES):
        reads, writes, width = starts[part], offsets[part], int(sizes[part].max())
        if width > BLOCK_BYTES:
            ranges, shifts = _list_blocks(sizes[part])
            reads, writes, width = reads[ranges] + shifts, writes[ranges] + shifts, BLOCK_BYTES
        if width:  # assignment goes in order, so each block overwrites the excess of the last
            blocks = _view_blocks(source, width)[reads.astype(np.intp)]
            _view_blocks(target, width)[writes.astype(np.intp)] = blocks


def hash_ranges(source: Bytes, starts: Ints, sizes: Ints) -> Hashes:
    """Return a hash of each range, the same on every platform. An empty range gives 0.

    It is a weighted sum of the range's 64-bit words, each mixed. Trailing NULs do not count.
    """
    hashes = np.empty(len(starts), np.uint64)
    for part in make_slices(len(starts), SLICE_RANGES):
        if sizes[part].max() <= BLOCK_BYTES:
            words = mix_bits(read_words(source, starts[part], sizes[part]))
            hashes[part] = np.einsum("ij,j->i", words, WORD_WEIGHTS[: words.shape[1]])
            continue
        ranges, shifts = _list_blocks(sizes[part])
        block_sizes = (sizes[part][ranges] - shifts).clip(max=BLOCK_BYTES)
        terms = hash_ranges(source, starts[part][ranges] + shifts, block_sizes)
        terms *= mix_bits(shifts.astype(np.uint64)) | 1  # which is 1 for a first block
        hashes[part] = np.add.reduceat(terms, np.flatnonzero(shifts == 0))
    return hashes


def read_words(source: Bytes, starts: Ints, sizes: Ints) -> NDArray[np.uint64]:
    """Return a row of little-endian words, padded with 0, for each range of at most a block."""
    word_count = (int(sizes.max(initial=1)) + 7) // 8
    blocks = _view_blocks(source, 8 * word_count)[starts.astype(np.intp)]
    words = blocks.view("<u8").reshape(-1, word_count)
    words &= WORD_MASKS[:, :word_count].take(sizes, axis=0)
    return words


def _list_blocks(sizes: Ints) -> tuple[Ints, Ints]:
    """Return each block's range, and its offset in that range. An empty range has one block."""
    counts = ((sizes.astype(np.intp) - 1) // BLOCK_BYTES).clip(0) + 1
    shifts = concatenate_ranges(np.zeros_like(counts), counts) * BLOCK_BYTES
    return np.repeat(np.arange(len(sizes)), counts), shifts


def _view_blocks(buffer: Bytes, width: int) -> np.ndarray:
    """Return a view whose item n is buffer[n : n + width]."""
    return np.ndarray((len(buffer) - width + 1,), f"V{width}", buffer, strides=(1,))
