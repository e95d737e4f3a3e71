"""Packed strings, against the same operations on lists of strings."""

import pickle
import random

import numpy as np
import pytest

from linklab.core import byte_ranges, strings
from linklab.core.columns import merge_dictionaries, normalize_cells, normalize_packed
from linklab.core.hashing import filter_members, find_first_occurrences, mix_bits
from linklab.core.strings import concatenate_strings, pack_ranges, pack_strings

ALPHABETS = {"ascii": "aB0 @\t", "unicode": "aB0 @éΣ李𠮷\u0301\u00a0\ud800"}


@pytest.fixture(params=ALPHABETS)
def alphabet(request):
    return ALPHABETS[request.param]


@pytest.fixture(params=[0, 3, 20, 200])
def values(request, alphabet, monkeypatch):
    """Strings of up to `param` characters, which span several slices and may span blocks."""
    monkeypatch.setattr(byte_ranges, "SLICE_RANGES", 64)
    monkeypatch.setattr(strings, "SLICE_RANGES", 64)
    rng = random.Random(0)
    pool = ["".join(rng.choices(alphabet, k=rng.randint(0, request.param))) for _ in range(200)]
    return rng.choices(pool, k=300)


@pytest.mark.parametrize("max_cached_strings", [0, 1000])
def test_indexing_matches_an_array_of_objects(values, monkeypatch, max_cached_strings):
    monkeypatch.setattr(strings, "MAX_CACHED_STRINGS", max_cached_strings)
    packed, expected = pack_strings(values), np.array(values, object)
    indices = np.random.default_rng(0).integers(len(values), size=500)
    for index in indices, indices[:9], indices[:0], slice(5, None, 7), packed.lengths > 1:
        assert packed[index].tolist() == expected[index].tolist()
    assert packed.select(indices).tolist() == packed.decode(indices) == expected[indices].tolist()
    assert [packed[n] for n in range(-len(values), 0)] == values
    assert pickle.loads(pickle.dumps(packed)).tolist() == values


def test_bounds_count_characters(values):
    packed = pack_strings(values)
    assert packed.lengths.tolist() == list(map(len, values))
    assert packed.get_code_points().tolist() == [ord(c) for value in values for c in value + "\0"]


def test_search_sort_and_rewrite(values):
    packed, members = pack_strings(values), {*values[:20], "absent"}
    found = packed.find_members(members)
    assert found.tolist() == [n for n, value in enumerate(values) if value in members]
    assert packed.rewrite(found, str.upper).tolist() == [
        value.upper() if value in members else value for value in values
    ]
    assert packed.argsort().tolist() == sorted(range(len(values)), key=values.__getitem__)
    assert normalize_packed(packed).tolist() == normalize_cells(values)
    assert packed.map_slices(normalize_packed).tolist() == normalize_cells(values)
    assert concatenate_strings([packed, pack_strings([]), packed]).tolist() == values * 2


def test_ranges_cut_each_string(values):
    ranges = pack_strings(values).get_ranges()
    assert pack_ranges(ranges.skip_leading("0")).tolist() == [v.lstrip("0") for v in values]
    for is_last, split in (False, str.split), (True, str.rsplit):
        heads = pack_ranges(ranges._replace(ends=ranges.find_byte("@", last=is_last)))
        assert heads.tolist() == [split(value, "@", 1)[0] for value in values]


def test_dictionaries_merge_in_order_of_first_occurrence(values):
    parts = [values[:100], [], values[100:]]
    distinct, codes = merge_dictionaries(list(map(pack_strings, parts)))
    assert distinct.tolist() == list(dict.fromkeys(["", *values]))
    assert [distinct.decode(each) for each in codes] == parts


def test_a_hash_depends_on_its_string_alone(values):
    expected = [pack_strings([value]).compute_hashes().item() for value in values]
    assert pack_strings(values).compute_hashes().tolist() == expected


def test_hashes_are_the_same_on_every_platform():
    assert pack_strings(["", "mira", "李" * 99]).compute_hashes().tolist() == [
        0,
        12739170861353084204,
        11141602008805038637,
    ]


@pytest.mark.parametrize("width", [8, 64])
def test_reordered_words_and_blocks_have_distinct_hashes(width):
    pieces = {"0": "a" * width, "1": "b" * width}
    values = ["".join(map(pieces.get, f"{number:012b}")) for number in range(2**12)]
    assert len(set(pack_strings(values).compute_hashes().tolist())) == len(values)


def test_hash_table_and_filter_match_a_dict():
    hashes = mix_bits(np.random.default_rng(0).integers(3000, size=5000, dtype=np.uint64))
    first_index = {}
    expected = [first_index.setdefault(each, n) for n, each in enumerate(hashes.tolist())]
    assert find_first_occurrences(hashes).tolist() == expected
    members = {n for n, first in enumerate(expected) if first < 100}
    assert members <= set(filter_members(hashes, hashes[:100]).tolist()) < set(range(5000))


def test_a_nul_becomes_a_space():
    assert pack_strings(["a\0b", ""]).tolist() == ["a b", ""]
