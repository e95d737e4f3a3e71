"""What a result's score is, and how one pair's similarities produce it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from linklab import rules
from linklab.core.arrays import Floats, is_at_least
from linklab.pipeline import LinkageResult

MINIMUM, PROBABILITY = "minimum similarity", "match probability"


class Breakdown(NamedTuple):
    """The terms of one score."""

    contributions: Sequence[float | None] = ()  # of each similarity
    other_contributions: tuple[tuple[str, float], ...] = ()  # such as a prior
    unit: str = ""  # "adds" to the score, or "match weight" in log2 odds
    reason: str = ""


class Scoring:
    """Each candidate's score, with its name and, where they apply, its weights and threshold."""

    def __init__(self, result: LinkageResult) -> None:
        self.result, self.pairs, self.model = result, result.sim_vec_dict, result.decision.model
        self.attribute_names = rules.distinct_names(column.name for column in self.pairs.columns)
        self.scores, self.threshold = result.scores.array, result.decision.threshold
        self.is_match = self.pairs.mask_pairs(result.matches)
        self.is_cross_fitted = bool(getattr(result.decision, "models", None))
        self.has_match_weights = getattr(self.model, "unit", None) == "bits"
        self.weights: Floats | None = None  # their sum is 1
        self.warning = ""
        self.name = self._identify_score()

    def _identify_score(self) -> str:
        """Name the score. A formula is claimed only if it reproduces the classifier's result."""
        decision, matrix, method = (
            self.result.decision,
            self.pairs.matrix,
            self.result.settings.classifier,
        )
        if decision.is_probability or method not in ("exact", "threshold", "min", "weighted"):
            return PROBABILITY if decision.is_probability else "score"
        weights = self.model if isinstance(self.model, np.ndarray) else np.ones(matrix.shape[1])
        weights = weights / weights.sum()
        name = "weighted mean similarity" if np.ptp(weights) else "mean similarity"
        name, scores = (
            (MINIMUM, matrix.min(axis=1)) if method == "min" else (name, matrix @ weights)
        )
        if self.threshold is None or not np.allclose(scores, self.scores, 0, 1e-9):
            return "score"
        if np.array_equal(is_at_least(scores, self.threshold), self.is_match):
            self.weights = None if method == "min" else weights
            return name
        self.threshold = None
        self.warning = f"The classifier gives no scores, and does not follow the {name} shown."
        return "score"

    @cached_property
    def levels(self) -> list[dict[str, Any]]:
        """The attribute, level, m, u and weight of each agreement level, if the model has them."""
        return [level._asdict() for level in getattr(self.model, "levels", list)()]

    def compute_score(self, similarities: Floats) -> float | None:
        """Return the score of a pair that is not a candidate, where a formula gives it."""
        if self.weights is not None:
            return float(similarities @ self.weights)
        return float(similarities.min()) if self.name == MINIMUM else None

    def get_model(self, index: int) -> Any:
        """Return the model that scored a pair: with folds, one fitted without its label."""
        decision: Any = self.result.decision
        return decision.models[decision.scored_by[index]] if self.is_cross_fitted else self.model

    def list_rules(self) -> list[rules.Rule] | None:
        """Return the model as rules, if it is a tree or a list of rules."""
        sample = self.pairs.matrix[:: len(self.pairs) // 200_000 + 1]
        return rules.model_rules(self.model, self.attribute_names, sample, self.threshold)

    def predict_members(self, index: int) -> Floats | None:
        """Return the probability that each tree of an ensemble gives a pair."""
        if not hasattr(model := self.get_model(index), "member_probabilities"):
            return None
        return model.member_probabilities(self.pairs.matrix[index : index + 1])[0]

    def break_down(self, similarities: Floats, index: int) -> Breakdown:
        """Return the terms of a pair's score. `index` is -1 for a pair that is not a candidate."""
        if self.weights is not None:
            return Breakdown((similarities * self.weights).tolist(), unit="adds")
        if self.name == MINIMUM:
            name = self.attribute_names[similarities.argmin()]
            return Breakdown(reason=f"The minimum similarity is that of {name}.")
        if index < 0:
            return Breakdown()
        model = self.get_model(index)
        if (members := self.predict_members(index)) is not None:
            return Breakdown(
                reason=f"{np.count_nonzero(members >= 0.5)} of {len(members)} trees call it a "
                f"match. Their probabilities run from {members.min():.2f} to {members.max():.2f}, "
                f"with mean {members.mean():.2f}."
            )
        if self.has_match_weights:
            terms = model.explain(self.pairs, index)
            total, by_name = sum(term for _, term in terms), dict(terms)
            reason = f"The match weights add up to {total:+.2f}, the log2 odds of a match."
            weights = [by_name.pop(name, None) for name in self.attribute_names]
            return Breakdown(weights, tuple(by_name.items()), "match weight", reason)
        return Breakdown(reason=self._describe_deciding_rule(model, similarities))

    def _describe_deciding_rule(self, model: Any, similarities: Floats) -> str:
        names = self.attribute_names
        if (
            rule_list := rules.model_rules(model, names, similarities[None], self.threshold)
        ) is None:
            return self.warning
        by_name = dict(zip(names, similarities.tolist(), strict=True))
        for rule in rule_list:
            if rule.fires(by_name):
                prefix = "The first rule to fire" if rules.is_rule_list(model) else "Its tree path"
                return f"{prefix}: {rule}"
        return "No rule fires."
