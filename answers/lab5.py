"""Lab 5: classification."""

import inspect
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import product
from textwrap import dedent

import classification
from answers import loops
from answers.common import (
    CORRUPTION_LEVELS,
    QUALITY_COLUMNS,
    Quality,
    TemplateValues,
    check_claim,
    format_table,
    get_true_matches,
    link_bundled,
    measure_quality,
)
from answers.figures import Chart, Panel
from comparison import exact_comp
from linklab.pipeline import LinkageResult, resolve_comparisons
from recordLinkage import MySettings

VECTORS = {
    ("r1", "r2"): [0.5, 0.9, 0.2, 0.8, 1.0, 0.0, 0.7],
    ("r3", "r4"): [0.8, 0.7, 1.0, 0.9, 0.6, 0.7, 0.9],
}
METHODS = "exact", "threshold", "min", "weighted"
THRESHOLDS = 0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0


def evaluate_classifier(
    run: LinkageResult, method: str, threshold: float, weights: Sequence[float] = MySettings.weights
) -> Quality:
    """Classify a run's vectors again, and measure the result."""
    vectors = run.sim_vec_dict
    match method:
        case "exact":
            decision = classification.exactClassify(vectors)
        case "threshold":
            decision = classification.thresholdClassify(vectors, threshold)
        case "min":
            decision = classification.minThresholdClassify(vectors, threshold)
        case _:
            decision = classification.weightedSimilarityClassify(vectors, weights, threshold)
    return measure_quality(run, decision[0])


def work_hand_examples() -> TemplateValues:
    """Work (a) to (d)."""
    working, rows = [], []
    for (a, b), vector in VECTORS.items():
        working.append(
            f"- ({a}, {b}): the mean is ({' + '.join(map(str, vector))}) / {len(vector)} = "
            f"{sum(vector):.1f} / {len(vector)} = {sum(vector) / len(vector):.3f}, "
            f"and the minimum is {min(vector)}."
        )
    for part, name, classify, threshold in [
        ("a", "mean", classification.thresholdClassify, 0.5),
        ("b", "mean", classification.thresholdClassify, 0.7),
        ("c", "minimum", classification.minThresholdClassify, 0.5),
        ("d", "minimum", classification.minThresholdClassify, 0.7),
    ]:
        decision = classify(VECTORS, threshold)
        outcomes = [
            f"{decision.scores[pair]:.3g} "
            + (f"≥ {threshold}: **match**" if pair in decision[0] else f"< {threshold}: non-match")
            for pair in VECTORS
        ]
        rows.append([f"({part}) {name} at least {threshold}", *outcomes])
    return {
        "working": "\n".join(working),
        "outcomes": format_table("Test | (r1, r2) | (r3, r4)", rows),
    }


def compare_classifiers() -> TemplateValues:
    """Answer question 1."""
    results = {
        (d, m): evaluate_classifier(link_bundled(d), m, 0.7)
        for d in CORRUPTION_LEVELS
        for m in METHODS
    }
    for level in CORRUPTION_LEVELS:
        exact, mean, minimum, weighted = (results[level, method].matches for method in METHODS)
        check_claim(exact <= minimum < min(mean, weighted), "exact and minimum find the fewest")
    for method in METHODS:
        recalls = [results[level, method].recall for level in CORRUPTION_LEVELS]
        check_claim(recalls == sorted(recalls, reverse=True), "corruption lowers every recall")
    clean = link_bundled("clean")
    missed_pairs = get_true_matches(clean) - classification.exactClassify(clean.sim_vec_dict)[0]
    middle = clean.recA_dict.column("middle_name")
    check_claim(
        missed_pairs and not any(clean.recA_dict[a][middle] for a, _ in missed_pairs),
        "they lack a middle name",
    )
    check_claim(
        results["clean", "min"].missed_matches == len(missed_pairs),
        "minimum misses the same clean pairs",
    )
    check_claim(results["clean", "weighted"].false_matches > 0, "weighted is wrong on clean data")
    rows = ([level, f"`{method}`", *result] for (level, method), result in results.items())
    return {
        "techniques": format_table(f"Data | Classifier | {QUALITY_COLUMNS}", rows),
        "clean_lost": len(missed_pairs),
    }


