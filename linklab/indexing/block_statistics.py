"""Block statistics, worked out from the sizes of the blocks."""

from typing import Any

from linklab.core.types import BlockDict
from linklab.indexing.block_keys import BlockKeys
from linklab.indexing.candidates import Blocks, format_count, get_block_sizes

# What the blockers make of a record whose values are all missing: simple, Soundex and SLK-581.
EMPTY_KEYS = {"z000" * columns for columns in range(20)} | {"99999010119009"}


def describe_blocks(blocks_a: BlockDict, blocks_b: BlockDict, one_file: bool) -> list[str]:
    """Describe the blocks' sizes, their pairs, and the proportion that any empty key holds."""
    blocks = Blocks(blocks_a, blocks_b, one_file)
    total = int(blocks.pair_counts.sum())
    if blocks.is_pairwise:
        return [f"{format_count(total, 'pair')}, chosen one by one"]
    lines = [_describe_sizes("A", blocks_a)]
    if blocks_b is not blocks_a:
        lines.append(_describe_sizes("B", blocks_b))
    if not total:
        return [*lines, "No two records share a block, so there is nothing to compare."]
    largest = blocks.describe_largest()
    lines.append(f"{format_count(total, 'pair')} in blocks. Largest: {largest}")
    keys, counts = blocks.keys, blocks.pair_counts
    if isinstance(keys, BlockKeys):  # decode only the empty keys
        indices = keys.find_texts(EMPTY_KEYS)
        keys, counts = keys[indices], counts[indices]
    for key, pairs in zip(keys, counts.tolist(), strict=True):
        if pairs and _is_empty(key):
            held = format_count(pairs, "pair")
            lines.append(f"The empty key {key!r} holds {held}, {pairs / total:.1%} of them.")
    return lines


def _describe_sizes(name: str, blocks: BlockDict) -> str:
    sizes = get_block_sizes(blocks)
    if not len(sizes):
        return f"{name}: no blocks"
    count, mean = format_count(len(sizes), "block"), sizes.mean()
    return f"{name}: {count} of {sizes.min():,} to {sizes.max():,} records, mean {mean:,.2f}"


def _is_empty(key: Any) -> bool:
    """Recognise an empty key, also as (pass, key) in a union of passes."""
    return key in EMPTY_KEYS or type(key) is tuple and len(key) == 2 and key[1] in EMPTY_KEYS
