"""The distinct words of some texts: how rare each is, and how much of it another text holds."""

from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, find_runs
from linklab.similarity.token_table import Cells, TokenTable

MIN_CODE_LENGTH = 4  # a shorter code is a size or a count, and recurs by chance
RARITY_STEP = 2.0**-30  # sums of its multiples are exact, so a difference of sums can be exactly 0


class WordMatches(NamedTuple):
    """The words that their texts hold, whole or in part."""

    indices: Ints  # among the words that were searched for
    is_exact: Bools
    shared_mass: Floats
    found: Floats  # from 0 to 1: how far the word counts as present


class Vocabulary:
    """Arrays with an item for each word. With a space on each side, a word has `length` trigrams.

    rarity        from 0 to 1
    mass          the sum of the squared IDF of the trigrams
    word_rarity   the rarity, or 0 for a code
    code_rarity   the rarity of a code of at least MIN_CODE_LENGTH characters, or else 0
    code_mass     a code's rarity times its length, or else 0
    """

    def __init__(self, words: list[str], frequencies: Ints, record_count: int) -> None:
        """`frequencies` has the number of records that hold each word."""
        self.lengths = np.fromiter(map(len, words), int)
        self.starts = self.lengths.cumsum() - self.lengths
        self.is_code = ~np.fromiter(map(str.isalpha, words), bool)
        padded = f" {'  '.join(words)} ".encode("utf-32-le", "replace")
        letters = np.frombuffer(padded, np.uint32).astype(np.int64)
        owners = np.repeat(np.arange(len(words)), self.lengths)
        positions = np.arange(len(owners)) + 2 * owners
        packed = letters[positions] << 42 | letters[positions + 1] << 21 | letters[positions + 2]
        distinct, self.trigrams = np.unique(packed, return_inverse=True)
        self.trigram_count = len(distinct)
        self.is_inner = (letters[positions] != ord(" ")) & (letters[positions + 2] != ord(" "))

        counts = np.bincount(self.trigrams, frequencies[owners]).clip(1, record_count)
        self.trigram_mass = (1 + np.log(record_count / counts))[self.trigrams] ** 2
        self.mass = np.bincount(owners, self.trigram_mass, len(words)).astype(float)
        rarity = np.log(record_count / frequencies.clip(1)) / np.log(record_count / 2)
        self.rarity = np.round(rarity.clip(max=1) / RARITY_STEP) * RARITY_STEP
        self.word_rarity = self.rarity * ~self.is_code
        self.code_rarity = self.rarity * (self.is_code & (self.lengths >= MIN_CODE_LENGTH))
        self.code_mass = self.rarity * self.is_code * self.lengths

    def match_words(self, searched: Cells, held: Cells, text_count: int) -> WordMatches:
        """Look up each searched word in its row's text: whole, or else trigram by trigram."""
        is_exact = _mask_held(searched, held, len(self.lengths), text_count)
        exact, inexact = np.flatnonzero(is_exact), np.flatnonzero(~is_exact)
        words = searched.tokens.take(inexact)
        trigrams, owners, positions = self._list_trigrams(searched.rows.take(inexact), words)
        held_trigrams, _, _ = self._list_trigrams(*held)
        hits = np.flatnonzero(_mask_held(trigrams, held_trigrams, self.trigram_count, text_count))
        owners, positions = owners.take(hits), positions.take(hits)
        starts, hit_counts = find_runs(owners)
        partial = owners.take(starts)

        words = words.take(partial)
        lengths = self.lengths.take(words)
        coverage = hit_counts / lengths
        inner_counts = np.add.reduceat(self.is_inner.take(positions), starts, dtype=int)
        is_substring = (inner_counts == lengths - 2) & (lengths >= MIN_CODE_LENGTH)
        found = np.where(
            self.is_code.take(words),
            np.where(is_substring, 0.8, 0.5 * (coverage >= 0.75)),
            np.maximum(is_substring, ((coverage - 0.3) / 0.35).clip(0, 1)),
        )
        shared_mass = np.add.reduceat(self.trigram_mass.take(positions), starts)
        return WordMatches(
            np.concatenate([exact, inexact.take(partial)]),
            np.arange(len(exact) + len(partial)) < len(exact),
            np.concatenate([self.mass.take(searched.tokens.take(exact)), shared_mass]),
            np.concatenate([np.ones(len(exact)), found]),
        )

    def _list_trigrams(self, rows: Ints, words: Ints) -> tuple[Cells, Ints, Ints]:
        """Return the words' trigrams, each one's index in `words`, and its position here."""
        owners, positions = list_entries(self.starts, self.lengths, words)
        return Cells(rows.take(owners), self.trigrams.take(positions)), owners, positions


def list_entries(starts: Ints, sizes: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Row n has sizes[n] entries from starts[n]. Return each one's index in `rows`, and itself."""
    sizes = sizes.take(rows)
    owners = np.repeat(np.arange(len(rows)), sizes)
    entries = (starts.take(rows) - sizes.cumsum() + sizes).take(owners)
    entries += np.arange(len(entries))
    return owners, entries


def _mask_held(searched: Cells, held: Cells, token_count: int, text_count: int) -> Bools:
    table = TokenTable(token_count, bool)
    table.store(held, True, text_count)
    return table.look_up(searched)
