"""The unsupervised model: field weights and token evidence, a prior, competition and clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from linklab.core.arrays import Floats, Ints
from linklab.core.classification import Classification, classify_by_score
from linklab.core.pairs import ComparisonVectors
from linklab.models.base import Model
from linklab.models.unsupervised.collective import Resolution, cluster_records, count_implied_pairs
from linklab.models.unsupervised.competition import Competition, Posterior, to_probability
from linklab.models.unsupervised.estimation import estimate_weights
from linklab.models.unsupervised.graph import MISSING, CandidateGraph
from linklab.models.unsupervised.partitions import (
    Partition,
    get_local_partitions,
    join_partitions,
    map_partitions,
)
from linklab.models.unsupervised.relatives import Relatives
from linklab.models.unsupervised.token_model import (
    TokenModel,
    extract_token_features,
    load_token_model,
    mask_near_duplicates,
)
from linklab.models.unsupervised.weights import FieldWeights

PRIOR_ITERATIONS = 5
MIN_REVIEWED_LOG_ODDS, REVIEW_LOG_ODDS = -10, -3  # 0.001; 0.11, just a potential match by default
MIN_EXPECTED_F, MIN_UNCERTAIN_PAIRS = 0.88, 10  # for the warning that the result is doubtful


@dataclass(frozen=True, eq=False)
class UnsupervisedModel(Model):
    """What is fitted to the fields. Term frequencies and the prior come from the pairs scored."""

    kind: ClassVar[str] = "unsupervised"
    unit: ClassVar[str] = "bits"
    is_pairwise: ClassVar[bool] = False
    m: Floats
    u: Floats
    redundancy: Floats
    text_proportion: float
    token_parameters: dict[str, Floats]

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        if not pairs:
            return np.zeros(0)
        return _predict(self, pairs)[0]

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        self._check_pairs(pairs)
        partition = next(each for each in get_local_partitions(pairs) if each.has_pair(index))
        scoring = self._score_partition(partition, is_kept=True)
        position = np.flatnonzero(scoring.graph.order == index)[0]
        return [(name, float(values[position])) for name, values in scoring.list_terms()]

    def extract_features(self, pairs: ComparisonVectors) -> tuple[list[str], Floats]:
        """Return names and a matrix [pair, feature], whose last column is the log2 odds."""
        scoring = self.score_pairs(pairs)
        names = [f"weight of {column.name}" for column in scoring.graph.records.columns]
        features = dict(zip(names, scoring.field_weights, strict=True)) | scoring.token_features
        features |= {
            "relatives": scoring.relatives,
            "competition": scoring.posterior.competition,
            "pair log odds": scoring.pair_log_odds,
            "log odds": scoring.log_odds,
        }
        matrix = np.array(list(features.values()), np.float32).T
        return list(features), scoring.graph.to_input_order(matrix)

    def score_pairs(self, pairs: ComparisonVectors) -> Scoring:
        """Return every term for these pairs, as one graph."""
        self._check_pairs(pairs)
        return self._score_partition(join_partitions(pairs))

    def _check_pairs(self, pairs: ComparisonVectors) -> None:
        self.check_names([column.name for column in pairs.columns] or [""] * pairs.matrix.shape[1])

    def _score_partition(self, partition: Partition, is_kept: bool = False) -> Scoring:
        """The sample keeps its last result, and another partition does so if `is_kept`."""
        model, scoring = partition.cache.get("scoring", (None, None))
        if model is not self:
            scoring = Scoring(self, partition.get_graph())
            if is_kept or partition.is_sample:
                partition.cache["scoring"] = self, scoring
        return scoring

    def describe(self) -> Iterator[str]:
        """Yield lines on each field's mean weight among matches, and on dependent fields."""
        information = FieldWeights(self.m, self.u, self.redundancy).information
        for field, name in enumerate(self.similarity_names):
            line = f"{name}: mean weight of a match {information[field]:.1f} bits"
            if (proportions := self.redundancy[0, :, field]).max() >= 0.3:
                other = self.similarity_names[proportions.argmax()]
                line += f", {proportions.max():.0%} implied by {other}"
            yield line
        if self.text_proportion:
            yield f"token evidence: {self.text_proportion:.0%} of the match weight"


