"""Write a run's page and figures. Matplotlib is imported only for the figures."""

from pathlib import Path
from typing import TYPE_CHECKING

from linklab.core.memory import pause_garbage_collection
from linklab.io.outputs import replace_atomically, write_text
from linklab.pipeline import LinkageResult, Pipeline
from linklab.reporting.charts import BUILDERS
from linklab.reporting.report_data import ReportData
lazy from linklab.reporting import drawing, page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DOTS_PER_INCH = 200


def figures(run: LinkageResult, steps: Pipeline) -> dict[str, Figure]:
    """Return a finished run's figures by name, to show in a notebook, change or save."""
    return _draw_figures(ReportData(run, steps))


def _draw_figures(data: ReportData) -> dict[str, Figure]:
    charts = {name: build_chart(data) for name, build_chart in BUILDERS.items()}
    return {name: drawing.draw_figure(panels) for name, panels in charts.items() if panels}


@pause_garbage_collection()
def save_report(result: LinkageResult, steps: Pipeline) -> None:
    """Write the page and the figures that the settings `report` and `figures` name."""
    data, settings = ReportData(result, steps), result.settings
    if settings.report:
        write_text(settings.report, page.render_page(data))
    if directory := settings.figures:
        for name, figure in _draw_figures(data).items():
            with (
                drawing.use_report_style(),
                replace_atomically(Path(directory, f"{name}.png")) as path,
            ):
                path.parent.mkdir(parents=True, exist_ok=True)
                figure.savefig(
                    path, format="png", dpi=DOTS_PER_INCH, metadata={"Software": "linklab"}
                )
