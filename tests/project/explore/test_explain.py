"""Explanations of single pairs, by hand and against the run that they explain."""

import json
from math import log2

import pytest

import classification
import comparison
from linklab import explore
from linklab.cli import driver
from linklab.errors import UserError
from linklab.pipeline import resolve_comparisons
from linklab.rules import MATCH, POTENTIAL, Rule, sim
from recordLinkage import STEPS, MySettings, link


def make_records(*rows):
    header = ["id", "first", "last", "town"]
    return [dict(zip(header, row.split(","), strict=True)) for row in rows]


BASE = {
    "file_a": make_records(
        "A1,mira,lee,yass", "A2,oren,smith,bega", "A3,nina,ng,cooma", "A4,mina,lee,"
    ),
    "file_b": make_records("B1,mira,lee,yass", "B2,oren,smyth,bega", "B3,tom,ng,cooma"),
    "truth": [("a4", "b1"), ("a2", "b2"), ("a3", "b3")],
    "blocking": "simple:last",
    "comparisons": [(comparison.edit_dist_sim_comp, "first"), (comparison.exact_comp, "last")],
    "weights": [3, 1],
}


def link_with(**changes):
    return STEPS.run(MySettings().with_defaults(**BASE).changed(**changes))


def explain(id_a, id_b, **changes):
    return explore.explain(link_with(**changes), id_a, id_b)


def get_column(explanation, key):
    return [row[key] for row in explanation.attributes]


def test_a_match_by_hand():
    explanation = explain("A4", "b1")
    assert (explanation.id_a, explanation.id_b, explanation.shared_blocks) == (
        "A4",
        "B1",
        ["'lee'"],
    )
    assert get_column(explanation, "value_a") == ["mina", "lee", ""]
    assert get_column(explanation, "value_b") == ["mira", "lee", "yass"]
    assert get_column(explanation, "similarity") == [0.75, 1, None]
    assert get_column(explanation, "contribution") == [0.5625, 0.25, None]
    assert (explanation.score, explanation.decision, explanation.linked, explanation.lost_in) == (
        0.8125,
        MATCH,
        True,
        None,
    )
    assert "Correctly linked" in str(explanation)


def test_a_miss_names_the_step_that_lost_it():
    blocked = explain("a2", "b2")
    assert (blocked.lost_in, blocked.compared, blocked.decision) == ("blocking", False, None)
    assert (get_column(blocked, "similarity"), blocked.score) == ([1, 0, None], 0.75)
    assert "A2 is in 'smith' and B2 in 'smyth'" in blocked.steps["block"]
    assert explain("a3", "b3").lost_in == "classification"
    dropped = explain("a4", "b1", clustering="greedy")
    assert dropped.lost_in == "clustering" and "A1 and B1 instead" in dropped.steps["cluster"]


def test_the_other_outcomes():
    assert "false match" in explain("a1", "b1").steps["result"]
    assert "Correctly left unlinked" in explain("a1", "b3").steps["result"]
    unknown = explain("a2", "b2", truth=None)
    assert (unknown.true_match, unknown.lost_in) == (None, None)


def test_each_pass_that_finds_a_pair_is_named():
    explanation = explain("a1", "b1", blocking="simple:town+phonetic:last")
    assert explanation.shared_blocks == ["'l000' in pass 2", "'yass' in pass 1"]


@pytest.mark.parametrize("blocking", ["none", "sorted:last", "canopy:last", "keys:first,last"])
@pytest.mark.parametrize("one_file", [False, True])
def test_every_pair_agrees_with_its_run(blocking, one_file):
    changes = {"file_a": BASE["file_a"] + BASE["file_b"], "file_b": None} if one_file else {}
    run = link_with(**changes, blocking=blocking, **{"window": 2} if "sorted" in blocking else {})
    for pair in ((f"a{i}", f"b{j}") for i in range(1, 5) for j in range(1, 4)):
        explanation = explore.explain(run, *reversed(pair))
        assert (explanation.compared, explanation.linked) == (
            pair in run.sim_vec_dict,
            pair in run.links,
        )
        assert bool(explanation.shared_blocks) == (
            explanation.compared and not blocking.startswith("keys")
        )
        records = run.recA_dict[pair[0]], run.recB_dict[pair[1]]
        sims = comparison.compareRecord(
            *records, resolve_comparisons(run.recA_dict, run.recB_dict, run.settings)
        )
        assert get_column(explanation, "similarity")[:2] == sims


