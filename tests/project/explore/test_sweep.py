"""A sweep's rows equal separate runs, and it takes values shared step once."""

import csv
import json
import subprocess
import sys
from collections import Counter
from functools import wraps
from itertools import product
from unittest.mock import create_autospec

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocking
import classification
import comparison
import evaluation
import recordLinkage
from linklab import explore
from linklab.cli import driver
from linklab.core.classification import classify_by_score
from linklab.errors import NotWrittenError, UserError
from linklab.explore.grids import parse_sweep_flags
from linklab.generate import write_people
from linklab.pipeline import step
from recordLinkage import DATA, STEPS, MySettings, link

MEASURES = [
    "reduction_ratio",
    "pairs_completeness",
    "pairs_quality",
    "precision",
    "recall",
    "fmeasure",
]


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("people")
    write_people(directory, 150, "very-dirty", 3)
    files = (directory / f"very-dirty-{part}-150.csv" for part in ("A", "B", "true-matches"))
    return dict(zip(("file_a", "file_b", "truth"), files, strict=True))


def sweep(base, **grid):
    return explore.sweep(MySettings().changed(**base), STEPS, **grid)


def assert_equals_runs(base, **grid):
    rows = sweep(base, **grid).rows
    combinations = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    assert len(rows) == len(combinations)
    for row, changes in zip(rows, combinations, strict=True):
        run = link(**base, **changes)
        assert (row["candidates"], row["links"]) == (len(run.sim_vec_dict), len(run.links)), changes
        assert [row.get(name) for name in MEASURES] == list(map(run.measures.get, MEASURES))


def count_calls(monkeypatch):
    """Count the calls of the function that does each step's work."""
    counts = Counter()
    for module, name in [
        (blocking, "simpleBlocking"),
        (comparison, "compareBlocks"),
        (classification, "weightedSimilarityClassify"),
        (evaluation, "confusion_matrix"),
    ]:
        function = getattr(module, name)

        @wraps(function)
        def call_function(*args, function=function, **kwargs):
            counts[function.__name__] += 1
            return function(*args, **kwargs)

        monkeypatch.setattr(module, name, call_function)
    return counts


def test_a_grid_equals_its_separate_runs(small_files):
    assert_equals_runs(
        small_files,
        blocking=["phonetic", "simple:postcode+slk"],
        comparisons=["exact", "fast"],
        weights=[[1, 1, 1, 1, 1, 1], "log2"],
        threshold=[0.5, 0.7],
        clustering=["none", "average"],
    )


@pytest.mark.parametrize(
    "classifier", ["threshold", "min", "probabilistic", "unsupervised", "tree"]
)
def test_thresholds_from_one_classification_equal_separate_runs(small_files, classifier):
    base = small_files | {
        "classifier": classifier,
        "blocking": "simple:state",
        "comparisons": "fast",
    }
    assert_equals_runs(base, threshold=[0, 0.5, 1], clustering=["none", "greedy"])


def test_under_auto_each_classifier_gets_what_it_would_alone(small_files):
    base = small_files | {"auto": True}
    assert_equals_runs(base, classifier=["unsupervised", "weighted"], threshold=[0.5, 0.8])


def test_without_truth_there_are_counts_and_no_best(small_files):
    base = small_files | {"truth": None}
    assert_equals_runs(base, threshold=[0.4, 0.8])
    table = sweep(base, threshold=[0.4, 0.8])
    assert not any(row["best"] for row in table.rows)
    assert "--truth" in str(table) and "precision" not in table.rows[0]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(["", "p", "q"])] * 4), min_size=2, max_size=9))
def test_one_file_with_partly_labelled_entities(tmp_path_factory, people):
    records = [{"id": f"r{n}", "x": x, "y": y, "z": z} for n, (x, y, z, _) in enumerate(people)]
    truth = tmp_path_factory.mktemp("truth") / "truth.csv"
    lines = [f"r{n},{person[3]}" for n, person in enumerate(people)]
    truth.write_text("\n".join(["rec_id,entity_id", *lines]), encoding="utf-8")
    base = {"file_a": records, "truth": truth, "blocking": "none", "classifier": "threshold"}
    base["comparisons"] = [(comparison.exact_comp, name) for name in "xyz"]
    assert_equals_runs(base, threshold=[0, 1 / 3, 2 / 3, 1])


