"""Correlated non-matches: different people who share a home, a birth date or a name.

Non-matches are a mixture of random pairs and of the kinds below. Evidence that one of those
kinds would give just as well is thereby no evidence for a match. An organisation at the same
address as another is treated like a member of its household.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from linklab.core.arrays import Floats, Ints, count_unique, pack_pairs, unpack_pairs
from linklab.core.schema import PLACE_TYPES, Field
from linklab.indexing.stacked import StackedRecords
from linklab.models.unsupervised.graph import OTHER_NAME, CandidateGraph

# For each kind: the semantic types that it shares, the types of which it needs one to exist,
# and the number of such people that a record is assumed to have.
HOME = {*PLACE_TYPES, "surname"}
NAME = {"given_name", "full_name", "gender", "email"}
KINDS = (
    (HOME, HOME, 0.3),
    (HOME | {"email"}, {"email"}, 0.015),  # a partner
    (HOME | {"birth_date", "age", "gender", "email"}, {"birth_date"}, 0.008),  # a twin
    (HOME | NAME, {"given_name", "full_name"}, 0.005),  # a parent or child of the same name
    (NAME | {"surname"}, {"given_name"}, 0.05),  # a namesake
)
INSTITUTION = {*PLACE_TYPES, "birth_date", "age", "email"}  # its residents are counted
MIN_SHARED_WEIGHTS = {"surname": -2, "email": -1, "gender": -1}  # relatives often differ on these
# To link two people is the worse error. So another given name counts for up to 6 more bits against
# a match, unless its weight shows that matches often have one.
MAX_OTHER_NAME_PENALTY, COMMON_NAME_CHANGE_WEIGHT = 6, -3
MIN_DEPENDENCE = 0.4
LN_2 = np.float32(np.log(2))  # in float32, exp and log are vectorized, and exp2 and log2 are not


class Relatives:
    """The mixture for the records of one graph."""

    def __init__(self, graph: CandidateGraph, redundancy: Floats) -> None:
        self.types = _infer_types(graph.records.fields, redundancy)
        self.record_count = graph.records.population_size
        groups, sizes = _find_institutions(graph.records, self.types)
        self.resident_counts = sizes[graph.first] * (groups[graph.first] == groups[graph.second])

    def compute_adjustment(self, weights: Floats, levels: Ints, resident_counts: Floats) -> Floats:
        """Return what to add to each total weight: -log2(1 + sum of count / N * 2 ** shared)."""
        types, ratio = self.types, np.zeros(weights.shape[1], np.float32)
        if {"given_name", "full_name", "address", "phone"}.isdisjoint(types):
            return ratio
        floored = [
            np.maximum(row, MIN_SHARED_WEIGHTS[each]) if each in MIN_SHARED_WEIGHTS else row
            for row, each in zip(weights, types, strict=True)
        ]
        is_given_name = np.isin(types, ["given_name", "full_name"])
        other_name = (weights[is_given_name] * (levels[is_given_name] == OTHER_NAME)).sum(axis=0)
        penalty = (3 * (COMMON_NAME_CHANGE_WEIGHT - other_name)).clip(0, MAX_OTHER_NAME_PENALTY)
        for shared_types, required_types, count in *KINDS, (INSTITUTION, HOME, resident_counts):
            if not required_types.isdisjoint(types) and not shared_types.issuperset(types):
                shared = penalty * ("given_name" not in shared_types)
                for row in compress(floored, map(shared_types.__contains__, types)):
                    shared += row
                ratio += count / self.record_count * np.exp(shared.clip(-99, 120) * LN_2)
        return np.log(1 + ratio) / -LN_2


def _infer_types(fields: Sequence[Field], redundancy: Floats) -> list[str]:
    """Return the semantic types. Beside a given name, dependence identifies an untyped field.

    One that the birth date implies is an age. Any other dependent one is part of the address.
    """
    types = [field.semantic_type for field in fields]
    if {"given_name", "full_name"}.isdisjoint(types):
        return types
    result = []
    for own, dependence in zip(types, np.maximum(redundancy, redundancy.T), strict=True):
        related = set(np.compress(dependence >= MIN_DEPENDENCE, types))
        is_place = not related.isdisjoint({"", *PLACE_TYPES})
        result.append(own or ("age" if "birth_date" in related else "locality" * is_place))
    return result


def _find_institutions(records: StackedRecords, types: list[str]) -> tuple[Ints, Floats]:
    """Group the records by address and birth date, which may be a default.

    Return each record's group, and by how much the effective number of surnames there exceeds 3.
    """
    places = [n for n, each in enumerate(types) if each in PLACE_TYPES - {"phone"}][-1:]
    names = [n for n, each in enumerate(types) if each in ("surname", "full_name")][-1:]
    key = places + [n for n, each in enumerate(types) if each == "birth_date"][-1:]
    if not places or not names or (len(key) == 1 and types[key[0]] != "address"):
        return np.arange(len(records)), np.zeros(len(records), np.float32)
    codes = records.codes
    groups = np.unique(pack_pairs(codes[key[0]], codes[key[-1]]), return_inverse=True)[1]
    cells, counts = count_unique(pack_pairs(groups, codes[names[0]]))
    effective = np.bincount(groups) ** 2 / np.bincount(unpack_pairs(cells)[0], counts**2)
    return groups, ((effective[groups] - 3).clip(0) * codes[key].all(axis=0)).astype(np.float32)
