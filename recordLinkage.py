"""Link files, or deduplicate one: load, block, compare, classify, cluster, evaluate.

Edit the settings below, then run `python recordLinkage.py`. Flags override them: see --help.
From other code, `link(threshold=0.8)` runs the same steps and returns the results.
"""

from linklab import cli

if __name__ == "__main__":
    cli.prepare_process()

from functools import partial
from pathlib import Path

import blocking
import classification
import clustering
import comparison
import evaluation
import loadDataset
import saveLinkResult
from linklab import fast, pipeline
from linklab.lab import BlockDict, Classification, ComparisonVectors, Pairs, RecDict
from linklab.pipeline import Constraints, LinkageResult, Measures, Truth, step
from linklab.rules import MATCH, POTENTIAL, Rule, sim
from linklab.settings import Settings
lazy import preds  # only when used, because scikit-learn takes a second to import

DATA = Path(__file__).parent / "datasets"
COLUMNS = ["first_name", "middle_name", "last_name", "street_address", "suburb", "state"]
FAST = [fast.jaccard, fast.dice, fast.jaro_winkler, fast.bag, fast.edit, fast.exact]


class MySettings(Settings):
    """What to link, and how. linklab/settings.py lists the other settings."""

    file_a = DATA / "little-dirty-A-1000.csv"
    file_b = DATA / "little-dirty-B-1000.csv"  # None: deduplicate. For more, set files = [...]
    truth = DATA / "little-dirty-true-matches-1000.csv"  # None: no evaluation

    # none, a method below, "simple:postcode,gender", two passes ("phonetic+slk"), or a function
    blocking = "phonetic"  # SKELETON "simple"
    block_on = {
        "simple": ["last_name", "gender"],
        "phonetic": ["last_name"],
        "slk": ["last_name", "first_name", "birth_date", "gender"],
        "sorted": ["last_name", "first_name"],
        "canopy": ["last_name"],
    }

    comparisons = "approx"  # SKELETON "exact"
    comparison_lists = {
        "exact": [(comparison.exact_comp, column) for column in COLUMNS],
        "approx": [
            (comparison.jaccard_comp, "first_name"),
            (comparison.dice_comp, "middle_name"),
            (comparison.jaro_winkler_comp, "last_name"),
            (comparison.bag_dist_sim_comp, "street_address"),
            (comparison.edit_dist_sim_comp, "suburb"),
            (comparison.exact_comp, "state"),
        ],
        "fast": list(zip(FAST, COLUMNS, strict=True)),
    }

    # exact, threshold, min, weighted, or another in classify_pairs below
    classifier = "weighted"  # SKELETON "exact"
    threshold = None  # None: 0.7 for a similarity, 0.5 for a probability
    weights = [2, 1, 2, 2, 2, 1]  # one for each comparison, or "log2"
    rules = [
        Rule((sim("last_name") >= 0.8) & (sim("street_address") >= 0.8), MATCH),
        Rule((sim("last_name") == 1) & (sim("first_name") == 1), POTENTIAL),
    ]

    clustering = "none"  # closure, single, complete, average, greedy, optimal
    output = None  # such as "links.csv"


def run_steps(settings: Settings) -> LinkageResult:
    """Take the six steps. Put a print() between two lines to see what passes between them."""
    recA_dict, recB_dict = load_records(settings)
    truth = pipeline.load_truth(recA_dict, recB_dict, settings)
    labels = pipeline.load_constraints(recA_dict, recB_dict, settings)  # and hard rules
    settings = pipeline.choose_settings(recA_dict, recB_dict, settings)  # only --auto changes any
    settings = pipeline.learn_blocking(block_records, (recA_dict, recB_dict), labels, settings)
    blockA_dict, blockB_dict = block_records(recA_dict, recB_dict, settings)
    sim_vec_dict = compare_pairs(blockA_dict, blockB_dict, recA_dict, recB_dict, settings)
    classified = classify_pairs(sim_vec_dict, (recA_dict, recB_dict), truth, labels, settings)
    classified = pipeline.learn_from_labels(classified, labels, settings)  # also only for --auto
    links, clusters = cluster_matches(classified, labels, settings)
    measures = evaluate_links(links, clusters, classified, truth, settings)
    inputs = recA_dict, recB_dict, truth, labels, blockA_dict, blockB_dict
    return LinkageResult(settings, *inputs, classified, links, clusters, measures)


@step
def load_records(settings: Settings) -> tuple[RecDict, RecDict]:
    """Step 1: return {rec_id: [value, ...]} for each file."""
    table = loadDataset.load_table(settings.sources, **settings.load_options)
    pipeline.warn(*table.warnings)
    return table.get_rec_dicts()


