"""The blockers: the course's values, and candidate pairs against brute force."""

import doctest
import inspect
import re
import tracemalloc
from itertools import combinations, product
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocking
from comparison import compareBlocks, exact_comp
from linklab.errors import UserError
from linklab.indexing import candidates
from linklab.indexing.block_keys import join_columns
from linklab.indexing.block_statistics import describe_blocks
from linklab.indexing.key_index import KeyIndex
from loadDataset import load_data_set, load_table

quick = settings(derandomize=True, deadline=None, max_examples=60)
words = st.text("abdl", max_size=4)
files = st.dictionaries(
    st.text("1234", min_size=1, max_size=2), st.lists(words, min_size=2, max_size=2), max_size=12
)


def list_pairs(blocks_a, blocks_b, rec_a, rec_b):
    column = min(getattr(rec_a, "loaded", [0]))
    return list(compareBlocks(blocks_a, blocks_b, rec_a, rec_b, [(exact_comp, column, column)]))


def brute_force(rec_a, rec_b, together):
    """Every pair that `together` accepts, in order."""
    every = combinations(sorted(rec_a), 2) if rec_a is rec_b else product(rec_a, rec_b)
    return sorted((a, b) for a, b in every if together(rec_a[a], rec_b[b]))


def soundex_by_pattern(name):
    rest = name[1:].translate(str.maketrans("bfpvcgjkqsxzdtlmnr", "111122222222334556", "123456"))
    digits = re.sub(r"(.)\1+", r"\1", re.sub("[^1-6]", "", rest))
    return (name[0] + digits).ljust(4, "0")[:4] if name else "z000"


def jaccard(key1, key2):
    grams1, grams2 = (set(zip(key, key[1:], strict=False)) for key in (key1, key2))
    return 1.0 if key1 == key2 else len(grams1 & grams2) / (len(grams1 | grams2) or 1)


def test_doctests():
    failed, tried = doctest.testmod(blocking)
    assert tried and not failed


@pytest.mark.parametrize(
    "name, parameters",
    {
        "noBlocking": "rec_dict",
        "simpleBlocking": "rec_dict blk_attr_list",
        "phoneticBlocking": "rec_dict blk_attr_list",
        "slkBlocking": "rec_dict fam_name_attr_ind giv_name_attr_ind dob_attr_ind gender_attr_ind",
        "printBlockStatistics": "blockA_dict blockB_dict",
    }.items(),
)
def test_the_courses_signatures(name, parameters):
    assert list(inspect.signature(getattr(blocking, name)).parameters) == parameters.split()


@pytest.mark.parametrize(
    "name, code",
    {
        **{"Brian": "b650", "Williams": "w452", "Schmidt": "s253", "Elizabeth": "e421"},
        **{"Pfister": "p123", "Tymczak": "t520", "Ashcraft": "a261", "Lee": "l000"},
        **{"O'Neil": "o540", "5mith": "5530", "": "z000"},
        **{"çelvik": "c412", "celvik": "c412", "ørn": "ø650", "李": "李000"},
    }.items(),
)
def test_soundex(name, code):
    assert blocking.phoneticBlocking({"r": [name]}, [0]) == {code: ["r"]}


@settings(quick, max_examples=300)
@given(st.text("abcdhlmnrsz 15'", max_size=9))
def test_soundex_equals_a_regular_expression(name):
    assert blocking.soundex(name) == soundex_by_pattern(name)


def test_keys_are_joined_and_empty_keys_share_a_block():
    records = {"1": ["lee", "brian"], "2": ["", ""], "3": ["", "brian"], "4": ["", ""]}
    assert blocking.noBlocking(records) == {"all_rec": ["1", "2", "3", "4"]}
    simple = {"brianlee": ["1"], "": ["2", "4"], "brian": ["3"]}
    assert blocking.simpleBlocking(records, [1, 0]) == simple
    phonetic = {"l000b650": ["1"], "z000z000": ["2", "4"], "z000b650": ["3"]}
    assert blocking.phoneticBlocking(records, [0, 1]) == phonetic