def test_shared_steps_are_taken_once_and_nothing_is_saved(small_files, tmp_path, monkeypatch):
    counts = count_calls(monkeypatch)
    base = small_files | {"output": tmp_path / "links.csv"}
    grid = {"threshold": [n / 100 for n in range(100)], "comparisons": ["exact", "fast"]}
    assert len(sweep(base, **grid, blocking=["simple", "slk"]).rows) == 400
    assert counts == {
        "simpleBlocking": 2,  # once for each file
        "compareBlocks": 4,
        "weightedSimilarityClassify": 4,
        "confusion_matrix": 4,
    }
    assert not list(tmp_path.iterdir())


def test_auto_fits_once_for_all_thresholds(small_files, monkeypatch):
    classify = create_autospec(
        classification.unsupervisedClassify, side_effect=classification.unsupervisedClassify
    )
    monkeypatch.setattr(classification, "unsupervisedClassify", classify)
    sweep(small_files | {"auto": True}, threshold=[0.2, 0.5, 0.8])
    assert classify.call_count == 1


def test_a_students_own_classifier_runs_at_every_threshold(small_files, monkeypatch):
    thresholds = []

    def classify_strictly(sim_vec_dict, sim_thres):  # > where >= belongs
        thresholds.append(sim_thres)
        matches = {pair for pair, sims in sim_vec_dict.items() if min(sims) > sim_thres}
        return matches, set(sim_vec_dict) - matches

    monkeypatch.setattr(classification, "minThresholdClassify", classify_strictly)
    rows = sweep(small_files | {"classifier": "min"}, threshold=[0.5, 1]).rows
    assert thresholds[-2:] == [1, 0.5]
    assert rows[0]["links"] > 0 == rows[1]["links"]


def test_a_classifier_that_ignores_its_threshold_is_not_corrected(small_files, monkeypatch):
    def ignore_threshold(pairs, sim_thres):
        return classify_by_score(pairs, pairs.matrix.mean(axis=1), 0.7)

    monkeypatch.setattr(classification, "thresholdClassify", ignore_threshold)
    rows = sweep(small_files | {"classifier": "threshold"}, threshold=[0.1, 0.7, 0.9]).rows
    assert len({row["links"] for row in rows}) == 1


def test_the_students_own_measures_and_steps_are_used(small_files, monkeypatch):
    def recall(confusion_matrix):
        return confusion_matrix[0] / 1000

    def fmeasure(confusion_matrix):
        raise NotWrittenError("fmeasure is not yet written")

    @step
    def cluster_first_five(classified, constraints, settings):
        return set(sorted(classified[0])[:5]), None

    monkeypatch.setattr(evaluation, "recall", recall)
    monkeypatch.setattr(evaluation, "fmeasure", fmeasure)
    table = sweep(small_files, threshold=[0.5, 0.9])
    assert table.rows[0]["recall"] == link(**small_files, threshold=0.5).confusion_matrix[0] / 1000
    assert table.rows[0]["fmeasure"] == "not yet written"
    assert "No row is marked best" in str(table)
    monkeypatch.setattr(recordLinkage, "cluster_matches", cluster_first_five)
    rows = sweep(small_files, threshold=[0.5, 0.6]).rows
    assert [row["links"] for row in rows] == [5, 5]


def test_measures_see_only_the_thresholds_that_were_asked_for(small_files, monkeypatch):
    def precision(confusion_matrix):  # fails when nothing matches
        return confusion_matrix[0] / (confusion_matrix[0] + confusion_matrix[1])

    monkeypatch.setattr(evaluation, "precision", precision)
    comparisons = [(lambda a, b: 0.9 * (a == b), "first_name")]
    assert_equals_runs(
        small_files | {"comparisons": comparisons, "weights": [1]}, threshold=[0, 0.5]
    )


