"""compareBlocks gives what a plain loop gives, on one core and on workers."""

import io
import json
import os
import pickle
import subprocess
import sys
import threading
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from pathlib import Path

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import comparison as c
from blocking import sharedKeyBlocking
from linklab import fast
from linklab.errors import UserError
from linklab.execution import progress, workers
from linklab.similarity import engine
from linklab.similarity.encoding import read_columns
from loadDataset import load_data_set

ROOT = Path(__file__).parents[3]
files = st.dictionaries(
    st.text("123", min_size=1, max_size=2),
    st.lists(st.text("abAB", max_size=3), min_size=2, max_size=2),
    max_size=8,
)
two_cores = pytest.mark.skipif(joblib.cpu_count() < 2, reason="workers need two cores")


def compare_all(rec_a, rec_b, attr_comp_list, **options):
    blocks = {0: list(rec_a)}, {0: list(rec_b)}
    return c.compareBlocks(*blocks, rec_a, rec_b, attr_comp_list, **options)


def compare_one(function, value_a="x", value_b="y"):
    return compare_all({"a": [value_a]}, {"b": [value_b]}, [(function, 0, 0)])["a", "b"][0]


@pytest.fixture
def numbers():
    return {str(n): [str(n * 37)] for n in range(40)}, {str(n): [str(n * 73)] for n in range(40)}


@pytest.fixture
def eager_workers(monkeypatch):
    monkeypatch.setattr(engine, "MIN_SECONDS_FOR_WORKERS", 0)


def compare_asymmetrically(val1, val2):
    return (len(val1) + 2 * len(val2) + (val1 < val2)) / 10


@settings(derandomize=True, deadline=None, max_examples=80)
@given(files, files, st.booleans())
def test_the_engine_equals_a_plain_loop(rec_a, rec_b, one_file):
    """The function in the list is the one that runs, on empty and equal values too."""
    rec_b = rec_a if one_file else rec_b
    attr_comp_list = [
        (compare_asymmetrically, 0, 1),
        (fast.edit, 1, 1),
        (c.dice_comp, 0, 0),
        (fast.exact, 1, 0),
    ]
    pairs = combinations(sorted(rec_a), 2) if one_file else product(rec_a, rec_b)
    expected = {(a, b): c.compareRecord(rec_a[a], rec_b[b], attr_comp_list) for a, b in pairs}
    assert list(compare_all(rec_a, rec_b, attr_comp_list).items()) == sorted(expected.items())


@pytest.mark.parametrize("function", [fast.jaccard, fast.bag, fast.tfidf, fast.edit])
def test_scores_do_not_depend_on_the_batch_sizes(function, monkeypatch):
    values = np.array(["", "garden hose", "x", "李 kettle", "hose reel", "kettles"], object)
    codes = np.mgrid[1:6, 1:6].reshape(2, -1)
    expected = function.bind(values).score_pairs(*codes)
    monkeypatch.setattr("linklab.similarity.tokens.BATCH_VALUES", 2)
    monkeypatch.setattr("linklab.similarity.vectorized.DECODED_PAIRS", 3)
    assert function.bind(values).score_pairs(*codes).tolist() == expected.tolist()
    assert len(set(expected)) > 2