@pytest.mark.parametrize(
    "record, key",
    [
        (["Schmidt", "Brian", "24/02/1967", "m"], "chiri240219671"),
        (["Li", "Jess", "", "f"], "i22es010119002"),
        (["O'Neil", "J", "1/2/1990", ""], "nel22010219909"),
        (["", "", "23/5/1q44", "f"], "9999923051q442"),
        (["", "", "", ""], "99999010119009"),
        (["de groot", "jo-ann", "31/2/1990", "x"], "egooa310219909"),
        (["müller", "zoë", "7/x/1984", "F"], "uleoe070x19842"),
        (["lee", "al", "1981-01-05", "m"], "ee2l2050119811"),
        (["lee", "al", "5 jan 1981", "m"], "ee2l2050119811"),
    ],
)
def test_slk(record, key):
    assert blocking.slkBlocking({"r": record}, 0, 1, 2, 3) == {key: ["r"]}


def test_slk_decides_month_first_for_the_whole_column():
    records = {"1": ["lee", "al", "1/5/1981", "m"], "2": ["lee", "al", "12/25/1990", "m"]}
    assert list(blocking.slkBlocking(records, 0, 1, 2, 3)) == ["ee2l2050119811", "ee2l2251219901"]


@quick
@given(files, files, st.booleans())
def test_one_pass_gives_the_pairs_with_equal_keys(rec_a, rec_b, one_file):
    rec_b = rec_a if one_file else rec_b
    for blocker, key in [
        (blocking.noBlocking, lambda record: 0),
        (lambda records: blocking.simpleBlocking(records, [0, 1]), "".join),
        (
            lambda records: blocking.phoneticBlocking(records, [1]),
            lambda r: soundex_by_pattern(r[1]),
        ),
    ]:
        expected = brute_force(rec_a, rec_b, lambda a, b, key=key: key(a) == key(b))
        blocks = blocker(rec_a), blocker(rec_b)
        assert list_pairs(*blocks, rec_a, rec_b) == expected
        assert candidates.Blocks(*blocks, one_file).pair_counts.sum() == len(expected)


@quick
@given(files, files, st.booleans(), st.integers(1, 5))
def test_sorted_neighbourhood_gives_the_pairs_that_a_window_covers(rec_a, rec_b, one_file, window):
    rec_b = rec_a if one_file else rec_b
    keys = sorted({record[0] for record in [*rec_a.values(), *rec_b.values()]})
    windows = [keys[start : start + window] for start in range(len(keys))]
    expected = brute_force(rec_a, rec_b, lambda a, b: any(a[0] in w and b[0] in w for w in windows))
    blocks = blocking.sortedNeighbourhoodBlocking(rec_a, rec_b, [0], window)
    assert list_pairs(*blocks, rec_a, rec_b) == expected


@quick
@given(files, files, st.booleans(), st.sampled_from([(0.2, 0.5), (1 / 3, 1), (0.5, 0.5), (1, 1)]))
def test_canopies_equal_those_made_with_no_index(rec_a, rec_b, one_file, thresholds):
    rec_b, (loose, tight) = rec_a if one_file else rec_b, thresholds
    pool, canopies = sorted({"".join(r) for r in [*rec_a.values(), *rec_b.values()]}), []
    while pool:
        canopies.append({key for key in pool if jaccard(pool[0], key) >= loose})
        pool = [key for key in pool if jaccard(pool[0], key) < tight]
    expected = brute_force(
        rec_a, rec_b, lambda a, b: any({"".join(a), "".join(b)} <= each for each in canopies)
    )
    blocks = blocking.canopyBlocking(rec_a, rec_b, [0, 1], loose, tight)
    assert list_pairs(*blocks, rec_a, rec_b) == expected


@quick
@given(st.sets(st.text("abc", max_size=7), min_size=1), st.sampled_from([0.1, 0.4, 0.6, 1]))
def test_the_key_index_finds_every_similar_key(keys, minimum):
    index = KeyIndex(keys)
    for key in keys:
        expected = {other: jaccard(key, other) for other in keys if jaccard(key, other) >= minimum}
        assert dict(index.similar(key, minimum)) == expected
        later = {other: sim for other, sim in expected.items() if other >= "b"}
        assert dict(index.similar(key, minimum, first="b")) == later
        later = {other: sim for other, sim in expected.items() if other >= key}
        assert dict(KeyIndex(keys).similar(key, minimum, first=key)) == later
    for key in sorted(keys):  # a search for later keys does not answer one for all
        index = KeyIndex(keys)
        index.similar(min(keys), minimum, first=min(keys))
        expected = {other for other in keys if jaccard(key, other) >= minimum}
        assert dict(index.similar(key, minimum)).keys() == expected


