"""The functions that features.py times. Each generator yields one table's cases at one size."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from features_data import Case, Data
from sklearn.linear_model import LogisticRegression

import blocking
import classification
import clustering
import comparison
import evaluation
import loadDataset
import preds
import saveLinkResult
from linklab import fast
from linklab.indexing.block_statistics import describe_blocks
from linklab.indexing.candidates import Blocks
from linklab.pipeline import list_true_entities, resolve_comparisons, score_links


def generate_file_cases(data: Data) -> Iterator[Case]:
    """Read and write. The Toolkit leaves this to pandas, which here normalizes values too."""
    result, (file_a, _, truth) = data.people, data.people_files
    records, scores = (result.recA_dict, result.recB_dict), result.link_scores
    yield Case(
        "load_data_set", partial(loadDataset.load_data_set, file_a, 0, None, True), "read_csv"
    )
    yield Case(
        "load_truth_data", partial(loadDataset.load_truth_data, truth), "read_csv, from_frame"
    )
    for name, arguments, toolkit_case in [
        ("save_links", (scores, *records), "to_csv"),
        ("save_linkage_set", (result.links,), ""),
        ("save_clusters", (result.entities, *records), ""),
        ("save_for_review", (scores, *records), ""),
    ]:
        path = data.directory / f"{name}.csv"
        yield Case(name, partial(getattr(saveLinkResult, name), path, *arguments), toolkit_case)


def make_blocker_case(data: Data, name: str, block: Callable, toolkit_case: str = "") -> Case:
    """Go from records to candidate pairs, as the Toolkit's indexers do."""
    (a, b), counts = data.records, []

    def build_pairs() -> None:
        blocks_a, blocks_b = block()
        counts.append(len(Blocks(blocks_a, blocks_b, False).build(a.ids, b.ids)[0]))

    return Case(name, build_pairs, toolkit_case, None, lambda: data.size + counts[0])


def generate_key_blocker_cases(data: Data) -> Iterator[Case]:
    """Block on keys. Each case has an equivalent in the Toolkit."""
    (a, b), make_case = data.records, partial(make_blocker_case, data)
    names = "last_name", "first_name", "birth_date", "gender", "suburb"
    last, first, birth_date, gender, suburb = map(a.column, names)
    name = [last, first]

    def block_each(blocker: Callable, *arguments: Any) -> Callable:
        return lambda: (blocker(a, *arguments), blocker(b, *arguments))

    def block_twice(rec_dict: Any) -> object:
        passes = (blocking.simpleBlocking(rec_dict, key) for key in (name, [birth_date, suburb]))
        return blocking.unionBlocking(*passes)

    for label, block, toolkit_case in [
        (
            "simpleBlocking, full name",
            block_each(blocking.simpleBlocking, name),
            "Block, full name",
        ),
        ("simpleBlocking, surname", block_each(blocking.simpleBlocking, [last]), "Block, surname"),
        ("phoneticBlocking", block_each(blocking.phoneticBlocking, name), "phonetic, Block"),
        (
            "slkBlocking",
            block_each(blocking.slkBlocking, *name, birth_date, gender),
            "pandas, Block",
        ),
        (
            "sortedNeighbourhoodBlocking",
            lambda: blocking.sortedNeighbourhoodBlocking(a, b, name, 3),
            "SortedNeighbourhood",
        ),
        ("unionBlocking, two simple passes", block_each(block_twice), "Index"),
    ]:
        yield make_case(label, block, toolkit_case)


def generate_blocker_cases(data: Data) -> Iterator[Case]:
    """Run every blocker."""
    (a, b), make_case = data.records, partial(make_blocker_case, data)
    names = "last_name", "first_name", "birth_date", "street_address", "suburb"
    last, first, birth_date, street, suburb = map(a.column, names)
    sample, name = dict(islice(b.items(), 100)), [last, first]
    yield make_case(
        "noBlocking, against 100 records",
        lambda: (blocking.noBlocking(a), blocking.noBlocking(sample)),
        "Full",
    )
    yield from generate_key_blocker_cases(data)
    yield make_case("canopyBlocking, full name", lambda: blocking.canopyBlocking(a, b, name, 0.8))
    columns, text = sorted(a.loaded), [street, suburb, last]
    yield make_case(
        "sharedKeyBlocking", lambda: blocking.sharedKeyBlocking(a, b, columns, jobs=data.jobs)
    )
    yield make_case("nearestTextBlocking", lambda: blocking.nearestTextBlocking(a, b, text))
    yield make_case(
        "hybridBlocking", lambda: blocking.hybridBlocking(a, b, columns, jobs=data.jobs)
    )
    blocks_a, blocks_b = (blocking.simpleBlocking(each, [*name, birth_date]) for each in (a, b))
    yield Case("printBlockStatistics", lambda: describe_blocks(blocks_a, blocks_b, False))


