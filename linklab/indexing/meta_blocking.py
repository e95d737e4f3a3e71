"""Meta-blocking: weigh each pair by the blocks that hold it, and keep each record's best pairs.

A vote is one integer: the first record, then the second, then the weight that one block gives.
The votes are summed in shards, each for one range of first records.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import batched

import numpy as np

from linklab.core.arrays import Bools, Ints, concatenate_ranges, find_runs
from linklab.core.memory import release_freed_memory
from linklab.execution import tasks

ROW_BITS, WEIGHT_BITS = 27, 8
# Besides its best pair, a record keeps those with so many passes and so much of the best weight.
MIN_PASSES, MIN_RELATIVE_WEIGHT = 4, 0.05
PASSES_PER_TASK, RANKING_TASKS = 7, 2
MIN_SHARDS, SHARD_RECORDS, MAX_SHARDS = 4, 64_000, 32
SUMMED_VOTES = 1 << 17  # at a time, so that they stay in the processor's cache
MAX_RANK = np.iinfo(np.int64).max

type Batch = tuple[Ints, Ints, Ints, Bools]  # first, second, weight and whether repeated


def list_votes(members: Ints, sizes: Ints, frequencies: Ints, second_counts: Ints | None) -> Ints:
    """Return a vote for each pair in some blocks. A more frequent key gives a lower weight.

    With `second_counts`, so many of each block's last members pair only with its other members.
    """
    ends = np.cumsum(sizes)
    weights: Ints = np.ceil((2**WEIGHT_BITS - 1) / np.sqrt(frequencies - 1)).astype(np.int64)
    if second_counts is None:
        firsts, weights = members, np.repeat(weights, sizes)
        starts: Ints = np.arange(1, len(members) + 1)
        partner_counts: Ints = np.repeat(ends, sizes) - starts
    else:
        first_counts = sizes - second_counts
        blocks = np.repeat(np.arange(len(sizes)), first_counts)
        firsts = members.take(concatenate_ranges(ends - sizes, first_counts))
        weights, partner_counts = weights.take(blocks), second_counts.take(blocks)
        starts = (ends - second_counts).take(blocks)
    votes = np.repeat(firsts << ROW_BITS + WEIGHT_BITS | weights, partner_counts)
    votes |= (members << WEIGHT_BITS).take(concatenate_ranges(starts, partner_counts))
    return votes


def select_pairs(
    passes: list[Callable[[], Ints]], split: int, record_count: int, queries: Bools | None
) -> list[tasks.Handle]:
    """Sum the votes that the passes return, and prune the pairs. Return each shard's pairs.

    With `queries`, only the records that it marks choose pairs.
    `passes` is emptied, to free its keys.
    """
    shard_count = int(np.clip(record_count // SHARD_RECORDS, MIN_SHARDS, MAX_SHARDS))
    limits = np.linspace(0, split or record_count, shard_count + 1).astype(np.int64)[1:-1]
    min_passes = min(MIN_PASSES, len(passes) // 20 + 1)
    if shard_count > MIN_SHARDS:
        release_freed_memory()
    groups = batched(passes, PASSES_PER_TASK, strict=False)
    votes = tasks.transpose(tasks.map_deferred(partial(_run_passes, limits), groups), shard_count)
    passes.clear()
    shards = tasks.map_deferred(partial(_sum_votes, min_passes), votes)
    del votes
    parts = [shards[start::RANKING_TASKS] for start in range(RANKING_TASKS)]
    best = np.maximum.reduce(tasks.map_parallel(partial(_find_best_ranks, record_count), parts))
    if queries is not None:
        best[~queries] = MAX_RANK
    return tasks.map_deferred(partial(_prune_pairs, tasks.share(best)), shards)


def _run_passes(limits: Ints, passes: Sequence[Callable[[], Ints]]) -> list[Ints]:
    """Return the sorted votes of some passes, for each shard."""
    votes = np.concatenate([run_pass() for run_pass in passes])
    votes.sort()
    return np.split(votes, np.searchsorted(votes, limits << ROW_BITS + WEIGHT_BITS))


def _sum_votes(min_passes: int, pieces: Sequence[Ints]) -> list[Batch]:
    """Return the distinct pairs of a shard, in batches."""
    votes = np.concatenate([np.zeros(0, np.int64), *pieces])
    votes.sort()
    bounds = np.searchsorted(votes, votes[::SUMMED_VOTES] >> WEIGHT_BITS << WEIGHT_BITS)
    batches: list[Batch] = []
    for batch in np.split(votes, bounds[1:]):
        totals = np.cumsum(batch.astype(np.uint8), dtype=np.int32)
        batch >>= WEIGHT_BITS
        starts, counts = find_runs(batch)
        weights = np.diff(totals.take(starts + counts - 1), prepend=0).astype(np.uint16)
        pairs = batch.take(starts)
        first, second = (each.astype(np.int32) for each in (pairs >> ROW_BITS, pairs))
        batches.append((first, second & 2**ROW_BITS - 1, weights, counts >= min_passes))
    return batches


def _rank_pairs(first: Ints, second: Ints, weights: Ints) -> Ints:
    """Return the weights, with a hash of the pair to break ties."""
    return weights.astype(np.int64) << 32 | (first ^ second) * np.int32(40503) & 2**31 - 1


def _find_best_ranks(record_count: int, shards: Sequence[list[Batch]]) -> Ints:
    best = np.zeros(record_count, np.int64)
    for first, second, weights, _ in (batch for shard in shards for batch in shard):
        ranks = _rank_pairs(first, second, weights)
        np.maximum.at(best, first, ranks)
        np.maximum.at(best, second, ranks)
    return best


def _prune_pairs(best: Ints, shard: list[Batch]) -> Ints:
    """Keep each record's best pair, and the repeated ones that come near it."""
    kept = []
    for first, second, weights, is_repeated in shard:
        ranks = _rank_pairs(first, second, weights)
        threshold = np.minimum(best.take(first), best.take(second))
        mask = (ranks >= threshold) | is_repeated & (ranks >= MIN_RELATIVE_WEIGHT * threshold)
        kept.append([first.compress(mask), second.compress(mask)])
    return np.hstack(kept)