def test_scipy_is_imported_without_numpy_testing_and_the_import_mode_is_restored():
    script = (
        "import sys; from linklab.similarity.tokens import tokenize_bigrams\n"
        "matrix = tokenize_bigrams(['ab', 'abc']).sparse\n"
        "print((matrix @ matrix.T).sum(), 'numpy.testing' in sys.modules, sys.get_lazy_imports())\n"
        "from scipy.sparse.csgraph import connected_components\n"
        "print(connected_components(matrix @ matrix.T)[0])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert output.split() == ["5.0", "False", "normal", "1"]


def test_a_measure_is_bound_once_for_a_column_and_is_not_pickled():
    bound_values = []

    def bind(values):
        bound_values.append(values.tolist())
        return fast.edit.bind(values)

    records = {"r1": ["mira"], "r2": ["mina"]}
    *_, columns = read_columns([(replace(fast.edit, bind=bind), 0, 0)], records, records)
    for rows, expected in ([0, 1], 0.75), ([1, 1], 1):
        assert engine.compare_rows(columns, *np.array(rows)[:, None]).item() == expected
    assert bound_values == [["", "mira", "mina"]]
    assert pickle.loads(pickle.dumps(columns[0].measures)) == {}


def test_each_distinct_pair_of_values_is_compared_once():
    calls = []
    records = {str(n): [str(n % 20)] for n in range(100)}
    attr_comp_list = [(lambda *values: calls.append(values) or 0, 0, 0)]
    assert len(compare_all(records, dict(records), attr_comp_list, jobs=1)) == 10_000
    assert len(calls) == len(set(calls)) == 400


def test_records_changed_between_calls_are_read_again():
    people = load_data_set([{"id": n, "name": "mira"} for n in (1, 2)], None, None, True)

    def compared():
        blocks = {"all": list(people)}
        return c.compareBlocks(blocks, blocks, people, people, [(fast.exact, 1, 1)])

    assert compared() == {("1", "2"): [1]}
    sharedKeyBlocking(people, people, [1])
    people["2"][1] = "oren"
    assert compared() == {("1", "2"): [0]}
    people["0"] = people.pop("2")
    assert compared() == {("0", "1"): [0]}


def test_threads_and_row_order_change_nothing():
    records = {f"{n:03}": [str(n**3)] for n in range(400)}  # several chunks
    attr_comp_list = [(function, 0, 0) for function in (fast.edit, fast.bag, fast.jaccard)]
    expected = compare_all(records, records, attr_comp_list, jobs=1)
    backwards = dict(reversed(records.items()))
    got = compare_all(backwards, backwards, attr_comp_list, jobs=2)
    assert list(got) == list(expected) and np.array_equal(got.matrix, expected.matrix)


@pytest.mark.parametrize("result", [True, np.True_, 1, np.float32(1), 1 + 1e-15])
def test_any_kind_of_number_is_a_similarity(result):
    assert compare_one(lambda a, b: result) == pytest.approx(1)


@pytest.mark.parametrize(
    "result", [None, float("nan"), float("inf"), 85, -0.5, "0.5", [0.5], (1, 2)]
)
def test_anything_else_is_rejected_with_its_call(result):
    def custom_comp(val1, val2):
        return result

    with pytest.raises(UserError) as caught:
        compare_one(custom_comp)
    assert f"custom_comp('x', 'y') returned {result!r}." in str(caught.value)


@pytest.mark.parametrize(
    "attr_comp_list, options, message",
    [
        ([], {}, "list is empty"),
        ([(c.exact_comp, 1)], {}, "function, column in A, column in B"),
        ([c.exact_comp], {}, "function, column in A, column in B"),
        ([("exact", 1, 1)], {}, "starts with a function"),
        ([(c.exact_comp, 1, 2)], {}, "Column 2 was not loaded"),
        ([(fast.exact, 7, 1)], {}, "Column 7 was not loaded"),
        ([(c.exact_comp, 1, 1)], {"jobs": 0}, "jobs"),
    ],
)
def test_mistakes_are_named(attr_comp_list, options, message):
    records = load_data_set([{"id": "1", "name": "mira", "town": "yass"}], 0, [1], True)
    with pytest.raises(UserError, match=message):
        compare_all(records, records, attr_comp_list, **options)


def test_the_longest_value_is_compared_and_a_longer_one_rejected():
    longest = "a" * 10_000
    assert compare_one(fast.bag, longest, longest[1:]) == 0.9999
    with pytest.raises(UserError, match="10,001 characters"):
        compare_one(fast.bag, longest + "a")


# A driver in the course's style, with no __main__ guard. It changes things at run time, some of
# which touch so few pairs that a sample would miss them.
DRIVER = """
import functools, json, os, sys
import comparison, helpers
from linklab.similarity import engine

print("started", file=sys.stderr)
engine.MIN_SECONDS_FOR_WORKERS, engine.CHUNK_SECONDS = 0, 1e-9
engine.TRIAL_PAIRS = 1
comparison.Q = 3
helpers.NICKNAMES["bob"] = "robert"
BONUS, HERE = 0.25, os.getpid()

@functools.cache
def length(text):
    return 1 + length(text[1:]) if text else 0

def custom_comp(val1, val2):
    print("a student's print")
    return BONUS + comparison.dice_comp(val1, val2) / (2 + length(val1))

def elsewhere(val1, val2):
    return val1 != "abbey" and os.getpid() != HERE

def through(function):
    return lambda val1, val2: elsewhere(val1, val2) / 2 + function(val1, val2) / 4

functions = [comparison.jaccard_comp, custom_comp, helpers.nick_comp, helpers.late_comp]
records = {name: [name] for name in ["abbey", "bob", "robert", "roberta"]}
blocks = {0: list(records)}
sys.stdout, results = sys.stderr, []
for jobs, selected in [(1, functions), (2, functions), (2, map(through, functions))]:
    attr_comp_list = [(function, 0, 0) for function in selected]
    vectors = comparison.compareBlocks(blocks, blocks, records, records, attr_comp_list, jobs=jobs)
    results.append(list(vectors.values()))
json.dump(results, sys.__stdout__)
"""
HELPERS = """
from functools import lru_cache

NICKNAMES = {}

@lru_cache(maxsize=99)
def formal(name):
    return NICKNAMES.get(name, name)

def nick_comp(val1, val2):
    return formal(val1) == formal(val2)

def late_comp(val1, val2):
    import helpers
    return helpers.NICKNAMES.get(val1) == val2
"""


@two_cores
def test_workers_see_the_code_as_the_driver_changed_it(tmp_path):
    (directory := tmp_path / "my-packages").mkdir()
    (directory / "driver.py").write_text(DRIVER, "utf-8")
    (directory / "helpers.py").write_text(HELPERS, "utf-8")
    done = subprocess.run(
        [sys.executable, str(directory / "driver.py")],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    one_core, two, where = json.loads(done.stdout)
    assert two == one_core
    assert one_core[3][2:] == [1, 1]  # bob and robert
    assert one_core[5][0] == 4 / 5  # the trigrams of robert and roberta
    assert [sim >= 0.5 for sim in where[-1]] == [True, True, True, False]
    assert done.stderr.count("started") == 1


@two_cores
def test_comparators_that_cannot_be_serialized_run_locally(numbers, eager_workers):
    lock, here = threading.Lock(), os.getpid()

    def locked(val1, val2):
        with lock:
            return compare_asymmetrically(val1[:1], val2[:2])

    def compare_in_main_process(val1, val2):
        return os.getpid() == here

    functions = locked, compare_in_main_process, partial(c.age_comp, max_diff=500)
    attr_comp_list = [(function, 0, 0) for function in functions]
    expected = compare_all(*numbers, attr_comp_list, jobs=1)
    assert compare_all(*numbers, attr_comp_list, jobs=2) == expected


@two_cores
def test_an_error_on_a_worker_reaches_the_student(numbers, eager_workers, monkeypatch):
    monkeypatch.setattr(engine, "TRIAL_PAIRS", 1)
    with pytest.raises(ZeroDivisionError) as caught:
        compare_all(*numbers, [(lambda a, b: 1 / (b != "73"), 0, 0)], jobs=2)
    assert "<lambda>" in str(caught.value.__cause__)  # the worker's traceback


def test_a_small_job_starts_no_workers(monkeypatch):
    monkeypatch.setattr(workers, "run_tasks", None)
    assert compare_one(c.edit_dist_sim_comp, "mira", "mina") == 0.75


@pytest.mark.parametrize("terminal", [False, True])
def test_a_bar_shows_only_on_a_terminal(numbers, terminal, monkeypatch, capsys):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    compare_all(*numbers, [(c.exact_comp, 0, 0), (fast.exact, 0, 0)], jobs=1)
    shown = screen.getvalue()
    assert ("column 0" in shown and "compare" in shown and "%" in shown) if terminal else not shown
    assert not capsys.readouterr().out
