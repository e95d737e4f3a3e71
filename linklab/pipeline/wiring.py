"""Turn settings into the arguments that the lab functions take."""

import copy
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from linklab.core.classification import Classification, attach_scores, check_weights
from linklab.core.pairs import ComparisonVectors, Scores
from linklab.core.types import AttrCompList, Pairs
from linklab.errors import UserError, make_choice_error
from linklab.graph.constraints import Constraints
from linklab.io.truth import Truth, read_truth
from linklab.pipeline.evaluation import select_labelled
from linklab.pipeline.steps import step, warn
from linklab.settings import Settings, settings_read
lazy from linklab.io import merging
lazy from linklab.models import auto
lazy from linklab.pipeline import distributed, saved_models, updates

# These decide each pair by itself, so on a cluster each worker classifies its own pairs.
PAIRWISE_CLASSIFIERS = ("exact", "threshold", "min", "weighted", "rules")

type Classifiers = Mapping[str, Callable[[ComparisonVectors], Any]]


@step
def choose_settings(recA_dict: Any, recB_dict: Any, settings: Settings) -> Settings:
    """With `auto`, return the settings that suit the records. Flags that were given stand."""
    if settings.merged:  # these two fail before the work
        merging.parse_strategies(settings.merge_by, recA_dict.table)
    if settings.previous:
        rows = settings.previous_clusters.find_rows(recA_dict.table)
        with settings_read.set(None):
            update, message = updates.plan_update(recA_dict, settings)
        warn(*filter(None, [message]))
        settings = settings.with_defaults(previous_rows=rows, update=update)
    if not settings.auto or settings.load_model:
        return settings
    chosen, lines = auto.choose_settings(settings, recA_dict, recB_dict)
    return chosen.with_defaults(given=settings.given, chosen_lines=lines)


@step
def load_truth(recA_dict: Any, recB_dict: Any, settings: Settings) -> Truth | None:
    """Read the true matches, if they are known."""
    if settings.truth is None:
        return None
    truth = read_truth(settings.truth, recA_dict, recB_dict, encoding=settings.shared_encoding)
    warn(*truth.warnings)
    return truth


def find_column(rec_dict: Any, name: str | int) -> int:
    """Return the number of a column that the settings name."""
    try:
        return rec_dict.column(name)
    except UserError as error:
        raise UserError(f"{error} Change the settings, or let --auto choose.") from None


def resolve_comparisons(recA_dict: Any, recB_dict: Any, settings: Settings) -> AttrCompList:
    """Return the selected comparison list as an attr_comp_list, with its columns as numbers."""
    entries = settings.comparisons
    if isinstance(entries, str):
        if entries not in settings.comparison_lists:
            raise make_choice_error("comparison list", entries, settings.comparison_lists)
        entries = settings.comparison_lists[entries]
    return [
        (function, find_column(recA_dict, names[0]), find_column(recB_dict, names[-1]))
        for function, *names in entries
    ]


def get_weights(log2_weights: Callable, records: tuple, settings: Settings) -> Any:
    """Return the weights of the weighted classifier, or None for any other."""
    if settings.classifier != "weighted":
        return None
    if not isinstance(settings.weights, str):
        return settings.weights
    if settings.weights != "log2":
        raise UserError(f"weights must be a list of numbers or 'log2'; got {settings.weights!r}.")
    return log2_weights(*records, resolve_comparisons(records[0], records[1], settings))


def get_training_options(
    pairs: ComparisonVectors, truth: Truth | None, constraints: Constraints, settings: Settings
) -> dict[str, Any]:
    """Return a supervised classifier's keywords. It learns from the labels, else the truth."""
    if constraints.as_keywords:
        return {**constraints.as_keywords, "seed": settings.seed}
    if truth is None:
        raise UserError(f"The classifier {settings.classifier!r} needs --truth or --labels.")
    options = {"true_match_set": truth.matches, "seed": settings.seed}
    candidates = pairs.keys()
    if (labelled := select_labelled(candidates, truth, pairs)) is not candidates:
        options["non_match_set"] = labelled - truth.matches
    return options


def run_classifier(
    classifiers: Classifiers, pairs: ComparisonVectors, weights: Any, settings: Settings
) -> Classification:
    """Call the classifier that the settings name, and give a student's plain sets their scores."""
    is_pairwise = settings.classifier in PAIRWISE_CLASSIFIERS
    if settings.saved_model:
        classifiers = {"saved": partial(saved_models.classify_by_saved_model, settings=settings)}
        is_pairwise = settings.saved_model[0].is_pairwise
    method = "tree" if hasattr(settings.classifier, "fit") else settings.classifier
    if not isinstance(method, str) or method not in classifiers:
        raise make_choice_error("classifier", method, classifiers)
    if weights is not None and pairs:
        check_weights(weights, len(pairs.columns) or pairs.matrix.shape[1])
    if settings.update:
        pairs.context, decisions = updates.select_context(settings.update, pairs)
    if pairs.cluster and is_pairwise and pairs:
        classify = partial(_classify, {method: classifiers[method]}, method, weights, settings)
        result = distributed.classify_partitions(classify, pairs)
    else:
        result = _classify(classifiers, method, weights, settings, pairs)
    if pairs.context is not None:
        result = updates.add_context(result, pairs.context, decisions)
    if settings.review and len(result) == 2:
        raise UserError(
            f"--review (review=) has no effect with classifier {settings.classifier!r}, which has "
            "no potential matches. Leave it out, or use --auto, probabilistic or rules."
        )
    if method != "unsupervised" or settings.labels is None:  # its warning asks for labels
        warn(*result.notes)
    return result


def _classify(
    classifiers: Classifiers,
    method: str,
    weights: Any,
    settings: Settings,
    pairs: ComparisonVectors,
) -> Classification:
    result = classifiers[method](pairs)
    if not hasattr(result, "scores"):
        threshold = settings.min_score if method in ("threshold", "min", "weighted") else None
        with settings_read.set(None):  # costClassify was given these probabilities
            scores = classifiers["probabilistic"](pairs).scores if method == "cost" else None
        result = attach_scores(result, pairs, method, threshold, weights, scores=scores)
    if method == "cost" and settings.save_model:  # the model that gave the probabilities
        with settings_read.set(None):
            result = copy.replace(result, model=classifiers["probabilistic"](pairs).model)
    return result


def get_matches(
    classified: Classification, constraints: Constraints, settings: Settings
) -> tuple[Pairs, Scores]:
    """Return the matches and the scores to cluster by, as the labels and rules decide them."""
    matches, scores = classified[0], classified.scores
    if scores.pairs.cluster:
        with settings_read.set(None):
            is_cut = settings.clustering in ("single", "complete", "average")
            min_score = 1 - settings.get_cut(classified.threshold) if is_cut else math.inf
        matches, scores = distributed.select_linkable(
            matches, scores, constraints.must_link, min_score
        )
    return constraints.apply_to_pairs(matches, scores)
