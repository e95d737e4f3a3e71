"""Choose the pairs whose labels would teach most, and tell when labels have stopped helping."""

from collections.abc import Hashable, Mapping

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, pack_pairs
from linklab.core.classification import Classification
from linklab.core.types import Pair
from linklab.models import semi_supervised
from linklab.models.gaussian_process import to_probability
from linklab.models.labels import UNKNOWN
from linklab.models.semi_supervised import SemiSupervisedModel

POOL_SIZE = 600  # the pairs among which one batch is chosen
IMPACT_EXPONENT, FULL_IMPACT_LABELS = 0.25, 60
REPEAT_PENALTY = 0.05  # for another pair between the same two clusters


class LabelClosure:
    """What labels imply by transitivity. `contradiction` is a non-match that matches join."""

    def __init__(self, answers: Mapping[Pair, bool], one_file: bool) -> None:
        self._one_file = one_file
        self._parents: dict[Hashable, Hashable] = {}
        for pair, is_match in answers.items():
            if is_match:
                first, second = self._find_roots(pair)
                self._parents[first] = second
        non_matches = [pair for pair, is_match in answers.items() if not is_match]
        self._distinct_roots = {frozenset(self._find_roots(pair)) for pair in non_matches}
        self.contradiction = next((pair for pair in non_matches if self.infer(pair)), None)

    def _find_roots(self, pair: Pair) -> list[Hashable]:
        roots, parents = [], self._parents
        records: list[Hashable] = [*pair] if self._one_file else [*enumerate(pair)]
        for record in records:
            while (parent := parents.get(record, record)) != record:
                parents[record] = parents.get(parent, parent)  # path halving
                record = parents[record]
            roots.append(record)
        return roots

    def infer(self, pair: Pair) -> bool | None:
        """Return whether a pair matches, or None if the labels do not say."""
        roots = frozenset(self._find_roots(pair))
        return True if len(roots) == 1 else False if roots in self._distinct_roots else None


def select_queries(
    decision: Classification,
    ends: tuple[Ints, Ints],
    sizes: Ints,
    is_asked: Bools,
    count: int,
    seed: int,
) -> Ints:
    """Return the indices of up to `count` pairs to ask, the most useful first.

    `ends` holds the two clusters of each pair, and `sizes` the size of each cluster. A pair is
    useful if its label is uncertain, and more so if it would join or split large clusters.
    Each choice is then assumed to be answered, which makes the pairs like it less uncertain.
    """
    pairs, model = decision.scores.pairs, decision.model
    if is_asked.all():
        return np.zeros(0, np.intp)
    if not isinstance(model, SemiSupervisedModel):
        model = semi_supervised.fit(model, pairs, np.full(len(pairs), UNKNOWN))
    log_odds = model.compute_log_odds(pairs) + model.cut_shift
    link_counts = np.where(ends[0] == ends[1], sizes[ends[0]] - 1, sizes[ends[0]] * sizes[ends[1]])
    # With few labels, a model that learns only from large clusters generalizes badly.
    impact = link_counts ** (IMPACT_EXPONENT * min(model.label_count / FULL_IMPACT_LABELS, 1))
    random = np.random.default_rng([seed, int(is_asked.sum())])
    priority = np.log(impact) - abs(log_odds) / 2 + random.gumbel(size=len(pairs))
    priority[is_asked] = -np.inf  # with Gumbel noise, the highest are a weighted random sample
    pool_size = min(POOL_SIZE, int((~is_asked).sum()))
    pool = np.sort(np.argpartition(-priority, pool_size - 1)[:pool_size])
    features = semi_supervised.extract_features(model.base, pairs)[pool].astype(float)
    covariance, log_odds, impact = model.compute_covariance(features), log_odds[pool], impact[pool]
    cluster_pairs = pack_pairs(np.minimum(*ends)[pool], np.maximum(*ends)[pool])
    selected = []
    for _ in range(min(count, len(pool))):
        variance = covariance.diagonal().clip(min=0)
        p = to_probability(log_odds / np.sqrt(1 + np.pi * variance / 8))
        uncertainty = p * (1 - p) + 1e-9
        selected.append(best := np.argmax(uncertainty * impact))
        impact[cluster_pairs == cluster_pairs[best]] *= REPEAT_PENALTY
        impact[best] = 0
        column = covariance[best].copy()
        covariance -= np.outer(column, column / (variance[best] + 1 / uncertainty[best]))
    return pool[selected]


def rank_doubtful_clusters(
    probabilities: Floats, ends: tuple[Ints, Ints], clusters: Ints, count: int
) -> Ints:
    """Return up to `count` clusters, by falling expected number of false links."""
    is_inside = ends[0] == ends[1]
    false_links = np.bincount(ends[0][is_inside], 1 - probabilities[is_inside], len(clusters))
    candidates = np.flatnonzero(np.bincount(clusters) > 1)
    return candidates[np.argsort(-false_links[candidates], kind="stable")[:count]]


def measure_change(links_before: Ints, links_after: Ints) -> float:
    """Return 1 - the F-measure of one set of packed links against another."""
    shared = len(np.intersect1d(links_before, links_after, assume_unique=True))
    total = len(links_before) + len(links_after)
    return 1 - 2 * shared / total if total else 0.0


def is_end_of_batch(label_count: int) -> bool:
    """Test whether an oracle's run refits here: every 5 labels at first, and then less often."""
    return label_count % (5 if label_count <= 50 else 10 if label_count <= 100 else 25) == 0
