"""The final links at other thresholds, as reruns give them, and estimates of their quality."""

from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np

from linklab.core.arrays import Floats, is_at_least
from linklab.explore.reruns import USER_ERRORS, Rerunner
from linklab.explore.thresholds import Outcome, ThresholdRunner, summarize_outcome
from linklab.graph.edges import Graph
from linklab.pipeline import LinkageResult, Pipeline, score_links

MEASURE_NAMES = {"precision": "Precision", "recall": "Recall", "fmeasure": "F-measure"}
# Where each threshold takes a rerun: {maximum records + candidates: thresholds per unit}.
RERUN_RESOLUTIONS = {2_000: 100, 100_000: 20, 1_000_000: 10}
# The slider ends where a rerun could make more links than both of these allow.
MAX_LINK_COUNT, MAX_LINK_FACTOR = 50_000, 10


def compute_curve(result: LinkageResult, steps: Pipeline, graph: Graph) -> list[dict[str, Any]]:
    """Return a row for the result and, if the classifier takes a threshold, for other thresholds.

    `graph` has the candidates as its edges.
    """
    decision, scores = result.decision, result.scores.array
    rows = [_build_row(result, decision.threshold, summarize_outcome(result))]
    calls = [call for call in result.calls if call.stage == "classify"]
    takes_threshold = any("threshold" in call.settings_read for call in calls)
    if not takes_threshold or decision.threshold is None or not len(scores):
        return rows
    earlier_calls = takewhile(lambda call: call.stage != "classify", result.calls)
    settings = result.settings.changed(threshold=None, previous=None)  # ids do not affect links
    runner = ThresholdRunner(Rerunner(steps, fixed_calls=earlier_calls), settings)
    runner.scored_calls = calls if decision.has_own_scores else []
    is_counted = (
        decision.has_own_scores and result.links is result.matches and not result.constraints
    )
    max_link_count = max(MAX_LINK_COUNT, MAX_LINK_FACTOR * len(result.links))
    for threshold in _list_thresholds(
        decision.threshold, 0 if is_counted else len(graph.ids) + len(scores)
    ):
        is_bounded = is_counted or threshold > decision.threshold
        if not is_bounded and _bound_link_count(result, graph, threshold) > max_link_count:
            break
        with suppress(*USER_ERRORS, ZeroDivisionError):  # a rerun would fail at this threshold
            rows.append(_build_row(result, threshold, runner.evaluate(threshold)))
    return sorted(rows, key=lambda row: row["threshold"])


def _list_thresholds(own_threshold: float, rerun_size: int) -> list[float]:
    """Return the other thresholds, highest first: fewer where a rerun is more work."""
    resolution = next((n for size, n in RERUN_RESOLUTIONS.items() if rerun_size <= size), None)
    if resolution:
        thresholds = {index / resolution for index in range(resolution + 1)}
    else:
        thresholds = {round(own_threshold + offset, 1) for offset in (-0.2, 0.2)}
    return sorted((t for t in thresholds - {own_threshold} if 0 <= t <= 1), reverse=True)


def _bound_link_count(result: LinkageResult, graph: Graph, threshold: float) -> int:
    """Count the matches or, for a method that makes clusters, the pairs that they connect."""
    matches = graph.only(is_at_least(graph.scores, threshold))
    if result.clusters is None:
        return len(matches.scores)
    sizes = np.bincount(matches.components())
    return int((sizes * (sizes - 1) // 2).sum())


def _build_row(result: LinkageResult, threshold: float | None, outcome: Outcome) -> dict[str, Any]:
    row: dict[str, Any] = {"threshold": threshold, "links": outcome.link_count}
    if matrix := outcome.measures.confusion_matrix:
        row |= dict(zip(("tp", "fp", "fn", "tn"), map(int, matrix), strict=True))
        for name in MEASURE_NAMES.keys() & outcome.measures.keys():
            value = outcome.measures[name]
            row[name] = None if value is None or not np.isfinite(value) else round(float(value), 6)
    elif result.decision.is_probability and threshold is not None:
        if outcome.result is None:  # the links are the pairs that reach the threshold
            is_link = is_at_least(scores := result.scores.array, threshold)
            row |= estimate_quality(scores[is_link], scores[~is_link])
        else:
            row |= estimate_quality(*split_probabilities(outcome.result))
    return dict(sorted(row.items()))


def split_probabilities(result: LinkageResult) -> tuple[Floats, Floats]:
    """Return the probabilities of the links and of the other candidates. Labels are certain."""
    _, scores = result.constraints.apply_to_pairs(result.matches, result.scores)
    link_scores = score_links(result.links, scores, result.clusters or [])
    rows = link_scores.pairs.rows_a, link_scores.pairs.rows_b
    indices = scores.pairs.find_row_indices(*rows)
    return link_scores.array, np.delete(scores.array, indices[indices >= 0])


def estimate_quality(linked: Floats, unlinked: Floats) -> dict[str, float]:
    """Estimate precision and recall from the match probabilities of links and of other pairs.

    The expected number of true matches among some pairs is the sum of their probabilities.
    An estimate whose denominator is 0 is left out.

    >>> estimate_quality(np.array([1, 0.8]), np.array([0.4, 0.2]))
    {'estimated_precision': 0.9, 'estimated_recall': 0.75}
    """
    expected = float(linked.sum())
    totals = {
        "estimated_precision": len(linked),
        "estimated_recall": expected + float(unlinked.sum()),
    }
    return {name: round(expected / total, 6) for name, total in totals.items() if total}
