"""Clustering, against hand calculations, SciPy and definitions worked by brute force."""

import doctest
import random
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from itertools import combinations, pairwise, permutations, product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import clustering
from blocking import noBlocking
from clustering import (
    clusterLinks,
    greedyAssignment,
    hierarchicalClustering,
    optimalAssignment,
    plotDendrogram,
    transitiveClosure,
    transitivityViolations,
)
from comparison import compareBlocks
from linklab import fast
from linklab.core.arrays import label_components
from linklab.core.pairs import Scores
from linklab.errors import UserError
from linklab.graph import assignment, hierarchy
from linklab.graph.similarity_tables import DenseTables

LINKAGES = ["single", "complete", "average"]
quick = settings(derandomize=True, deadline=None, database=None, max_examples=60)

# Tenths make ties common, with each other and with the cut.
tenths = st.integers(0, 10).map(lambda n: n / 10)
few_ids = st.sampled_from("abcdef")
score_dicts = st.dictionaries(st.tuples(few_ids, few_ids), tenths, max_size=25)


@pytest.fixture(params=["dense", "sparse"])
def table_format(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(DenseTables, "MAX_SIZE", 0)


def mean_scores(records_a, records_b, attr_comp_list):
    blocks_a = noBlocking(records_a)
    blocks_b = blocks_a if records_a is records_b else noBlocking(records_b)
    vectors = compareBlocks(blocks_a, blocks_b, records_a, records_b, attr_comp_list)
    return Scores(vectors, vectors.matrix.mean(axis=1))


def edges_of(scores, one_file):
    """Return {(lesser record, greater record): exact score}."""
    if not one_file:
        return {(("A", a), ("B", b)): Fraction(str(p)) for (a, b), p in scores.items()}
    rising = sorted(scores.items(), key=lambda item: item[1])
    return {(min(pair), max(pair)): Fraction(str(p)) for pair, p in rising if pair[0] != pair[1]}


def by_definition(scores, linkage, cut, one_file):
    """Merge the closest two clusters, looking at every pair every time, in exact arithmetic."""
    edges = edges_of(scores, one_file)
    summary = {"single": min, "complete": max, "average": lambda d: Fraction(sum(d), len(d))}
    clusters = [{record} for record in sorted({record for pair in edges for record in pair})]
    while True:
        options = []
        for (i, x), (j, y) in combinations(enumerate(clusters), 2):
            pairs = [sorted(pair) for pair in product(x, y) if one_file or pair[0][0] != pair[1][0]]
            if pairs:
                options.append((summary[linkage]([1 - edges.get((*p,), 0) for p in pairs]), i, j))
        if not options or min(options)[0] > Fraction(str(cut)):
            return [cluster for cluster in clusters if len(cluster) > 1]
        _, i, j = min(options)
        clusters[i] |= clusters.pop(j)


def random_scores(size, density, seed):
    rng = random.Random(seed)
    ids = [f"r{n:03}" for n in range(size)]
    return ids, {pair: rng.random() for pair in combinations(ids, 2) if rng.random() < density}


def scipy_tree(ids, scores, linkage):
    distances = [1 - scores.get(pair, 0) for pair in combinations(ids, 2)]
    return scipy_hierarchy.linkage(distances, linkage)


def test_the_examples_in_the_docstrings():
    failed, attempted = doctest.testmod(clustering)
    assert attempted and not failed


# Inputs that other tools get wrong


def test_a_record_is_its_file_and_its_id():
    a, b = {"1": ["mira"], "2": ["oren"]}, {"1": ["oren"], "2": ["mira"]}
    scores = mean_scores(a, b, [(fast.exact, 0, 0)])
    matches = {pair for pair, score in scores.items() if score == 1}
    expected = [{("A", "1"), ("B", "2")}, {("A", "2"), ("B", "1")}]
    assert transitiveClosure(matches) == expected
    assert hierarchicalClustering(scores) == hierarchicalClustering(dict(scores)) == expected
    assert greedyAssignment(scores) == optimalAssignment(scores) == matches
    assert clusterLinks(expected) == matches
    assert transitivityViolations(matches) == []


def test_closure_chains_what_complete_and_average_linkage_keep_apart(table_format):
    scores = {("mira", "mina"): 0.9, ("mina", "nina"): 0.9, ("mira", "nina"): 0.1}
    matches = {pair for pair, score in scores.items() if score >= 0.7}
    assert transitiveClosure(matches, one_file=True) == [{"mira", "mina", "nina"}]
    assert transitivityViolations(matches, one_file=True) == [("mira", "mina", "nina")]
    for linkage in "complete", "average":  # nina is the second cluster, a singleton
        assert hierarchicalClustering(scores, linkage, 0.3, one_file=True) == [{"mina", "mira"}]


@pytest.mark.parametrize(
    ("linkage", "height"), [("single", 0.08), ("average", 0.54), ("complete", 1)]
)
def test_a_pair_never_compared_has_probability_0(linkage, height, table_format):
    scores = {("r1", "r2"): 0.96, ("r2", "r3"): 0.92}  # average: (0.08 + 1) / 2
    assert hierarchicalClustering(scores, linkage, height, one_file=True) == [{"r1", "r2", "r3"}]
    assert hierarchicalClustering(scores, linkage, height - 1e-9, one_file=True) == [{"r1", "r2"}]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_two_records_of_one_file_are_no_pair_when_linking(linkage):
    clusters = hierarchicalClustering({("a", "x"): 0.96, ("a", "y"): 0.92}, linkage, 0.1)
    assert clusters == [{("A", "a"), ("B", "x"), ("B", "y")}]


def test_greedy_and_greatest_total_differ():
    scores = {("a1", "b1"): 0.91, ("a1", "b2"): 0.89, ("a2", "b1"): 0.88}
    assert greedyAssignment(scores) == {("a1", "b1")}
    assert optimalAssignment(scores) == {("a1", "b2"), ("a2", "b1")}


@pytest.mark.parametrize("method", [hierarchicalClustering, greedyAssignment, optimalAssignment])
def test_tied_scores_give_the_same_links_in_any_row_order(method):
    rng = random.Random(0)
    rows = [((a, b), rng.choice([0.3, 0.8])) for a, b in product("abcdefg", repeat=2)]
    results = [method(dict(rng.sample(rows, len(rows)))) for _ in range(5)]
    assert results[0] and all(result == results[0] for result in results)


def test_ties_are_as_on_paper(table_format):
    scores = {("a", "b"): 0.9, ("a", "c"): 0.6, ("b", "c"): 0.8}  # c joins at 1 - 0.7
    assert hierarchicalClustering(scores, "average", 0.3, one_file=True) == [{"a", "b", "c"}]
    assert greedyAssignment({("a", "x"): 0.3, ("a", "y"): 0.1 + 0.2}) == {("a", "x")}


# Against oracles


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_hierarchy_follows_its_definition_ties_included(linkage, one_file, table_format):
    rng = random.Random(1)
    for _ in range(60):
        ids = "abcdefghi" if one_file else "abcde"
        pairs = rng.sample(list(product(ids, repeat=2)), rng.randrange(len(ids) ** 2))
        scores = {pair: rng.randint(0, 10) / 10 for pair in pairs}
        cut = rng.randint(0, 10) / 10
        actual = hierarchicalClustering(scores, linkage, cut, one_file=one_file)
        assert actual == by_definition(scores, linkage, cut, one_file)


@pytest.mark.parametrize("linkage", LINKAGES)
@pytest.mark.parametrize(("size", "density"), [(20, 1), (90, 0.6), (150, 0.015), (150, 0.8)])
def test_hierarchy_agrees_with_scipy(linkage, size, density):
    ids, scores = random_scores(size, density, seed=size)
    tree = scipy_tree(ids, scores, linkage)
    for cut in 0.02, 0.3, 0.5, 0.7:
        labels = scipy_hierarchy.fcluster(tree, cut, "distance")
        groups = [{ids[n] for n in np.flatnonzero(labels == label)} for label in set(labels)]
        expected = sorted((group for group in groups if len(group) > 1), key=min)
        assert hierarchicalClustering(scores, linkage, cut, one_file=True) == expected


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("linkage", ["complete", "average"])
def test_batches_of_components_merge_as_they_do_one_by_one(linkage, one_file, monkeypatch):
    rng = random.Random(2)
    scores = {}
    for component in range(60):
        ids = [f"{n}-{component}" for n in range(rng.randint(2, 30))]
        scores |= {pair: rng.randint(0, 10) / 10 for pair in combinations(ids, 2)}
    monkeypatch.setattr(DenseTables, "BATCH_CELLS", DenseTables.MAX_SIZE**2)
    together = hierarchicalClustering(scores, linkage, one_file=one_file)
    monkeypatch.setattr(DenseTables, "MAX_SIZE", 0)
    assert together and together == hierarchicalClustering(scores, linkage, one_file=one_file)


@pytest.mark.parametrize("edges", [0, 300, 600, 3000])
def test_components_agree_with_scipy(edges):
    first, second = np.random.default_rng(edges).integers(1000, size=(2, edges), dtype=np.int32)
    _, expected_labels = connected_components(
        coo_array((np.ones(edges), (first, second)), (1000, 1000))
    )
    least = np.unique(expected_labels, return_index=True)[1]
    assert label_components(1000, first, second).tolist() == least[expected_labels].tolist()


@quick
@given(score_dicts, st.booleans())
def test_closure_is_single_linkage_of_the_matches(scores, one_file):
    expected = by_definition(dict.fromkeys(scores, 1), "single", 0, one_file)
    assert transitiveClosure(set(scores), one_file=one_file) == expected


@quick
@given(score_dicts, st.booleans())
def test_greedy_takes_the_best_free_pair_first(scores, one_file):
    edges, taken, expected = edges_of(scores, one_file), set(), set()
    for a, b in sorted(edges, key=lambda pair: (-edges[pair], pair)):
        if taken.isdisjoint((a, b)):
            taken |= {a, b}
            expected.add((a, b) if one_file else (a[1], b[1]))
    assert greedyAssignment(scores, one_file=one_file) == expected


@quick
@given(score_dicts, st.booleans())
def test_no_assignment_has_a_greater_total(scores, by_table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(assignment, "_fits_table", lambda cells, edges: np.bool_(by_table))
        links = optimalAssignment(scores)
    best = max(
        sum(scores.get(pair, 0) for pair in zip("abcdef", partners, strict=True))
        for partners in permutations("abcdef")
    )
    assert len({a for a, _ in links}) == len({b for _, b in links}) == len(links)
    assert sum(scores[pair] for pair in links) == pytest.approx(best)


@quick
@given(score_dicts, st.booleans())
def test_violations_are_the_triples_with_one_link_missing(scores, one_file):
    linked = {frozenset(pair) for pair in edges_of(scores, one_file)}
    expected = [
        (a, b, c)
        for a, b, c in permutations(sorted(set().union(*linked)), 3)
        if a < c and {a, b} in linked and {b, c} in linked and {a, c} not in linked
    ]
    assert transitivityViolations(set(scores), one_file=one_file) == expected


@quick
@given(score_dicts, st.booleans())
def test_cluster_links_are_the_closed_matches(scores, one_file):
    clusters = transitiveClosure(scores, one_file=one_file)
    links = clusterLinks(clusters)
    assert transitiveClosure(links, one_file=one_file) == clusters
    if one_file:
        assert all(a < b for a, b in links)
        assert transitivityViolations(links, one_file=True) == []
    else:
        assert links == {(a, b) for a, x in links for y, b in links if (y, x) in links}


# Inputs and limits


@pytest.mark.parametrize("one_file", [None, True, False])
def test_no_pairs_give_nothing(one_file):
    assert transitiveClosure(set(), one_file=one_file) == []
    assert transitivityViolations(set(), one_file=one_file) == []
    assert hierarchicalClustering({}, one_file=one_file) == []
    assert hierarchicalClustering({}, cut=1, one_file=one_file) == []
    assert greedyAssignment({}, one_file=one_file) == optimalAssignment({}) == set()
    assert clusterLinks([], one_file=one_file) == set()


@pytest.mark.parametrize("method", [hierarchicalClustering, plotDendrogram])
@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        (0.9, {"linkage": "avrage"}, "Did you mean 'average'"),
        (0.9, {"cut": 30}, "cut must be between 0 and 1"),
        (12.5, {}, "scores from 0 to 1, not 12.5"),
        (-1, {}, "scores from 0 to 1, not -1"),
        (float("nan"), {}, "NaN"),
    ],
)
def test_bad_settings_and_scores_are_rejected(method, score, options, message):
    with pytest.raises(UserError, match=message):
        method({("a", "b"): score}, **options)


