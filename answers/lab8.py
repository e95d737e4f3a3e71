"""Lab 8: PREDS and clustering."""

from collections.abc import Callable, Iterable
from itertools import combinations, product
from statistics import fmean

import numpy as np

import clustering
import comparison
import evaluation
import preds
from answers.common import TemplateValues, check_claim, format_table
from answers.figures import Chart, Panel
from linklab import fast
from linklab.core.types import AttrCompList, Pair
from linklab.pipeline import LinkageResult, list_true_entities
from recordLinkage import DATA, link

TREES = {"P": [0.0, 0.0, 0.1, 0.9, 1.0], "Q": [0.3, 0.4, 0.4, 0.4, 0.5]}
COLUMN_NAMES = "Last | First | Middle | City | State | Assignee"
INVENTORS = {
    "1": ["Zarian", "James", "R.", "Corona", "CA", "Lumentye"],
    "2": ["Zarian", "James", "", "Corona", "CA", "Lumentye Corp."],
    "3": ["Zarian", "Jamshid", "C.", "Woodland Hills", "CA", "Lumentye"],
    "4": ["De Groot", "Peter", "J.", "Middletown", "CT", "Zygo"],
    "5": ["de Groot", "P.", "", "Middleton", "CT", "Boeing"],
    "6": ["de Groot", "Paul", "", "Grenoble", "FR", "Thomson CSF"],
}
COMPARISONS: AttrCompList = [
    (comparison.jaro_winkler_comp, 0, 0),
    (comparison.jaro_winkler_comp, 1, 1),
    (comparison.dice_comp, 3, 3),
    (comparison.exact_comp, 4, 4),
    (comparison.dice_comp, 5, 5),
]
LINKAGES: dict[str, Callable[[list[float]], float]] = {
    "single": min,
    "complete": max,
    "average": fmean,
}


def compute_summaries() -> TemplateValues:
    """Work the summaries of two pairs."""
    probabilities = np.array(list(TREES.values()))
    rows = dict(zip(TREES, preds.distribution_summaries(probabilities), strict=True))
    check_claim(abs(rows["P"][0] - rows["Q"][0]) < 1e-9, "the means are equal")
    check_claim(all(max(row[:2]) < 0.5 for row in rows.values()), "mean and vote say non-match")
    deviations = [p - fmean(TREES["P"]) for p in TREES["P"]]
    return {
        "summaries": format_table(
            "Pair | Trees | Mean | Vote | Mode | Skew | Low | High",
            ([name, str(TREES[name])[1:-1], *row.tolist()] for name, row in rows.items()),
        ),
        "gaps": ", ".join(f"{deviation:.1f}" for deviation in deviations),
        "variance": fmean(deviation**2 for deviation in deviations),
        "third": fmean(deviation**3 for deviation in deviations),
        "p": rows["P"].tolist(),
    }


def format_clusters(groups: Iterable[Iterable[str]]) -> str:
    """Write clusters as {1, 2} {4, 5}."""
    return " ".join("{" + ", ".join(sorted(group)) + "}" for group in groups)


def list_merges(
    scores: dict[Pair, float], linkage: str
) -> list[tuple[float, list[str], list[str]]]:
    """Merge the closest clusters as one would by hand, until each surname has one."""
    clusters, steps = [[rec_id] for rec_id in INVENTORS], []

    def distance(one: list[str], other: list[str]) -> float:
        return LINKAGES[linkage]([1 - scores[min(p), max(p)] for p in product(one, other)])

    while len(clusters) > 2:
        height, one, other = min((distance(*two), *two) for two in combinations(clusters, 2))
        clusters = sorted([one + other, *(c for c in clusters if c not in (one, other))])
        steps.append((height, one, other))
        results = clustering.hierarchicalClustering(scores, linkage, height, one_file=True)
        check_claim(
            results == [set(c) for c in clusters if len(c) > 1], "the steps give the clusters"
        )
    return steps


