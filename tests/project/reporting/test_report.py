"""The report's numbers and its figures."""

import os
import subprocess
import sys

import numpy as np
import pytest
from report_inputs import BASE, generate_people, link_base, make_records
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

import classification
import evaluation
from linklab import explore
from linklab.errors import NotWrittenError, UserError
from linklab.generate import write_inventors
from linklab.graph.edges import Graph
from linklab.reporting.clusters import find_maximum_spanning_forest
from linklab.reporting.model_charts import build_model_chart
from linklab.reporting.rendering import split_differences
from linklab.reporting.report_data import ReportData
from recordLinkage import DATA, STEPS, link


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    return generate_people(tmp_path_factory.mktemp("people"))


@pytest.fixture(scope="module")
def inventors(tmp_path_factory):
    directory = tmp_path_factory.mktemp("inventors")
    write_inventors(directory, 300, "very-dirty", 3)
    return {"file_a": directory / "inventors.csv", "truth": directory / "inventors-truth.csv"}


def write_page(directory, **changes):
    link(**changes, report=directory / "report.html")
    return (directory / "report.html").read_text(encoding="utf-8")


# Numbers


def test_the_funnel_and_examples_by_hand():
    data = ReportData(link(**BASE), STEPS)
    funnel = [(stage.pair_count, stage.true_count, stage.lost_count) for stage in data.funnel]
    assert funnel == [(12, 3, 0), (3, 2, 1), (2, 1, 1), (2, 1, 0)]
    assert {group.title: [e.id_a for e in group.explanations] for group in data.examples} == {
        "False matches": ["<i>a4"],
        "Missed matches, lost in blocking": ["a2"],
        "Missed matches, lost in classification": ["a3"],
    }
    assert sorted(data.clusters.sizes) == [1, 1, 1, 1, 3]


@pytest.mark.parametrize("clustering", ["none", "closure", "complete", "greedy"])
def test_the_funnel_and_examples_account_for_every_error(inventors, clustering):
    run = link(**inventors, auto=True, clustering=clustering)
    data, (tp, fp, fn, _) = ReportData(run, STEPS), run.confusion_matrix
    assert data.funnel[-1].true_count == tp
    assert sum(stage.lost_count - stage.recovered_count for stage in data.funnel) == fn
    assert sum(group.total for group in data.examples if group.title.startswith("False")) == fp
    assert sum(group.total for group in data.examples if group.title.startswith("Miss")) == fn
    assert sorted(n for n in data.clusters.sizes if n > 1) == sorted(map(len, run.entities))


