"""Draw plots as Matplotlib figures. Series differ in shade, hatching and dashes, not only hue."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from math import ceil
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linklab.reporting.plots import Axis, BarList, Panel, Plot, TreeNode

DARK, BLUE, ORANGE, PALE, GREY = "#1c2733", "#0b5c9e", "#b85c00", "#fcdcae", "#8a96a3"
SOLID: dict[str, Any] = {"facecolor": BLUE, "edgecolor": BLUE, "linewidth": 0.6}
HATCHED: dict[str, Any] = SOLID | {"facecolor": PALE, "edgecolor": ORANGE, "hatch": "////"}
LINE_STYLES: dict[str, dict[str, Any]] = {
    "solid": {"color": DARK, "linewidth": 2.2},
    "dashed": {"color": BLUE, "linestyle": "--"},
    "dotted": {"color": ORANGE, "linestyle": ":", "linewidth": 2},
    "thin": {"color": GREY, "linewidth": 1},
}
NODE_COLOURS = {"split": ("white", GREY), "match": (BLUE, BLUE), "non-match": (PALE, ORANGE)}
STYLE: dict[Any, Any] = {
    "axes.edgecolor": GREY,
    "axes.labelcolor": DARK,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,  # a fixed position needs no text measurement
    "font.size": 9.5,
    "hatch.linewidth": 0.6,
    "legend.columnspacing": 0.8,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "text.color": DARK,
    "text.parse_math": False,  # $ is a dollar sign
}
CHARACTER_WIDTH, ROW_HEIGHT = 0.078, 0.25  # inches


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply STYLE in place of the user's Matplotlib settings."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the font lacks some scripts
        yield


def draw_figure(panels: Sequence[Panel]) -> Figure:
    """Return the panels in a grid. The figure is not registered with pyplot."""
    row_count = ceil(len(panels) / 4)
    column_count = ceil(len(panels) / row_count)
    labels = list(map(_list_y_labels, panels))
    # Margins estimated from the labels are several times faster than a layout engine.
    left = 0.5 + CHARACTER_WIDTH * max((len(label) for each in labels for label in each), default=0)
    is_tree = isinstance(panels[0], TreeNode)
    axes_width = 7.0 if is_tree else 4.2 if len(panels) < 4 else 2.4
    axes_height = max(3.6 if is_tree else 1.8, ROW_HEIGHT * max(map(len, labels)))
    cell_width, cell_height = left + axes_width + 0.2, axes_height + 0.85
    width, height = cell_width * column_count, cell_height * row_count + 0.3
    with use_report_style():
        figure = Figure(figsize=(width, height))
        legend: dict[str, Any] = {}
        for index, panel in enumerate(panels):
            row, column = divmod(index, column_count)
            x, y = column * cell_width + left, (row_count - 1 - row) * cell_height + 0.55
            axes = figure.add_axes(
                (x / width, y / height, axes_width / width, axes_height / height)
            )
            match panel:
                case Plot():
                    _draw_plot(axes, panel)
                case BarList():
                    _draw_bar_list(axes, panel)
                case TreeNode():
                    _draw_tree(axes, panel)
            legend |= {name: h for h, name in zip(*axes.get_legend_handles_labels(), strict=True)}
        if len(legend) > 1:
            figure.legend([*legend.values()], [*legend], loc="upper right", ncols=len(legend))
    return figure


def _list_y_labels(panel: Panel) -> list[str]:
    if isinstance(panel, BarList):
        return [bar.label for bar in panel.bars]
    return list(panel.y.ticks.values()) if isinstance(panel, Plot) else []


def _set_axis(axes: Axes, name: str, axis: Axis) -> None:
    axes.set(**{f"{name}lim": (axis.start, axis.end), f"{name}label": axis.label})
    if axis.is_log:
        axes.set(**{f"{name}scale": "log"})
        axes.minorticks_off()
    ticks = axes.xaxis if name == "x" else axes.yaxis
    ticks.set_ticks(list(axis.ticks), list(axis.ticks.values()), parse_math=False)


def _draw_plot(axes: Axes, plot: Plot) -> None:
    _set_axis(axes, "x", plot.x)
    _set_axis(axes, "y", plot.y)
    axes.set_title(plot.title)
    for name, bar_style in zip(plot.bars, (SOLID, HATCHED), strict=False):
        if bars := list(plot.iter_bars(name)):
            lefts, rights, heights = zip(*bars, strict=True)
            axes.bar(lefts, heights, rights[0] - lefts[0], align="edge", label=name, **bar_style)
    for line in plot.lines:
        coordinates = zip(*line.points, strict=True)
        axes.plot(*coordinates, label=line.name, clip_on=False, **LINE_STYLES[line.style])
    if plot.threshold is not None:
        axes.axvline(plot.threshold, color=DARK, linewidth=1, label="Threshold")


def _draw_bar_list(axes: Axes, panel: BarList) -> None:
    _set_axis(axes, "x", panel.x)
    rows = {float(row): bar.label for row, bar in enumerate(panel.bars)}
    _set_axis(axes, "y", Axis(panel.y_label, rows, max(len(rows), 4) - 0.4, -0.6))
    # Leave room for the text beside the longest bar.
    factor = 2.1 if any(bar.note for bar in panel.bars) else 1.35
    axes.set(title=panel.title, xmargin=0)
    axes.set_xlim(right=panel.x.end**factor if panel.x.is_log else panel.x.end * factor)
    for row, bar in enumerate(panel.bars):
        axes.barh(row, bar.value, 0.65, **(SOLID if bar.value > 0 else HATCHED))
        if bar.loss:
            axes.barh(row, bar.loss, 0.65, bar.value, **HATCHED)
        text = f"{bar.text}\n{bar.note}".strip()
        end = max(bar.value + bar.loss, panel.x.baseline)
        axes.annotate(text, (end, row), (4, 0), textcoords="offset points", va="center")


def _draw_tree(axes: Axes, root: TreeNode) -> None:
    """Draw the root on the left, and each leaf in a row of its own."""
    leaf_rows, depths = count(), [0]

    def draw_box(x: float, y: float, text: str, fill: str, edge: str) -> None:
        box = {"boxstyle": "round,pad=0.3", "facecolor": fill, "edgecolor": edge}
        colour = "white" if fill == BLUE else DARK
        axes.text(x, y, text, ha="center", va="center", size=8.5, color=colour, bbox=box)

    def draw_node(node: TreeNode, depth: int) -> float:
        depths.append(depth)
        rows = [draw_node(child, depth + 1) for child in node.children]
        y = sum(rows) / 2 if rows else next(leaf_rows)
        for row, answer in zip(rows, ("no", "yes"), strict=False):
            axes.plot([depth, depth, depth + 1], [y, row, row], color=GREY, linewidth=1)
            draw_box(depth + 0.15, row, answer, "white", "white")
        draw_box(depth, y, node.text.replace(": ", "\n"), *NODE_COLOURS[node.style])
        return y

    draw_node(root, 0)
    _set_axis(axes, "x", Axis("Depth", start=-0.55, end=max(depths) + 0.55))
    _set_axis(axes, "y", Axis("Branch", start=next(leaf_rows) - 0.5, end=-0.5))
    axes.spines[:].set_visible(False)
