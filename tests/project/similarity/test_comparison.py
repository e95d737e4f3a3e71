"""The comparators: the course's values, independent oracles, and the vectorized equivalents."""

import doctest
import inspect
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Jaro, JaroWinkler, Levenshtein
from sklearn.feature_extraction.text import TfidfVectorizer

import comparison as c
from linklab import fast
from linklab.similarity import tokens

quick = settings(derandomize=True, deadline=None, max_examples=150)
words = st.text("abcé 李𠮷", max_size=9)
COURSE = [
    *(c.jaccard_comp, c.dice_comp, c.jaro_comp, c.jaro_winkler_comp),
    *(c.bag_dist_sim_comp, c.edit_dist_sim_comp),
]
LAB = [c.exact_comp, *COURSE, c.date_comp, c.age_comp, c.number_comp, c.phone_comp, c.email_comp]
TWINS = {
    fast.exact: c.exact_comp,
    fast.jaccard: c.jaccard_comp,
    fast.dice: c.dice_comp,
    fast.bag: c.bag_dist_sim_comp,
    fast.edit: c.edit_dist_sim_comp,
    fast.jaro_winkler: lambda a, b: JaroWinkler.similarity(a, b) if a and b else 0,
}


def compare_values(function, values_a, values_b, *, every_pair):
    """Run compareBlocks on every pair of values, or only on those side by side."""
    rec_a, rec_b = ({f"{n:04}": [v] for n, v in enumerate(vs)} for vs in (values_a, values_b))
    blocks_a, blocks_b = (
        {"": list(records)} if every_pair else {rec_id: [rec_id] for rec_id in records}
        for records in (rec_a, rec_b)
    )
    vectors = c.compareBlocks(blocks_a, blocks_b, rec_a, rec_b, [(function, 0, 0)], jobs=1)
    return [similarity for (similarity,) in vectors.values()]


def test_doctests():
    failed, tried = doctest.testmod(c)
    assert tried and not failed


def test_the_courses_signatures():
    expected = dict.fromkeys(LAB, "val1 val2")
    expected[c.compareRecord] = "recA recB attr_comp_list"
    expected[c.compareBlocks] = "blockA_dict blockB_dict recA_dict recB_dict attr_comp_list"
    for function, names in expected.items():
        parameters = inspect.signature(function).parameters.values()
        assert [p.name for p in parameters if p.kind != p.KEYWORD_ONLY] == names.split()
        assert all(p.default is not p.empty for p in parameters if p.kind == p.KEYWORD_ONLY)
    assert c.Q == 2


@pytest.mark.parametrize(
    "a, b, expected",
    [
        ("jones", "johnson", [0.25000, 0.40000, 0.79048, 0.83238, 0.57143, 0.42857]),
        ("michelle", "michael", [0.44444, 0.61538, 0.86905, 0.92143, 0.75000, 0.62500]),
        ("shackleford", "shackelford", [0.53846, 0.70000, 0.96970, 0.98182, 1.00000, 0.81818]),
        ("crate", "trace", [0.14286, 0.25000, 0.73333, 0.73333, 1.00000, 0.60000]),
        ("ann", "anna", [0.66667, 0.80000, 0.91667, 0.94167, 0.75000, 0.75000]),
        ("quentin", "quetin", [0.57143, 0.72727, 0.86905, 0.90833, 0.85714, 0.85714]),
        ("mira", "milton", [0.14286, 0.25000, 0.61111, 0.68889, 0.33333, 0.33333]),
        ("barbara", "barb", [0.75000, 0.85714, 0.85714, 0.91429, 0.57143, 0.57143]),
        ("k", "m", [0, 0, 0, 0, 0, 0]),
    ],
)
def test_the_courses_values(a, b, expected):
    assert [round(function(a, b), 5) for function in COURSE] == expected


@pytest.mark.parametrize(
    "function", [*LAB, *TWINS, fast.tfidf], ids=lambda f: getattr(f, "__name__", None) or repr(f)
)
@settings(quick, max_examples=40)
@given(*[words | st.text("019/@.- ²", max_size=10)] * 2)
def test_empty_gives_0_equal_gives_1_and_the_rest_lie_between(function, a, b):
    assert function(a, "") == function("", b) == function("", "") == 0
    assert not a or function(a, a) == 1
    assert 0 <= function(a, b) <= 1
    assert function(a, b) == pytest.approx(function(b, a))


@quick
@given(words.filter(bool), words.filter(bool))
def test_lab_comparators_equal_their_oracles(a, b):
    assert c.edit_dist_sim_comp(a, b) == pytest.approx(Levenshtein.normalized_similarity(a, b))
    shared = sum(min(a.count(char), b.count(char)) for char in set(a))
    assert c.bag_dist_sim_comp(a, b) == pytest.approx(shared / max(len(a), len(b)))
    grams = {a[n : n + 2] for n in range(len(a) - 1)}, {b[n : n + 2] for n in range(len(b) - 1)}
    jaccard = 1 if a == b else sum(gram in b for gram in grams[0]) / (len(set.union(*grams)) or 1)
    assert c.jaccard_comp(a, b) == pytest.approx(jaccard)
    assert c.dice_comp(a, b) == pytest.approx(2 * jaccard / (1 + jaccard))


