"""Rules: written by hand, read from a tree, and learned."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import classification
from classification import applyModel, learn_rules, learnedRuleClassify, ruleClassify
from comparison import compareBlocks, edit_dist_sim_comp, exact_comp
from linklab import rules
from linklab.rules import MATCH, NON_MATCH, POTENTIAL, Rule, sim
from loadDataset import load_data_set

NAMES = ["x", "y"]
PAIR = ("a", "b")


def as_dict(matrix):
    return {("a", f"b{n:05}"): list(row) for n, row in enumerate(matrix)}


def matched(matrix, rule_list):
    return (ruleClassify(as_dict(matrix), rule_list, NAMES).scores.array == 1).tolist()


def test_the_lectures_two_rules():
    names = ["GivenName", "Surname", "BMonth", "BYear", "StrName", "Suburb"]
    given_name, surname, month, year, street, suburb = map(sim, names)
    rule_list = [
        Rule((given_name >= 0.9) & (surname == 1) & (month == 1) & (year == 1), MATCH),
        Rule((given_name >= 0.7) & (surname >= 0.8) & (street <= 0.6) & (suburb <= 0.6), NON_MATCH),
    ]
    both_fire = {PAIR: [0.9, 1, 1, 1, 0.6, 0]}
    assert ruleClassify(both_fire, rule_list, names)[0] == {PAIR}
    assert set(ruleClassify(both_fire, rule_list[::-1], names)[1]) == {PAIR}


def test_three_outcomes_and_their_scores():
    rule_list = [Rule(sim("x") > 0.8, MATCH), Rule(sim("y") > 0.8, POTENTIAL)]
    decision = ruleClassify(as_dict([[1, 1], [0, 1], [0, 0]]), rule_list, NAMES)
    assert [sorted(b for _, b in pairs) for pairs in decision] == [
        ["b00000"],
        ["b00002"],
        ["b00001"],
    ]
    assert list(decision.scores.values()) == [1, 0.5, 0]
    assert decision.model == rule_list


@pytest.mark.parametrize("value", [sum([0.7] * 3) / 3, 0.7, 0.1 * 7])
def test_cuts_compare_as_on_paper(value):
    x = sim("x")
    tests = x >= 0.7, x <= 0.7, x == 0.7, x > 0.7, x < 0.7, x != 0.7
    assert [test.holds({"x": value}) for test in tests] == [True] * 3 + [False] * 3


# Each is the text of a rule's condition, and of plain Python that means the same.
TESTS = st.builds(
    lambda name, op, cut: (f'sim("{name}") {op} {cut}', f"{name} {op} {cut}"),
    st.sampled_from(NAMES),
    st.sampled_from(["<", "<=", "==", "!=", ">=", ">"]),
    st.sampled_from([0, 0.5, 1]),
)
CONDITIONS = st.recursive(
    TESTS,
    lambda parts: st.one_of(
        st.builds(lambda a: (f"~({a[0]})", f"not ({a[1]})"), parts),
        st.builds(lambda a, b: (f"({a[0]}) & ({b[0]})", f"({a[1]}) and ({b[1]})"), parts, parts),
        st.builds(lambda a, b: (f"({a[0]}) | ({b[0]})", f"({a[1]}) or ({b[1]})"), parts, parts),
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(CONDITIONS)
def test_a_rule_means_what_python_does_and_prints_as_itself(texts):
    rule = eval(f"Rule({texts[0]}, MATCH)", vars(rules))
    grid = [[x, y] for x in (0, 0.5, 1) for y in (0, 0.5, 1)]
    expected = [eval(texts[1], {"x": x, "y": y}) for x, y in grid]
    assert [rule.fires({"x": x, "y": y}) for x, y in grid] == expected
    assert matched(grid, [rule]) == expected
    assert matched(grid, [eval(repr(rule), vars(rules))]) == expected
    assert pickle.loads(pickle.dumps(rule)) == rule


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: sim("x") > 0.5 and sim("y") > 0.5,
        lambda: sim("x") > 0.5 or sim("y") > 0.5,
        lambda: not sim("x") > 0.5,
        lambda: 0.2 < sim("x") < 0.8,
        lambda: sim("x") >= 0.9 & sim("y") == 1,
    ],
)
def test_pythons_own_logic_is_rejected(mistake):
    with pytest.raises(ValueError, match="brackets"):
        mistake()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sim("x") >= 70, "between 0 and 1"),
        (lambda: sim("x") >= "0.7", "with a number"),
        (lambda: Rule(sim("x"), MATCH), "starts with a test"),
        (lambda: Rule(sim("x") > 0, "yes"), "ends in MATCH"),
        (lambda: ruleClassify({PAIR: [1]}, [Rule(sim("agee") > 0, MATCH)], ["age"]), "mean 'age'"),
        (lambda: ruleClassify({PAIR: [1]}, [], NAMES), "length 2, but there are 1"),
        (lambda: ruleClassify({PAIR: [1]}, Rule(sim("x") > 0, MATCH), ["x"]), "as a list"),
        (lambda: learn_rules({PAIR: [1]}, {PAIR}), "1 matches and 0 non-matches"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_names_come_from_the_columns_and_repeats_are_numbered():
    records = load_data_set(
        [{"id": "a", "name": "mira"}, {"id": "b", "name": "mina"}], 0, None, True
    )
    blocks = {"all": list(records)}
    comparisons = [(exact_comp, 1, 1), (edit_dist_sim_comp, 1, 1)]
    pairs = compareBlocks(blocks, blocks, records, records, comparisons)
    rule = Rule((sim("name") == 0) & (sim("name 2") == 0.75), MATCH)
    assert ruleClassify(pairs, [rule])[0] == {PAIR}


def test_coverage_and_accuracy():
    pairs = as_dict([[1, 1], [1, 0], [1, 0], [0, 0], [0, 1]])
    keys = list(pairs)
    rule_list = [
        Rule(sim("x") == 1, MATCH),
        Rule(sim("y") == 0, NON_MATCH),
        Rule(sim("x") > 0.5, MATCH),
        Rule(sim("y") == 1, POTENTIAL),
    ]
    rows = rules.rule_quality(pairs, rule_list, set(keys[:2]), NAMES)
    assert [row[1:] for row in rows] == [(3, 0.6, 2 / 3), (1, 0.2, 1), (0, 0, None), (1, 0.2, None)]
    partial = rules.rule_quality(pairs, rule_list, {keys[0]}, NAMES, non_match_set={keys[1]})
    assert [row.accuracy for row in partial] == [0.5, None, None, None]
    assert {row.accuracy for row in rules.rule_quality(pairs, rule_list, None, NAMES)} == {None}


@pytest.mark.parametrize("seed", range(5))
def test_a_trees_rules_decide_as_it_does_even_at_its_cuts(seed):
    random = np.random.default_rng(seed)
    X = random.integers(0, 13, (200, 2)) / 12
    tree = DecisionTreeClassifier(random_state=0).fit(X, random.random(200) < X.mean(axis=1))
    cuts = tree.tree_.threshold[tree.tree_.feature >= 0]
    nudged = np.add.outer(cuts, [0, 1e-13, -1e-13, 1e-8, -1e-8, 3e-8, -3e-8]).ravel()
    probes = np.vstack([X, random.choice([*nudged, *np.arange(25) / 24], (2000, 2))])
    assert matched(probes, rules.tree_rules(tree, NAMES)) == tree.predict(probes).tolist()
    short = rules.tree_rules(tree, NAMES, X)
    assert matched(X, short) == tree.predict(X).tolist()
    assert all(len(word.strip("(),")) <= 8 for word in repr(short).split() if word[0] == "0")


def test_model_rules():
    X, y = np.array([[0.2, 0], [0.8, 0]]), [0, 1]
    printed = rules.model_rules(DecisionTreeClassifier().fit(X, y), NAMES, X)
    assert printed == [Rule(sim("x") > 0.5, MATCH), Rule(sim("x") <= 0.5, NON_MATCH)]
    assert rules.model_rules(printed, NAMES) == printed
    assert rules.model_rules(LogisticRegression().fit(X, y), NAMES) is None
    one_leaf = DecisionTreeClassifier().fit(X, [1, 1])
    assert matched(X, rules.model_rules(one_leaf, NAMES)) == [True, True]


def test_learning_finds_the_rules_that_made_the_labels(monkeypatch):
    monkeypatch.setattr(classification, "ruleClassify", None)  # a student may not have written it
    pairs = as_dict(np.random.default_rng(0).integers(0, 6, (600, 2)) / 5)
    truth = {pair for pair, (x, y) in pairs.items() if x == 1 or (x > 0.5 and y > 0.7)}
    assert set(learn_rules(pairs, truth, names=NAMES)) in (
        {Rule(sim("x") > 0.9, MATCH), Rule(both, MATCH)}
        for both in ((sim("x") > 0.5) & (sim("y") > 0.7), (sim("y") > 0.7) & (sim("x") > 0.5))
    )
    decision = learnedRuleClassify(pairs, truth)
    assert decision[0] == applyModel(pairs, decision.model)[0] == truth
    assert applyModel(pairs, learn_rules(pairs, truth, names=NAMES))[0] == truth


def test_no_pairs():
    rule_list = [Rule(sim("x") > 0, MATCH)]
    assert [len(pairs) for pairs in ruleClassify({}, rule_list)] == [0, 0, 0]
    assert rules.rule_quality({}, rule_list, set()) == [(rule_list[0], 0, 0, None)]
    assert learn_rules({}, set()) == learnedRuleClassify({}, set()).model == []