def sweep_thresholds(run: LinkageResult) -> TemplateValues:
    """Answer question 2, and part of question 4."""
    results = {m: [evaluate_classifier(run, m, value) for value in THRESHOLDS] for m in METHODS[1:]}
    best = {m: max(zip((q.f for q in results[m]), THRESHOLDS, strict=True)) for m in results}
    check_claim(best["min"][1] < best["threshold"][1], "the minimum's best threshold is lower")
    check_claim(len({results[-1] for results in results.values()}) == 1, "all agree at 1")
    check_claim(results["threshold"][0].matches > len(run.recA_dict), "0.1 gives too many matches")
    rows = (
        [
            str(threshold),
            *(value for m in results for value in (results[m][n].matches, results[m][n].f)),
        ]
        for n, threshold in enumerate(THRESHOLDS)
    )
    column_names = " | ".join(["Threshold", *(f"`{method}` matches | F" for method in results)])
    return {
        "thresholds": format_table(column_names, rows),
        "best": best,
        "lowest": results["threshold"][0],
    }


def compare_weights(run: LinkageResult) -> TemplateValues:
    """Answer question 3, and work out log2|U|."""
    attr_comp_list = resolve_comparisons(run.recA_dict, run.recB_dict, run.settings)
    log2 = classification.log2_weights(run.recA_dict, run.recB_dict, attr_comp_list)
    choices: dict[str, Sequence[float]] = {
        "1,1,1,1,1,1": [1] * 6,
        "5,5,5,5,5,5": [5] * 6,
        "2,1,2,2,2,1": [2, 1, 2, 2, 2, 1],
        "1,1,1,4,4,1": [1, 1, 1, 4, 4, 1],
        "0,0,1,0,0,0": [0, 0, 1, 0, 0, 0],
        "0,0,0,0,0,1": [0, 0, 0, 0, 0, 1],
        "log2": log2,
    }
    results = {
        name: evaluate_classifier(run, "weighted", 0.7, each) for name, each in choices.items()
    }
    equal, address = results["1,1,1,1,1,1"], results["1,1,1,4,4,1"]
    check_claim(
        equal == results["5,5,5,5,5,5"] == evaluate_classifier(run, "threshold", 0.7),
        "only ratios count",
    )
    check_claim(
        min(address.false_matches, results["2,1,2,2,2,1"].false_matches) > equal.false_matches,
        "they add false matches",
    )
    check_claim(address.missed_matches > equal.missed_matches, "a heavy address misses more")
    check_claim(results["log2"].f == max(result.f for result in results.values()), "log2 does best")
    check_claim(
        results["0,0,1,0,0,0"].matches > 0.8 * len(run.sim_vec_dict), "surname accepts most"
    )
    check_claim(results["0,0,0,0,0,1"].precision < 0.6, "state alone is often wrong")
    check_claim(min(log2) == log2[-1], "state weighs least")
    distinct = [
        len({r[column] for r in [*run.recA_dict.values(), *run.recB_dict.values()]} - {""})
        for _, column, _ in attr_comp_list
    ]
    names = [f"`{column.name}`" for column in run.sim_vec_dict.columns]
    proportions = [f"{weight / sum(log2):.0%}" for weight in log2]
    small = [{str(n): [str(n)] for n in range(size)} for size in (2, 12)]
    return {
        "weights": format_table(
            f"`--weights` | {QUALITY_COLUMNS}", ([f"`{n}`", *q] for n, q in results.items())
        ),
        "surname": results["0,0,1,0,0,0"],
        "state": results["0,0,0,0,0,1"],
        "equal": equal,
        "log2": results["log2"],
        "log2_table": format_table(
            "Attribute | Distinct values | Weight | Proportion",
            zip(names, distinct, (f"{weight:.2f}" for weight in log2), proportions, strict=True),
        ),
        "log2_small": [classification.log2_weights(r, r, [(exact_comp, 0, 0)])[0] for r in small],
    }


def show_loops() -> str:
    """Return each classifier's loop and the body of its solution, as Markdown."""
    sections = []
    for loop in loops.LOOPS:
        name = loop.__name__
        source = inspect.getsource(getattr(classification, name))
        body = source.partition(f"# SOLUTION {name}\n")[2] or source.rpartition('"""\n')[2]
        code = f"{inspect.getsource(loop)}\n# Vectorized, in classification.py:\n{dedent(body)}"
        sections.append(f"**`{name}`**\n\n```py\n{code}```")
    return "\n\n".join(sections)