def cluster_six_records() -> TemplateValues:
    """Compare and cluster the six USPTO records."""
    vectors = {
        (a, b): comparison.compareRecord(INVENTORS[a], INVENTORS[b], COMPARISONS)
        for a, b in combinations(INVENTORS, 2)
    }
    scores = {pair: fmean(vector) for pair, vector in vectors.items()}
    blocked = [(a, b) for a, b in vectors if INVENTORS[a][0].lower() == INVENTORS[b][0].lower()]
    steps = {linkage: list_merges(scores, linkage) for linkage in LINKAGES}
    check_claim(
        blocked[0] == ("1", "2") and vectors["4", "5"][-1] == 0, "4 and 5 differ in assignee"
    )
    order = [step[1:] for step in steps["average"]]
    check_claim(all([s[1:] for s in each] == order for each in steps.values()), "the orders agree")
    check_claim(
        order[1:3] == [(["1", "2"], ["3"]), (["4"], ["5"])], "Jamshid joins before P. de Groot"
    )
    return {
        "records": format_table(
            f"Id | {COLUMN_NAMES}", ([key, *row] for key, row in INVENTORS.items())
        ),
        "heights": [step[0] for step in steps["average"]],
        "to_three": [1 - scores[a, "3"] for a in "12"],
        "pair_counts": [len(vectors), len(blocked)],
        "vectors": format_table(
            "Pair | Last | First | City | State | Assignee | Mean | Distance",
            (["–".join(p), *vectors[p], scores[p], 1 - scores[p]] for p in blocked),
        ),
        "merges": format_table(
            "Merge | Single | Complete | Average",
            (
                [
                    " with ".join(format_clusters([c]) for c in two),
                    *(each[n][0] for each in steps.values()),
                ]
                for n, two in enumerate(order)
            ),
        ),
    }


def chart_linkages(run: LinkageResult) -> Chart:
    """Plot precision and recall against the threshold. Closure is single linkage."""
    assert run.truth
    entities = list_true_entities(run.truth)
    precision: dict[str, list] = {}
    recall: dict[str, list] = {}
    linkages = {"closure": "single", "average": "average", "complete": "complete"}
    for (name, linkage), threshold in product(linkages.items(), (0.3, 0.4, 0.5, 0.6, 0.7, 0.8)):
        clusters = clustering.hierarchicalClustering(run.scores, linkage, 1 - threshold)
        measures = evaluation.cluster_pairwise(clusters, entities)
        precision.setdefault(name, []).append((threshold, measures[0]))
        recall.setdefault(name, []).append((threshold, measures[1]))
    panels = Panel("Threshold", "Precision", precision), Panel("Threshold", "Recall", recall)
    return Chart("lab8-clustering", "Clustering the bundled inventors", panels)


def cluster_bundled_inventors() -> TemplateValues:
    """Cluster the bundled inventors in each way."""
    attributes = [
        (fast.jaro_winkler, "first"),
        (fast.dice, "city"),
        (fast.dice, "assignee"),
        (fast.dice, "coinventors"),
    ]
    rows, results = [], {}
    for method in ("none", "closure", "average", "complete"):
        run = link(
            file_a=DATA / "inventors.csv",
            truth=DATA / "inventors-truth.csv",
            blocking="phonetic:last",
            comparisons=attributes,
            classifier="threshold",
            threshold=0.5,
            clustering=method,
            jobs=1,
        )
        results[method] = [run.measures[name] for name in ("precision", "recall", "fmeasure")]
        rows.append([f"`{method}`", len(run.links), *results[method]])
    precisions, recalls, _ = zip(
        *(results[m] for m in ("closure", "average", "complete")), strict=True
    )
    check_claim(precisions[0] < precisions[1] < precisions[2], "stricter linkage is more precise")
    check_claim(recalls[0] > recalls[1] > recalls[2], "stricter linkage finds less")
    check_claim(
        results["none"][0] > precisions[0] and results["none"][1] < recalls[0], "closure trades"
    )
    return {
        "chart": chart_linkages(run),
        "inventors": format_table("`clustering` | Links | Precision | Recall | F", rows),
    }


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    return compute_summaries() | cluster_six_records() | cluster_bundled_inventors()