def generate_comparator_cases(data: Data) -> Iterator[Case]:
    """Score one column of the same candidate pairs. linklab also builds the pairs from blocks."""
    result = data.people
    a, b = result.recA_dict, result.recB_dict

    def compare_column(function: Any, column: int) -> object:
        blocks, entry = (result.blockA_dict, result.blockB_dict), (function, column, column)
        return comparison.compareBlocks(*blocks, a, b, [entry], jobs=data.jobs)

    for function, name, toolkit_case in [
        (fast.exact, "suburb", "Exact"),
        (fast.jaccard, "suburb", "qgram"),
        (fast.dice, "suburb", "qgram"),
        (fast.bag, "suburb", ""),
        (fast.jaro_winkler, "suburb", "jarowinkler"),
        (fast.edit, "suburb", "levenshtein"),
        (fast.damerau, "suburb", "damerau_levenshtein"),
        (fast.tfidf, "suburb", "cosine"),
        (fast.text, "suburb", "cosine"),
        (fast.name, "first_name", ""),
        (fast.given_name, "first_name", ""),
        (fast.full_name, "street_address", ""),
        (fast.organisation, "suburb", ""),
        (fast.address, "street_address", ""),
        (fast.phone, "phone", ""),
        (fast.code, "postcode", ""),
        (fast.email, "email", ""),
        (fast.amount, "current_age", "Numeric"),
        (fast.date, "birth_date", "Date"),
        (fast.date_distance, "birth_date", "Date"),
        (comparison.exact_comp, "suburb", "Exact"),
        (comparison.jaccard_comp, "suburb", "qgram"),
        (comparison.dice_comp, "suburb", "qgram"),
        (comparison.bag_dist_sim_comp, "suburb", ""),
        (comparison.jaro_comp, "suburb", "jaro"),
        (comparison.jaro_winkler_comp, "suburb", "jarowinkler"),
        (comparison.edit_dist_sim_comp, "suburb", "levenshtein"),
        (comparison.date_comp, "birth_date", "Date"),
        (comparison.age_comp, "current_age", "Numeric"),
        (comparison.number_comp, "current_age", "Numeric"),
        (comparison.phone_comp, "phone", ""),
        (comparison.email_comp, "email", ""),
    ]:
        label, call = (
            getattr(function, "__name__", repr(function)),
            partial(compare_column, function, a.column(name)),
        )
        yield Case(label, call, toolkit_case, None, result.sim_vec_dict.__len__)


def generate_classifier_cases(data: Data) -> Iterator[Case]:
    """Classify the same vectors."""
    result, truth, c = data.people, data.truth, classification
    vectors, weights = result.sim_vec_dict, result.settings.weights
    make_case = partial(Case, get_work_size=vectors.__len__)
    learn = partial(c.supervisedMLClassify, vectors, truth, jobs=data.jobs)
    records = result.recA_dict, result.recB_dict
    attr_comp_list = resolve_comparisons(*records, result.settings)
    yield make_case("exactClassify", lambda: c.exactClassify(vectors), "pandas sum")
    yield make_case("thresholdClassify", lambda: c.thresholdClassify(vectors, 0.7), "pandas mean")
    yield make_case(
        "minThresholdClassify", lambda: c.minThresholdClassify(vectors, 0.7), "pandas min"
    )
    yield make_case(
        "weightedSimilarityClassify",
        lambda: c.weightedSimilarityClassify(vectors, weights, 0.7),
        "pandas product",
    )
    yield Case("log2_weights", lambda: c.log2_weights(*records, attr_comp_list))
    yield make_case("ruleClassify", lambda: c.ruleClassify(vectors, result.settings.rules))
    yield make_case("costClassify", lambda: c.costClassify(result.scores, cost_mu=3))
    yield make_case("probabilisticClassify, EM", lambda: c.probabilisticClassify(vectors), "ECM")
    yield make_case(
        "probabilisticClassify, labels",
        lambda: c.probabilisticClassify(vectors, true_match_set=truth),
        "NaiveBayes",
    )
    yield make_case("unsupervisedClassify", lambda: c.unsupervisedClassify(vectors))
    yield make_case("learnedRuleClassify", lambda: c.learnedRuleClassify(vectors, truth))
    yield make_case("supervisedMLClassify, tree", learn)
    yield make_case(
        "supervisedMLClassify, logistic",
        partial(learn, model=LogisticRegression()),
        "one fit, no folds",
    )
    cross_validate = partial(c.sklearnClassify, vectors, truth, LogisticRegression())
    yield make_case("sklearnClassify, logistic", cross_validate, "one fit, no folds")
    yield make_case("predsClassify", lambda: preds.predsClassify(vectors, truth, jobs=data.jobs))


