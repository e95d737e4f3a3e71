"""Lecture 18: costs, rules, a decision tree and transitive closure."""

from collections.abc import Sequence
from itertools import pairwise

import classification
import clustering
from answers.common import TemplateValues, check_claim, format_table
from linklab.rules import MATCH, NON_MATCH, Rule, sim

PROBABILITY = 0.8
COSTS = [(1, 1), (9, 1), (1, 9)]  # of a false match, of a missed match
NAMES = ["given", "surname", "month", "year", "street", "suburb"]
RULES = [
    Rule(
        (sim("given") >= 0.9) & (sim("surname") == 1) & (sim("month") == 1) & (sim("year") == 1),
        MATCH,
    ),
    Rule(
        (sim("given") >= 0.7)
        & (sim("surname") >= 0.8)
        & (sim("street") <= 0.6)
        & (sim("suburb") <= 0.6),
        NON_MATCH,
    ),
]
RULE_PAIRS = {
    "p1": [0.9, 1.0, 1.0, 1.0, 0.9, 1.0],
    "p2": [0.8, 0.9, 0.0, 0.5, 0.3, 0.2],
    "p3": [1.0, 1.0, 1.0, 1.0, 0.2, 0.1],
    "p4": [0.6, 1.0, 1.0, 1.0, 1.0, 1.0],
}
ATTRIBUTES = ["GName", "SName", "StNum", "StName", "Suburb", "BDay", "BMonth", "BYear"]
TRAINING = [
    ([0.6, 0.8, 0.0, 1.0, 0.6, 0.5, 0.5, 1.0], "M"),
    ([0.0, 0.15, 0.0, 0.5, 0.0, 0.5, 0.0, 0.75], "U"),
    ([0.2, 0.0, 0.0, 0.1, 0.15, 0.0, 0.0, 0.75], "U"),
    ([0.0, 0.25, 1.0, 0.4, 0.6, 1.0, 1.0, 0.75], "M"),
]
MATCHES = {("a1", "a2"), ("a2", "a3"), ("a3", "a4"), ("a5", "a6")}


def tabulate_costs() -> str:
    """Decide one pair under each set of costs."""
    rows, p = [], PROBABILITY
    for false, missed in COSTS:
        decision = classification.costClassify({("a", "b"): p}, cost_mu=false, cost_um=missed)
        as_match = f"{1 - p:.1f} × {false} = {(1 - p) * false:.1f}"
        as_non_match = f"{p} × {missed} = {p * missed:.1f}"
        outcome = MATCH if decision[0] else NON_MATCH
        rows.append([false, missed, as_match, as_non_match, outcome, f"{decision.threshold:.1f}"])
    column_names = (
        "False match | Missed match | Cost as a match | As a non-match | Decision | Minimum p"
    )
    return format_table(column_names, rows)


def tabulate_rules() -> str:
    """Apply the two rules in both orders."""
    rows = []
    for name, vector in RULE_PAIRS.items():
        fires = [bool(rule.fires(dict(zip(NAMES, vector, strict=True)))) for rule in RULES]
        check_claim(all(fires) == (name == "p3"), "both rules fire on p3 alone")
        check_claim(any(fires) == (name != "p4"), "no rule fires on p4 alone")
        outcomes = [
            MATCH
            if classification.ruleClassify({("a", "b"): vector}, order, NAMES)[0]
            else NON_MATCH
            for order in (RULES, RULES[::-1])
        ]
        rows.append(
            [name, *format_vector(vector), *("yes" if f else "no" for f in fires), *outcomes]
        )
    last = ["Rule 1 fires", "Rule 2 fires", "Order 1, 2", "Order 2, 1"]
    return format_table(" | ".join(["Pair", *NAMES, *last]), rows)


def format_vector(vector: Sequence[float]) -> list[str]:
    """Write similarities as they were given."""
    return list(map(str, vector))


def compute_gini(classes: Sequence[str]) -> float:
    """Return 1 - the sum of the squared proportions of the classes."""
    return 1 - sum((classes.count(each) / len(classes)) ** 2 for each in "MU")


def find_best_split(column: int) -> tuple[float, float, list[str]]:
    """Return the minimum impurity of a split on one attribute, its cut and its branches."""
    splits = []
    for low, high in pairwise(sorted({row[column] for row, _ in TRAINING})):
        branches = [
            [label for row, label in TRAINING if (row[column] > low) == above]
            for above in (False, True)
        ]
        impurity = sum(len(branch) * compute_gini(branch) for branch in branches) / len(TRAINING)
        splits.append(
            (impurity, (low + high) / 2, [" ".join(sorted(branch)) for branch in branches])
        )
    return min(splits)


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    splits = {name: find_best_split(column) for column, name in enumerate(ATTRIBUTES)}
    perfect = [f"{name} > {cut:g}" for name, (impurity, cut, _) in splits.items() if not impurity]
    check_claim(len(perfect) > 1, "several attributes separate the classes")
    check_claim(all(row[0] < 0.7 for row, _ in TRAINING), "neither rule covers a training row")
    clusters = clustering.transitiveClosure(MATCHES, one_file=True)
    added = sorted(clustering.clusterLinks(clusters) - MATCHES)
    without = clustering.transitiveClosure(MATCHES - {("a2", "a3")}, one_file=True)
    return {
        "p": PROBABILITY,
        "costs": tabulate_costs(),
        "rules": tabulate_rules(),
        "training": format_table(
            " | ".join([*ATTRIBUTES, "Class"]),
            ([*format_vector(row), label] for row, label in TRAINING),
        ),
        "root_gini": compute_gini([label for _, label in TRAINING]),
        "splits": format_table(
            "Attribute | Best cut | At or below | Above | Impurity left",
            ([name, f"{cut:g}", *branches, left] for name, (left, cut, branches) in splits.items()),
        ),
        "perfect": "; ".join(perfect),
        "matches": ", ".join(map("–".join, sorted(MATCHES))),
        "clusters": " and ".join("{" + ", ".join(sorted(each)) + "}" for each in clusters),
        "added": ", ".join(map("–".join, added)),
        "bridged": len(clustering.clusterLinks(clusters) - clustering.clusterLinks(without)),
    }
