"""Draw the merges of hierarchical clustering as a tree."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from linklab.core.arrays import TOLERANCE
from linklab.errors import UserError
from linklab.graph import hierarchy
from linklab.graph.edges import Graph
from linklab.graph.hierarchy import Merge

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LEAVES = 300

# Weight and darkness tell the lines apart, so that nobody needs to see colour.
MERGED_STYLE: dict[str, Any] = {"color": "#08519c", "linewidth": 2.5, "label": "merged"}
UNMERGED_STYLE: dict[str, Any] = {"color": "#8c8c8c", "linewidth": 1, "label": "beyond the cut"}


def list_all_merges(graph: Graph, linkage: str, leaves: list[int]) -> list[Merge]:
    """Return every merge. What the scored pairs leave apart joins at distance 1."""
    merges = hierarchy.list_merges(graph, linkage)
    roots = sorted(set(leaves) - {greater for _, greater, _ in merges})
    return merges + [(roots[0], root, 1.0) for root in roots[1:]]


def layout_dendrogram(graph: Graph, linkage: str) -> tuple[list[int], list[tuple[float, list]]]:
    """Return the records in order of row, and each merge's height and (distance, row) points."""
    leaves = np.flatnonzero(graph.degrees()).tolist()
    merges = list_all_merges(graph, linkage, leaves)
    members = {leaf: [leaf] for leaf in leaves}
    for x, y, _ in merges:
        members[x] += members.pop(y)
    (order,) = members.values()
    tips = {leaf: (-0.02, float(row)) for row, leaf in enumerate(order)}  # a merge at 0 shows too
    brackets = []
    for x, y, height in merges:
        tip_x, tip_y = tips[x], tips.pop(y)
        brackets.append((height, [tip_x, (height, tip_x[1]), (height, tip_y[1]), tip_y]))
        tips[x] = height, (tip_x[1] + tip_y[1]) / 2
    return order, brackets


def draw_dendrogram(graph: Graph, linkage: str, cut: float, labels: Mapping[Any, str]) -> Figure:
    """Return the dendrogram, with one record a row and distance from left to right."""
    hierarchy.check_linkage(graph, linkage, cut)
    leaves = np.flatnonzero(graph.degrees()).tolist()
    if not leaves:
        raise UserError("There are no scored pairs to draw. Give a dendrogram at least one.")
    if len(leaves) > MAX_LEAVES:
        raise UserError(
            f"These pairs hold {len(leaves):,} records, and a dendrogram's limit is {MAX_LEAVES}. "
            "Draw the pairs of one block or cluster."
        )
    from matplotlib.figure import Figure

    order, brackets = layout_dendrogram(graph, linkage)
    figure = Figure(figsize=(8, 1.8 + 0.25 * len(order)), layout="constrained")
    axes = figure.subplots()
    legend = {}
    for height, points in brackets:
        style = MERGED_STYLE if height <= cut + TOLERANCE else UNMERGED_STYLE
        (legend[style["label"]],) = axes.plot(*zip(*points, strict=True), **style)
    cut_line = axes.axvline(cut, color="black", linestyle="--", label=f"cut at {cut:g}")

    names = [_format_record(record, labels) for record in graph.records(np.array(order))]
    axes.set_yticks(range(len(order)), names, parse_math=False, usetex=False)
    axes.set(xlim=(-0.02, 1.02), ylim=(len(order) - 0.5, -0.5), ylabel="Record")
    axes.set(xlabel="Distance = 1 − P(match)", title=f"{linkage.capitalize()} linkage")
    axes.spines[["top", "right"]].set_visible(False)
    handles = [*legend.values(), cut_line]
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    # Long labels widen the picture, and never squeeze the tree.
    widest = max(label.get_window_extent().width for label in axes.get_yticklabels())
    figure.set_figwidth(6 + widest / figure.dpi)
    return figure


def _format_record(record: Any, labels: Mapping[Any, str]) -> str:
    """Return a record's label, or else its file and id."""
    default = f"{record[0]}: {record[1]}" if isinstance(record, tuple) else record
    return str(labels.get(record, default))
