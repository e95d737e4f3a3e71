"""Turn token evidence into a match weight, by a small network that was fitted to other data.

Its features mean the same in any data set. It gives only a likelihood ratio: the prior and the
numbers of partners come from the files at hand. benchmarks/auto_train.py fits it.
"""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linklab.core.arrays import Bools, Floats, compute_quantile
from linklab.models.unsupervised.graph import CandidateGraph
from linklab.models.unsupervised.tokens import TokenIndex, TokenOverlap, compute_field_importance
from linklab.models.unsupervised.weights import FieldWeights

PARAMETER_FILE = Path(__file__).with_name("token_model.json")
MAX_TEXT_FIELDS = 6  # the less informative ones are treated as one
NEAR_DUPLICATE_COSINE = 0.85
EPSILON = 1e-6


@dataclass(frozen=True, eq=False)
class TokenModel:
    """A linear term plus one hidden layer of rectified linear units. The output is in bits."""

    hidden_weights: Floats  # [feature, unit]
    hidden_bias: Floats
    output_weights: Floats
    linear_weights: Floats
    bias: Floats

    def predict_weights(self, features: Floats) -> Floats:
        """Return each pair's match weight, less log2 of the number of records."""
        # Unlike BLAS, einsum rounds the same way on any number of threads.
        hidden = np.einsum("pf,fu->pu", features, self.hidden_weights.astype(np.float32))
        hidden += self.hidden_bias
        linear = np.einsum("pf,f->p", features, self.linear_weights.astype(np.float32))
        output = np.einsum(
            "pu,u->p", hidden.clip(0, out=hidden), self.output_weights.astype(np.float32)
        )
        return (output + linear + self.bias).astype(float)


def load_token_model() -> TokenModel:
    """Return the parameters that come with the package."""
    parameters = json.loads(PARAMETER_FILE.read_text(encoding="utf-8"))
    return TokenModel(**{name: np.array(value) for name, value in parameters.items()})


def extract_token_features(
    graph: CandidateGraph, parameters: FieldWeights, weights: Floats, totals: Floats
) -> dict[str, Floats]:
    """Return the named features of each pair, given its field weights and their total.

    The primary field is the text field that says most about matches. A feature with a value for
    each record of the pair is given as the minimum and the maximum of the two.
    """
    overlap, importance = _measure_overlap(graph, parameters)
    is_present, containment = overlap.mass > 0, overlap.shared_mass / (overlap.mass + EPSILON)
    is_compared, cosines = is_present.all(axis=0), np.sqrt(containment.prod(axis=0))

    # A field on which even the nearest records differ, such as a description, counts for less.
    nearest = graph.mask_best_pairs((cosines * importance).sum(axis=1)).all(axis=0)
    typical = cosines[nearest].sum(axis=0) / (is_compared[nearest].sum(axis=0) + 1)
    importance = importance * (typical + EPSILON) ** 2
    importance = (importance / importance.sum()).astype(np.float32)
    primary = int(importance.argmax())
    other_importance = importance * (np.arange(len(importance)) != primary)

    overall = (containment * importance).sum(2) / ((is_present * importance).sum(2) + EPSILON)
    primary_containment = np.where(is_compared[:, primary], containment[:, :, primary], overall)
    cosine, primary_cosine = np.sqrt([overall.prod(axis=0), primary_containment.prod(axis=0)])
    similarity = (cosine + primary_cosine) / 2
    background = graph.sum_by_record(similarity) / (graph.sum_by_record(np.ones(len(graph))) + 1)
    competitors = graph.find_best_competitors(similarity, 0)
    runners_up = np.minimum(competitors, similarity)[graph.mask_best_pairs(similarity)]
    word_conflicts = np.sqrt(overlap.missing_words.min(axis=0)).clip(max=1)
    missing_codes = overlap.missing_code_mass / (overlap.code_mass + EPSILON)

    features = {
        "has text": is_present.any(axis=2).all(axis=0),
        "has other text": np.full(len(graph), len(importance) > 1),
        "cosine": cosine,
        "primary cosine": primary_cosine,
        "other cosine": ((cosines - typical) * is_compared * other_importance).sum(axis=1),
        "primary length": np.log1p(overlap.mass[:, :, primary].min(axis=0) / 500),
        "word conflict": (word_conflicts * importance).sum(axis=1),
        "code conflict": missing_codes.min(axis=0).max(axis=1),
        "shared code": overlap.rarest_shared_code[:, :, primary].max(axis=0) ** 2,
        "shared word": overlap.rarest_shared_word[:, :, primary].max(axis=0) ** 2,
        "margin over runners-up": similarity - compute_quantile(runners_up, 0.75),
        "disagreement weight": np.arcsinh(weights.clip(max=0).sum(axis=0) / 4),
        "typed weight": np.arcsinh((totals - weights[graph.records.is_text].sum(axis=0)) / 4),
    }
    by_record = {
        "containment": primary_containment,
        "missing words": np.sqrt(overlap.missing_words[:, :, primary]).clip(max=2) / 2,
        "missing codes": missing_codes[:, :, primary],
        "margin over competitor": (similarity - competitors).clip(0),
        "margin over neighbours": similarity - background,
    }
    for name, values in by_record.items():
        features |= {f"min {name}": values.min(axis=0), f"max {name}": values.max(axis=0)}
    return {name: values.astype(np.float32) for name, values in features.items()}


def mask_near_duplicates(features: dict[str, Floats]) -> Bools:
    """Mark the pairs that differ by a typing error at most, on several text fields."""
    has_conflict = (features["max missing codes"] > 0) | (features["disagreement weight"] < 0)
    is_close = np.minimum(features["cosine"], features["min containment"]) >= NEAR_DUPLICATE_COSINE
    return is_close & ~has_conflict & (features["has other text"] > 0)


def _measure_overlap(
    graph: CandidateGraph, parameters: FieldWeights
) -> tuple[TokenOverlap, Floats]:
    """Return the overlap of each pair's text fields, and the importance of each of those."""
    records = graph.records
    importance = compute_field_importance(records, parameters)
    ranking = [n for n in np.argsort(-importance, kind="stable").tolist() if records.is_text[n]]
    slots = {field: min(rank, MAX_TEXT_FIELDS - 1) for rank, field in enumerate(ranking)}
    slot_importance = np.bincount(list(slots.values()), importance[ranking]).astype(float)
    # A word of the text may be another field's whole value, such as a model number or a year.
    untyped = [n for n, field in enumerate(records.fields) if not field.semantic_type]
    index = TokenIndex(records, dict.fromkeys(untyped, len(slot_importance)) | slots)
    arrays = index.compare_records(graph.first, graph.second)
    return TokenOverlap(*(each[:, :, : len(slot_importance)] for each in arrays)), slot_importance