def explain_tie(run: LinkageResult, threshold: float = 0.8) -> TemplateValues:
    """Find the pairs that a loop with no tolerance loses to rounding."""
    vectors = run.sim_vec_dict
    matches = classification.thresholdClassify(vectors, threshold)[0]
    means = {pair: sum(vector) / len(vector) for pair, vector in vectors.items()}
    ties = sorted(pair for pair in matches if means[pair] < threshold)
    exact = [[Fraction(sim).limit_denominator(1000) for sim in vectors[pair]] for pair in ties]
    check_claim(
        {sum(row) / len(row) for row in exact} == {Fraction(str(threshold))}, "those pairs are ties"
    )
    check_claim(loops.thresholdClassify(vectors, threshold)[0] == matches, "the loop agrees")
    return {
        "tie_threshold": threshold,
        "with_tolerance": len(matches),
        "without_tolerance": sum(value >= threshold for value in means.values()),
        "tie_vector": ", ".join(map(str, exact[0])),
        "tie_mean": means[ties[0]],
        "tolerance": loops.TOLERANCE,
    }


def chart_thresholds(run: LinkageResult) -> Chart:
    """Plot each classifier's matches and F against the threshold."""
    grid = [step / 20 for step in range(1, 21)]
    results = {m: [(t, evaluate_classifier(run, m, t)) for t in grid] for m in METHODS[1:]}
    matches = {m: [(t, quality.matches) for t, quality in row] for m, row in results.items()}
    scores = {m: [(t, quality.f) for t, quality in row] for m, row in results.items()}
    panels = Panel("Threshold", "Matches", matches), Panel("Threshold", "F-measure", scores)
    return Chart("lab5-thresholds", "Classifiers on little-dirty-1000", panels)


def chart_weights(run: LinkageResult) -> Chart:
    """Plot the matches and F as one weight moves and the others stay at 1."""
    matches: dict[str, list] = {}
    scores: dict[str, list] = {}
    for (index, column), weight in product(enumerate(run.sim_vec_dict.columns), range(11)):
        weights = [weight if other == index else 1 for other in range(6)]
        quality = evaluate_classifier(run, "weighted", 0.7, weights)
        matches.setdefault(column.name, []).append((weight, quality.matches))
        scores.setdefault(column.name, []).append((weight, quality.f))
    check_claim(min(scores, key=lambda name: scores[name][-1]) == "last_name", "surname is worst")
    x_label = "Its weight; the others are 1"
    panels = Panel(x_label, "Matches", matches), Panel(x_label, "F-measure", scores)
    return Chart("lab5-weights", "One attribute's weight, at a threshold of 0.7", panels)


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    run = link_bundled("little-dirty")
    false, address = run.links - get_true_matches(run), run.recA_dict.column("street_address")
    household = sum(run.recA_dict[a][address] == run.recB_dict[b][address] != "" for a, b in false)
    check_claim(household > len(false) / 2, "most false matches share an address")
    lost_in_blocking = len(get_true_matches(run) - run.sim_vec_dict.keys())
    check_claim(
        evaluate_classifier(run, "threshold", THRESHOLDS[0]).missed_matches == lost_in_blocking,
        "blocking lost those",
    )
    multiply_linked = sum(count > 1 for count in Counter(a for a, _ in run.links).values())
    check_claim(multiply_linked, "some records have two matches")
    tree = classification.supervisedMLClassify(run.sim_vec_dict, get_true_matches(run), jobs=1)
    check_claim(
        measure_quality(run, tree[0]).f > measure_quality(run, run.links).f,
        "a tree beats the default",
    )
    return {
        **work_hand_examples(),
        **compare_classifiers(),
        **sweep_thresholds(run),
        **compare_weights(run),
        **explain_tie(run),
        "threshold_chart": chart_thresholds(run),
        "weight_chart": chart_weights(run),
        "loops": show_loops(),
        "records": len(run.recA_dict),
        "true": len(get_true_matches(run)),
        "candidates": len(run.sim_vec_dict),
        "unblocked": lost_in_blocking,
        "false": len(false),
        "household": household,
        "doubled": multiply_linked,
    }
