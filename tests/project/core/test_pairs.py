"""What compareBlocks and the classifiers return behaves as the course's dicts and sets do."""

import copy
import json
import operator
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from classification import thresholdClassify
from comparison import compareBlocks, exact_comp
from linklab import fast
from linklab.core.pairs import as_scores, as_vectors, count_shared

quick = settings(derandomize=True, deadline=None, max_examples=60)
pairs = st.tuples(st.sampled_from("abcd"), st.sampled_from("abcde"))
dicts = st.dictionaries(pairs, st.lists(st.sampled_from([0, 0.25, 1.0]), min_size=2, max_size=2))
PAIR = "a1", "b1"


@pytest.fixture
def vectors():
    rec_a, rec_b = {"a1": ["mira"]}, {"b1": ["mira"], "b2": ["mina"]}
    attr_comp_list = [(exact_comp, 0, 0), (fast.bag, 0, 0)]
    return compareBlocks({0: ["a1"]}, {0: ["b2", "b1"]}, rec_a, rec_b, attr_comp_list)


@quick
@given(dicts, dicts, pairs)
def test_vectors_read_as_a_dict(plain, other, pair):
    ours, plain = as_vectors(plain), dict(sorted(plain.items()))
    assert ours == plain and plain == ours and (ours == other) == (plain == other)
    assert (len(ours), bool(ours)) == (len(plain), bool(plain))
    assert list(ours) == list(ours.keys()) == list(plain)
    assert list(reversed(ours)) == list(reversed(plain))
    assert list(ours.values()) == list(plain.values())
    assert list(ours.items()) == list(plain.items())
    assert dict(ours) == {**ours} == ours.copy() == plain
    assert (pair in ours, ours.get(pair)) == (pair in plain, plain.get(pair))
    assert ours | other == plain | other and other | ours == other | plain
    assert ours.keys() & other.keys() == plain.keys() & other.keys()


@quick
@given(dicts, st.sets(pairs))
def test_non_matches_read_as_a_set(plain, other):
    ours = thresholdClassify(plain, 0.5)[1]
    real = {pair for pair, vector in plain.items() if sum(vector) < 1}
    assert len(ours) == len(real) and sorted(ours) == sorted(real)
    for name in ["and_", "or_", "sub", "xor", "eq", "ne", "le", "lt", "ge", "gt"]:
        operation = getattr(operator, name)
        assert operation(ours, other) == operation(real, other)
        assert operation(other, ours) == operation(other, real)
    methods = "union intersection difference symmetric_difference issubset issuperset isdisjoint"
    for name in methods.split():
        assert getattr(ours, name)(other) == getattr(real, name)(other)
        assert getattr(other, name)(ours) == getattr(other, name)(real)
    assert ours.copy() == real
    assert count_shared(ours, other) == len(real & other)


@quick
@given(dicts, st.lists(pairs))
def test_many_pairs_are_found_at_once(plain, expected):
    ours, ordered = as_vectors(plain), sorted(plain)
    assert ours.find_indices(expected).tolist() == [
        ordered.index(p) if p in plain else -1 for p in expected
    ]
    assert ours.mask_pairs(expected).tolist() == [pair in expected for pair in ordered]


@quick
@given(st.dictionaries(pairs, st.floats(0, 1)))
def test_scores_read_as_a_dict(plain):
    assert dict(as_scores(plain).items()) == dict(as_scores(plain)) == plain


@pytest.mark.parametrize("key", [("b1", "a1"), ("a1", "b9"), "a1", ("a1",), ("a1", "b1", "c"), 3])
def test_other_keys_are_absent(vectors, key):
    assert key not in vectors
    with pytest.raises(KeyError):
        vectors[key]


def test_a_vector_is_a_list_of_plain_floats(vectors):
    for vector in [vectors[PAIR], *vectors.values()]:
        assert isinstance(vector, list) and {type(each) for each in vector} == {float}
    assert json.dumps(list(vectors.values())) == "[[1.0, 1.0], [0.0, 0.75]]"
    assert np.array(list(vectors.values())).shape == (2, 2)
    assert vectors[PAIR] + [0.5] == [1, 1, 0.5]


@pytest.mark.parametrize(
    "change",
    [
        lambda v: operator.setitem(v, PAIR, [0, 0]),
        lambda v: operator.delitem(v, PAIR),
        lambda v: operator.ior(v, {PAIR: [0, 0]}),
        lambda v: v.pop(PAIR),
        lambda v: v.update({}),
        lambda v: v.clear(),
        lambda v: operator.setitem(v[PAIR], 0, 0.5),
        lambda v: operator.iadd(v[PAIR], [0.5]),
        lambda v: v[PAIR].append(0.5),
        lambda v: next(iter(v.values())).sort(),
        lambda v: next(iter(v.items()))[1].pop(),
        lambda v: v.matrix.fill(0),
        lambda v: thresholdClassify(v, 0.5)[1].add(PAIR),
        lambda v: thresholdClassify(v, 0.5)[1].discard(("a1", "b2")),
    ],
)
def test_a_change_raises_rather_than_being_lost(vectors, change):
    with pytest.raises((TypeError, AttributeError, ValueError)):
        change(vectors)
    assert vectors == {PAIR: [1, 1], ("a1", "b2"): [0, 0.75]}


def test_copies_and_pickles_are_equal(vectors):
    assert pickle.loads(pickle.dumps(vectors)) == copy.deepcopy(vectors) == vectors
    matches, non_matches = pickle.loads(pickle.dumps(thresholdClassify(vectors, 0.5)))
    assert (matches, non_matches) == ({PAIR}, {("a1", "b2")})
    mine = copy.deepcopy(dict(vectors))
    mine[PAIR].append(0.5)
    assert mine[PAIR] == [1, 1, 0.5] and vectors[PAIR] == [1, 1]


def test_six_attributes_take_56_bytes_a_pair():
    records = {str(n): [str(n)] for n in range(100)}
    blocks = {0: list(records)}
    vectors = compareBlocks(blocks, blocks, records, dict(records), [(fast.exact, 0, 0)] * 6)
    assert vectors.matrix.nbytes + vectors.rows_a.nbytes + vectors.rows_b.nbytes == 56 * 10_000
    assert repr(vectors).startswith("<ComparisonVectors: 10,000 pairs with")


@pytest.mark.parametrize("step", [1, 2, 3, -1])
def test_long_loops_of_look_ups_read_as_a_dict(step):
    plain = {(f"a{n // 70:02}", f"b{n % 70:02}"): [n % 7 / 7, n / 3000] for n in range(3000)}
    scores = {pair: vector[0] for pair, vector in plain.items()}  # some are 0.0
    for ours, real in (as_vectors(plain), plain), (as_scores(scores), scores):
        for pair in list(real)[::step] * 2:
            assert ours[pair] == ours.get(pair) == real[pair]
            assert ours.get(pair[::-1], "absent") == "absent"
        assert pickle.loads(pickle.dumps(ours)) == real