def test_a_link_that_clustering_adds():
    people = make_records("r1,mira,lee,yass", "r2,mira,lee,bega", "r3,mira,li,bega")
    changes = {"file_a": people, "file_b": None, "truth": None, "clustering": "closure"}
    explanation = explain("r3", "r1", **changes, blocking="simple:last+simple:town")
    assert (explanation.id_a, explanation.compared, explanation.linked) == ("r1", False, True)
    assert "through other records" in explanation.steps["cluster"]


def test_a_label_or_a_rule_that_overrides_the_classifier_is_named():
    labels = [
        {"id_a": "a2", "id_b": "b2", "match": "yes"},
        {"id_a": "a1", "id_b": "b1", "match": "no"},
    ]
    assert "requires this link" in explain("a2", "b2", labels=labels).steps["cluster"]
    assert "label forbids" in explain("a1", "b1", labels=labels).steps["cluster"]
    description = explain("a4", "b1", never_match=["first"]).steps["cluster"]
    assert "rule forbids" in description and "first" in description


def test_rules_and_the_minimum_say_what_decided():
    rules = [Rule(sim("first") == 1, MATCH), Rule(sim("first") >= 0.5, POTENTIAL)]
    explanation = explain("a4", "b1", classifier="rules", rules=rules)
    assert explanation.decision == POTENTIAL and repr(rules[1]) in explanation.steps["classify"]
    assert "No rule fires" in str(explain("a3", "b3", classifier="rules", rules=rules))
    minimum = explain("a4", "b1", classifier="min")
    assert minimum.score == 0.75 and "that of first" in minimum.steps["classify"]


@pytest.mark.parametrize("classifier", ["probabilistic", "unsupervised"])
def test_match_weights_add_up_to_the_probability(classifier):
    run = link(classifier=classifier, comparisons="fast")
    pair = min(run.scores, key=lambda pair: abs(run.scores[pair] - 0.5))
    explanation = explore.explain(run, *pair)
    total = sum(get_column(explanation, "contribution")[:6]) + sum(
        term for _, term in explanation.other_contributions
    )
    assert explanation.unit == "match weight"
    assert total == pytest.approx(log2(explanation.score / (1 - explanation.score)), abs=1e-3)


def test_a_trees_path_ends_in_the_decision():
    run = link(classifier="tree", comparisons="fast")
    for pair in sorted(run.links ^ run.truth.matches):
        explanation = explore.explain(run, *pair)
        if explanation.compared:
            assert explanation.steps["classify"].endswith(
                " MATCH)" if explanation.linked else "NON_MATCH)"
            )


def test_plain_sets_get_a_formula_only_if_it_gives_their_result(monkeypatch):
    def classify_without_scores(sim_vec_dict, weight_vec, sim_thres):
        scores = {pair: (3 * sims[0] + sims[1]) / total for pair, sims in sim_vec_dict.items()}
        matches = {pair for pair, score in scores.items() if score >= sim_thres}
        return matches, set(scores) - matches

    monkeypatch.setattr(classification, "weightedSimilarityClassify", classify_without_scores)
    total = 4
    assert explain("a4", "b1").score == 0.8125
    total = 1  # weights not normalised
    explanation = explain("a3", "b3")
    assert (explanation.decision, explanation.score, explanation.unit) == (MATCH, 0.25, "")
    assert "gives no scores" in explanation.steps["classify"]


def test_unknown_ids_are_rejected():
    with pytest.raises(UserError, match="no id 'b9'.*such as B1"):
        explain("a1", "b9")
    with pytest.raises(UserError, match="two different records"):
        explain("a1", "A1", file_b=None, truth=None)


def test_the_command(capsys):
    settings = MySettings().with_defaults(**BASE)
    flags = ["--explain", "A2", "B2", "--explain", "A1", "B1"]
    driver.run_driver(settings, STEPS, [*flags, "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed["links"] == 2
    assert [item["lost_in"] for item in printed["explanations"]] == ["blocking", None]
    driver.run_driver(settings, STEPS, flags)
    assert "lost in blocking" in capsys.readouterr().out
    with pytest.raises(SystemExit):
        driver.run_driver(settings, STEPS, ["--explain", "A2", "B7"])
    printed = capsys.readouterr()
    assert "no id 'B7'" in printed.err and "compare" not in printed.out
