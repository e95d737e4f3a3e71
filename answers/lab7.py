"""Lab 7: experiments."""

from itertools import product

from answers.common import (
    CORRUPTION_LEVELS,
    QUALITY_COLUMNS,
    TemplateValues,
    check_claim,
    format_table,
    get_true_matches,
    link_bundled,
    measure_quality,
)
from answers.figures import Chart, Panel
from answers.lab5 import THRESHOLDS, evaluate_classifier

UNION = "phonetic+simple:postcode+simple:birth_date"
SIZES = 1000, 10000


def measure_corruption(level: str) -> list[float]:
    """Return the proportions of identical true matches, differing values and missing values."""
    run = link_bundled(level)
    both = [(run.recA_dict[a][1:], run.recB_dict[b][1:]) for a, b in get_true_matches(run)]
    differ = [x != y for a, b in both for x, y in zip(a, b, strict=True)]
    blank = [not value for a, b in both for value in (*a, *b)]
    masks = [a == b for a, b in both], differ, blank
    return [sum(mask) / len(mask) for mask in masks]


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    runs = {
        key: link_bundled(*key, comparisons="fast") for key in product(CORRUPTION_LEVELS, SIZES)
    }
    results = {key: measure_quality(run, run.links) for key, run in runs.items()}
    growth = [
        len(runs[d, 10000].sim_vec_dict) / len(runs[d, 1000].sim_vec_dict)
        for d in CORRUPTION_LEVELS
    ]
    check_claim(min(growth) > 50, "pairs grow much faster than records")
    for size in SIZES:
        scores = [results[level, size].f for level in CORRUPTION_LEVELS]
        check_claim(scores == sorted(scores, reverse=True), "F falls with corruption")

    pair_counts = {d: [(n, len(runs[d, n].sim_vec_dict)) for n in SIZES] for d in CORRUPTION_LEVELS}
    f_scores = {d: [(n, results[d, n].f) for n in SIZES] for d in CORRUPTION_LEVELS}

    best = {}
    for method in ("simple", "phonetic", "slk", UNION):
        run = link_bundled("very-dirty", blocking=method, comparisons="fast")
        tried = product(("threshold", "min", "weighted"), THRESHOLDS)
        best[method] = max((evaluate_classifier(run, *choice).f, *choice) for choice in tried)
    check_claim(max(best, key=best.__getitem__) == UNION, "the union does best")
    _, classifier, threshold = best[UNION]
    selected = {"blocking": UNION, "classifier": classifier, "threshold": threshold}
    checks = {
        f"very-dirty-{size}, `--clustering {method}`": measure_quality(run, run.links)
        for size, method in [(1000, "none"), (1000, "greedy"), (10000, "greedy")]
        for run in [
            link_bundled("very-dirty", size, comparisons="fast", clustering=method, **selected)
        ]
    }
    unconstrained, greedy, unseen = checks.values()
    tuned = best["phonetic"][0]
    others = tuned - results["very-dirty", 1000].f, greedy.f - unconstrained.f
    check_claim(unconstrained.f - tuned > max(others), "better blocking gains the most")
    check_claim(
        greedy.false_matches < unconstrained.false_matches and greedy.f > unconstrained.f,
        "one link a record helps",
    )
    check_claim(unseen.f > results["very-dirty", 10000].f + 0.1, "the gain carries over")
    return {
        "every": format_table(
            f"Data | Pairs | {QUALITY_COLUMNS}",
            ([f"{d}-{n}", len(runs[d, n].sim_vec_dict), *results[d, n]] for d, n in runs),
        ),
        "chart": Chart(
            "lab7-data-sets",
            "The default classifier on each data set",
            [
                Panel("Records in each file", "Candidate pairs", pair_counts, log_axes="xy"),
                Panel("Records in each file", "F-measure", f_scores, "x", y_limits=(0, 1.05)),
            ],
        ),
        "growth": [min(growth), max(growth)],
        "dirt": format_table(
            "Data | Identical records | Values that differ | Empty values",
            (
                [level, *(f"{share:.1%}" for share in measure_corruption(level))]
                for level in CORRUPTION_LEVELS
            ),
        ),
        "best": format_table(
            "`--blocking` | Best classifier | Its threshold | F",
            ([f"`{m}`", f"`{name}`", str(cutoff), f] for m, (f, name, cutoff) in best.items()),
        ),
        "checks": format_table(
            f"Run | {QUALITY_COLUMNS}", ([name, *row] for name, row in checks.items())
        ),
        "flags": " ".join(f"--{name} {value}" for name, value in selected.items()),
    }
