"""From match weights to probabilities: the prior, and competition among a record's candidates.

A record with k partners in a source has the prior weight first * further ** (k - 1), or 1 for
k = 0. Both rates are estimated for each pair of sources. Where duplicates are common, both are 1
and pairs are independent. Where a source has none, `further` is near 0, and matching is nearly
one-to-one. The marginals come from belief propagation.
"""

import copy
from typing import NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints
from linklab.models.unsupervised.graph import CandidateGraph, number_slots

MIN_LOG_ODDS = -16  # below this, no lack of competitors would make a pair a match
MAX_LOG_ODDS = 30  # larger odds would swamp the others in a sum
MIN_MATCHES = 0.05  # expected between two sources where none is found
INITIAL_OVERLAP = 0.2  # matches for each record
INITIAL_FURTHER_RATE = 0.03  # between different sources
SHRINKAGE, MAX_SHIFT = 0.4, 3  # see Competition._get_prior
WARM_UP_ITERATIONS = 2  # of message passing, before the first estimate of the rates


class Posterior(NamedTuple):
    """Terms in bits, for each pair. With the match weight, they add up to the log2 odds."""

    prior: Floats
    competition: Floats
    log_odds: Floats

    @property
    def probabilities(self) -> Floats:
        """The probability that each pair is a match."""
        return to_probability(self.log_odds)


class EarlierCounts(NamedTuple):
    """For each pair of sources, what the matches that an update does not score again add."""

    matches: Floats
    matched_slots: Floats
    single_slots: Floats
    partners: Floats


def _count_earlier_matches(graph: CandidateGraph) -> Floats:
    records, ends = graph.population.records, graph.population.earlier_matches
    cell_count = len(records.source_sizes) ** 2
    if ends is None:
        return np.zeros((len(EarlierCounts._fields), cell_count))
    slots, cells = number_slots(records, np.sort(ends, axis=0))
    partners = np.bincount(slots.ravel())
    by_slot = (np.bincount(cells, each, cell_count) for each in (None, partners == 1, partners))
    return np.array([np.bincount(cells[slots[0]], minlength=cell_count), *by_slot], float)


def to_probability(log_odds: Floats) -> Floats:
    """Turn log2 odds into a probability."""
    return 1 / (1 + np.exp2(-np.clip(log_odds, -60, 60), dtype=float))


