"""Help for making blocking keys."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from linklab.core.arrays import Ints
from linklab.core.types import BlockDict
from linklab.errors import UserError
from linklab.indexing import candidates
from linklab.indexing.block_keys import concatenate_keys, encode_keys
from linklab.indexing.grouping import encode_blocks


def strip_accents(text: str) -> str:
    """Return the text with its accents dropped: çelvik becomes celvik."""
    if text.isascii():
        return text
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def sort_keys(by_key_a: BlockDict, by_key_b: BlockDict) -> tuple[Sequence[str], Ints]:
    """Return `sorted({*by_key_a, *by_key_b})`, and the index in it of each key of `by_key_a`."""
    keys = concatenate_keys([encode_blocks(each).block_keys for each in (by_key_a, by_key_b)])
    keys = keys[keys.encode()[0]]  # those of by_key_a stay first
    order = np.array(sorted(range(len(keys)), key=list(keys).__getitem__), np.intp)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order))
    return keys[order], ranks[: len(by_key_a)]


def check_window(
    window: int, keys: Sequence[str], by_key_a: BlockDict, by_key_b: BlockDict
) -> None:
    """Reject a window over the sorted keys that is empty, or that would cover too many pairs."""
    if window < 1:
        raise UserError(f"The window must hold at least 1 key, not {window}.")
    sizes = [candidates.get_block_sizes(by_key) for by_key in (by_key_a, by_key_b)]
    max_pairs = int(sizes[0].sum()) * int(sizes[1].max(initial=0)) * 2 * window
    if max_pairs <= candidates.MAX_PAIRS:  # no need to count
        return
    keys = encode_keys(keys)
    sizes_a, sizes_b = (
        np.append(blocks.sizes, 0)[blocks.block_keys.find_indices(keys)]
        for blocks in map(encode_blocks, (by_key_a, by_key_b))
    )
    before, indices, reach = (
        np.append(0, sizes_b).cumsum(),
        np.arange(len(keys)),
        min(window, len(keys)),
    )
    near = before.take(indices + reach, mode="clip") - before.take(indices - reach + 1, mode="clip")
    if window > 1 and (pairs := int(near @ sizes_a)) > candidates.MAX_PAIRS:
        raise UserError(
            f"These windows cover {pairs:,} pairs, and the limit is {candidates.MAX_PAIRS:,}. "
            "Use a smaller window, or sort on more columns."
        )
