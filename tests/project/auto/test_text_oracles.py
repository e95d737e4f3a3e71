"""The batched array code for text, against plain loops."""

import random
from collections import Counter
from math import log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab import fast
from linklab.execution.tasks import use_workers
from linklab.indexing import neighbours
from linklab.indexing.stacked import StackedRecords
from linklab.models.unsupervised import tokens as token_evidence
from linklab.preprocessing.text import normalize_text, normalize_texts
from linklab.similarity import tokens
from linklab.similarity.encoding import read_columns


def make_records(record_count, split=False):
    """Return records of two text fields, with similar words, codes, copies and empty values."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdé12", k=rng.randint(1, 8))) for _ in range(60)]
    words += [word + "c" for word in words] + [word[1:] or "a" for word in words]
    rows = [
        [" ".join(rng.choices(words, k=rng.choice([0, 1, 3, 6]))) for _ in range(2)]
        for _ in range(record_count)
    ]
    rec_a = {f"r{n:03}": row for n, row in enumerate(rows + rows[:5])}
    rec_b = dict(list(rec_a.items())[::3]) if split else rec_a
    return StackedRecords(*read_columns([(fast.text, 0, 0), (fast.text, 1, 1)], rec_a, rec_b))


def list_rows(records):
    return list(zip(*(c.values.take(c.codes_a) for c in records.columns), strict=True))


@pytest.fixture(params=["one batch", "many batches"])
def batch_sizes(request, monkeypatch):
    if request.param == "many batches":
        monkeypatch.setattr(tokens, "BATCH_TOKENS", 50)
        monkeypatch.setattr(tokens, "BATCH_CELLS", 100)
        monkeypatch.setattr(neighbours, "BATCH_POSTINGS", 1)
        monkeypatch.setattr(neighbours, "BATCH_RECORDS", 7)
        monkeypatch.setattr(token_evidence, "BATCH_VALUES", 7)
        monkeypatch.setattr(token_evidence, "BATCH_TARGETS", 3)
        monkeypatch.setattr(token_evidence, "TASK_TARGETS", 8)
    with use_workers(2):
        yield


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters(max_codepoint=127) | st.sampled_from("  é李Ⅷ\xa0\ud800"))))
def test_texts_are_normalized_like_single_values(values):
    values = [*values, "Caf&eacute;", "ab, " * 200]
    assert normalize_texts(values) == list(map(normalize_text, values))


def test_the_overlap_of_pairs_is_the_size_of_the_intersection(batch_sizes):
    rng = random.Random(0)
    sets = [set(map(str, rng.sample(range(30), rng.choice([0, 1, 5, 20])))) for _ in range(50)]
    rows_a, rows_b = np.random.default_rng(0).integers(len(sets), size=(2, 400))
    actual = tokens.tokenize_items(list(map("|".join, sets))).score_pairs(rows_a, rows_b)
    assert actual.tolist() == [len(sets[a] & sets[b]) for a, b in zip(rows_a, rows_b, strict=True)]


@pytest.mark.parametrize("dense_speedup", [0, 1000])
def test_neighbours_have_the_greatest_cosines(dense_speedup, batch_sizes, monkeypatch):
    monkeypatch.setattr(neighbours, "DENSE_SPEEDUP", dense_speedup)
    monkeypatch.setattr(neighbours, "MIN_GROUPS", 1)
    records = make_records(150)
    texts = [" ".join(filter(None, row)) for row in list_rows(records)]
    distinct = list(dict.fromkeys(texts))
    vectors = tokens.compute_tfidf(distinct, 4, hashed=True).sparse
    cosines = (vectors @ vectors.T).toarray()
    first, second = neighbours.find_neighbour_pairs(records.columns, 0, 2, 5)
    for record, text in enumerate(texts):
        row = cosines[distinct.index(text)]
        count = min(max((row >= neighbours.CLOSE_COSINE).sum(), 3), 6, (row > 0).sum())
        actual = [row[distinct.index(texts[n])] for n in second[first == record]]
        assert actual == pytest.approx(sorted(row, reverse=True)[:count], abs=1e-4)


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("query_proportion", [0, 0.1])
def test_a_mask_of_queries_selects_from_the_whole_search(split, query_proportion, monkeypatch):
    monkeypatch.setattr(neighbours, "MIN_POSTINGS", 1)
    monkeypatch.setattr(neighbours, "TOTAL_POSTINGS", 3000)
    records = make_records(150, split)
    queries = np.random.default_rng(0).random(len(records)) < query_proportion
    arguments = records.columns, records.split, 2, 5
    pairs = np.array(neighbours.find_neighbour_pairs(*arguments))
    actual = neighbours.find_neighbour_pairs(*arguments, queries)
    assert np.array_equal(actual, pairs[:, queries[pairs[0]]])


def list_trigrams(word):
    return [f" {word} "[n : n + 3] for n in range(len(word))]


def compute_found(word, held_words, held_trigrams):
    if word in held_words:
        return 1
    hits = [trigram in held_trigrams for trigram in list_trigrams(word)]
    coverage, is_substring = sum(hits) / len(hits), len(word) >= 4 and all(hits[1:-1])
    if word.isalpha():
        return 1 if is_substring else min(max((coverage - 0.3) / 0.35, 0), 1)
    return 0.8 if is_substring else 0.5 * (coverage >= 0.75)


def test_token_overlap_equals_a_loop_over_words(batch_sizes):
    records = make_records(60)
    rows = [[set(value.split()) for value in row] for row in list_rows(records)]
    counted = [set.union(*rows[n]) for n in np.flatnonzero(records.is_representative)]
    frequencies = Counter(word for words in counted for word in words)
    trigram_counts = Counter(t for word in frequencies.elements() for t in list_trigrams(word))
    mass = {t: (1 + log(100 / min(count, 100))) ** 2 for t, count in trigram_counts.items()}
    rarity = {word: min(log(100 / count) / log(50), 1) for word, count in frequencies.items()}

    def compute_overlap(words, held):
        held_trigrams = {trigram for word in held for trigram in list_trigrams(word)}
        found = {word: compute_found(word, held, held_trigrams) for word in words}
        trigrams = [trigram for word in words for trigram in list_trigrams(word)]
        codes = {word for word in words if not word.isalpha()}
        return [
            sum(mass[trigram] for trigram in trigrams),
            sum(mass[trigram] for trigram in trigrams if trigram in held_trigrams),
            sum((1 - found[word]) * rarity[word] for word in words - codes),
            sum(rarity[code] * len(code) for code in codes),
            sum((1 - found[code]) * rarity[code] * len(code) for code in codes),
            max((found[code] * rarity[code] for code in codes if len(code) >= 4), default=0),
            max((rarity[word] for word in words & held), default=0),
        ]

    pairs = np.random.default_rng(0).integers(len(records), size=(2, 500))
    expected = [
        [[compute_overlap(words, set.union(*rows[b])) for words in rows[a]] for a, b in each.T]
        for each in (pairs, pairs[::-1])
    ]
    actual = np.stack(token_evidence.TokenIndex(records, {0: 0, 1: 1}).compare_records(*pairs), -1)
    np.testing.assert_allclose(actual, expected, rtol=1e-5)  # so a zero must be exact
