"""Line charts for lab_answers.md and, with only their first series, for the lab sheets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
ANSWER_DIRECTORY, SHEET_DIRECTORY = "docs/pictures", "docs/labs/pictures"
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555"  # Okabe and Ito
MARKERS = "osD^vX"


class Panel(NamedTuple):
    """One pair of axes. Each series is a sequence of (x, y) points."""

    x_label: str
    y_label: str
    series: Mapping[str, Sequence[Sequence[float]]]
    log_axes: str = ""  # "x", "y" or "xy"
    y_limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Chart:
    """A figure. In the template it formats as a Markdown image."""

    name: str
    title: str
    panels: Sequence[Panel]
    is_timing: bool = False  # its points differ from run to run

    def __format__(self, format_spec: str) -> str:
        return f"![{self.title}]({ANSWER_DIRECTORY}/{self.name}.png)"

    @property
    def paths(self) -> tuple[Path, Path]:
        """The complete picture, and the sheet's, which leaves the other series to the student."""
        name = f"{self.name}.png"
        return ROOT / ANSWER_DIRECTORY / name, ROOT / SHEET_DIRECTORY / name

    def compute_digest(self) -> str:
        """Hash the content. Unlike the pixels, it is the same on every machine."""
        content: list[object] = [self.title]
        for panel in self.panels:
            content.append(panel._replace(series=dict.fromkeys(panel.series, ())))
            if not self.is_timing:
                content += [f"{x:.4f}" for line in panel.series.values() for x in np.ravel(line)]
        return sha256(repr(content).encode()).hexdigest()

    def is_current(self) -> bool:
        """Return whether both pictures were drawn from this content."""
        return all(read_digest(path) == self.compute_digest() for path in self.paths)

    def save(self) -> None:
        """Write both pictures."""
        for path, series_count in zip(self.paths, (None, 1), strict=True):
            path.parent.mkdir(exist_ok=True)
            metadata = {"Description": self.compute_digest()}
            self.draw(series_count).savefig(path, dpi=90, metadata=metadata)

    def draw(self, series_count: int | None) -> Figure:
        """Draw the first `series_count` series, on axes that fit them all."""
        figure = Figure(figsize=(3 + 3.2 * len(self.panels), 3.5), layout="constrained")
        figure.suptitle(self.title)
        for index, panel in enumerate(self.panels, 1):
            axes = figure.add_subplot(1, len(self.panels), index)
            lines = [
                axes.plot(*np.transpose(points), label=label, color=colour, marker=marker, ms=5)[0]
                for (label, points), colour, marker in zip(
                    panel.series.items(), COLOURS, MARKERS, strict=False
                )
            ]
            axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
            axes.set(**{f"{axis}scale": "log" for axis in panel.log_axes})
            axes.set(xlim=axes.get_xlim(), ylim=panel.y_limits or axes.get_ylim())
            axes.grid(alpha=0.3)
            axes.spines[["top", "right"]].set_visible(False)
            for line in lines[series_count or len(lines) :]:
                line.remove()
        figure.legend(handles=axes.get_lines(), loc="outside right center", frameon=False)
        return figure


def read_digest(path: Path) -> str | None:
    """Return the digest that a picture records, or None if the file is absent."""
    if not path.exists():
        return None
    with Image.open(path) as image:
        return image.info.get("Description")