def test_assignment_takes_match_weights():
    weights = {("a1", "b1"): 12.0, ("a1", "b2"): 5.0, ("a2", "b1"): 6.0, ("a3", "b3"): -1.0}
    assert optimalAssignment(weights) == {("a1", "b1")}
    assert greedyAssignment(weights) == {("a1", "b1"), ("a3", "b3")}


def test_too_many_links_are_rejected_before_any_is_built():
    with pytest.raises(UserError, match="49,995,001 links.*10,000 records, among them 'r0'"):
        list(clusterLinks([{"x", "y"}, {f"r{n}" for n in range(10_000)}]))
    star = {("A", "hub")} | {("B", f"r{n}") for n in range(10_000)}
    assert len(clusterLinks([star])) == 10_000
    with pytest.raises(UserError, match="does not fit"):
        list(clusterLinks([star], one_file=True))


def test_components_too_large_to_merge_are_rejected(monkeypatch):
    star = {("hub", f"r{n}"): 0.9 for n in range(10_001)}
    with pytest.raises(UserError, match="'hub' alone has 10,001 scored pairs"):
        hierarchicalClustering(star, one_file=True)
    assert len(hierarchicalClustering(star, "single", one_file=True)[0]) == 10_002
    monkeypatch.setattr(hierarchy, "MAX_COMPONENT_PAIRS", 2)
    with pytest.raises(UserError, match="'a' is in a connected component with 3 scored pairs"):
        hierarchicalClustering(dict.fromkeys(pairwise("abcd"), 0.9), one_file=True)


