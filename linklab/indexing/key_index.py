"""Find the keys whose bigrams are similar to a key's, without comparing it with all the others.

This is prefix filtering with several tokens (Wang, Li and Feng, 2012). Put each key's bigrams in
one global order, rarest first. If two keys must share `overlap` bigrams, they share `length` of
them among the first `size - overlap + length` of each. Each such combination is a signature.
"""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from math import comb
from operator import mul

import numpy as np

from linklab.core.arrays import (
    Floats,
    Ints,
    concatenate_ranges,
    count_unique,
    pack_pairs,
    unpack_pairs,
)
from linklab.errors import UserError
from linklab.similarity.tokens import tokenize_bigrams

MAX_KEYS = 2_000_000
MAX_FOUND = 20_000_000  # similar keys, over all the searches of one index
MIN_FOUND_TO_PROJECT, PROJECTION_MARGIN = 200_000, 2  # to stop long before MAX_FOUND is reached
MAX_SIGNATURES, MAX_KEY_SIGNATURES = 30_000_000, 50_000  # with more, shorter ones are used
# Bigrams in a signature: the most signatures for each key, on average, that are worth sorting.
MEAN_SIGNATURE_LIMITS = {4: 100, 3: MAX_KEY_SIGNATURES, 2: MAX_KEY_SIGNATURES}
BATCH_POSTINGS = 50_000  # the keys of one search meet about this many postings
INDEX_BITS = 21  # of a posting hold its key's index; the others hold a hash of its signature
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # of Fibonacci hashing


