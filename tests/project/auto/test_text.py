"""--auto on generated catalogues and citations, whose truth is known."""

import random

import numpy as np
import pytest
from auto.records import delete_character, make_catalogues, make_papers, run_auto
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from blocking import hybridBlocking
from classification import unsupervisedClassify
from comparison import compareBlocks
from linklab import fast
from linklab.errors import UserError
from linklab.indexing import neighbours
from linklab.indexing.hybrid import find_nearest_pairs
from linklab.similarity.tokens import compute_tfidf


def list_nearest(rec_a, rec_b, **options):
    blocks_a, blocks_b = find_nearest_pairs(rec_a, rec_b, [0], **options)
    return [(*blocks_a[n], *blocks_b[n]) for n in blocks_a]


def mistype_title(row, rec_id, rng):
    return row | {"rec_id": rec_id, "title": delete_character(row["title"], rng)}


VARIANTS_LINKED = pytest.mark.xfail(
    reason="a limit in docs/auto.md: EM overestimates the overlap", strict=True
)


@pytest.mark.parametrize("shared_count", [0, 15, pytest.param(90, marks=VARIANTS_LINKED), 300])
def test_any_overlap_gives_the_shared_products_and_no_others(shared_count):
    shared, rest = range(shared_count), range(shared_count, 300)  # each has its sibling opposite
    rows_a, rows_b = make_catalogues(300, {*shared, *rest[::2]}, {*shared, *rest[1::2]})
    assert run_auto(rows_a, rows_b).links == {(f"a{n}", f"b{n}") for n in shared}


def test_variants_of_a_product_are_not_duplicates():
    assert not run_auto(make_catalogues(300, range(300), ())[0]).links


def test_the_only_record_with_two_partners_gets_both():
    rows_a, rows_b = make_catalogues(200, range(200), range(200))
    rows_b.append({"rec_id": "again", "title": rows_b[7]["title"][1:]})
    expected = {(f"a{n}", f"b{n}") for n in range(200)} | {("a7", "again")}
    assert run_auto(rows_a, rows_b).links == expected


def test_the_only_duplicate_in_a_file_is_found():
    rows = make_papers(400)
    assert run_auto([*rows, mistype_title(rows[5], "q", random.Random(0))]).links == {("p5", "q")}


def test_a_cluster_with_more_records_than_neighbours_is_whole():
    rng, rows = random.Random(0), make_papers(100)
    copies = [mistype_title(rows[0], f"q{n}", rng) for n in range(60)]
    clusters = [cluster for cluster in run_auto(rows + copies).clusters if len(cluster) > 1]
    assert clusters == [{"p0", *(row["rec_id"] for row in copies)}]


def test_a_recurring_title_is_linked_year_by_year():
    column = {"title": "editor's notes", "authors": "mira oren"}
    rows_a = make_papers(200) + [{"rec_id": f"c{n}", **column, "year": f"199{n}"} for n in range(6)]
    rows_b = [row for row in rows_a if row["rec_id"] != "c3"]
    assert run_auto(rows_a, rows_b).links == {(row["rec_id"],) * 2 for row in rows_b}


def test_the_order_of_the_files_changes_nothing():
    rows_a, rows_b = make_catalogues(300, range(220), range(80, 300))
    forward, backward = run_auto(rows_a, rows_b), run_auto(rows_b, rows_a)
    assert {pair[::-1]: p for pair, p in backward.scores.items()} == pytest.approx(
        forward.scores.copy(), abs=1e-5
    )


def test_a_pair_of_records_is_decided_by_its_text():
    def make_file(title, authors):
        return [{"rec_id": "r", "title": title, "authors": authors}]

    paper = make_file("a theory of record linkage", "fellegi, sunter")
    assert run_auto(paper, make_file("A Theory of Record Linkage.", "Fellegi, Sunter")).links
    assert not run_auto(paper, make_file("automatic linkage of vital records", "newcombe")).links


def test_a_very_long_description_is_truncated():
    rows = [row | {"abstract": f"{row['title']} " * 400} for row in make_papers(20)]
    assert len(run_auto(rows, rows[:10]).links) == 10


def test_vectors_without_records_are_rejected():
    with pytest.raises(UserError, match="needs the records"):
        unsupervisedClassify({("a", "b"): [1.0]})


VALUES = st.text("ab1 -é李", max_size=12)
FILES = st.dictionaries(st.text("xyz", max_size=3), st.lists(VALUES, min_size=3, max_size=3))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(FILES, FILES, st.booleans())
def test_any_records_get_probabilities(rec_a, rec_b, one_file):
    both = rec_a, rec_a if one_file else rec_b
    comparisons = [(fast.text, 0, 0), (fast.name, 1, 1), (fast.exact, 2, 2)]
    pairs = compareBlocks(*hybridBlocking(*both, [0, 1, 2]), *both, comparisons, jobs=1)
    scores = unsupervisedClassify(pairs).scores.array
    assert len(scores) == len(pairs) and ((scores >= 0) & (scores <= 1)).all()


def test_neighbours_are_sought_in_both_directions():
    rec_a = {"a1": ["garden hose"], "a2": ["kettle"], "a3": [""]}
    rec_b = {"b1": ["garden hose"], "b2": ["hose for washing the car or the windows"]}
    assert list_nearest(rec_a, rec_b, keep=1) == [("a1", "b1"), ("a1", "b2")]
    with pytest.raises(UserError, match="at least 1"):
        list_nearest(rec_a, rec_b, keep=0)


def test_a_search_by_rare_qgrams_alone_finds_the_partner(monkeypatch):
    monkeypatch.setattr(neighbours, "TOTAL_POSTINGS", 0)
    rng, rec_a = random.Random(0), {row["rec_id"]: [row["title"]] for row in make_papers(1500)}
    rec_b = {rec_id: [delete_character(title, rng)] for rec_id, (title,) in rec_a.items()}
    assert {(rec_id, rec_id) for rec_id in rec_a} <= set(list_nearest(rec_a, rec_b))


def test_hashed_tfidf_equals_scikit_learns(monkeypatch):
    monkeypatch.setattr("linklab.similarity.tokens.BATCH_VALUES", 2)
    values = ["garden hose", "garden hoses", "banana bandana", "kettle", "李 kettle"]
    oracle = TfidfVectorizer(analyzer="char", ngram_range=(4, 4), sublinear_tf=True)
    expected = oracle.fit_transform(f" {value} " for value in values)
    actual = compute_tfidf(values, 4, hashed=True).sparse
    assert np.allclose((actual @ actual.T).toarray(), (expected @ expected.T).toarray(), atol=1e-6)