def test_a_rejected_setting_is_a_row_that_says_why(small_files):
    rows = sweep(small_files, blocking=["simple:nope", "slk"], threshold=[0.7, 70]).rows
    assert ["rejected" in row["note"] for row in rows] == [True, True, False, True]
    assert "no column 'nope'" in rows[0]["note"]
    assert rows[2]["best"] and rows[3]["fmeasure"] is None
    assert "between 0 and 1" in rows[3]["note"]
    rows = sweep(small_files, weights=[[1, 2], "log2"], threshold=[0.6, 0.7]).rows
    assert ["rejected" in row["note"] for row in rows] == [True, True, False, False]
    rows = sweep(
        small_files | {"classifier": "probabilistic", "lower": 0.3}, threshold=[0.2, 0.6]
    ).rows
    assert "lower threshold" in rows[0]["note"] and rows[1]["best"]


def test_an_error_in_a_students_code_is_not_hidden(small_files, monkeypatch):
    monkeypatch.setattr(classification, "weightedSimilarityClassify", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        sweep(small_files, threshold=[0.5, 0.6])


def test_a_setting_that_a_classifier_ignores_gives_it_one_row(small_files):
    rows = sweep(
        small_files, classifier=["exact", "min"], threshold=[0.5, 0.6], weights=["log2"] * 2
    ).rows
    actual = [(row["classifier"], row["weights"], row["threshold"]) for row in rows]
    assert actual == [("exact", None, None), ("min", None, 0.5), ("min", None, 0.6)]


def test_each_data_set_has_its_best_row(small_files):
    data = [tuple(small_files.values()), "clean-1000", "absent-5"]
    rows = sweep({"comparisons": "fast"}, data=data, threshold=[0.3, 0.75]).rows
    assert [row["best"] for row in rows] == [False, True, False, True, False, False]
    assert "chosen with the truth" in rows[1]["note"]
    assert "no data set absent-5" in rows[4]["note"]
    assert rows[1]["links"] == len(link(**small_files, comparisons="fast", threshold=0.75).links)


def test_flags_are_read_as_their_own_flags_read_them():
    flags = [["threshold", "0.1:0.3:0.1", "1"], ["weights", "1,2", "log2"], ["window", "2:6:2"]]
    assert parse_sweep_flags(flags) == {
        "threshold": [0.1, 0.2, 0.3, 1],
        "weights": [[1, 2], "log2"],
        "window": [2, 4, 6],
    }


def test_the_command_prints_json_and_writes_csv(small_files, tmp_path, capsys):
    table, data = tmp_path / "sweep.csv", ",".join(map(str, small_files.values()))
    flags = ["--sweep", "data", data, "--sweep", "blocking", "slk", "=1+1", "--json"]
    driver.run_driver(MySettings(), STEPS, [*flags, "--table", str(table)])
    rows = json.loads(capsys.readouterr().out)["sweep"]
    assert rows[0]["fmeasure"] == link(**small_files, blocking="slk").measures["fmeasure"]
    saved = list(csv.DictReader(table.read_text(encoding="utf-8").splitlines()))
    assert float(saved[0]["fmeasure"]) == pytest.approx(rows[0]["fmeasure"])
    assert [row["best"] for row in saved] == ["True", "False"]
    assert saved[1]["blocking"] == "'=1+1"

    before = small_files["truth"].read_bytes()
    with pytest.raises(SystemExit):
        driver.run_driver(MySettings(), STEPS, [*flags, "--table", str(small_files["truth"])])
    assert small_files["truth"].read_bytes() == before


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("--sweep treshold 0.5", "Did you mean 'threshold'"),
        ("--sweep threshold", "no value for threshold"),
        ("--sweep threshold high", "invalid float"),
        ("--sweep threshold 0.9:0.1:0.1", "FIRST:LAST:STEP"),
        ("--sweep threshold 0:1:0", "FIRST:LAST:STEP"),
        ("--sweep threshold 0:inf:1", "FIRST:LAST:STEP"),
        ("--sweep threshold 0:1:1e-9", "the limit is 10,000"),
        ("--sweep threshold 0:1:0.001 --sweep cut 0:1:0.01", "the limit is 10,000"),
        ("--sweep blocking slk A.csv B.csv", "before --sweep"),
        ("--sweep threshold 0.5 --output links.csv", "--output has no effect with --sweep"),
        ("--sweep threshold 0.5 --profile", "--profile has no effect with --sweep"),
        ("--sweep threshold 0.5 --threshold 0.6", "--threshold has no effect"),
        ("--sweep threshold 0.5 0.6 --classifier exact", "--threshold has no effect"),
        ("--sweep classifier exact min --weights log2", "--weights has no effect"),
        ("--sweep blocking slk simple --window 5", "--window has no effect"),
        ("--sweep cut 0.1 0.2", "--cut has no effect"),
        ("--sweep data clean-1000 --truth T.csv", "--truth has no effect"),
        ("--profile --classifier min", "--classifier has no effect with --profile"),
        ("--profile --window 5", "--window has no effect with --profile"),
        ("--profile --figures figures", "--figures has no effect with --profile"),
        ("--explain R0196 R1239 --cut 0.2", "--cut"),
        ("--table sweep.csv", "Add --sweep"),
        ("absent.csv --sweep threshold 0.5", "absent.csv"),
    ],
)
def test_a_mistake_gets_one_line(flags, expected, capsys):
    with pytest.raises(SystemExit) as exit_info:
        driver.run_driver(MySettings(), STEPS, flags.split())
    error = capsys.readouterr().err
    assert exit_info.value.code == 2 and expected in error and error.count("\n") == 1


