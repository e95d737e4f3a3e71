"""Lab 9: active learning."""

from statistics import fmean

from activeLearning import activeLearn, queryByCommittee, uncertaintySampling, vote_entropy
from answers.common import (
    TemplateValues,
    check_claim,
    format_table,
    get_true_matches,
    link_bundled,
    measure_quality,
)
from answers.figures import Chart, Panel
from linklab.pipeline import LinkageResult

PREDICTIONS = {
    "p1": (0.97, [1, 1, 1, 1]),
    "p2": (0.55, [1, 1, 1, 1]),
    "p3": (0.30, [1, 0, 1, 0]),
    "p4": (0.40, [0, 0, 1, 0]),
    "p5": (0.02, [0, 0, 0, 0]),
}
BLOCKING = "simple:gender,state+phonetic"
BUDGET, RANDOM_BUDGET, SEED_COUNT = 20, 200, 5


def work_hand_examples() -> TemplateValues:
    """Apply both strategies to the sheet's five pairs."""
    prob_dict = {(name, ""): p for name, (p, _) in PREDICTIONS.items()}
    vote_dict = {(name, ""): votes for name, (_, votes) in PREDICTIONS.items()}
    rows = ([name, f"{abs(p - 0.5):.2f}", vote_entropy(v)] for name, (p, v) in PREDICTIONS.items())
    return {
        "hand": format_table("Pair | Distance from 0.5 | Vote entropy", rows),
        "uncertain": " and ".join(name for name, _ in uncertaintySampling(prob_dict, set(), 2)),
        "disputed": " and ".join(name for name, _ in queryByCommittee(vote_dict, set(), 2)),
        "no_match": (199 / 200) ** 50,
    }


def measure_curve(
    run: LinkageResult, strategy: str, budget: int, batch_size: int, seed: int = 0
) -> dict[int, float]:
    """Return the F-measure by the number of labels."""
    truth = get_true_matches(run)
    curve = activeLearn(run.sim_vec_dict, truth, strategy, budget, batch_size, seed=seed)
    return {count: measure_quality(run, matches).f for count, matches in curve.items()}


def compute_values() -> TemplateValues:
    """Return what the template's section needs."""
    run = link_bundled("very-dirty", blocking=BLOCKING, comparisons="fast")
    by_seed = [measure_curve(run, "random", RANDOM_BUDGET, 20, seed) for seed in range(SEED_COUNT)]
    curves = {
        "random": {count: fmean(curve[count] for curve in by_seed) for count in by_seed[0]},
        "uncertainty": measure_curve(run, "uncertainty", BUDGET, 5),
        "committee": measure_curve(run, "committee", BUDGET, 5),
    }
    active = [curves[name][BUDGET] for name in ("uncertainty", "committee")]
    final_scores = [curve[RANDOM_BUDGET] for curve in by_seed]
    candidates = run.sim_vec_dict.keys()
    true_candidates = get_true_matches(run) & candidates
    check_claim(max(curves["random"].values()) < min(active), "random labels never catch up")
    counts = [2, 5, 10, BUDGET, 100, RANDOM_BUDGET]
    rows = ([f"`{name}`", *(curve.get(n, "") for n in counts)] for name, curve in curves.items())
    series = {name: list(curve.items()) for name, curve in curves.items()}
    return work_hand_examples() | {
        "table": format_table(" | ".join(["Labels", *map(str, counts)]), rows),
        "chart": Chart(
            "lab9-learning-curve",
            "Learning curves on very-dirty-1000",
            [Panel("Labels", "F-measure", series, log_axes="x")],
        ),
        "candidates": len(candidates),
        "pairs_per_match": len(candidates) / len(true_candidates),
        "budget": BUDGET,
        "random_budget": RANDOM_BUDGET,
        "seed_count": SEED_COUNT,
        "random_range": [min(final_scores), max(final_scores)],
        "completeness": run.measures["pairs_completeness"],
        "ceiling": measure_quality(run, true_candidates).f,
    }