class Scoring:
    """The terms of the log2 odds of each pair, in the order of the graph."""

    def __init__(self, model: UnsupervisedModel, graph: CandidateGraph) -> None:
        self.graph, records = graph, graph.records
        self.token_model = TokenModel(**model.token_parameters)
        parameters = FieldWeights(model.m, model.u, model.redundancy).reorder(records.column_order)
        self.mixture = Relatives(graph, parameters.redundancy[0])
        self.types = self.mixture.types
        self.field_weights = parameters.compute_weights(graph.agreement, self.types)
        self.relatives = self.mixture.compute_adjustment(
            self.field_weights, graph.agreement.levels, self.mixture.resident_counts
        )
        self.totals = self.field_weights.sum(axis=0) + self.relatives
        self.competition = Competition(graph)
        self.token_features: dict[str, Floats] = {}
        self.text_proportion: Floats = np.zeros(len(graph))
        if model.text_proportion and records.is_text.any():
            features = extract_token_features(graph, parameters, self.field_weights, self.totals)
            self.text_proportion = model.text_proportion * features.pop("has text")
            self.token_features = features

    @cached_property
    def match_weights(self) -> Floats:
        """The mean of the field weights' total and the token model's weight, by text_proportion.

        Near-exact duplicates have no token that the fields missed, so they keep at least the total.
        Relatives share many tokens, so people of one household get at most the total.
        """
        if not self.token_features:
            return self.totals
        features = np.array(list(self.token_features.values())).T
        by_tokens = self.token_model.predict_weights(features) + np.log2(
            self.graph.records.population_size
        )
        difference = self.text_proportion * (by_tokens - self.totals)
        if "full_name" in self.types:
            np.minimum(difference, 0, out=difference, where=self.relatives < -1)
        is_duplicate = self.graph.is_exact_duplicate | mask_near_duplicates(self.token_features)
        return self.totals + np.where(is_duplicate, difference.clip(0), difference)

    @cached_property
    def posterior(self) -> Posterior:
        """The terms of each pair before clustering."""
        text_proportion = self.text_proportion * ~self.graph.is_exact_duplicate
        return self.competition.update(self.match_weights, PRIOR_ITERATIONS, text_proportion)

    @cached_property
    def pair_log_odds(self) -> Floats:
        """The log2 odds before clustering. A match that relatives could explain is for review."""
        log_odds = self.posterior.log_odds
        is_reviewed = (log_odds > MIN_REVIEWED_LOG_ODDS) & (log_odds - self.relatives > 0)
        return np.where(is_reviewed, log_odds.clip(REVIEW_LOG_ODDS), log_odds)

    @cached_property
    def resolution(self) -> Resolution:
        """The clusters."""
        return cluster_records(self.graph, to_probability(self.pair_log_odds), self.score_pooled)

    @property
    def probabilities(self) -> Floats:
        """The final probabilities, which are transitive at 0.5."""
        return self.resolution.probabilities

    @property
    def expected_f_measure(self) -> float:
        """The F-measure over all the pairs that the clusters imply, if the model is right."""
        sample_weight = count_implied_pairs(self.graph, self.resolution.labels)
        return estimate_f_measure(self.probabilities, sample_weight)

    @property
    def log_odds(self) -> Floats:
        """The log2 odds of `probabilities`."""
        final = self.probabilities.clip(1e-15, 1 - 1e-15)
        is_unchanged = self.probabilities == to_probability(self.pair_log_odds)
        return np.where(is_unchanged, self.pair_log_odds, np.log2(final / (1 - final)))

    def list_terms(self) -> list[tuple[str, Floats]]:
        """Return the named terms whose sum is `log_odds`."""
        records, posterior = self.graph.records, self.posterior
        fields = np.argsort(records.column_order)
        terms = [(records.columns[field].name, self.field_weights[field]) for field in fields]
        adjustments = {
            "relatives": self.relatives,
            "tokens": self.match_weights - self.totals,
            "competition": posterior.competition,
            "review": self.pair_log_odds - posterior.log_odds,
            "cluster": self.log_odds - self.pair_log_odds,
        }
        return [("prior", posterior.prior), *terms, *(t for t in adjustments.items() if t[1].any())]

    def score_pooled(self, indices: Ints, groups: Ints, sizes: Ints) -> Floats:
        """Compare two clusters like two records: a field's m / u is the mean over their pairs.

        One record may lack the birth date and another the surname, while their cluster has both.
        Each record of the smaller cluster was one more chance to agree by coincidence.
        """
        pooled = np.empty((len(self.types), len(sizes)), np.float32)
        best_levels = np.zeros(pooled.shape, np.uint8)
        for field, levels in enumerate(self.graph.agreement.levels.take(indices, axis=1)):
            is_present = levels != MISSING
            np.maximum.at(best_levels[field], groups, levels * is_present)
            ratios = np.exp2(self.field_weights[field].take(indices)) * is_present
            counts = np.bincount(groups, is_present)
            pooled[field] = np.log2(
                np.where(counts, np.bincount(groups, ratios) / counts.clip(1), 1)
            )
        residents = np.bincount(groups, self.mixture.resident_counts[indices]) / np.bincount(groups)
        relatives = self.mixture.compute_adjustment(pooled, best_levels, residents)
        gain = (pooled.sum(axis=0) + relatives)[groups] - self.totals[indices]
        log_odds = self.posterior.log_odds[indices] + (1 - self.text_proportion[indices]) * gain
        return to_probability(np.bincount(groups, log_odds) / np.bincount(groups) - np.log2(sizes))