def test_the_key_index_counts_rare_and_common_bigrams_of_long_keys():
    long = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))  # more bigrams than a byte can count
    keys = {f"ab{n}" for n in range(400)} | {"ab1" + long, "ab2" + long, "ab1xy"}
    index = KeyIndex(keys)
    for key in ("ab1", "ab1xy", "ab1" + long):
        expected = {other: jaccard(key, other) for other in keys if jaccard(key, other) >= 0.5}
        assert dict(index.similar(key, 0.5)) == expected and len(expected) > 1


@quick
@given(files, files, st.booleans())
def test_a_union_gives_each_pair_of_any_pass_once(rec_a, rec_b, one_file):
    rec_b = rec_a if one_file else rec_b
    blocks = [
        blocking.unionBlocking(*(blocking.simpleBlocking(records, [n]) for n in (0, 1)))
        for records in (rec_a, rec_b)
    ]
    expected = brute_force(rec_a, rec_b, lambda a, b: a[0] == b[0] or a[1] == b[1])
    assert list_pairs(*blocks, rec_a, rec_b) == expected


@quick
@given(st.data(), st.booleans(), st.booleans())
def test_any_blocks_give_each_pair_once(data, one_file, same_blocks):
    """A student's blocks may overlap, be empty, repeat an id or have any keys."""
    rec_a = {rec_id: ["x"] for rec_id in "dbeac"}
    rec_b = rec_a if one_file else dict(rec_a)
    blocks = st.dictionaries(
        st.sampled_from([0, "k", (1, 2), None]), st.lists(st.sampled_from("abcde"))
    )
    blocks_a = data.draw(blocks)
    blocks_b = blocks_a if same_blocks else data.draw(blocks)
    expected = {pair for key in blocks_a for pair in product(blocks_a[key], blocks_b.get(key, []))}
    if one_file:
        expected = {(min(pair), max(pair)) for pair in expected if pair[0] != pair[1]}
    assert list_pairs(blocks_a, blocks_b, rec_a, rec_b) == sorted(expected)


def test_statistics_give_count_least_mean_and_greatest(capsys):
    blocks_a = {"x": ["1", "2", "3"], "y": ["4"], "z": ["5"]}
    blocking.printBlockStatistics(blocks_a, {"x": ["1", "2"], "y": ["3"], "z": []})
    assert capsys.readouterr().out.splitlines() == [
        "A: 3 blocks of 1 to 3 records, mean 1.67",
        "B: 3 blocks of 0 to 2 records, mean 1.00",
        "7 pairs in blocks. Largest: 'x' (6 pairs), 'y' (1 pair)",
    ]


@pytest.mark.parametrize(
    "blocker, key",
    [
        (lambda records: blocking.simpleBlocking(records, [0]), "''"),
        (lambda records: blocking.phoneticBlocking(records, [0, 1]), "'z000z000'"),
        (lambda records: blocking.slkBlocking(records, 0, 1, 2, 3), "'99999010119009'"),
        (lambda r: blocking.unionBlocking({}, blocking.simpleBlocking(r, [0])), "(1, '')"),
    ],
)
def test_statistics_name_the_empty_key_and_its_share(blocker, key, capsys):
    records = {"1": [""] * 4, "2": [""] * 4, "3": [""] * 4, "4": ["lee", "al", "1/1/1990", "m"]}
    blocking.printBlockStatistics(blocker(records), blocker(records))
    assert f"The empty key {key} holds 9 pairs, 90.0% of them." in capsys.readouterr().out


@pytest.mark.parametrize("blocks_a", [{}, {"x": ["1"]}])
def test_statistics_say_when_there_is_nothing_to_compare(blocks_a, capsys):
    blocking.printBlockStatistics(blocks_a, {"y": ["1"]})
    assert "nothing to compare" in capsys.readouterr().out