class Competition:
    """The state of EM for the prior and the rates. Each call of `update` continues from it."""

    def __init__(self, graph: CandidateGraph) -> None:
        self.slots, self.slot_cells = graph.slots
        self.pair_cells = self.slot_cells[self.slots[0]]
        self.sides = [slice(0, 1), slice(1, 2)] if graph.records.split else [slice(0, 2)]
        sizes = graph.records.source_sizes.astype(float)
        pair_counts = np.outer(sizes, sizes) - np.diag(sizes * (sizes + 1) / 2)
        self.cell_records = np.repeat(sizes, len(sizes)).clip(1) * graph.proportion
        self.cell_pairs = pair_counts.ravel().clip(1) * graph.proportion
        self.min_matches = MIN_MATCHES * graph.proportion
        self.earlier = EarlierCounts(*_count_earlier_matches(graph) * graph.proportion)
        initial_prior = INITIAL_OVERLAP * sizes.sum() / max(graph.records.pair_count, 1)
        self.initial_prior = np.log2(min(initial_prior, 1))
        self.prior = np.full(len(sizes) ** 2, self.initial_prior)
        self.first_rate = np.ones(len(sizes) ** 2)
        self.further_rate = np.full(
            len(sizes) ** 2, INITIAL_FURTHER_RATE if len(sizes) > 1 else 1.0
        )
        self.messages = np.ones(self.slots.shape)  # the factor on a pair's odds from each record
        self.size_adjustment = 0.0
        self.is_warm = False

    def update(
        self, weights: Floats, iterations: int, text_proportion: Floats | float = 0
    ) -> Posterior:
        """Return the posterior for these match weights."""
        for _ in range(iterations):
            prior = self._get_prior(text_proportion)
            competition = self._pass_messages(prior + weights, not self.is_warm, True)
            self.is_warm = True
            posterior = Posterior(prior, competition, prior + weights + competition)
            self._estimate_prior(posterior.probabilities)
        return posterior

    def recompute(self, log_odds: Floats) -> Floats:
        """Return the competition term for other log odds, at the current rates."""
        state = copy.copy(self)
        state.messages = self.messages.copy()
        return state._pass_messages(log_odds, True, False)

    def compute_known_offset(
        self, weights: Floats, is_match: Bools, text_proportion: Floats
    ) -> Floats:
        """Return prior plus competition at the true rates, for training the token model."""
        self._estimate_prior(is_match.astype(float))
        partners = np.bincount(self.slots[:, is_match].ravel(), minlength=len(self.slot_cells))
        self._estimate_rates(partners > 0, partners == 1, partners, slice(None))
        prior = self._get_prior(text_proportion)
        return prior + self._pass_messages(prior + weights, True, False)

    def _get_prior(self, text_proportion: Floats | float) -> Floats:
        """Return each pair's prior, with two corrections as far as its weight comes from tokens.

        Term frequencies allow for the values that a large entity repeats and tokens do not, so
        the prior is divided by the mean number of partners. And EM would amplify any bias of the
        token model on unfamiliar text, so the prior is shrunk towards its initial value.
        """
        difference = self.initial_prior - (self.prior - self.size_adjustment)
        shift = (SHRINKAGE * difference).clip(-MAX_SHIFT, MAX_SHIFT) - self.size_adjustment
        prior = self.prior.take(self.pair_cells)
        return (
            prior + shift.take(self.pair_cells) * text_proportion
            if np.any(text_proportion)
            else prior
        )

    def _estimate_prior(self, probabilities: Floats) -> None:
        """Leave one match out, so that a lone pair cannot support itself."""
        matches = (
            np.bincount(self.pair_cells, probabilities, len(self.prior)) + self.earlier.matches
        )
        self.prior = np.log2((matches - 1).clip(self.min_matches) / self.cell_pairs)
        partners = np.add(
            *(np.bincount(s, probabilities, len(self.slot_cells)) for s in self.slots)
        )
        self.size_adjustment = np.log2((partners.sum() + 1) / (partners.clip(max=1).sum() + 1))

    def _pass_messages(self, log_odds: Floats, warm_up: bool, estimate_rates: bool) -> Floats:
        active = np.flatnonzero(log_odds > MIN_LOG_ODDS)
        odds = np.exp2(np.minimum(log_odds.take(active), MAX_LOG_ODDS), dtype=float)
        all_slots, messages = self.slots.take(active, axis=1), self.messages.take(active, axis=1)
        for remaining in reversed(range(1 + WARM_UP_ITERATIONS * warm_up)):
            for side in self.sides:
                slots, incoming = all_slots[side], odds * messages[::-1][side]
                outgoing, totals = self._send_messages(slots, incoming)
                if estimate_rates and not remaining:
                    self._count_partners(slots, incoming, outgoing, totals, side)
                # Simultaneous updates oscillate unless they are damped.
                messages[side] = outgoing if len(slots) == 1 else np.sqrt(outgoing * messages)
        for row, active_row in zip(self.messages, messages, strict=True):
            row[active] = active_row
        competition = np.zeros(len(log_odds))
        competition[active] = np.log2(messages[0] * messages[1])
        return competition

    def _send_messages(self, slots: Ints, incoming: Floats) -> tuple[Floats, Floats]:
        """Return each slot's factor on each of its pairs, and the log of its product."""
        has_one_cell = len(self.prior) == 1 or len(slots) == 1
        cells = self.slot_cells[slots[:, :1] if has_one_cell else slots]
        first, further = self.first_rate[cells], self.further_rate[cells]
        factors = 1 + further * incoming
        totals = np.bincount(slots.ravel(), np.log(factors).ravel(), len(self.slot_cells))
        others = np.exp(np.minimum(totals, 200)).take(slots) / factors
        others = first / further * np.maximum(others - 1, 0)
        return further + (first - further) / (1 + others), totals

    def _count_partners(
        self, slots: Ints, incoming: Floats, outgoing: Floats, totals: Floats, side: slice
    ) -> None:
        """Estimate the rates from the expected numbers of partners of these slots."""
        first, further = self.first_rate[self.slot_cells], self.further_rate[self.slot_cells]
        partition = 1 + first / further * np.expm1(totals.clip(max=200))
        one = first * np.bincount(slots.ravel(), incoming.ravel(), len(totals)) / partition
        pair_odds = (incoming * outgoing).ravel()
        partners = np.bincount(slots.ravel(), pair_odds / (1 + pair_odds), len(totals))
        cells = slice(None) if len(slots) == 2 else 1 + side.start
        self._estimate_rates(1 - 1 / partition, one.clip(max=1), partners, cells)

    def _estimate_rates(
        self,
        has_any: Floats | Bools,
        has_one: Floats | Bools,
        partners: np.ndarray,
        cells: slice | int,
    ) -> None:
        """Compare the numbers of partners of the slots with a Poisson distribution of that mean."""
        records = self.cell_records
        matched, single, total = (
            np.bincount(self.slot_cells, each, len(records)) + earlier
            for each, earlier in zip((has_any, has_one, partners), self.earlier[1:], strict=True)
        )
        mean = (total + 1) / records
        first = (single + 1) / (records - matched + 1 + records / 100) / mean
        further = ((total - matched).clip(0) + 0.5) / (matched + 1) / mean
        self.first_rate[cells] = first.clip(min=1)[cells]
        self.further_rate[cells] = further.clip(max=1)[cells]