def fit(pairs: ComparisonVectors, *, seed: int = 0) -> UnsupervisedModel:
    """Fit the model to candidate pairs from compareBlocks, without labels."""
    names = tuple(column.name for column in pairs.columns)
    token_parameters = vars(load_token_model())
    if not pairs:
        uniform = np.full((len(names), MISSING), 1 / MISSING)
        redundancy = np.zeros((2, len(names), len(names)))
        return UnsupervisedModel(names, uniform, uniform, redundancy, 0.0, token_parameters)
    ((parameters, text_proportion),) = map_partitions(partial(_fit_sample, seed), pairs, 1)
    arrays = parameters.m, parameters.u, parameters.redundancy
    return UnsupervisedModel(names, *arrays, text_proportion, token_parameters)


def _fit_sample(seed: int, sample: Partition) -> tuple[FieldWeights, float]:
    graph = sample.get_graph()
    parameters, text_proportion = estimate_weights(graph, seed)
    return parameters.reorder(np.argsort(graph.records.column_order).tolist()), text_proportion


def classify_pairs(
    pairs: ComparisonVectors, model: UnsupervisedModel, lower: float, upper: float
) -> Classification:
    """Split the pairs by their probabilities, with a warning if those are doubtful."""
    scores, expected_f = _predict(model, pairs) if pairs else (np.zeros(0), 1)
    notes = warn_of_doubt(scores, expected_f)
    return classify_by_score(
        pairs, scores, upper, lower=lower, model=model, is_probability=True, notes=notes
    )


def _predict(model: UnsupervisedModel, pairs: ComparisonVectors) -> tuple[Floats, float]:
    """Return each pair's probability, and the F-measure that the model expects."""
    model._check_pairs(pairs)
    probabilities = np.empty(len(pairs))
    results = map_partitions(partial(_predict_partition, model), pairs)
    for indices, values, _ in results:
        probabilities[indices] = values
    return probabilities, results[0][2]


def _predict_partition(
    model: UnsupervisedModel, partition: Partition
) -> tuple[Ints, Floats, float]:
    scoring = model._score_partition(partition)
    is_measured = partition.is_sample and _count_uncertain(scoring.probabilities)
    expected_f = scoring.expected_f_measure if is_measured else 1
    if partition.proportion < 1:
        partition.cache.clear()
    return scoring.graph.order, scoring.probabilities, expected_f


def _count_uncertain(probabilities: Floats) -> int:
    return int(np.count_nonzero(abs(probabilities - 0.5) <= 0.3))


def estimate_f_measure(probabilities: Floats, sample_weight: Floats | float = 1) -> float:
    """Return the F-measure at a threshold of 0.5 that the probabilities themselves predict."""
    links, matches = (probabilities >= 0.5) * sample_weight, probabilities * sample_weight
    return float((2 * (links * probabilities).sum() + 1e-9) / (links.sum() + matches.sum() + 1e-9))


def warn_of_doubt(probabilities: Floats, expected_f: float) -> list[str]:
    """Return a warning if the model does not separate matches from non-matches."""
    uncertain = _count_uncertain(probabilities)
    if uncertain < MIN_UNCERTAIN_PAIRS or expected_f >= MIN_EXPECTED_F:
        return []
    return [
        f"These links are doubtful: the fields do not separate matches from non-matches. "
        f"{uncertain:,} pairs have a probability from 0.2 to 0.8, and the model expects an "
        f"F-measure of about {expected_f:.2f}. Label about 100 pairs with `linklab label FILE... "
        "--labels labels.csv`, then run again with --labels labels.csv."
    ]
