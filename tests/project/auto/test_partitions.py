"""Scoring in partitions, and key blocking around a few records."""

import numpy as np
import pytest

from linklab.errors import UserError
from linklab.generate import write_people
from linklab.indexing import shared_keys
from linklab.indexing.hybrid import find_hybrid_pairs
from linklab.models.unsupervised import partitions
from recordLinkage import link


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_people(tmp_path_factory.mktemp("people"), 6000, "very-dirty", 11)


@pytest.fixture
def as_large_input(monkeypatch):
    monkeypatch.setattr(shared_keys, "TOTAL_PARTNERS_BY_CHANCE", 0)


def test_partitions_link_as_the_whole_graph_does(files, as_large_input, monkeypatch):
    a, b, truth = files
    whole = link(files=[a, b], truth=truth, auto=True)
    monkeypatch.setattr(partitions, "MIN_PARTITION_PAIRS", 1500)
    split, swapped = (link(files=each, auto=True, jobs=n) for each, n in [([a, b], 2), ([b, a], 1)])
    parts = partitions.get_local_partitions(split.sim_vec_dict)
    indices = [np.concatenate([piece.indices for piece in part.pieces]) for part in parts]
    assert len(parts) > 3 and sorted(np.concatenate(indices)) == list(range(len(split.scores)))
    rows = [set(split.sim_vec_dict.rows_a[each].tolist()) for each in indices]
    assert sum(map(len, rows)) == len(set().union(*rows))  # no record is in two
    assert len(set(split.links) ^ set(whole.links)) <= 0.01 * len(whole.links)  # F 0.005
    assert dict(split.scores) == {pair[::-1]: score for pair, score in swapped.scores.items()}
    for index in np.flatnonzero(abs(split.scores.array - 0.5) < 0.45)[:5]:
        bits = sum(term for _, term in split.decision.model.explain(split.sim_vec_dict, index))
        assert 1 / (1 + 2**-bits) == pytest.approx(split.scores.array[index], abs=1e-4)


def test_queries_find_their_matches_and_few_other_pairs(files):
    full = link(files=files[:2], auto=True)
    a, b = full.recA_dict, full.recB_dict
    queries = np.random.default_rng(0).random(len(a) + len(b)) < 0.02
    queried = set(np.array(a.ids + b.ids)[queries].tolist())
    blocks_a, blocks_b = find_hybrid_pairs(a, b, range(1, 13), queries=queries)
    found = {(blocks_a[key][0], blocks_b[key][0]) for key in blocks_a}
    expected = {pair for pair in full.links if not queried.isdisjoint(pair)}
    assert len(expected) > 100 and expected <= found and len(found) < len(full.scores) / 10


def test_too_many_records_are_rejected(monkeypatch):
    monkeypatch.setattr("linklab.indexing.hybrid.MAX_RECORDS", 2)
    records = {"r1": ["mira"], "r2": ["oren"]}
    assert len(find_hybrid_pairs(records, records, [0])[0]) == 1
    with pytest.raises(UserError, match="4 records, and the limit for this blocker is 2"):
        find_hybrid_pairs(records, dict(records), [0])
