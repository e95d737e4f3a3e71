"""Deduplicate inventors with two runs of the driver: one that trains, and one that applies.

    python benchmarks/inventors.py TRAIN TRAIN_TRUTH TEST --clusters OUT.csv [--test-truth FILE]

The model and its threshold come from TRAIN alone. docs/preds.md explains the method.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from classification import applyModel
from clustering import hierarchicalClustering
from evaluation import b_cubed
from linklab import fast
from linklab.errors import UserError
from linklab.io.outputs import CLUSTERS, check_outputs
from linklab.io.truth import read_truth
from linklab.pipeline import LinkageResult, StepCall, list_true_entities
from recordLinkage import STEPS, MySettings, link

# Both given names as one field, because "Hee June" and "Heejune" are split in different ways.
SCHEMA = {"given": {"type": "full_name", "columns": [["first", "middle"]]}}
COMPARATORS = {
    "last": [fast.name],
    "first": [fast.given_name],
    "middle": [fast.given_name, fast.present],
    "given": [fast.jaro_winkler, fast.dice],
    "city": [fast.text, fast.name],
    "state": [fast.exact, fast.present],
    "country": [fast.edit],
    "assignee": [fast.text, fast.organisation, fast.present],
    "patent_date": [fast.date_distance],
    "cpc": [fast.items, fast.text, fast.present],
    "coinventors": [fast.items, fast.text, fast.present],
}
COMPARISONS = [
    (function, name) for name, functions in COMPARATORS.items() for function in functions
]
# Closure follows every false match, so the model must be smooth: no similarity may lower a score.
CLASSIFIER = HistGradientBoostingClassifier(
    max_iter=80,
    max_depth=4,
    max_features=0.4,
    early_stopping=False,
    monotonic_cst=[int(function is not fast.present) for function, _ in COMPARISONS],
)
SETTINGS: dict[str, Any] = {
    "schema": SCHEMA,
    "blocking": "phonetic:last",
    "comparisons": COMPARISONS,
}
THRESHOLDS = [step / 40 for step in range(20, 40)]


def choose_threshold(result: LinkageResult) -> tuple[float, float]:
    """Return the threshold whose closure has the best B-cubed F in cross-validation, and that F."""
    assert result.truth
    entities = list_true_entities(result.truth)
    if not entities or result.decision.model is None:
        raise UserError("Too few labels: TRAIN_TRUTH must give rec_id,entity_id for similar names.")
    scores = [
        b_cubed(hierarchicalClustering(result.scores, "single", 1 - threshold), entities)[2]
        for threshold in THRESHOLDS
    ]
    index = int(np.convolve(scores, np.ones(3), "valid").argmax()) + 1  # a lone peak is noise
    return THRESHOLDS[index], scores[index]


def run_benchmark(options: Namespace) -> None:
    """Fit and tune on the train part, then cluster the test part."""
    inputs = [options.train, options.train_truth, options.test, options.test_truth]
    check_outputs([(options.clusters, CLUSTERS)], filter(None, inputs))
    files = {"file_a": options.train, "truth": options.train_truth}
    training = link(**files, **SETTINGS, classifier=CLASSIFIER, by_entity=True, seed=options.seed)
    model, (threshold, score) = training.decision.model, choose_threshold(training)
    print(f"chosen on train: threshold {threshold:g}, cross-validated B-cubed F {score:.4f}")

    def apply_trained_model(call: StepCall, run_call: Callable[[], Any]) -> Any:
        """Replace the classify step: --save-model does not take this kind of estimator."""
        if call.name != "classify_pairs":
            return run_call()
        return applyModel(call.arguments["pairs"], model, threshold)

    files = {"file_a": options.test, "clusters": options.clusters}
    settings = MySettings().changed(**files, **SETTINGS, clustering="closure")
    result = STEPS.run(settings, apply_trained_model)
    print(f"wrote the clusters of {len(result.recA_dict):,} records to {options.clusters}")
    if options.test_truth:
        truth = read_truth(options.test_truth, result.recA_dict, result.recB_dict)
        measures = b_cubed(result.entities, list_true_entities(truth))
        print("test: B-cubed precision {:.4f}, recall {:.4f}, F {:.4f}".format(*measures))


def main() -> int:
    """Run the benchmark, and return its exit status."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", help="records with the columns of datasets/inventors.csv")
    parser.add_argument("train_truth", help="rec_id,entity_id; empty: none of those labelled")
    parser.add_argument("test", help="the records to cluster")
    parser.add_argument("--clusters", required=True, help="where to write rec_id,cluster_id")
    parser.add_argument("--test-truth", help="score the clusters, once they are written")
    parser.add_argument("--seed", type=int, default=0)
    try:
        with threadpool_limits(1, "openmp"):  # its threads only contend, on so few rows
            run_benchmark(parser.parse_args())
    except UserError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