class KeyIndex:
    """Some keys in sorted order, searched a batch at a time by Jaccard similarity."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.keys, self.found_count = sorted(keys), 0
        if len(self.keys) > MAX_KEYS:
            raise UserError(
                f"There are {len(self.keys):,} distinct keys, and the limit for canopies is "
                f"{MAX_KEYS:,}. Use fewer columns, or sorted neighbourhood."
            )
        tokens = tokenize_bigrams(self.keys)
        self.sizes, bigrams = tokens.sizes, tokens.tokens
        owners = np.repeat(np.arange(len(self.keys)), self.sizes)
        ranks = np.argsort(np.argsort(np.bincount(bigrams), kind="stable"))[bigrams]
        self.entries = np.sort(pack_pairs(owners, ranks))  # (key, bigram), rarest first in a key
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.bitmaps = np.zeros((2, len(self.keys)), np.uint64)  # of a key's bigrams, modulo 128
        bits = np.uint64(1) << (ranks // 2 % 64).astype(np.uint64)
        np.bitwise_or.at(self.bitmaps, (ranks % 2, owners), bits)
        self.min_similarity, self.is_forward = -1.0, False
        self.batch: dict[str, list[tuple[str, float]]] = {}

    def similar(self, key: str, min_similarity: float, first: str = "") -> list[tuple[str, float]]:
        """Return (key, Jaccard similarity) for each key at least that similar, itself included.

        Keys that sort before `first` are left out. Searches in sorted order are the fastest.
        """
        if min_similarity != self.min_similarity:
            self._index_signatures(min_similarity)
        if key not in self.batch or (self.is_forward and first < key):
            self.is_forward = first >= key
            start = bisect_left(self.keys, key)
            self._check_projection(start)
            self._search_batch(start)
        found = [item for item in self.batch[key] if item[0] >= first]
        self.found_count += len(found)
        if self.found_count > MAX_FOUND:
            raise UserError(f"Too many keys are at least {min_similarity} similar. Raise loose.")
        return found

    def _check_projection(self, index: int) -> None:
        """Raise if searches in sorted order, now at `index`, will far exceed MAX_FOUND."""
        if self.is_forward and self.found_count >= MIN_FOUND_TO_PROJECT:
            projected = self.found_count * self.forward_costs[-1] / self.forward_costs[index]
            if projected > PROJECTION_MARGIN * MAX_FOUND:
                raise UserError(
                    f"About {projected / 1e6:,.0f} million pairs of keys are at least "
                    f"{self.min_similarity} similar, and the limit is {MAX_FOUND:,}. Raise loose."
                )

    def _index_signatures(self, min_similarity: float) -> None:
        self.min_similarity, self.batch = min_similarity, {}
        # Two similar keys differ in at most the sum of their tolerances, in bigrams.
        ratio = (1 - min_similarity) / (1 + min_similarity)
        self.tolerances = (self.sizes * ratio + 0.001).astype(np.float32)
        sizes, counts = count_unique(self.sizes[self.sizes > 0])
        slack = sizes - np.ceil(min_similarity * sizes - 1e-9).astype(int).clip(1)
        length = _select_signature_length(slack, counts)
        postings = [np.zeros(0, np.uint64)]
        for size, width in zip(sizes, slack + length, strict=True):
            indices = np.flatnonzero(self.sizes == size)
            # Every key ends in the same imaginary bigrams, so that a short one has a signature.
            tokens = np.tile(np.arange(width) - size + 2**31, (len(indices), 1))
            positions = self.starts[indices, None] + np.arange(min(size, width))
            tokens[:, :size] = unpack_pairs(self.entries[positions])[1]
            hashes = np.uint64(1)
            for columns in _list_combinations(width, length).T:
                hashes = (hashes + tokens.view(np.uint64)[:, columns]) * MULTIPLIER
            postings.append(
                (hashes >> INDEX_BITS << INDEX_BITS | indices[:, None].view(np.uint64)).ravel()
            )
        ordered = np.concatenate(postings)
        del postings
        ordered.sort()
        is_repeat = np.zeros(len(ordered), bool)
        is_repeat[1:] = ordered[1:] ^ ordered[:-1] < 2**INDEX_BITS
        is_shared = is_repeat | np.roll(is_repeat, -1)
        is_first = ~is_repeat[is_shared]
        self.owners = (ordered[is_shared] & 2**INDEX_BITS - 1).astype(np.int32)
        del ordered
        self.lists = np.cumsum(is_first, dtype=np.int32) - 1  # each posting's list
        self.bounds = np.append(np.flatnonzero(is_first), len(is_first))
        by_owner = np.sort(pack_pairs(self.owners, np.arange(len(is_first))))
        self.by_owner = unpack_pairs(by_owner)[1]
        self.offsets = np.append(0, np.bincount(self.owners, minlength=len(self.keys)).cumsum())
        # The postings that the keys up to each one meet: in full searches, and in forward ones.
        ends = self.bounds[1:][self.lists]
        self.costs, self.forward_costs = (
            np.cumsum(np.bincount(self.owners, ends - begins, len(self.keys)) + 1)
            for begins in (self.bounds[self.lists], np.arange(len(ends)))
        )

    def _search_batch(self, start: int) -> None:
        """Search for the keys from `start` on, as many as one batch holds.

        A forward search finds only the keys that sort after each.
        """
        stop = max(int(np.searchsorted(self.costs, self.costs[start] + BATCH_POSTINGS)), start + 1)
        postings = self.by_owner[self.offsets[start] : self.offsets[stop]]
        lists = self.lists.take(postings)
        begins = postings + 1 if self.is_forward else self.bounds.take(lists)
        lengths = self.bounds.take(lists + 1) - begins
        others = self.owners.take(concatenate_ranges(begins, lengths)).astype(np.intp)
        queries = np.repeat(self.owners.take(postings).astype(np.intp), lengths)
        # Each bit on which two bitmaps differ is a bigram that only one key has.
        differences = sum(
            np.bitwise_count(bitmap.take(queries) ^ bitmap.take(others)) for bitmap in self.bitmaps
        )
        max_differences = self.tolerances.take(queries) + self.tolerances.take(others)
        kept = np.flatnonzero(differences <= max_differences)
        own = np.arange(start, stop)
        packed = np.append(pack_pairs(queries[kept], others[kept]), pack_pairs(own, own))
        queries, others = unpack_pairs(count_unique(packed)[0])
        similarities = self._measure_jaccard(queries, others)
        mask = similarities >= self.min_similarity
        self.batch = {key: [] for key in self.keys[start:stop]}
        for query, other, similarity in zip(
            queries[mask].data, others[mask].data, similarities[mask].data, strict=True
        ):
            self.batch[self.keys[query]].append((self.keys[other], similarity))

    def _measure_jaccard(self, first: Ints, second: Ints) -> Floats:
        sizes = self.sizes[second]
        bigrams = unpack_pairs(self.entries[concatenate_ranges(self.starts[second], sizes)])[1]
        queries = pack_pairs(np.repeat(first, sizes), bigrams)
        is_shared = (
            self.entries.take(np.searchsorted(self.entries, queries), mode="clip") == queries
        )
        shared = np.bincount(np.repeat(np.arange(len(first)), sizes), is_shared, len(first))
        return np.where(first == second, 1.0, shared / (self.sizes[first] + sizes - shared).clip(1))


def _select_signature_length(slack: Ints, key_counts: Ints) -> int:
    """Return the greatest length within the limits. Longer signatures meet fewer other keys."""
    for length, mean_limit in MEAN_SIGNATURE_LIMITS.items():
        counts = [comb(each + length, length) for each in slack.tolist()]
        total = sum(map(mul, counts, key_counts.tolist()))
        is_affordable = total <= min(MAX_SIGNATURES, mean_limit * int(key_counts.sum()))
        if is_affordable and max(counts, default=0) <= MAX_KEY_SIGNATURES:
            return length
    return 1


@cache
def _list_combinations(width: int, length: int) -> Ints:
    return np.array(list(combinations(range(width), length)))