def test_too_many_pairs_are_rejected_before_any_is_built():
    rec_a = {str(n): ["fm"[n % 2]] for n in range(50_000)}
    rec_b, blocks = dict(rec_a), blocking.simpleBlocking(rec_a, [0])
    tracemalloc.start()
    try:
        with pytest.raises(UserError, match=r"1,250,000,000 pairs.*'m' \(625,000,000 pairs\), 'f'"):
            list_pairs(blocks, blocks, rec_a, rec_b)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_the_limit_itself_is_allowed(monkeypatch):
    monkeypatch.setattr(candidates, "MAX_PAIRS", 6)
    records = {rec_id: ["x"] for rec_id in "abcd"}
    blocks = blocking.noBlocking(records)
    assert len(list_pairs(blocks, blocks, records, records)) == 6
    with pytest.raises(UserError, match="16 pairs, and the limit is 6"):
        list_pairs(blocks, blocks, records, dict(records))


@pytest.mark.parametrize("limit, message", [("MAX_KEYS", "9 distinct"), ("MAX_FOUND", "Raise")])
def test_canopies_have_limits(limit, message, monkeypatch):
    monkeypatch.setattr(f"linklab.indexing.key_index.{limit}", 8)
    records = {str(n): [f"smith{n}"] for n in range(9)}
    with pytest.raises(UserError, match=message):
        blocking.canopyBlocking(records, records, [0])


def test_canopies_stop_early_only_if_the_projection_exceeds_the_limit(monkeypatch):
    for name, value in {
        "MAX_FOUND": 2000,
        "MIN_FOUND_TO_PROJECT": 100,
        "BATCH_POSTINGS": 1,
    }.items():
        monkeypatch.setattr(f"linklab.indexing.key_index.{name}", value)
    similar = {str(n): [f"abcdefghij{chr(0x4E00 + n)}"] for n in range(300)}
    with pytest.raises(UserError, match="About .* pairs of keys.*Raise loose"):
        blocking.canopyBlocking(similar, similar, [0], 0.5, 1)
    assert len(blocking.canopyBlocking(similar, similar, [0], 0.5, 0.8)[0]) == 1
    # The similar keys sort first, and do not represent the others.
    mixed = dict(list(similar.items())[:30]) | {f"z{n}": [chr(0x4E00 + n) * 2] for n in range(900)}
    assert len(blocking.canopyBlocking(mixed, mixed, [0], 0.5, 1)[0]) == 930


def test_a_wide_window_is_rejected_before_its_blocks_are_made():
    rec_a = {str(n): [str(n)] for n in range(20_000)}
    with pytest.raises(UserError, match="400,000,000 pairs.*window"):
        blocking.sortedNeighbourhoodBlocking(rec_a, dict(rec_a), [0], 20_000)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda r: blocking.simpleBlocking(r, [2]), "Column 2 was not loaded"),
        (lambda r: blocking.phoneticBlocking(r, [1, 9]), "Column 9 was not loaded"),
        (lambda r: blocking.slkBlocking(r, 1, 1, 2, 1), "Column 2 was not loaded"),
        (lambda r: blocking.simpleBlocking(dict(r), [9]), "no column 9"),
        (lambda r: blocking.simpleBlocking(r, ["name"]), "by number"),
        (lambda r: blocking.simpleBlocking(r, 1), r"list.*\[1\]"),
        (lambda r: blocking.simpleBlocking(r, []), "attr_list is empty"),
        (lambda r: blocking.sortedNeighbourhoodBlocking(r, r, [1], 0), "at least 1 key"),
        (lambda r: blocking.canopyBlocking(r, r, [1], 0.9, 0.5), "loose"),
        (lambda r: blocking.canopyBlocking(r, r, [1], 0, 0.5), "loose"),
        (lambda r: blocking.canopyBlocking(r, r, [1], 0.5, 80), "tight"),
        (lambda r: list_pairs({0: ["mira"]}, {0: ["1"]}, dict(r), dict(r)), "holds the id 'mira'"),
    ],
)
def test_mistakes_are_named(call, message):
    records = load_data_set([{"id": "1", "name": "mira", "town": "yass"}], 0, [1], True)
    with pytest.raises(UserError, match=message):
        call(records)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("file_count", [1, 2])
