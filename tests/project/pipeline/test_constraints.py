"""A label holds in the links and in the clusters, whatever the method."""

from itertools import combinations, product
from random import Random

import pytest

from linklab import fast
from linklab.errors import UserError
from linklab.settings import CHOICES
from recordLinkage import link

LABELS = [
    {"id_a": "A1", "id_b": "B1", "match": "no"},  # identical records
    {"id_a": "A3", "id_b": "B2", "match": "yes"},  # not even a candidate pair
]
FILES = {"file_a": "a.csv", "file_b": "b.csv"}


def is_together(result, first, second):
    return any({first, second} <= entity for entity in result.entities)


@pytest.mark.parametrize("method", CHOICES["clustering"])
def test_labels_hold_for_every_clustering(directory, method):
    classifier = "weighted"
    result = link(**FILES, labels=LABELS, clustering=method, classifier=classifier, output="o.csv")
    assert ("a3", "b2") in result.links and ("a1", "b1") not in result.links
    assert is_together(result, ("A", "a3"), ("B", "b2"))
    assert not is_together(result, ("A", "a1"), ("B", "b1"))
    assert "A3,B2," in (directory / "o.csv").read_text("utf-8")
    if method in ("greedy", "optimal"):
        assert ("a2", "b2") not in result.links and ("a1", "b4") in result.links


@pytest.mark.parametrize("classifier", CHOICES["classifier"])
def test_labels_hold_for_every_classifier(classifier):
    plain = link(comparisons="fast")
    truth, candidates = plain.truth.matches, sorted(plain.sim_vec_dict)[:600]
    answers = {pair: pair in truth for pair in candidates}
    answers |= dict.fromkeys(Random(0).sample(sorted(truth & {*candidates}), 3), False)
    matched = {rec_id for pair in truth for rec_id in pair}
    answers[next(pair for pair in candidates if matched.isdisjoint(pair))] = True
    labels = [{"id_a": a, "id_b": b, "match": yes} for (a, b), yes in answers.items()]
    result = link(comparisons="fast", classifier=classifier, labels=labels)
    assert {pair: pair in result.links for pair in answers} == answers
    assert answers.keys().isdisjoint(result.potential_matches)


@pytest.mark.parametrize("seed, method", list(product(range(8), ["none", "closure", "average"])))
def test_random_consistent_labels_all_hold(seed, method):
    random = Random(seed)
    people = [{"id": f"r{n:02}", "name": "".join(random.choices("ab", k=4))} for n in range(14)]
    entity_of = {person["id"]: random.randrange(4) for person in people}
    pairs = random.sample(list(combinations(entity_of, 2)), 12)
    labels = [{"id_a": a, "id_b": b, "match": entity_of[a] == entity_of[b]} for a, b in pairs]
    settings = {"blocking": "none", "classifier": "threshold", "comparisons": [(fast.edit, "name")]}
    result = link(file_a=people, labels=labels, clustering=method, **settings)
    for a, b in pairs:
        expected = entity_of[a] == entity_of[b]
        assert ((a, b) in result.links) == is_together(result, a, b) == expected


def test_a_chain_is_cut_at_its_weakest_link():
    names = {"r1": "aaaaaaaaaa", "r2": "aaaaaaaaab", "r3": "aaaaaaaccb"}  # 0.9, then 0.8
    result = link(
        file_a=[{"id": rec_id, "name": name} for rec_id, name in names.items()],
        labels=[{"id_a": "r3", "id_b": "r1", "match": "no"}],
        blocking="none",
        comparisons=[(fast.edit, "name")],
        classifier="threshold",
        clustering="closure",
    )
    assert result.clusters == [{"r1", "r2"}]


def test_contradictory_labels_name_the_records(directory):
    answers = [("b1", "b2", "yes"), ("b2", "b3", "yes"), ("b1", "b3", "no")]
    labels = [{"id_a": a, "id_b": b, "match": answer} for a, b, answer in answers]
    with pytest.raises(UserError, match="'b1' and 'b3' cannot be one entity"):
        link(file_a="b.csv", labels=labels)
