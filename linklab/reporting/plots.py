"""Descriptions of plots. The page's templates render them as HTML, and `drawing` as figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil, log10
from typing import Literal, NamedTuple

import numpy as np

from linklab.core.arrays import TOLERANCE, Floats, Ints
from linklab.explore.table import escape_controls, truncate_text


@dataclass(frozen=True)
class Axis:
    """An axis from `start` to `end`, with {value: label} for its ticks."""

    label: str
    ticks: Mapping[float, str] = field(default_factory=dict)
    start: float = 0
    end: float = 1
    is_log: bool = False

    @property
    def baseline(self) -> float:
        """The value from which bars extend."""
        return self.start if self.is_log else 0

    def locate(self, value: float) -> float:
        """Return a value's position along the axis, as a percentage.

        >>> Axis("", start=1, end=10_000, is_log=True).locate(10)
        25.0
        """
        values = self.start, self.end, max(value, self.start) if self.is_log else value
        start, end, value = map(log10, values) if self.is_log else values
        return round(100 * (value - start) / (end - start), 2)


class Line(NamedTuple):
    """A polyline. Lines of one name share an entry in the legend."""

    name: str
    style: Literal["solid", "dashed", "dotted", "thin"]
    points: Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Plot:
    """One or two series of bars in equal bins along `x`, and any lines."""

    title: str
    x: Axis
    y: Axis
    bars: Mapping[str, Sequence[float]] = field(default_factory=dict)
    lines: Sequence[Line] = ()
    threshold: float | None = None  # a vertical line, which the page's slider moves

    def iter_bars(self, name: str) -> Iterator[tuple[float, float, float]]:
        """Yield (left, right, height) for each non-empty bin of a series."""
        bin_width = (self.x.end - self.x.start) / len(self.bars[name])
        bar_width = 0.88 * bin_width / len(self.bars)
        offset = self.x.start + 0.06 * bin_width + list(self.bars).index(name) * bar_width
        for index, height in enumerate(self.bars[name]):
            if height > 0:
                yield (left := offset + index * bin_width), left + bar_width, height


class Bar(NamedTuple):
    """One row of a BarList. `loss` extends the bar in a second style, and `note` explains it."""

    label: str
    value: float
    text: str
    loss: float = 0
    note: str = ""


@dataclass(frozen=True)
class BarList:
    """Horizontal bars, each with its label and its value as text."""

    title: str
    x: Axis
    y_label: str
    bars: Sequence[Bar]


@dataclass(frozen=True)
class TreeNode:
    """A split, with its "no" and "yes" children, or a leaf."""

    text: str
    style: Literal["split", "match", "non-match"]
    children: Sequence[TreeNode] = ()


type Panel = Plot | BarList | TreeNode


def build_unit_axis(label: str, interval_count: int = 5, format_spec: str = "g") -> Axis:
    """Return an axis from 0 to 1."""
    values = (index / interval_count for index in range(interval_count + 1))
    return Axis(label, {value: format(value, format_spec) for value in values})


def build_count_axis(label: str, max_count: float) -> Axis:
    """Return a logarithmic axis on which a count of 1 is visible."""
    digit_count = len(str(int(max(max_count, 10))))
    counts = (10**power for power in range(0, digit_count, ceil(digit_count / 5)))
    ticks = {float(count): abbreviate_count(count) for count in counts}
    return Axis(f"{label} (log scale)", ticks, 0.5, 1.3 * max(max_count, 10), is_log=True)


def abbreviate_count(count: int) -> str:
    """Return a count with an SI prefix.

    >>> abbreviate_count(64), abbreviate_count(100_000)
    ('64', '100k')
    """
    power = min((len(str(count)) - 1) // 3, 4)
    return f"{count // 1000**power}{' kMGT'[power]}".strip()


def format_label(text: str, max_length: int = 24) -> str:
    """Return a user's text, escaped and truncated for a plot."""
    return truncate_text(escape_controls(text), max_length)


def compute_histogram(values: Floats, bin_count: int) -> list[int]:
    """Count values from 0 to 1 in equal bins. A value on an edge is in the bin above it."""
    indices = ((values + TOLERANCE) * bin_count).astype(np.intp).clip(0, bin_count - 1)
    return np.bincount(indices, minlength=bin_count).tolist()


def build_size_plot(title: str, series: Mapping[str, Ints], x_label: str, y_label: str) -> Plot:
    """Return a histogram of sizes, with the bins 1, 2, 3, 4, up to 8, up to 16 and so on."""
    max_size = max(int(sizes.max(initial=4)) for sizes in series.values())
    limits = [1, 2, 3, *(2**power for power in range(2, (max_size - 1).bit_length() + 1))]
    counts = {
        name: np.bincount(np.searchsorted(limits, sizes[sizes > 0]), minlength=len(limits)).tolist()
        for name, sizes in series.items()
    }
    ticks = {
        index + 0.5: "≤" * (limit > 4) + abbreviate_count(limit)
        for index, limit in list(enumerate(limits))[:: ceil(len(limits) / 7)]
    }
    y_axis = build_count_axis(y_label, max(map(max, counts.values())))
    return Plot(title, Axis(x_label, ticks, end=len(limits)), y_axis, counts)
