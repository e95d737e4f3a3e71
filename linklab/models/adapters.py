"""Weights, rule lists and scikit-learn estimators, each as a Model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from linklab import rules
from linklab.core.arrays import Floats
from linklab.core.classification import check_weights
from linklab.core.pairs import ComparisonVectors
from linklab.errors import UserError
from linklab.execution.workers import count_workers
from linklab.models.base import Model
from linklab.models.supervised import predict_probabilities


@dataclass(frozen=True, eq=False)
class WeightedMeanModel(Model):
    """sum(weight * similarity) / sum(weight)"""

    kind = "weighted-mean"
    weights: Floats

    def __post_init__(self) -> None:
        check_weights(self.weights, len(self.similarity_names))

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        return pairs.matrix @ self.weights / self.weights.sum()

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        terms = pairs.matrix[index] * self.weights / self.weights.sum()
        return list(zip(self.similarity_names, terms.tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class RuleModel(Model):
    """The first rule that fires gives 1 for a match, 0.5 for a potential match, or 0."""

    kind = "rules"
    rule_list: tuple[rules.Rule, ...]

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        columns = rules.named_columns(pairs, None if pairs.columns else self.similarity_names)
        return rules.score_outcomes(self.rule_list, rules.first_to_fire(self.rule_list, columns))

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        names = rules.similarity_names(pairs, None if pairs.columns else self.similarity_names)
        similarities = dict(zip(names, pairs.matrix[index].tolist(), strict=True))
        fired = [rule for rule in self.rule_list if rule.fires(similarities)]
        return [(repr(rule), rules.SCORES[rule.outcome]) for rule in fired[:1]]

    def check_names(self, names: Sequence[str]) -> None:
        """Accept any order: rules find their similarities by name."""


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    """A fitted scikit-learn classifier."""

    kind = "scikit-learn"
    estimator: Any

    def predict_proba(self, pairs: ComparisonVectors) -> Floats:
        return predict_probabilities(self.estimator, pairs.matrix, count_workers(None))

    def explain(self, pairs: ComparisonVectors, index: int) -> list[tuple[str, float]]:
        score = predict_probabilities(self.estimator, pairs.matrix[index][None]).item()
        return [(type(self.estimator).__name__, score)]


def as_model(model: Any, names: Sequence[str]) -> Model:
    """Return any Classification's `.model` as a Model. `names` applies if it has none."""
    if isinstance(model, Model):
        return model
    names = tuple(getattr(model, "similarity_names_", names))
    if isinstance(model, np.ndarray):
        return WeightedMeanModel(names, model)
    if rules.is_rule_list(model):
        return RuleModel(names, tuple(model))
    if not hasattr(model, "classes_") or not set(model.classes_) <= {0, 1}:
        raise UserError(
            "model must be weights, a rule list or a classifier fitted to labels 0 and 1, "
            "such as supervisedMLClassify(...).model."
        )
    if (width := getattr(model, "n_features_in_", len(names))) != len(names):
        names = tuple(f"similarity {index}" for index in range(width))
    return EstimatorModel(names, model)


def apply_model(pairs: ComparisonVectors, model: Any) -> Floats:
    """Score pairs by a model that was fitted elsewhere, if it suits their similarities."""
    if not pairs:
        return np.zeros(0)
    names = rules.similarity_names(pairs)
    model = as_model(model, names)
    model.check_names(names)
    return model.predict_proba(pairs)
