"""Estimate the field weights without labels, by expectation-maximisation."""

import numpy as np
from numpy.random import Generator

from linklab.core.arrays import Bools, Floats, Ints, count_unique, pack_pairs, unpack_pairs
from linklab.models.unsupervised.collective import cluster_records
from linklab.models.unsupervised.competition import Competition, to_probability
from linklab.models.unsupervised.graph import CLOSE, CUTS, EQUAL, MISSING, CandidateGraph
from linklab.models.unsupervised.relatives import Relatives
from linklab.models.unsupervised.tokens import compute_text_proportion
from linklab.models.unsupervised.weights import FieldWeights

RANDOM_PAIRS = 15_000  # or one for every four records, if that is more
AGREEING_PAIRS = 600  # drawn for each field, to find the fields that agree together
TOTAL_AGREEING_PAIRS = 15_000  # with many fields, so that time does not grow with their square
PRIOR_MATCHES = 20  # the prior of m counts as this many matches
MIN_PROBABILITY = 0.5  # of a pair that counts for m, or chance agreement could feed on itself
MAX_DEPENDENCE_PAIRS = 20_000
MIN_REDUNDANCY = 0.1
NEIGHBOUR_ITERATIONS, CLUSTER_ITERATIONS = 4, 2
LEVEL_SIMILARITIES = np.array([0.05, *np.convolve(CUTS, [0.5, 0.5], "valid"), 1, 1])


def estimate_weights(graph: CandidateGraph, seed: int) -> tuple[FieldWeights, float]:
    """Return the field weights, and the proportion of a match weight that tokens give.

    EM fits to pairs of mutual nearest neighbours, and then to all the pairs of each cluster.
    Nearest neighbours keep EM from taking a broad class, such as people of one town, for the
    matches. They agree better than the typical pair of a large entity, hence the second phase.
    It applies only as far as the records are not text, on which it drifts towards similar items.
    """
    estimator = _Estimator(graph, np.random.default_rng(seed))
    competition = Competition(graph)
    parameters = estimator.initial_parameters
    weights, totals = estimator.compute_totals(parameters)
    probabilities = to_probability(totals + competition.prior[0])
    for _ in range(NEIGHBOUR_ITERATIONS):
        is_mutual = graph.mask_best_pairs(totals).all(axis=0)
        parameters = estimator.maximize(probabilities, is_mutual * 1.0, weights)
        weights, totals = estimator.compute_totals(parameters)
        probabilities = competition.update(totals, 1).probabilities

    neighbours, text_proportion = parameters, compute_text_proportion(graph.records, parameters)
    for iteration in range(CLUSTER_ITERATIONS if text_proportion < 1 else 0):
        if graph.sum_by_record(probabilities).mean() < 1.1:
            break  # every cluster is a pair
        if iteration:
            weights, totals = estimator.compute_totals(parameters)
            probabilities = competition.update(totals, 1).probabilities
        labels = cluster_records(graph, probabilities).labels
        probabilities = np.maximum(
            probabilities, 0.9 * (labels[graph.first] == labels[graph.second])
        )
        parameters = estimator.maximize(probabilities, probabilities, weights, labels)
    m = text_proportion * neighbours.m + (1 - text_proportion) * parameters.m
    return FieldWeights(m, parameters.u, parameters.redundancy), text_proportion