@settings(quick, max_examples=400)
@given(*[st.text("abcde", min_size=1, max_size=10)] * 2)
def test_jaro_is_rapidfuzzs_less_any_half_transposition(a, b):
    half_transpositions = [0.5 / common / 3 for common in range(3, min(len(a), len(b)) + 1)]
    gap = Jaro.similarity(a, b) - c.jaro_comp(a, b)
    assert any(gap == pytest.approx(allowed, abs=1e-12) for allowed in [0, *half_transpositions])
    prefix = 4 if a == b else sum(a[:length] == b[:length] for length in range(1, 5))
    assert 1 - c.jaro_winkler_comp(a, b) == pytest.approx(
        (1 - c.jaro_comp(a, b)) * (1 - prefix / 10)
    )


def test_three_characters_out_of_order_count_one_and_a_half():
    assert c.jaro_comp("abcxyz", "bcaxyz") == pytest.approx((1 + 1 + 4.5 / 6) / 3)


def test_q_sets_the_length_of_a_gram(monkeypatch):
    monkeypatch.setattr(c, "Q", 3)
    assert c.jaccard_comp("peter", "pete") == 2 / 3
    assert c.dice_comp("peter", "pete") == 4 / 5
    assert c.jaccard_comp("al", "ali") == c.dice_comp("al", "jo") == 0


@pytest.mark.parametrize(
    "function, a, b, expected",
    [
        (c.date_comp, "5/1/1981", "5 jan 1981", 1),
        (c.date_comp, "05/01/1981", "1981-01-05", 1),
        (c.date_comp, "5/1/1981", "5/1/1982", 2 / 3),
        (c.date_comp, "5/1/1981", "1/5/1982", 1 / 3),
        (c.date_comp, "5/1/1981", "6/2/1982", 0),
        (c.date_comp, "31/2/1990", "21/2/1990", 8 / 9),
        (c.date_comp, "7/x/1984", "7/1/1984", 7 / 8),
        (c.age_comp, "30", "33", 0.7),
        (c.age_comp, "30", "90", 0),
        (c.age_comp, "3o", "30", 0.5),
        (c.age_comp, "nan", "inf", 0),
        (c.number_comp, "$1,000.00", "750", 0.75),
        (c.number_comp, "0", "0.0", 1),
        (c.number_comp, "-5", "5", 0),
        (c.phone_comp, "02  0125  5000", "0125-5000", 1),
        (c.phone_comp, "0125 5000", "0125 5011", 0.75),
        (c.phone_comp, "none", "unknown", 0),
        (c.email_comp, "mira@example.org", "mina@example.com", 0.6),
        (c.email_comp, "mira@example.org", "joel@example.org", 0),
    ],
)
def test_dates_numbers_phones_and_emails(function, a, b, expected):
    assert function(a, b) == pytest.approx(expected)


def test_day_or_month_first_is_decided_for_each_files_column():
    ours, american = ["5/1/1981", "25/12/1990"], ["1/5/1981", "12/25/1990"]
    assert compare_values(c.date_comp, ours, american, every_pair=False) == [1, 1]


@pytest.mark.parametrize("function", TWINS, ids=repr)
@settings(quick, max_examples=40)
@given(st.lists(words, max_size=12), st.lists(words, max_size=12))
def test_vectorized_comparators_equal_their_lab_equivalents_on_whole_blocks(
    function, values_a, values_b
):
    expected = [TWINS[function](a, b) for a, b in product(values_a, values_b)]
    got = compare_values(function, values_a, values_b, every_pair=True)
    assert got == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("function", TWINS, ids=repr)
@pytest.mark.parametrize("every_pair", [False, True])
def test_vectorized_comparators_equal_their_lab_equivalents_when_sparse(
    function, every_pair, monkeypatch
):
    monkeypatch.setattr(tokens, "DENSE_CELLS", 0)
    draw, size = random.Random(0), 25 if every_pair else 300
    values_a, values_b = (
        ["".join(draw.choices("abcé 李", k=draw.choice([0, 1, 2, 3, 8, 70]))) for _ in range(size)]
        for _ in "AB"
    )
    pairs = product(values_a, values_b) if every_pair else zip(values_a, values_b, strict=True)
    got = compare_values(function, values_a, values_b, every_pair=every_pair)
    assert got == pytest.approx([TWINS[function](a, b) for a, b in pairs], abs=1e-12)


@pytest.mark.parametrize("every_pair", [False, True])
def test_tfidf_equals_scikit_learns(every_pair):
    draw = random.Random(1)
    values = sorted({"".join(draw.choices("abcd", k=draw.randint(1, 12))) for _ in range(90)})[:60]
    draw.shuffle(values)
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), sublinear_tf=True)
    vectors = vectorizer.fit_transform(f" {value} " for value in values).toarray()
    cosines = vectors[:30] @ vectors[30:].T
    got = compare_values(fast.tfidf, values[:30], values[30:], every_pair=every_pair)
    assert got == pytest.approx(cosines.ravel() if every_pair else np.diag(cosines))


def test_the_vectorized_jaro_winkler_is_a_different_measure():
    assert fast.jaro_winkler("mira", "milton") == pytest.approx(c.jaro_comp("mira", "milton"))
    assert fast.jaro_winkler("quentin", "quetin") > c.jaro_winkler_comp("quentin", "quetin")


def test_compare_record_lowers_values_and_follows_the_list():
    attr_comp_list = [(c.exact_comp, 0, 1), (c.edit_dist_sim_comp, 1, 0), (c.exact_comp, 2, 2)]
    assert c.compareRecord(["MIRA", "Lee", ""], ["LEEK", "mira", ""], attr_comp_list) == [
        1,
        0.75,
        0,
    ]
