"""The final links at many thresholds, from one classification where the scores decide."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linklab.core.arrays import TOLERANCE, Bools, Floats
from linklab.core.classification import Classification, classify_by_score
from linklab.explore.reruns import USER_ERRORS, Rerunner, copy_observations, get_settings
from linklab.pipeline import LinkageResult, Measures, StepCall
from linklab.settings import Settings

# A classifier that reports this arbitrary threshold was given it, so its scores decide.
SENTINEL_THRESHOLD = 0.9876543


class Outcome(NamedTuple):
    """The counts and measures of one run."""

    candidate_count: int
    link_count: int
    measures: Measures
    has_clusters: bool
    calls: list[StepCall]
    result: LinkageResult | None  # None if the links were only counted


def summarize_outcome(result: LinkageResult) -> Outcome:
    """Return a result's counts and measures."""
    counts = len(result.sim_vec_dict), len(result.links)
    return Outcome(
        *counts, result.measures, result.clusters is not None, list(result.calls), result
    )


def mask_truth(result: LinkageResult) -> tuple[Bools, Bools]:
    """Return masks of the true matches and the true non-matches among the candidates.

    A pair that the truth does not label is in neither.
    """
    pairs = result.sim_vec_dict
    if result.truth is None:
        return np.zeros(len(pairs), bool), np.zeros(len(pairs), bool)
    is_match = pairs.mask_pairs(result.truth.matches)
    if (entities := result.truth.entities) is None:
        return is_match, ~is_match
    has_entity_a, has_entity_b = (
        np.array([(i if result.one_file else (file, i)) in entities for i in ids], bool)
        for file, ids in (("A", pairs.ids_a), ("B", pairs.ids_b))
    )
    return is_match, ~is_match & (has_entity_a[pairs.rows_a] | has_entity_b[pairs.rows_b])


class ThresholdCounter:
    """Counts the pairs that reach any threshold, from one sort of a result's scores."""

    def __init__(self, result: LinkageResult) -> None:
        scores, self.result = result.scores.array, result
        self.sorted_scores = [np.sort(scores[m]) for m in (slice(None), *mask_truth(result))]

    def count(self, threshold: float) -> tuple[int, list[int] | None]:
        """Return the number of pairs, and [TP, FP, FN, TN] if there is a truth."""
        pair_count, tp, fp = (_count_from(scores, threshold) for scores in self.sorted_scores)
        if self.result.truth is None:
            return pair_count, None
        true_count = len(self.result.truth.matches)
        return pair_count, [tp, fp, true_count - tp, self.result.all_comparisons - true_count - fp]

    def evaluate(self, threshold: float) -> Outcome:
        """Return the outcome if these pairs are the links, by the driver's own measures."""
        measures = Measures()
        measures.update(self.result.measures)
        link_count, measures.confusion_matrix = self.count(threshold)
        measures.add(self.result.measures.matrix_functions, measures.confusion_matrix)
        return summarize_outcome(self.result)._replace(
            link_count=link_count, measures=measures, result=None
        )


def _count_from(sorted_scores: Floats, threshold: float) -> int:
    return len(sorted_scores) - int(sorted_scores.searchsorted(threshold - TOLERANCE))


class ThresholdRunner:
    """Gives the outcome of `settings` at any threshold. Ask for the highest first: it is fastest.

    If the classifier's scores decide, it runs only once. If the matches are also the links, the
    later steps run only once too, and other thresholds are counted.
    """

    def __init__(self, rerunner: Rerunner, settings: Settings) -> None:
        self.rerunner, self.settings = rerunner, settings
        self.counter: ThresholdCounter | None = None

    @cached_property
    def scored_calls(self) -> list[StepCall]:
        """The calls of the classify stage if its scores decide at every threshold, else none."""
        settings = self.settings.with_defaults(threshold=SENTINEL_THRESHOLD)
        try:
            decision = self.rerunner.run_until("classify", settings).value
        except USER_ERRORS:
            return []  # each threshold gets its own error
        if (
            getattr(decision, "threshold", None) != SENTINEL_THRESHOLD
            or not decision.has_own_scores
        ):
            return []
        return [call for call in self.rerunner.latest_calls.values() if call.stage == "classify"]

    def evaluate(self, threshold: float | None) -> Outcome:
        """Return the outcome of a run at `threshold`."""
        settings = self.settings.with_defaults(threshold=threshold)
        if not self.scored_calls or threshold is None:
            return summarize_outcome(self.rerunner.run(settings))
        if self.counter and (settings.lower or 0) <= threshold <= 1:
            return self.counter.evaluate(threshold)
        result = self.rerunner.run(settings, self._apply_threshold)
        if result.links is result.matches and not result.constraints:
            counter = ThresholdCounter(result)
            if counter.count(threshold) == (len(result.links), result.confusion_matrix):
                self.counter = counter
        return summarize_outcome(result)

    def _apply_threshold(self, call: StepCall, run_call: Callable[[], Any]) -> Any:
        """Replace the classify stage by a cut of the scores that it gave before."""
        scored = next((each for each in self.scored_calls if each.name == call.name), None)
        if scored is None:
            return run_call()
        copy_observations(scored, call)
        if scored is not self.scored_calls[-1]:
            return scored.value
        lower, threshold = get_settings(call).band
        decision: Classification = scored.value
        pairs, scores = decision.scores.pairs, decision.scores.array
        options = {k: v for k, v in vars(decision).items() if k not in ("scores", "threshold")}
        options["lower"] = lower if len(decision) == 3 else None
        return classify_by_score(pairs, scores, threshold, **options)