@step
def block_records(recA_dict: RecDict, recB_dict: RecDict, settings: Settings) -> tuple:
    """Step 2: return {key: [rec_id, ...]} for each file. Method "slk" is blocking.slkBlocking."""
    passesA, passesB = pipeline.run_blockers(blocking, recA_dict, recB_dict, settings)
    return blocking.unionBlocking(*passesA), blocking.unionBlocking(*passesB)


@step
def compare_pairs(
    blocksA: BlockDict, blocksB: BlockDict, recA: RecDict, recB: RecDict, settings: Settings
) -> ComparisonVectors:
    """Step 3: return {(id in A, id in B): [similarity, ...]} for the pairs that share a block."""
    arguments = blocksA, blocksB, recA, recB, pipeline.resolve_comparisons(recA, recB, settings)
    return comparison.compareBlocks(*arguments, jobs=settings.jobs, scheduler=settings.scheduler)


@step
def classify_pairs(
    pairs: ComparisonVectors, records: tuple, truth: Truth | None, labels: Constraints, s: Settings
) -> Classification:
    """Step 4: return (matches, non_matches), and potential_matches from some classifiers."""
    weights = pipeline.get_weights(classification.log2_weights, records, s)
    known = partial(pipeline.get_training_options, pairs, truth, labels, s)
    fit = partial(classification.probabilisticClassify, pairs, **labels.as_keywords, seed=s.seed)
    classifiers = {
        "exact": classification.exactClassify,
        "threshold": lambda p: classification.thresholdClassify(p, s.min_score),
        "min": lambda p: classification.minThresholdClassify(p, s.min_score),
        "weighted": lambda p: classification.weightedSimilarityClassify(p, weights, s.min_score),
        "rules": lambda p: classification.ruleClassify(p, s.rules),
        "probabilistic": lambda _: fit(lower=s.band[0], upper=s.min_score),
        "cost": lambda _: classification.costClassify(fit().scores, *s.costs),
        "unsupervised": lambda p: classification.unsupervisedClassify(p, *s.band, seed=s.seed),
        "learned-rules": lambda p: classification.learnedRuleClassify(p, **known()),
        "tree": lambda p: classification.supervisedMLClassify(p, **known(), **s.model_options),
        "preds": lambda p: preds.predsClassify(p, **known(), **s.model_options),
    }
    return pipeline.run_classifier(classifiers, pairs, weights, s)


@step
def cluster_matches(classified: Classification, labels: Constraints, s: Settings) -> tuple:
    """Step 5: return the links, and the clusters if the method makes any."""
    threshold = classified.threshold
    matches, scores = pipeline.get_matches(classified, labels, s)
    match s.clustering:
        case "none":
            return labels.apply_to_links(matches, scores), None
        case "greedy" | "optimal":
            assign = getattr(clustering, f"{s.clustering}Assignment")
            return labels.assign_one_to_one(assign, matches, scores), None
        case "closure":
            clusters = clustering.transitiveClosure(matches, one_file=scores.one_file)
        case "single" | "complete" | "average":
            clusters = clustering.hierarchicalClustering(scores, s.clustering, s.get_cut(threshold))
        case other:
            raise s.make_method_error("clustering", other)
    clusters = labels.apply_to_clusters(clusters, matches, scores)
    return clustering.clusterLinks(clusters, one_file=scores.one_file), clusters


@step
def evaluate_links(
    links: Pairs, clusters: list | None, result: Classification, truth: Truth | None, s: Settings
) -> Measures:
    """Step 6: return {measure: value}. A measure that is not yet written is None."""
    measures, pairs = Measures(), result.scores.pairs
    all_comparisons = pipeline.count_all_pairs(pairs)
    measures.add([evaluation.reduction_ratio], len(pairs), all_comparisons)
    if truth is None:
        return measures
    compared, found = (pipeline.select_labelled(p, truth, pairs) for p in (pairs.keys(), links))
    measures.add([evaluation.pairs_completeness, evaluation.pairs_quality], compared, truth.matches)
    matrix = evaluation.confusion_matrix(found, result[1], truth.matches, all_comparisons)
    measures.confusion_matrix = matrix
    measures.add([evaluation.accuracy, evaluation.precision, evaluation.recall], matrix)
    measures.add([evaluation.specificity, evaluation.fmeasure], matrix)
    if s.classifier == "cost":
        measures.add([classification.total_cost], matrix, *s.costs)
    if truth.entities:
        both = pipeline.list_entities(links, clusters, pairs), pipeline.list_true_entities(truth)
        measures.add([evaluation.cluster_pairwise, evaluation.b_cubed], *both)
    return measures


STEPS = pipeline.Pipeline(run_steps, saveLinkResult)


def link(**changes: object) -> LinkageResult:
    """Take the steps, with any of the settings changed, and return the results."""
    return STEPS.run(MySettings().changed(**changes))


if __name__ == "__main__":
    cli.run_driver(MySettings(), STEPS)
