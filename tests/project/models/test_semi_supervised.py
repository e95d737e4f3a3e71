"""Learning from labels on top of --auto: the correction, the queries and the blocking."""

import random

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from linklab.models import gaussian_process
from linklab.models.active_learning import select_queries
from linklab.models.blocking_keys import learn_keys
from recordLinkage import link


def make_word(random_state, length=8):
    return "".join(random_state.choices("abcdefghijklmnopqrstuvwxyz", k=length))


def to_rows(pairs, truth):
    return [{"id_a": a, "id_b": b, "match": "yes" if (a, b) in truth else "no"} for a, b in pairs]


def compute_fmeasure(result, truth):
    return 2 * len(result.links & truth) / (len(result.links) + len(truth))


@pytest.fixture(scope="module")
def editions():
    """Books in two files. Half of B's are other editions, which only labels can rule out."""
    state, files, truth = random.Random(0), ([], []), set()
    for n in range(200):
        book = {name: make_word(state) for name in ("author", "series", "printer", "edition")}
        files[0].append({"id": f"a{n}", **book})
        files[1].append({"id": f"b{n}", **book} | ({"edition": make_word(state)} if n % 2 else {}))
        truth |= set() if n % 2 else {(f"a{n}", f"b{n}")}
    return list(files), truth


def test_the_mode_agrees_with_scipys_optimizer():
    state = np.random.default_rng(0)
    points, offsets = state.normal(size=(12, 2)), state.normal(size=12)
    labels, error = points[:, 0] > 0, gaussian_process.LABEL_ERROR_RATE
    kernel = gaussian_process.compute_rbf_kernel(points, points) + 0.1 * np.eye(12)

    def compute_loss(f):
        p_yes = error + (1 - 2 * error) * expit(offsets + f)
        return f @ np.linalg.solve(kernel, f) / 2 - np.log(np.where(labels, p_yes, 1 - p_yes)).sum()

    mode = kernel @ gaussian_process.solve_posterior(kernel, offsets, labels).weights
    assert mode == pytest.approx(minimize(compute_loss, np.zeros(12)).x, abs=1e-3)


def test_labels_generalize_to_overrule_the_unsupervised_model(editions):
    files, truth = editions
    labels = to_rows([(f"a{n}", f"b{n}") for n in range(30)], truth)
    assert compute_fmeasure(link(files=files, auto=True), truth) < 0.7
    assert compute_fmeasure(link(files=files, auto=True, labels=labels), truth) > 0.97


def test_a_wrong_label_stands_but_costs_little(editions):
    files, truth = editions
    labels = to_rows([(f"a{n}", f"b{n}") for n in range(30)], truth | {("a1", "b1")})
    result = link(files=files, auto=True, labels=labels)
    assert ("a1", "b1") in result.links and compute_fmeasure(result, truth) > 0.95


def test_a_saved_model_keeps_what_the_labels_taught(editions, tmp_path):
    files, truth = editions
    labels, path = to_rows([(f"a{n}", f"b{n}") for n in range(30)], truth), tmp_path / "model.json"
    fitted = link(files=files, auto=True, labels=labels, save_model=path)
    assert link(files=files, load_model=path).links == fitted.matches


def test_five_labels_do_not_make_it_worse():
    unlabelled = link(auto=True)
    truth = unlabelled.truth.matches
    for pairs in sorted(truth)[:5], sorted(set(unlabelled.non_matches) - truth)[:5]:
        labelled = link(auto=True, labels=to_rows(pairs, truth))
        assert labelled.measures["fmeasure"] >= unlabelled.measures["fmeasure"] - 0.002


def test_queries_are_distinct_unasked_and_prefer_large_clusters(editions):
    files, truth = editions
    labels = to_rows([(f"a{n}", f"b{n}") for n in range(60)], truth)
    result = link(files=files, auto=True, labels=labels)
    pairs = result.sim_vec_dict
    is_asked = pairs.mask_pairs({(row["id_a"], row["id_b"]) for row in labels})
    ends, sizes = (pairs.rows_a, pairs.rows_b + 200), np.ones(400, int)
    queries = select_queries(result.decision, ends, sizes, is_asked, 20, 0)
    assert len(set(queries)) == 20 and not is_asked[queries].any()
    sizes[[ends[0][queries[-1]], ends[1][queries[-1]]]] = 100
    assert select_queries(result.decision, ends, sizes, is_asked, 20, 0)[0] == queries[-1]


def test_the_cheapest_key_that_covers_the_missed_matches_is_learned():
    columns = {
        1: np.array([1, 1, 1, 1, 1, 1]),
        2: np.array([1, 1, 2, 2, 3, 4]),
        3: np.zeros(6, int),
    }
    missed = np.array([0, 2]), np.array([1, 3])
    assert learn_keys(columns, 0, missed, 100) == [(1, 2)]  # 2 pairs, where column 1 has 15
    assert learn_keys(columns, 0, missed, 1) == []


def test_blocking_learns_to_reach_matches_like_those_that_it_missed():
    state = random.Random(0)
    records = [
        {
            "id": f"r{n:03}",
            "depot": f"depot {n % 4}",
            "code": make_word(state),
            "tag": make_word(state),
        }
        for n in range(600)
    ]
    same_depot = {(f"r{a:03}", f"r{b:03}") for a in range(600) for b in range(a + 4, 600, 4)}
    missed = sorted(same_depot - link(files=[records], auto=True).sim_vec_dict.keys())
    result = link(files=[records], auto=True, labels=to_rows(missed[:3], same_depot))
    assert result.settings.blocking.endswith("+simple:depot")
    assert same_depot <= result.sim_vec_dict.keys()
