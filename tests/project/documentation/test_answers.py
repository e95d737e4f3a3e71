"""lab_answers.md is current, and the lab sheets agree with it and with the tasks."""

import re
import tomllib
from pathlib import Path

import pytest

import answers
from answers import common, lab5, lab6, lab8, lab9, lecture18

ROOT = Path(__file__).parents[3]


def read_sheet(lab):
    return (ROOT / "docs" / "labs" / f"lab{lab}.md").read_text("utf-8")


def test_no_number_or_chart_is_stale():
    text, charts = answers.render_answers()
    assert answers.PAGE.read_text("utf-8").splitlines() == text.splitlines(), "python -m answers"
    assert [chart.name for chart in charts if not chart.is_current()] == [], "python -m answers"
    assert len(charts) >= 8
    for chart in charts:
        assert f"{chart}" in text
        assert f"(pictures/{chart.name}.png)" in read_sheet(chart.name[3])


def test_a_claim_that_the_numbers_contradict_is_an_error(monkeypatch):
    monkeypatch.setattr(lab6, "MATRICES", ([1000, 600, 400, 8000], [1200, 900, 200, 7700]))
    with pytest.raises(common.StaleClaimError, match="the accuracies are equal"):
        lab6.compute_values()


def test_each_sheet_names_its_tasks_and_their_tests():
    marks = tomllib.loads((ROOT / "tests" / "labs" / "marks.toml").read_text("utf-8"))
    assert marks["tasks"]
    for name, task in marks["tasks"].items():
        assert f"`{name}`" in read_sheet(task["lab"])
        assert f"python -m pytest -m lab{task['lab']}" in read_sheet(task["lab"])


def test_the_sheets_ask_what_the_answers_work():
    asked = {
        5: [*lab5.VECTORS.values(), *lecture18.RULE_PAIRS.values()],
        9: [[f"{p:.2f}", *votes] for p, votes in lab9.PREDICTIONS.values()],
        6: lab6.MATRICES,
        8: [*lab8.TREES.values(), *lab8.INVENTORS.values()],
    }
    asked[5] += [row for row, _ in lecture18.TRAINING]
    for lab, rows in asked.items():
        text = re.sub(r"[\s,|]", "", read_sheet(lab))
        for row in rows:
            assert "".join(map(str, row)).replace(" ", "") in text


def test_no_sheet_or_docstring_gives_a_worked_answer():
    given = [
        *map(read_sheet, range(3, 10)),
        *(path.read_text("utf-8") for path in ROOT.glob("*.py")),
    ]
    for answer in ["b650", "s253", "chiri240219671", "0.79048", "0.86905", "0.9697", "0.586"]:
        assert answer in answers.PAGE.read_text("utf-8")
        assert not any(answer in text for text in given)