class _Estimator:
    """The M step. A random sample represents the pairs that are not candidates."""

    def __init__(self, graph: CandidateGraph, random: Generator) -> None:
        self.graph, records = graph, graph.records
        samples = [_sample_random_pairs(graph, random)]
        count = min(AGREEING_PAIRS, max(TOTAL_AGREEING_PAIRS // len(records.codes), 100))
        samples += [_sample_agreeing_pairs(c, records.split, count, random) for c in records.codes]
        first, second = np.hstack(samples)
        origins = np.repeat(np.arange(-1, len(records.codes)), [len(s[0]) for s in samples])
        sample = graph.compare_records(first, second)

        keys, queries = pack_pairs(graph.first, graph.second), pack_pairs(first, second)
        is_candidate = keys.take(np.searchsorted(keys, queries), mode="clip") == queries
        is_other = (origins < 0) & ~is_candidate
        self.other_pairs = first[is_other], second[is_other]
        self.others = sample.select(is_other)
        self.sample_weight = graph.proportion * records.pair_count / max(len(samples[0][0]), 1)
        self.candidate_counts = graph.agreement.count_levels()

        u = self._estimate_u(self.candidate_counts, None)
        self.prior_m = _make_prior_m(u, records.is_stable)
        ranks = np.argsort(np.argsort(u[:, EQUAL], kind="stable"))  # a repeated column ties
        self.is_stronger = ranks[:, None] < ranks  # only such a field discounts another
        redundancy = np.zeros((2, len(u), len(u)))
        weights = FieldWeights(_make_monotonic(self.prior_m, u), u, redundancy).compute_independent(
            sample
        )
        self.agreement_redundancy = _estimate_agreement_redundancy(
            sample.levels, weights, origins, u
        )
        redundancy[0] = self._prune(self.agreement_redundancy)
        self.relatives = Relatives(graph, redundancy[0])
        self.initial_parameters = FieldWeights(_make_monotonic(self.prior_m, u), u, redundancy)

    def _prune(self, redundancy: Floats) -> Floats:
        return redundancy * self.is_stronger * (redundancy > MIN_REDUNDANCY)

    def compute_totals(self, parameters: FieldWeights) -> tuple[Floats, Floats]:
        """Return the candidates' weights for each field, and their totals."""
        weights = parameters.compute_weights(self.graph.agreement, self.relatives.types)
        levels, resident_counts = self.graph.agreement.levels, self.relatives.resident_counts
        adjustment = self.relatives.compute_adjustment(weights, levels, resident_counts)
        return weights, weights.sum(axis=0) + adjustment

    def maximize(
        self, probabilities: Floats, inclusion: Floats, weights: Floats, labels: Ints | None = None
    ) -> FieldWeights:
        """Return the parameters, given each pair's probability and its part in the estimate of m.

        A record's pairs count as one at most, so that a large entity does not decide for all.
        """
        graph = self.graph
        partners = graph.sum_by_record(inclusion).max(axis=0).clip(1)
        likely = np.flatnonzero(probabilities > 0.001)
        matches, probabilities = graph.agreement.select(likely), probabilities[likely]
        sample_weight = (
            probabilities
            * ((inclusion[likely] > 0) & (probabilities >= MIN_PROBABILITY))
            / partners[likely]
        )
        m = _normalize_rows(matches.count_levels(sample_weight) + PRIOR_MATCHES * self.prior_m)
        u = self._estimate_u(self.candidate_counts - matches.count_levels(probabilities), labels)
        disagreement = _estimate_disagreement_redundancy(
            weights.take(likely, axis=1) < 0, matches.levels != MISSING, sample_weight
        )
        redundancy = self._prune(np.array([self.agreement_redundancy, disagreement]))
        return FieldWeights(_make_monotonic(m, u), u, redundancy)

    def _estimate_u(self, candidate_counts: Floats, labels: Ints | None) -> Floats:
        first, second = self.other_pairs
        is_non_match = None if labels is None else (labels[first] != labels[second]) * 1.0
        sampled = self.others.count_levels(is_non_match) + 0.3
        return _normalize_rows(sampled * self.sample_weight + candidate_counts.clip(0))


def _make_prior_m(u: Floats, is_stable: Bools) -> Floats:
    """Expect over half the matches to be equal on a stable field, and most others to be similar."""
    similar = np.sqrt(u) * np.exp(3 * LEVEL_SIMILARITIES)
    similar[:, EQUAL] = 0
    m = 0.35 * _normalize_rows(similar) + 0.1 * u
    m[:, EQUAL] += 0.55
    return np.where(is_stable[:, None], m, (m + u) / 2)


def _make_monotonic(m: Floats, u: Floats) -> Floats:
    """Return m by isotonic regression, so that m / u never falls as the similarity rises.

    Equal values are exempt: a payment's two dates are close but seldom the same.
    """
    m_sums, u_sums = (np.pad(each[:, :EQUAL].cumsum(axis=1), [(0, 0), (1, 0)]) for each in (m, u))
    result = m.copy()
    for level in range(EQUAL):  # the max-min formula over the ranges that contain the level
        m_range, u_range = (
            s[:, None, level + 1 :] - s[:, : level + 1, None] for s in (m_sums, u_sums)
        )
        result[:, level] = u[:, level] * (m_range / u_range).min(axis=2).max(axis=1)
    return result


def _estimate_agreement_redundancy(
    levels: Ints, weights: Floats, origins: Ints, u: Floats
) -> Floats:
    """Return 1 - log P(g agrees | f agrees) / log P(g agrees) among non-matches, for each f, g.

    A pair counts as a non-match by the fields other than f and g, which keeps this out of EM's
    feedback. The smoothing outweighs the few matches that those fields reject.
    """
    by_chance = u[:, CLOSE:].sum(axis=1).clip(max=0.99)
    redundancy = np.zeros((len(u), len(u)))
    for field in range(len(u)):
        own_levels, own_weights = levels[:, origins == field], weights[:, origins == field]
        rest = own_weights.sum(axis=0) - own_weights[field] - own_weights
        non_matches = to_probability(-rest - 4) * (own_levels != MISSING)
        smoothing = 10 + 0.05 * own_levels.shape[1]
        agreeing = (non_matches * (own_levels >= CLOSE)).sum(axis=1) + smoothing * by_chance
        conditional = agreeing / (non_matches.sum(axis=1) + smoothing)
        strength = (3 * (conditional - by_chance) / (1 - by_chance)).clip(0, 1)
        redundancy[field] = (1 - np.log(conditional) / np.log(by_chance)).clip(0, 1) * strength
    return redundancy


def _estimate_disagreement_redundancy(disagrees: Bools, present: Bools, matches: Floats) -> Floats:
    """Return the same for disagreement among matches: who moves changes street and town at once."""
    step = len(matches) // MAX_DEPENDENCE_PAIRS + 1
    failed, compared = (each[:, ::step].astype(np.float32) for each in (disagrees, present))
    # Sums of such multiples are exact, so that the number of BLAS threads cannot change them.
    sample_weight = np.rint(matches[::step] * 512).astype(np.float32) / 512
    weighted = failed * sample_weight
    marginal = (weighted.sum(axis=1) + 1) / (compared @ sample_weight + 2)
    conditional = weighted @ failed.T + PRIOR_MATCHES * marginal
    conditional /= weighted @ compared.T + PRIOR_MATCHES
    return (1 - np.log(conditional) / np.log(marginal)).clip(0, 1)


def _sample_random_pairs(graph: CandidateGraph, random: Generator) -> Ints:
    size, split = len(graph.records), graph.records.split
    count = min(max(RANDOM_PAIRS, size // 4), 4 * graph.records.pair_count)
    pairs = np.sort(
        [random.integers(split or size, size=count), random.integers(split, size, count)], axis=0
    )
    return pairs[:, pairs[0] != pairs[1]]


def _sample_agreeing_pairs(codes: Ints, split: int, count: int, random: Generator) -> Ints:
    """Draw distinct pairs uniformly from those that share a value."""
    left, right = codes[: split or None], codes[split:]
    counts = np.bincount(right, minlength=codes.max() + 1)
    partners = np.where(left > 0, counts[left] - (not split), 0).cumsum()
    if not partners[-1]:
        return np.empty((2, 0), int)
    first = np.searchsorted(partners, random.integers(partners[-1], size=count), "right")
    by_value = unpack_pairs(np.sort(pack_pairs(right, np.arange(len(right)))))[1]
    offsets = (counts.cumsum() - counts)[left[first]] + random.integers(counts[left[first]])
    pairs = np.sort([first, split + by_value[offsets]], axis=0)
    return np.array(unpack_pairs(count_unique(pack_pairs(*pairs[:, pairs[0] != pairs[1]]))[0]))


def _normalize_rows(counts: Floats) -> Floats:
    return counts / counts.sum(axis=1, keepdims=True)
