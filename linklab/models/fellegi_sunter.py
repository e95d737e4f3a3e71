"""Fit the Fellegi-Sunter model: m and u for each level of agreement, and the proportion of matches.

With the records at hand the model is of all their pairs, of which the candidates are the only
ones that may match. So u comes from random pairs, and blocking does not distort it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints
from linklab.core.pairs import ComparisonVectors
from linklab.core.types import Pairs
from linklab.errors import UserError
from linklab.models import sampling
from linklab.models.base import Model
from linklab.models.evidence import (
    CLOSE,
    FULL,
    LEVEL_NAMES,
    MISSING,
    SAME,
    Evidence,
    FeatureExtractor,
    normalize_rows,
    to_probability,
)

MAX_ITERATIONS = 200
EM_TOLERANCE = 0.002  # EM stops once no pair's probability moves by more
RANDOM_PAIRS = 5_000, 15_000  # as many as there are candidates, within these bounds
TRAINING_PAIRS = 10_000  # of those that look like matches, and as many others
MATCH_PSEUDO_COUNT = 20  # pseudo-counts, mostly agreeing, which keep every weight finite
NON_MATCH_PSEUDO_COUNTS = [5, 3, 5, 4, 2, 0.6, 0.3, 0.3, 0.3, 0.3, 0.3]  # at each level


class Level(NamedTuple):
    """One level of agreement on one attribute."""

    attribute: str
    level: str
    m: float  # its probability among matches
    u: float  # and among non-matches
    weight: float  # log2(m / u). The same value weighs more than this if rare, less if common


@dataclass(frozen=True, eq=False)
class FellegiSunterModel(Model):
    """m and u have a row for each attribute and a column for each level."""

    kind, unit = "fellegi-sunter", "bits"
    m: Floats
    u: Floats
    seen: Bools  # the levels that occurred in fitting
    matches: float  # the expected number among the pairs that it was fitted to
    prior: float  # the log2 odds of a match, before any evidence
    notes: tuple[str, ...] = ()
    # Not a parameter, and never saved: probabilisticClassify reports its pairs' weights here.
    match_weights: Floats = field(default_factory=lambda: np.zeros(0), repr=False)

    def __post_init__(self) -> None:
        shape = len(self.similarity_names), MISSING
        if not all(each.shape == shape and (each > 0).all() for each in (self.m, self.u)):
            raise UserError(f"m and u must be positive, with shape {shape}.")

    def weigh_pairs(self, pairs: ComparisonVectors) -> Floats:
        """Return the match weight of each pair, in bits, without the prior."""
        chunks = FeatureExtractor(pairs).iter_chunks()
        weights = [chunk.weigh(self.m, self.u).sum(axis=0) for chunk in chunks]
        return np.concatenate([np.zeros(0, np.float32), *weights])

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        return to_probability(self.prior + self.weigh_pairs(pairs))

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        evidence = FeatureExtractor(pairs).extract_candidates(np.array([index]))
        weights = evidence.weigh(self.m, self.u)[:, 0].tolist()
        return [("prior", self.prior), *zip(self.similarity_names, weights, strict=True)]

    def levels(self) -> list[Level]:
        """List m, u and the weight of each level that occurs."""
        return [
            Level(self.similarity_names[attr], LEVEL_NAMES[level], m, u, float(np.log2(m / u)))
            for attr, level in np.argwhere(self.seen)
            for m, u in [(self.m.item(attr, level), self.u.item(attr, level))]
        ]

    def describe(self) -> Iterator[str]:
        """Yield a few lines about the model, for the terminal."""
        yield f"expects {self.matches:,.0f} matches: a prior of {self.prior:.1f} bits"


class Trainer:
    """The state of fitting: the pairs, and the parameters so far."""

    def __init__(self, pairs: ComparisonVectors, seed: int) -> None:
        self.extractor, self.random = FeatureExtractor(pairs), np.random.default_rng(seed)
        self.notes: list[str] = []
        self.matches = 0.0  # how many are expected
        self.seen = np.zeros((len(self.extractor.names), MISSING), bool)
        self.u = self.m = normalize_rows(np.ones(self.seen.shape))

    @property
    def prior(self) -> float:
        """The log2 odds of a match, before any evidence."""
        others = self.extractor.all_pairs - self.matches
        return float(np.log2((self.matches + 0.01) / (max(others, 0) + 0.5)))

    def initialize(self) -> Evidence:
        """Set u from random pairs, or else from the candidates, and guess m. Return those pairs."""
        pairs = self.extractor.pairs
        if pairs.columns:
            rows = sampling.sample_random_pairs(
                pairs, np.clip(len(pairs), *RANDOM_PAIRS), self.random
            )
            evidence = self.extractor.extract_rows(*rows)
        else:
            evidence = self.extractor.extract_candidates(slice(None))
        # In a small file the same pairs are drawn again and again, and many are matches.
        sample_weight = min(self.extractor.all_pairs / evidence.levels.shape[1], 1)
        self.learn_u(np.zeros(self.seen.shape))
        self.learn_u(
            evidence.count_levels(np.where(evidence.mask_agreeing(self.u), 0.0, sample_weight))
        )
        self.learn_m(np.zeros(self.seen.shape))
        return evidence

    def learn_u(self, counts: Floats) -> None:
        """Set u from the non-matches at each level, plus pseudo-counts."""
        self.u = normalize_rows(counts + NON_MATCH_PSEUDO_COUNTS)
        self.seen |= counts > 0

    def learn_m(self, counts: Floats) -> None:
        """Set m from the matches at each level, plus pseudo-counts."""
        prior_m = 0.15 * self.u  # some values are simply wrong
        prior_m[:, CLOSE:FULL] += 0.05
        prior_m[:, SAME if self.extractor.columns else FULL] += 0.7
        self.m = normalize_rows(counts + MATCH_PSEUDO_COUNT * prior_m)
        self.seen |= counts > 0

    def learn_matches(self, evidence: Evidence, responsibilities: Floats, typical: Bools) -> Floats:
        """Set m and the number of matches, from how much of a match each pair is. Return that.

        Matches mostly agree. So untypical pairs together count for no more than the typical
        ones: else, where there are few matches, EM would call namesakes or neighbours matches.
        """
        scale = np.minimum(
            responsibilities[typical].sum() / (responsibilities[~typical].sum() + 1e-9), 1
        )
        responsibilities = np.where(typical, responsibilities, scale * responsibilities)
        self.learn_m(evidence.count_levels(responsibilities))
        self.matches = float(responsibilities.sum())
        return responsibilities

    def sample_candidates(self) -> tuple[Ints, Floats]:
        """Return the indices of the candidates for EM, and their sample weights."""
        likely = np.concatenate(
            [chunk.mask_agreeing(self.u) for chunk in self.extractor.iter_chunks()]
        )
        return sampling.subsample_strata(likely, TRAINING_PAIRS, self.random)

    def initialize_probabilities(self, evidence: Evidence, typical: Floats) -> Floats:
        """Return initial probabilities, taking typical pairs with high weights for matches."""
        weights = self.weigh(evidence)
        self.matches = float(typical @ (weights > np.log2(self.extractor.all_pairs) / 2))
        return to_probability(self.prior + weights)

    def iterate(self, max_iterations: int) -> Iterator[int]:
        """Count the iterations of EM, and add a warning if it reaches the limit."""
        yield from range(max_iterations)
        self.notes.append(
            f"EM had not converged after {max_iterations} iterations, so its weights are rough."
        )

    def weigh(self, evidence: Evidence) -> Floats:
        """Return the match weight of each pair."""
        return evidence.weigh(self.m, self.u).sum(axis=0)

    def get_model(self) -> FellegiSunterModel:
        """Return the current parameters."""
        parameters = self.m, self.u, self.seen, float(self.matches), self.prior
        return FellegiSunterModel(tuple(self.extractor.names), *parameters, tuple(self.notes))


def fit(
    pairs: ComparisonVectors,
    true_match_set: Pairs | None = None,
    non_match_set: Pairs | None = None,
    max_iterations: int = MAX_ITERATIONS,
    seed: int = 0,
) -> FellegiSunterModel:
    """Fit to the labels if there are any, and otherwise by EM."""
    trainer = Trainer(pairs, seed)
    if len(pairs):
        trainer.initialize()
        if true_match_set is None and non_match_set is None:
            _fit_by_em(trainer, max_iterations)
        else:
            _fit_to_labels(trainer, true_match_set or set(), non_match_set, max_iterations)
    return trainer.get_model()


def _fit_by_em(trainer: Trainer, max_iterations: int) -> None:
    """Alternate: m and u from the probabilities, and the probabilities from m and u."""
    indices, sample_weight = trainer.sample_candidates()
    evidence = trainer.extractor.extract_candidates(indices)
    typical = evidence.mask_agreeing(trainer.u)
    probabilities = typical.astype(float)
    if trainer.extractor.columns:
        probabilities = trainer.initialize_probabilities(evidence, typical * sample_weight)
    for _ in trainer.iterate(max_iterations):
        trainer.learn_matches(evidence, probabilities * sample_weight, typical)
        if not trainer.extractor.columns:
            trainer.learn_u(evidence.count_levels((1 - probabilities) * sample_weight))
        before, probabilities = (
            probabilities,
            to_probability(trainer.prior + trainer.weigh(evidence)),
        )
        if abs(probabilities - before).max() < EM_TOLERANCE:
            break


def _fit_to_labels(
    trainer: Trainer, matches: Pairs, non_matches: Pairs | None, max_iterations: int
) -> None:
    """Count m and u. If some pairs have no label, EM finds how many of them match."""
    extractor, pairs = trainer.extractor, trainer.extractor.pairs
    is_match = pairs.mask_pairs(matches)
    is_non_match = ~is_match if non_matches is None else pairs.mask_pairs(non_matches) & ~is_match
    if not is_match.any() or not (is_non_match.any() or extractor.columns):
        raise UserError(
            f"The labels give {is_match.sum():,} matches and {is_non_match.sum():,} non-matches "
            "among the candidate pairs. Label some of each, or give no labels."
        )
    if not extractor.columns:
        trainer.learn_u(extractor.extract_candidates(np.flatnonzero(is_non_match)).count_levels())
    trainer.learn_m(extractor.extract_candidates(np.flatnonzero(is_match)).count_levels())
    trainer.matches = known = float(is_match.sum())
    unknown = trainer.get_model().weigh_pairs(pairs)[~is_match & ~is_non_match]
    for _ in trainer.iterate(max_iterations):
        before, trainer.matches = (
            trainer.matches,
            known + float(to_probability(trainer.prior + unknown).sum()),
        )
        if abs(trainer.matches - before) < EM_TOLERANCE * before:
            break