def test_a_table_replaces_only_an_earlier_table(tmp_path, capsys):
    path = tmp_path / "sweep.csv"
    flags = ["--sweep", "comparisons", "exact", "--table", str(path)]
    for _ in range(2):
        driver.run_driver(MySettings(), STEPS, flags)
    assert len(path.read_text(encoding="utf-8").splitlines()) == 2
    path.write_text("id,name\n1,lee\n", encoding="utf-8")
    with pytest.raises(SystemExit):
        driver.run_driver(MySettings(), STEPS, flags)
    assert "sweep.csv exists" in capsys.readouterr().err
    assert path.read_text(encoding="utf-8") == "id,name\n1,lee\n"


def test_labels_hold_at_every_threshold(small_files):
    result = link(**small_files)
    pairs = sorted(result.scores, key=result.scores.get)
    labels = [{"id_a": a, "id_b": b, "match": "yes"} for a, b in pairs[:3]]
    labels += [{"id_a": a, "id_b": b, "match": "no"} for a, b in pairs[-3:]]
    assert_equals_runs(small_files | {"labels": labels}, threshold=[0, 0.6, 1])


def test_one_value_needs_no_list_around_it(small_files):
    exact = [(comparison.exact_comp, "first_name"), (comparison.exact_comp, "suburb")]
    (row,) = sweep(
        small_files, blocking="slk", comparisons=exact, weights=[3, 1], threshold=0.75
    ).rows
    assert (row["comparisons"], row["weights"]) == ("#1", "3,1")
    run = link(**small_files, blocking="slk", comparisons=exact, weights=[3, 1], threshold=0.75)
    assert row["links"] == len(run.links) > 0


def test_an_unknown_keyword_is_rejected():
    with pytest.raises(UserError, match="Did you mean 'blocking'"):
        sweep({}, blockng=["slk"])


def test_a_plain_run_imports_none_of_this():
    code = "import sys, recordLinkage; recordLinkage.link(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=DATA.parent).split()
    assert b"linklab.pipeline" in loaded
    assert b"linklab.explore" not in loaded and b"matplotlib" not in loaded
