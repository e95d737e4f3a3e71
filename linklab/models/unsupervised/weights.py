"""Fellegi-Sunter match weights, with term frequencies and with dependence between fields."""

from dataclasses import dataclass

import numpy as np

from linklab.core.arrays import Floats
from linklab.models.unsupervised.graph import EQUAL, MISSING, Agreement

NAME_TYPES = ["given_name", "middle_name", "surname", "full_name"]


@dataclass(frozen=True, eq=False)
class FieldWeights:
    """The parameters of the fields. Fields are in the order of StackedRecords.

    m, u         [field, level]: the level's probability among matches, and among non-matches
    redundancy   [0, f, g]: the proportion of g's agreement weight that agreement on f implies;
                 [1, f, g]: the same for disagreement
    """

    m: Floats
    u: Floats
    redundancy: Floats

    def reorder(self, order: list[int]) -> FieldWeights:
        """Return the parameters with field order[n] as field n."""
        return FieldWeights(self.m[order], self.u[order], self.redundancy[:, order][:, :, order])

    @property
    def information(self) -> Floats:
        """The mean weight of each field among matches: the divergence of m from u."""
        return (self.m * np.log2(self.m / self.u)).sum(axis=1).clip(0.01)

    def compute_independent(self, agreement: Agreement) -> Floats:
        """Return log2(m / u) for each field and pair, and 0 where a value is missing.

        For equal values, u is the value's term frequency. Similar values weigh no more than
        the rarity of the more common one.
        """
        by_level, beyond_rarity = np.zeros((2, len(self.m), MISSING + 1), np.float32)
        by_level[:, :MISSING] = np.log2(self.m / self.u)
        by_level[:, EQUAL], beyond_rarity[:, EQUAL] = np.inf, np.log2(self.m[:, EQUAL])
        beyond_rarity[:, MISSING] = np.inf
        weights = np.empty(agreement.rarity.shape, np.float32)
        for field, (levels, rarity) in enumerate(zip(*agreement, strict=True)):
            levels = levels.astype(np.intp)
            maximum = rarity + beyond_rarity[field].take(levels)
            np.minimum(by_level[field].take(levels), maximum, out=weights[field])
        return weights

    def compute_weights(self, agreement: Agreement, types: list[str]) -> Floats:
        """Return the weights, each less the part that another field has already given.

        Email addresses are made of names, so the names explain why two different ones are similar.
        """
        weights = self.compute_independent(agreement)
        result = weights.copy()
        for sign, redundancy in zip((1, -1), self.redundancy.astype(np.float32), strict=True):
            is_used = redundancy.any(axis=0) | redundancy.any(axis=1)
            signed = {n: np.maximum(sign * weights[n], 0) for n in np.flatnonzero(is_used)}
            for field in np.flatnonzero(redundancy.any(axis=0)):
                discount = np.zeros(weights.shape[1], np.float32)
                for other in np.flatnonzero(redundancy[:, field]):
                    implied = np.minimum(redundancy[other, field] * signed[field], signed[other])
                    np.maximum(discount, implied, out=discount)
                result[field] -= sign * discount
        names = result[np.isin(types, NAME_TYPES)].clip(0).sum(axis=0) if "email" in types else 0
        for field in np.flatnonzero(np.equal(types, "email")):
            result[field] -= np.minimum(result[field].clip(0), names) * (
                agreement.levels[field] != EQUAL
            )
        return result
