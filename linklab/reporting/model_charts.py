"""The report's chart of the classifier's model, for each type of model."""

from collections import Counter
from typing import Any

import numpy as np

from linklab.core.arrays import is_at_least
from linklab.reporting.plots import (
    Axis,
    Bar,
    BarList,
    Line,
    Panel,
    Plot,
    TreeNode,
    build_unit_axis,
    compute_histogram,
    format_label,
)
from linklab.reporting.report_data import ReportData

MAX_ATTRIBUTES = 40
MAX_TREE_DEPTH = 3
SAMPLED_PAIR_COUNT = 200


def build_model_chart(data: ReportData) -> list[Panel]:
    """Chart the weights, the match weights, an ensemble's probabilities or the top of a tree."""
    scoring, model = data.scoring, data.scoring.model
    if not data.pairs:
        return []
    if scoring.weights is not None:
        weights = zip(scoring.attribute_names, scoring.weights.tolist(), strict=True)
        bars = [Bar(format_label(name), weight, f"{weight:.2f}") for name, weight in weights]
        axis = Axis("Weight", end=float(scoring.weights.max()))
        return [BarList("Weight of each attribute", axis, "Attribute", bars[:MAX_ATTRIBUTES])]
    if scoring.levels:
        rows = [(row["attribute"], row["level"], row["weight"]) for row in scoring.levels]
        return _build_match_weight_chart(rows, "Level")
    if scoring.has_match_weights:
        return _build_match_weight_chart(_list_mean_weights(data), "Evidence")
    if hasattr(model, "member_probabilities"):
        return [_build_member_plot(data, *item) for item in data.typical_pairs.items()]
    if hasattr(model, "tree_") and hasattr(model, "classes_"):
        return [_build_tree_node(data, node=0, depth=0)]
    return []


def _list_mean_weights(data: ReportData) -> list[tuple[str, str, float]]:
    """Return (group, term, mean match weight), from a sample of the pairs in each group."""
    random, rows = np.random.default_rng(data.result.settings.seed), []
    # Explaining one pair takes a pass over all of them, so a large run has a smaller sample.
    count = int(np.clip(10_000_000 // len(data.pairs), 20, SAMPLED_PAIR_COUNT))
    for group, mask in data.class_masks.items():
        indices = random.permutation(np.flatnonzero(mask))[:count].tolist()
        totals: Counter[str] = Counter()
        for index in indices:
            totals.update(dict(data.scoring.model.explain(data.pairs, index)))
        rows += [(group, term, total / len(indices)) for term, total in totals.items()]
    return rows


def _build_match_weight_chart(rows: list[tuple[str, str, float]], y_label: str) -> list[Panel]:
    """Chart (panel title, bar label, match weight) rows, all on one scale."""
    bars: dict[str, list[Bar]] = {}
    for title, label, weight in rows:
        bars.setdefault(title, []).append(Bar(format_label(label), weight, f"{weight:+.1f}"))
    weights = [weight for *_, weight in rows]
    axis = Axis("Match weight", {0: "0"}, min([-1, *weights]), max([1, *weights]))
    titles = list(bars)[:MAX_ATTRIBUTES]
    return [BarList(format_label(title), axis, y_label, bars[title]) for title in titles]


def _build_member_plot(data: ReportData, description: str, index: int) -> Plot:
    """Plot the probabilities that the trees of an ensemble give one pair."""
    members: Any = data.scoring.predict_members(index)
    (pair,) = data.pairs.iter_pairs(np.array([index]))
    title = ", ".join(format_label(rec_id, 10) for rec_id in data.explainer.format_ids(pair))
    if data.is_true[index] or data.is_false[index]:
        title += ", a true match" if data.is_true[index] else ", a true non-match"
    count, mean, score = len(members), members.mean(), data.scores[index]
    lines = [
        Line("Their mean", "dotted", [(mean, 0), (mean, count)]),
        Line("Score", "solid", [(score, 0), (score, count)]),
    ]
    axes = (
        build_unit_axis("Match probability"),
        Axis("Trees", {0: "0", count: str(count)}, end=count),
    )
    return Plot(f"{description}: {title}", *axes, {"Trees": compute_histogram(members, 10)}, lines)


def _build_tree_node(data: ReportData, node: int, depth: int) -> TreeNode:
    """Return a subtree of a scikit-learn tree, down to MAX_TREE_DEPTH."""
    tree, is_match_class = data.scoring.model.tree_, np.asarray(data.scoring.model.classes_) == 1
    children = tree.children_left[node], tree.children_right[node]
    if children[0] >= 0 and depth < MAX_TREE_DEPTH:
        name = format_label(data.scoring.attribute_names[tree.feature[node]], 18)
        subtrees = [_build_tree_node(data, child, depth + 1) for child in children]
        return TreeNode(f"{name} > {tree.threshold[node]:.3g}?", "split", subtrees)
    proportion = tree.value[node, 0, is_match_class].sum()
    text = f"{proportion:.0%} of {tree.n_node_samples[node]:,}"
    if children[0] >= 0:
        return TreeNode(f"more splits: {text}", "split")
    if is_at_least(proportion, data.threshold):
        return TreeNode(f"match: {text}", "match")
    return TreeNode(f"non-match: {text}", "non-match")