def test_the_worst_errors_come_first(people):
    run = link(**people, threshold=0.6)
    false, *_, missed = ReportData(run, STEPS).examples
    assert false.explanations[0].score == max(map(run.scores.get, run.links - run.truth.matches))
    classified = (run.truth.matches - run.links) & run.sim_vec_dict.keys()
    assert missed.explanations[0].score == min(map(run.scores.get, classified))


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"clustering": "greedy", "threshold": 0.725},
        {"clustering": "average"},
        {"classifier": "probabilistic", "clustering": "closure"},
        {"auto": True},
    ],
)
def test_the_curve_equals_reruns_at_its_thresholds(people, changes):
    curve = ReportData(link(**people, **changes), STEPS).curve
    assert len(curve) >= 20 and curve[0]["links"] > curve[-1]["links"]
    for row in curve[:: len(curve) // 3]:
        result = link(**people | changes | {"threshold": row["threshold"]})
        assert [row[key] for key in ("tp", "fp", "fn", "tn")] == result.confusion_matrix
        assert row["links"] == len(result.links)
        assert row["fmeasure"] == pytest.approx(result.measures["fmeasure"], abs=1e-6)


def test_the_curve_of_a_saved_model_equals_a_rerun(people, tmp_path):
    link(**people, classifier="probabilistic", save_model=tmp_path / "model.json")
    changes = people | {"load_model": tmp_path / "model.json"}
    curve = ReportData(link(**changes), STEPS).curve
    for row in curve[0], curve[-1]:
        assert row["links"] == len(link(**changes, threshold=row["threshold"]).links)
    assert curve[0]["links"] > curve[-1]["links"]


def test_the_curve_reruns_a_classifier_that_returns_only_sets(monkeypatch):
    def classify_strictly(sim_vec_dict, sim_thres):
        matches = {pair for pair, sims in sim_vec_dict.items() if min(sims) > sim_thres}
        return matches, set(sim_vec_dict) - matches

    monkeypatch.setattr(classification, "minThresholdClassify", classify_strictly)
    curve = ReportData(link_base(classifier="min"), STEPS).curve
    link_counts = {row["threshold"]: row["links"] for row in curve}
    assert [link_counts[threshold] for threshold in (0.74, 0.75, 1)] == [2, 1, 0]


def test_the_curve_omits_a_threshold_at_which_a_rerun_fails(monkeypatch):
    def precision(confusion_matrix):
        return confusion_matrix[0] / (confusion_matrix[0] + confusion_matrix[1])

    monkeypatch.setattr(evaluation, "precision", precision)
    result = link_base(comparisons=[(lambda a, b: 0.9 * (a == b), "first")], weights=[1])
    assert ReportData(result, STEPS).curve[-1]["threshold"] == 0.9


@pytest.mark.parametrize("clustering", ["none", "greedy"])
def test_estimates_are_sums_of_probabilities(people, clustering):
    changes = people | {"truth": None, "classifier": "probabilistic", "clustering": clustering}
    curve = ReportData(link(**changes, blocking="simple:state"), STEPS).curve
    row = next(row for row in curve if row["threshold"] == 0.1)
    result = link(**changes, blocking="simple:state", threshold=0.1)
    expected = sum(result.scores[pair] for pair in result.links)
    assert row["estimated_precision"] == pytest.approx(expected / len(result.links), abs=1e-6)
    total = sum(result.scores.values())
    assert row["estimated_recall"] == pytest.approx(expected / total, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_spanning_forest_equals_scipys(seed):
    random = np.random.default_rng(seed)
    first, second = np.nonzero(np.triu(random.random((40, 40)) < 0.06, 1))
    scores = random.integers(1, 6, len(first)) / 5  # with ties
    forest = find_maximum_spanning_forest(
        Graph([*map(str, range(40))], None, first, second, scores)
    )
    expected = minimum_spanning_tree(csr_array((2 - scores, (first, second)), shape=(40, 40)))
    assert forest.scores.tolist() == pytest.approx(sorted(2 - expected.data))


def test_a_sample_has_whole_clusters_and_all_the_listed_ones(people):
    clusters = ReportData(link(**people, threshold=0.5), STEPS).clusters
    sample = clusters.sample_records(120, seed=0)
    assert 110 < len(sample) <= 120
    labels, counts = np.unique(clusters.labels[sample], return_counts=True)
    assert counts.tolist() == clusters.size_by_label[labels].tolist()
    assert {*clusters.largest, *clusters.weakest} <= set(labels)


def test_differing_characters_are_marked():
    assert split_differences("smy<th", "smith", False) == [
        ("sm", False),
        ("y<", True),
        ("th", False),
    ]


def test_the_page_holds_only_the_columns_that_the_run_used(tmp_path):
    files = {
        name: [row | {"email": f"{row['id']}@private.example"} for row in BASE[name]]
        for name in ("file_a", "file_b")
    }
    page = write_page(tmp_path, **BASE | files)
    assert "private.example" not in page and "email" not in page
    assert "oren" in page and "This page holds records" in page


# Every group of run


@pytest.mark.parametrize(
    "changes, expected",
    [
        ({"classifier": "min", "blocking": "sorted", "truth": None}, "Borderline pairs"),
        ({"classifier": "rules", "blocking": "canopy", "clustering": "optimal"}, "Coverage"),
        ({"classifier": "learned-rules", "blocking": "nearest:last_name,suburb"}, "one by one"),
        ({"classifier": "cost", "blocking": "keys:last_name,suburb+slk"}, "in pass 1"),
        ({"classifier": "tree", "blocking": "simple:state"}, "The whole tree as"),
        ({"classifier": "preds", "blocking": "simple:state"}, "Misclassified"),
        ({"classifier": "probabilistic"}, "m and u for each level"),
    ],
)
def test_each_method_has_its_page(people, tmp_path, changes, expected):
    page = write_page(tmp_path, **people | changes)
    assert expected in page
    assert people["file_a"].parent.name not in page


def test_a_model_without_levels_shows_its_mean_match_weights(people):
    result = link(**people, auto=True)
    matches, _ = build_model_chart(ReportData(result, STEPS))
    explanations = (explore.explain(result, *pair) for pair in result.truth.matches)
    weights = [each.attributes[0]["contribution"] for each in explanations if each.compared]
    means = {bar.label: bar.value for bar in matches.bars}
    assert means["first_name"] == pytest.approx(np.mean(weights))


def test_one_file_with_entities(inventors, tmp_path):
    page = write_page(tmp_path, **inventors, auto=True)
    assert "Duplicates in inventors.csv" in page and "True entities" in page


def test_estimates_from_a_labelled_sample_are_shown(people, tmp_path):
    labels, files = tmp_path / "labels.csv", [people["file_a"], people["file_b"]]
    flags = ["--labels", labels, "--oracle", people["truth"], "--sample", "40"]
    command = [sys.executable, "-m", "linklab", "label", *files, *flags]
    subprocess.run(command, check=True, capture_output=True, cwd=DATA.parent)
    result = link(files=files, labels=labels, report=tmp_path / "report.html")
    estimate, lower, upper = result.measures["estimated_recall"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"≈ {estimate:.3f}" in page and f"interval of {lower:.3f} to {upper:.3f}" in page
    assert estimate < 1  # the sample's own labels are held out


def test_no_candidates(tmp_path):
    page = write_page(
        tmp_path, **BASE | {"file_b": make_records(("b1", "x", "y")), "truth": [("a1", "b1")]}
    )
    assert "nothing was compared" in page and "Missed matches, lost in blocking" in page


def test_unwritten_measures_are_not_given_away(tmp_path, monkeypatch):
    def precision(confusion_matrix):
        raise NotWrittenError("precision is not yet written")

    def classify_without_scores(sim_vec_dict, weight_vec, sim_thres):
        return set(sim_vec_dict), set()

    monkeypatch.setattr(evaluation, "precision", precision)
    monkeypatch.setattr(classification, "weightedSimilarityClassify", classify_without_scores)
    assert {row["precision"] for row in ReportData(link(**BASE), STEPS).curve} == {None}
    page = write_page(tmp_path, **BASE)
    assert "not yet written" in page and "gives no scores" in page


def test_the_same_bytes_for_any_row_order_and_hash_seed(people, tmp_path):
    for name in ("file_a", "file_b"):
        header, *rows = people[name].read_text(encoding="utf-8").splitlines()
        (tmp_path / people[name].name).write_text(
            "\n".join([header, *rows[::-1]]), encoding="utf-8"
        )
    files = [tmp_path / people[name].name for name in ("file_a", "file_b")]
    flags = ["--truth", people["truth"], "--clustering", "closure", "--report", tmp_path / "b.html"]
    command = [sys.executable, DATA.parent / "recordLinkage.py", *files, *flags]
    subprocess.run(
        command, check=True, capture_output=True, env=os.environ | {"PYTHONHASHSEED": "7"}
    )
    other = (tmp_path / "b.html").read_text(encoding="utf-8")
    assert write_page(tmp_path, **people, clustering="closure").splitlines() == other.splitlines()


# Figures


def test_figures_are_saved_and_have_labelled_axes(tmp_path):
    run = link(**BASE, figures=tmp_path / "new" / "figures")
    figures = explore.figures(run, STEPS)
    assert len(figures) == 8
    for name, figure in figures.items():
        assert (tmp_path / "new" / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert all(axes.get_xlabel() or figure.get_supxlabel() for axes in figure.axes), name
        assert figure.axes[0].get_ylabel() or figure.get_supylabel(), name


def test_no_input_is_written_over(people):
    with pytest.raises(UserError, match="already an input"):
        link(**people, report=people["truth"])
    with pytest.raises(UserError, match="directory"):
        link(**people, figures=people["truth"])


def test_figures_replace_only_earlier_figures(tmp_path):
    (tmp_path / "funnel.png").write_bytes(b"\x89PNG a photograph")
    with pytest.raises(UserError, match="funnel.png exists"):
        link(**BASE, figures=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["funnel.png"]