def test_too_many_triples_are_rejected():
    with pytest.raises(UserError, match="'hub' alone has 5,000 matches"):
        transitivityViolations({("hub", f"r{n}") for n in range(5000)}, one_file=True)


def test_a_long_chain_needs_no_square_table(monkeypatch):
    ids = [f"r{n:05}" for n in range(10_000)]
    scores = dict.fromkeys(pairwise(ids), 0.9)
    tracemalloc.start()
    clusters = hierarchicalClustering(scores, one_file=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert clusters == [set(ids[n : n + 2]) for n in range(0, len(ids), 2)]
    assert peak < 2000 * len(scores)  # the table would take 80,000 bytes a pair

    scores |= {(rec_id, rec_id): 0.9 for rec_id in ids}  # the only way to link every record
    assert optimalAssignment(scores) == {(rec_id, rec_id) for rec_id in ids}
    monkeypatch.setattr(assignment, "MAX_SPARSE_EDGES", 10_000)
    with pytest.raises(UserError, match="19,999 matches chain 20,000 records"):
        optimalAssignment(scores)


def test_clustering_imports_nothing_slow():
    program = (
        "import sys, clustering, evaluation\n"
        "clustering.hierarchicalClustering({('a', 'b'): 0.9, ('b', 'c'): 0.8}, one_file=True)\n"
        "clustering.optimalAssignment({('a', 'b'): 0.9, ('a', 'c'): 0.8})\n"
        "print({'scipy', 'matplotlib', 'sklearn'} & set(sys.modules))"
    )
    directory = Path(clustering.__file__).parent
    assert (
        subprocess.check_output([sys.executable, "-c", program], cwd=directory).strip() == b"set()"
    )
