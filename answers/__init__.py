"""Compute lab_answers.md: `python -m answers` writes it. Students never receive this directory.

template.txt holds the prose. Each lab's module returns the numbers, tables and charts that fill it,
and checks with `check_claim` whatever the prose says about them.
"""

from pathlib import Path

from answers import estimators, lab3, lab4, lab5, lab6, lab7, lab8, lab9, lecture18
from answers.figures import Chart

PAGE = Path(__file__).resolve().parents[1] / "lab_answers.md"


def render_answers() -> tuple[str, list[Chart]]:
    """Return the text of the page, and its charts."""
    template = Path(__file__).with_name("template.txt").read_text(encoding="utf-8")
    modules = lab3, lab4, lab5, estimators, lecture18, lab6, lab7, lab8, lab9
    values = {module.__name__.split(".")[1]: module.compute_values() for module in modules}
    charts = [each for lab in values.values() for each in lab.values() if isinstance(each, Chart)]
    return template.format(**values), charts