def test_a_table_gives_the_blocks_and_pairs_of_a_plain_dict(seed, file_count):
    random = Random(seed)
    words = ["", "a", "ab", "b", "bc", "abc", "c"]
    files = [
        [{"id": f"r{n}", "x": random.choice(words), "y": random.choice(words)} for n in range(30)]
        for _ in range(file_count)
    ]
    rec_a, rec_b = load_table(files).get_rec_dicts()
    plain_a = rec_a.copy()
    plain_b = plain_a if file_count == 1 else rec_b.copy()

    def block_twice(rec_dict):
        passes = blocking.simpleBlocking(rec_dict, [1, 2]), blocking.phoneticBlocking(rec_dict, [2])
        return blocking.unionBlocking(*passes)

    blocks_a, blocks_b = block_twice(rec_a), block_twice(rec_b)
    expected = list_pairs(block_twice(plain_a), block_twice(plain_b), plain_a, plain_b)
    assert list_pairs(blocks_a, blocks_b, rec_a, rec_b) == expected
    assert blocks_a == block_twice(plain_a)
    for key in list(blocks_a):  # a student's edit takes effect
        del blocks_a[key]
    assert not list_pairs(blocks_a, blocks_b, rec_a, rec_b)


def load_random_files(seed, file_count):
    random = Random(seed)
    words = ["", "a", "ab", "b", "bc", "abc", "c", "李", "a李", "abcb"]
    files = [
        [{"id": f"r{n}", "x": random.choice(words), "y": random.choice(words)} for n in range(30)]
        for _ in range(file_count)
    ]
    return load_table(files).get_rec_dicts()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("file_count", [1, 2])
@pytest.mark.parametrize(
    "blocker",
    [
        lambda a, b: blocking.sortedNeighbourhoodBlocking(a, b, [1, 2], 1),
        lambda a, b: blocking.sortedNeighbourhoodBlocking(a, b, [2, 1], 3),
        lambda a, b: blocking.sortedNeighbourhoodBlocking(a, b, [1], 10**30),
        lambda a, b: blocking.canopyBlocking(a, b, [1, 2], 0.3, 0.6),
        lambda a, b: [blocking.slkBlocking(each, 1, 2, 1, 2) for each in (a, b)],
    ],
)
def test_encoded_blocks_equal_those_of_a_plain_dict(seed, file_count, blocker):
    rec_a, rec_b = load_random_files(seed, file_count)
    plain_a = rec_a.copy()
    plain_b = plain_a if file_count == 1 else rec_b.copy()
    blocks, expected = blocker(rec_a, rec_b), blocker(plain_a, plain_b)
    assert all(type(each) is dict for each in expected)
    assert list_pairs(*blocks, rec_a, rec_b) == list_pairs(*expected, plain_a, plain_b)
    assert [list(each.items()) for each in blocks] == [list(each.items()) for each in expected]


@quick
@given(st.lists(st.tuples(*[st.text("a\0李", max_size=3)] * 3)))
def test_keys_have_equal_hashes_only_if_their_joined_values_are_equal(rows):
    columns = [([row[n] for row in rows], np.arange(len(rows))) for n in range(3)]
    keys, expected = join_columns(columns), list(map("".join, rows))
    first_indices, codes = keys.encode()
    distinct = list(dict.fromkeys(expected))
    assert list(keys) == expected and list(keys[first_indices]) == distinct
    assert codes.tolist() == list(map(distinct.index, expected))


@pytest.mark.parametrize("seed", range(5))
def test_encoded_blocks_have_the_statistics_and_keys_of_a_plain_dict(seed):
    def block_twice(rec_dict):
        passes = blocking.simpleBlocking(rec_dict, [1]), blocking.phoneticBlocking(rec_dict, [2])
        return blocking.unionBlocking(*passes)

    records = load_random_files(seed, 2)
    for blocker in block_twice, lambda rec_dict: blocking.simpleBlocking(rec_dict, [2]):
        blocks, plain = [blocker(r) for r in records], [blocker(r.copy()) for r in records]
        assert describe_blocks(*blocks, False) == describe_blocks(*plain, False)
        expected = {key: ids for key, ids in plain[0].items() if "r1" in ids or "r7" in ids}
        assert blocks[0].select_containing({"r1", "r7"}) == expected
