"""The report's charts. Each is a list of panels, which is empty if it has nothing to show."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from linklab.core.arrays import TOLERANCE
from linklab.indexing.candidates import PairBlocks, get_block_sizes
from linklab.reporting.model_charts import build_model_chart
from linklab.reporting.plots import (
    Axis,
    Bar,
    BarList,
    Line,
    Panel,
    Plot,
    build_count_axis,
    build_size_plot,
    build_unit_axis,
    compute_histogram,
    format_label,
)
from linklab.reporting.report_data import ReportData

MAX_ATTRIBUTES = 16
CURVE_LINES: dict[str, Any] = {
    "precision": ("Precision", "dashed"),
    "recall": ("Recall", "dotted"),
    "fmeasure": ("F-measure", "solid"),
    "estimated_precision": ("Estimated precision", "dashed"),
    "estimated_recall": ("Estimated recall", "dotted"),
}


def build_funnel_chart(data: ReportData) -> list[Panel]:
    """Chart the pairs that each step keeps, and the true matches that it loses."""
    stages, truth = data.funnel, data.result.truth
    bars = [Bar(stage.name, stage.pair_count, f"{stage.pair_count:,}") for stage in stages]
    pairs = BarList("Pairs kept", build_count_axis("Pairs", stages[0].pair_count), "Stage", bars)
    if not truth:
        return [pairs]
    bars = []
    for name, step, _, kept, lost, recovered in stages:
        notes = [f"{lost:,} lost in {step}"] * bool(lost) + [f"{recovered:,} recovered"] * bool(
            recovered
        )
        bars.append(Bar(name, kept, f"{kept:,}", lost, ", ".join(notes)))
    axis = Axis("True matches", end=len(truth.matches) or 1)
    return [pairs, BarList("True matches kept", axis, "Stage", bars)]


def build_block_chart(data: ReportData) -> list[Panel]:
    """Chart the number of blocks of each size."""
    result = data.result
    if isinstance(result.blockA_dict, PairBlocks):
        degrees, x_label = {"Records": data.graph.degrees()}, "Candidate pairs of a record"
        return [build_size_plot("Records by candidate pairs", degrees, x_label, "Records")]
    sizes = {"File A": get_block_sizes(result.blockA_dict)}
    if not result.one_file:
        sizes["File B"] = get_block_sizes(result.blockB_dict)
    return [build_size_plot("Blocks by size", sizes, "Records in a block", "Blocks")]


def build_similarity_chart(data: ReportData) -> list[Panel]:
    """Chart each attribute's similarity, for matches against non-matches."""
    axes = build_unit_axis("Similarity", 2), build_unit_axis("Of the group", 2, ".0%")
    panels: list[Panel] = []
    for index, name in enumerate(
        data.scoring.attribute_names[:MAX_ATTRIBUTES] if data.pairs else []
    ):
        bars = {}
        for label, mask in data.class_masks.items():
            counts = compute_histogram(data.pairs.matrix[mask, index], 10)
            bars[label] = [count / (sum(counts) or 1) for count in counts]
        panels.append(Plot(format_label(name), *axes, bars))
    return panels


def build_score_chart(data: ReportData) -> list[Panel]:
    """Chart the candidates' scores, for matches against non-matches."""
    bars = {name: compute_histogram(data.scores[m], 20) for name, m in data.class_masks.items()}
    axes = build_unit_axis("Score"), build_count_axis("Pairs", max(map(max, bars.values())))
    plot = Plot("Candidate pairs by score", *axes, bars, threshold=data.scoring.threshold)
    return [plot] if data.pairs else []


def build_threshold_chart(data: ReportData) -> list[Panel]:
    """Chart the measures or their estimates against the threshold; without them, the links."""
    rows = data.curve
    if len(rows) < 2:
        return []
    lines = [
        Line(name, style, points)
        for key, (name, style) in CURVE_LINES.items()
        if (points := [(row["threshold"], row[key]) for row in rows if row.get(key) is not None])
    ]
    minimum = min((value for line in lines for _, value in line.points), default=0)
    start = max(value for value in (0, 0.5, 0.9, 0.99) if value <= max(minimum, 0))
    ticks = np.linspace(start, 1, 6).tolist()
    y_axis = Axis("Measure", {tick: f"{tick:.3g}" for tick in ticks}, start)
    if not lines:
        lines = [Line("Links", "solid", [(row["threshold"], row["links"]) for row in rows])]
        y_axis = build_count_axis("Links", max(row["links"] for row in rows))
    x_axis = build_unit_axis("Threshold")
    return [Plot("Links by threshold", x_axis, y_axis, lines=lines, threshold=data.threshold)]


def build_cluster_chart(data: ReportData) -> list[Panel]:
    """Chart the number of clusters of each size."""
    sizes, truth = {"Clusters": data.clusters.sizes}, data.result.truth
    if truth and truth.entities:
        sizes["True entities"] = np.fromiter(Counter(truth.entities.values()).values(), int)
    return [build_size_plot("Clusters by size", sizes, "Records in a cluster", "Clusters")]


def build_dendrogram_chart(data: ReportData, shows_values: bool = True) -> list[Panel]:
    """Chart the merges among a few records around the hardest pairs."""
    if not data.pairs:
        return []
    order, brackets = data.dendrogram
    ticks = {}
    for row, (rec_id, values) in enumerate(data.dendrogram_records.items()):
        label = format_label(rec_id, 16)
        ticks[float(row)] = f"{format_label(values, 52)} ({label})" if shows_values else label
    lines = [
        Line("Merged", "solid", points)
        if height <= data.cut + TOLERANCE
        else Line("Apart", "thin", points)
        for height, points in brackets
    ]
    y_axis = Axis("Record", ticks, len(order) - 0.5, -0.5)
    lines.append(Line("Cut", "dashed", [(data.cut, y_axis.start), (data.cut, y_axis.end)]))
    x_axis = Axis("Distance = 1 − score", build_unit_axis("", 2).ticks, start=-0.02)
    return [Plot(f"{data.linkage.capitalize()} linkage", x_axis, y_axis, lines=lines)]


BUILDERS: dict[str, Callable[[ReportData], list[Panel]]] = {
    "funnel": build_funnel_chart,
    "blocks": build_block_chart,
    "similarities": build_similarity_chart,
    "scores": build_score_chart,
    "thresholds": build_threshold_chart,
    "model": build_model_chart,
    "clusters": build_cluster_chart,
    "dendrogram": build_dendrogram_chart,
}
