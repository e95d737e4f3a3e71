"""Lab 6: evaluation."""

import classification
import evaluation
from answers.common import TemplateValues, check_claim, format_table, get_true_matches, link_bundled
from answers.figures import Chart, Panel
from linklab.pipeline import LinkageResult

MATRICES = [1000, 600, 400, 8000], [1200, 800, 200, 7800]
MEASURES = {
    "Accuracy": evaluation.accuracy,
    "Precision": evaluation.precision,
    "Recall": evaluation.recall,
    "Specificity": evaluation.specificity,
    "F-measure": evaluation.fmeasure,
}


def format_arithmetic(matrix: list[int]) -> list[str]:
    """Return the arithmetic of each measure."""
    tp, fp, fn, tn = matrix
    sums = [
        f"({tp} + {tn}) / {sum(matrix)}",
        f"{tp} / ({tp} + {fp})",
        f"{tp} / ({tp} + {fn})",
        f"{tn} / ({tn} + {fp})",
        f"2 × {tp} / (2 × {tp} + {fp} + {fn})",
    ]
    measures = zip(sums, MEASURES.values(), strict=True)
    return [f"{text} = **{measure(matrix):.3f}**" for text, measure in measures]


def chart_measures(run: LinkageResult) -> Chart:
    """Plot each measure against the threshold, beside the pairs completeness."""
    series: dict[str, list] = {name: [] for name in [*MEASURES, "Pairs completeness"]}
    for threshold in (step / 10 for step in range(11)):
        decision = classification.thresholdClassify(run.sim_vec_dict, threshold)
        truth = get_true_matches(run)
        matrix = evaluation.confusion_matrix(decision[0], decision[1], truth, run.all_comparisons)
        for name, measure in MEASURES.items():
            series[name].append((threshold, measure(matrix)))
        series["Pairs completeness"].append((threshold, run.measures["pairs_completeness"]))
    check_claim(series["Recall"][0] == series["Pairs completeness"][0], "recall starts there")
    panel = Panel("Threshold of the mean similarity", "Value", series, y_limits=(0, 1.05))
    return Chart("lab6-measures", "Measures on very-dirty-1000", [panel])


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    first, second = ([measure(matrix) for measure in MEASURES.values()] for matrix in MATRICES)
    check_claim(first[0] == second[0], "the accuracies are equal")
    check_claim(first[1] > second[1] and first[2] < second[2], "precision is traded for recall")
    check_claim(first[4] < second[4], "the second has the greater F")

    run = link_bundled("very-dirty")
    truth, candidates = get_true_matches(run), set(run.sim_vec_dict)
    choices = {"No links": set(), "Every candidate": candidates, "The default": set(run.links)}
    results = {}
    for name, links in choices.items():
        matrix = evaluation.confusion_matrix(links, set(), truth, run.all_comparisons)
        results[name] = [measure(matrix) for measure in MEASURES.values()]
    check_claim(min(row[0] for row in results.values()) > 0.99, "every accuracy is above 0.99")
    check_claim(results["No links"][0] > results["Every candidate"][0], "no links beats every link")
    return {
        "measures": format_table(
            " | ".join(["Measure", *map(str, MATRICES)]),
            zip(MEASURES, *map(format_arithmetic, MATRICES), strict=True),
        ),
        "misleads": format_table(
            " | ".join(["Links", *MEASURES]),
            ([name, *(f"{value:.4f}" for value in row)] for name, row in results.items()),
        ),
        "chart": chart_measures(run),
        "all": run.all_comparisons,
        "true": len(truth),
        "candidates": len(candidates),
        "kept": len(candidates & truth),
        **run.measures,
    }
