"""Results that stay in arrays behave as the built-in sets and lists that they stand for."""

import copy
import operator
import pickle
import random
from itertools import combinations

import pytest

import clustering
import recordLinkage
from linklab.core import copy_on_write
from linklab.core.classification import split_pairs, to_matrix
from linklab.errors import UserError

PAIRS = {("a1", "b1"), ("a2", "b2"), ("a3", "b1")}
OTHER = {("a1", "b1"), ("a9", "b9")}
SCORES = {("r1", "r2"): 0.9, ("r2", "r3"): 0.8, ("r4", "r5"): 0.7, ("r5", "r6"): 0.1}
CLUSTERS = [{"r1", "r2", "r3"}, {"r4", "r5"}]


@pytest.fixture(autouse=True)
def keep_every_result_encoded(monkeypatch):
    monkeypatch.setattr(copy_on_write, "MAX_DECODED_ITEMS", 0)


def make_matches():
    pairs, matrix = to_matrix({pair: [float(pair in PAIRS)] for pair in PAIRS | OTHER})
    matches = split_pairs(pairs, matrix[:, 0] > 0)[0]
    assert not isinstance(matches, set)
    return matches


def make_clusters():
    clusters = clustering.hierarchicalClustering(SCORES, "single", one_file=True)
    assert not isinstance(clusters, list)
    return clusters


@pytest.mark.parametrize(
    "name", ["or_", "and_", "sub", "xor", "ior", "iand", "isub", "ixor", "eq", "le", "gt"]
)
def test_set_operators_work_from_either_side(name):
    apply = getattr(operator, name)
    assert apply(make_matches(), set(OTHER)) == apply(set(PAIRS), set(OTHER))
    assert apply(set(OTHER), make_matches()) == apply(set(OTHER), set(PAIRS))


@pytest.mark.parametrize("name", [n for n in dir(set) if n[0] != "_" and n != "pop"])
def test_every_set_method_has_the_result_and_effect_of_the_built_in(name):
    arguments = {"add": [("x", "y")], "discard": [min(PAIRS)], "remove": [min(PAIRS)]}
    arguments |= {"clear": [], "copy": []}
    matches, expected = make_matches(), set(PAIRS)
    results = [getattr(each, name)(*arguments.get(name, [OTHER])) for each in (matches, expected)]
    assert results[0] == results[1]
    assert matches == expected and len(matches) == len(expected)


def test_the_machinery_sees_a_change_to_the_matches():
    matches = make_matches()
    pairs = matches.contents.pairs
    removed = matches.pop()
    assert pairs.to_set(pairs.mask_pairs(matches)) == PAIRS - {removed}


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_a_copy_is_equal_and_independent(duplicate):
    for value, expected in (make_matches(), PAIRS), (make_clusters(), CLUSTERS):
        duplicated = duplicate(value)
        assert duplicated == expected
        duplicated.clear()
        assert value == expected


def test_clusters_behave_as_a_list():
    assert len(make_clusters()) == 2
    assert make_clusters() == CLUSTERS == make_clusters()
    assert make_clusters()[1:] == CLUSTERS[1:]
    assert make_clusters() + [{"x"}] == [*CLUSTERS, {"x"}]  # noqa: RUF005
    assert {"r4", "r5"} in make_clusters()


def test_the_machinery_sees_a_change_to_a_cluster():
    clusters = make_clusters()
    clusters[0].remove("r3")
    clusters.append({"x", "y"})
    assert clustering.clusterLinks(clusters) == {("r1", "r2"), ("r4", "r5"), ("x", "y")}


@pytest.mark.parametrize("one_file", [True, False])
def test_links_are_the_pairs_that_share_a_cluster(one_file):
    generator = random.Random(0)
    pairs = {(f"r{generator.randrange(60)}", f"r{generator.randrange(60)}") for _ in range(45)}
    closure = clustering.transitiveClosure(pairs, one_file=one_file)
    expected = {pair for cluster in closure for pair in combinations(sorted(cluster), 2)}
    if not one_file:
        expected = {(a[1], b[1]) for a, b in expected if a[0] != b[0]}
    scores = dict.fromkeys(pairs, 1.0)
    for clusters in closure, clustering.hierarchicalClustering(scores, "single", one_file=one_file):
        links = clustering.clusterLinks(clusters)
        assert sorted(links) == sorted(expected) and len(links) == len(expected)
        assert all(pair in links for pair in expected) and "r1" not in links


def test_large_clusters_that_overlap_are_rejected():
    with pytest.raises(UserError, match="'r2' is in two clusters"):
        clustering.clusterLinks([{"r1", "r2"}, {"r2", "r3"}])


@pytest.mark.parametrize("file_count", [1, 2, 3])
@pytest.mark.parametrize(
    "changes",
    [{"clustering": name} for name in ("none", "closure", "single", "greedy")]
    + [{"clustering": "average", "never_match": ["gender"]}],
)
def test_the_files_do_not_depend_on_the_representation(file_count, changes, tmp_path, monkeypatch):
    settings = recordLinkage.MySettings
    files = [settings.file_a, settings.file_b, settings.file_a][:file_count]
    changes = changes | {"files": files, "comparisons": "fast", "threshold": 0.4}
    paths = {name: tmp_path / f"{name}.csv" for name in ("output", "clusters")}
    contents = []
    for limit in 0, 10**9:
        monkeypatch.setattr(copy_on_write, "MAX_DECODED_ITEMS", limit)
        assert recordLinkage.link(**changes, **paths).links
        contents.append([path.read_bytes() for path in paths.values()])
    assert contents[0] == contents[1]