def generate_clustering_cases(data: Data) -> Iterator[Case]:
    """Cluster the inventors, and assign the people one to one."""
    result, people, c = data.inventors, data.people, clustering
    matches, scores, clusters = result.matches, result.scores, result.entities
    contested = score_links(
        classification.thresholdClassify(people.sim_vec_dict, 0.4)[0], people.scores, []
    )

    def make_case(name: str, call: Callable, items: Any, toolkit_case: str = "") -> Case:
        return Case(name, call, toolkit_case, None, items.__len__)

    close = partial(c.transitiveClosure, matches, one_file=True)
    yield make_case("transitiveClosure", close, matches, "ConnectedComponents")
    for linkage in ("single", "complete", "average"):
        cluster = partial(c.hierarchicalClustering, scores, linkage)
        yield make_case(f"hierarchicalClustering, {linkage}", cluster, scores)
    yield make_case("clusterLinks", partial(c.clusterLinks, clusters), result.links)
    find_violations = partial(c.transitivityViolations, contested)
    yield make_case("transitivityViolations", find_violations, [*contested, *find_violations()])
    assign = partial(c.greedyAssignment, contested)
    yield make_case("greedyAssignment", assign, contested, "OneToOneLinking")
    yield make_case("optimalAssignment", partial(c.optimalAssignment, contested), contested)


def generate_measure_cases(data: Data) -> Iterator[Case]:
    """Measure the same links, candidates and clusters."""
    result, truth, e = data.people, data.truth, evaluation
    candidates, total = result.sim_vec_dict.keys(), result.all_comparisons
    count_outcomes = partial(e.confusion_matrix, result.matches, result.non_matches, truth, total)
    matrix, measures = (
        count_outcomes(),
        (e.accuracy, e.precision, e.recall, e.specificity, e.fmeasure),
    )
    yield Case("confusion_matrix", count_outcomes, "confusion_matrix")
    yield Case(
        "accuracy, precision, recall, specificity, fmeasure, reduction_ratio",
        lambda: ([each(matrix) for each in measures], e.reduction_ratio(len(candidates), total)),
        "the same measures",
        get_work_size=lambda: 1,
    )
    for measure, toolkit_case in (e.pairs_completeness, "recall"), (e.pairs_quality, "precision"):
        call = partial(measure, candidates, truth)
        yield Case(measure.__name__, call, toolkit_case, None, candidates.__len__)
    assert data.inventors.truth
    clusters, entities = data.inventors.entities, list_true_entities(data.inventors.truth)
    yield Case("cluster_pairwise", lambda: e.cluster_pairwise(clusters, entities))
    yield Case("b_cubed", lambda: e.b_cubed(clusters, entities))


def generate_loop_cases(data: Data) -> Iterator[Case]:
    """Run the same code over our containers, and over the dicts and sets that they imitate."""
    result, truth = data.people, data.truth
    vectors = result.sim_vec_dict
    containers = {
        "vectors": (vectors, {pair: list(vector) for pair, vector in vectors.items()}),
        "scores": (result.scores, dict(result.scores.items())),
        "non_matches": (result.non_matches, set(result.non_matches)),
    }
    for name, code in [
        ("vectors", "{p for p, v in vectors.items() if sum(v) / len(v) >= 0.7}"),
        ("vectors", "[min(v) for v in vectors.values()]"),
        ("vectors", "[a for a, b in vectors.keys()]"),
        ("vectors", "[sum(vectors[p]) for p in vectors]"),
        ("vectors", "[vectors.get(p) for p in truth]"),
        ("vectors", "[p in vectors for p in truth]"),
        ("vectors", "dict(vectors)"),
        ("vectors", "set(vectors)"),
        ("vectors", "vectors.keys() & truth"),
        ("scores", "sorted(scores, key=scores.get)"),
        ("non_matches", "[p in truth for p in non_matches]"),
        ("non_matches", "[p in non_matches for p in truth]"),
        ("non_matches", "non_matches & truth"),
        ("non_matches", "truth - non_matches"),
        ("non_matches", "non_matches - truth"),
        ("non_matches", "non_matches.union(truth)"),
    ]:
        loop = eval(f"lambda {name}: {code}", {"truth": truth})  # the label is the code that runs
        call, baseline = (partial(loop, each) for each in containers[name])
        yield Case(f"`{code}`", call, "", baseline, vectors.__len__)
