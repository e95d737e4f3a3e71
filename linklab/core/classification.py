"""What a classifier returns: the course's sets of pairs, with the scores behind them."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn, Self

import numpy as np

from linklab.core.arrays import Bools, Floats, is_at_least
from linklab.core.copy_on_write import make_set
from linklab.core.pairs import ComparisonVectors, PairSet, Scores, as_scores, as_vectors
from linklab.core.types import Pairs, ScoreDict, SimVecDict
from linklab.errors import UserError, check_fraction


class Classification(tuple[Any, ...]):
    """(matches, non_matches), then potential_matches from a classifier with three outcomes."""

    scores: Scores  # {pair: score}
    threshold: float | None = None  # the minimum score of a match, if the score decides
    is_probability: bool = False  # whether each score is the probability of a match
    has_own_scores: bool = True  # False if the classifier returned only sets
    model: Any = None  # what was fitted or given: weights, rules, an estimator or a Model
    notes: Sequence[str] = ()  # warnings for the user

    def __new__(cls, sets: Iterable[Pairs], **attributes: Any) -> Self:
        classification = super().__new__(cls, sets)
        vars(classification).update(attributes)
        return classification

    def __replace__(self, **changes: Any) -> Self:
        return type(self)(self, **vars(self) | changes)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"Cannot change {name!r}: use copy.replace(classification, ...).")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        if sum(map(len, self)) <= 20:
            return super().__repr__()
        counts = zip(map(len, self), ("matches", "non-matches", "potential matches"), strict=False)
        return f"<Classification: {', '.join(f'{count:,} {name}' for count, name in counts)}>"


def to_matrix(sim_vec_dict: SimVecDict | ScoreDict) -> tuple[ComparisonVectors, Floats]:
    """Return the pairs, and a matrix with a row for each. {pair: number} gives one column."""
    values: Any = sim_vec_dict
    if isinstance(values, Scores) or np.isscalar(next(iter(values.values()), None)):
        scores = as_scores(values)
        return scores.pairs, scores.array[:, None]
    pairs = as_vectors(values)
    return pairs, pairs.matrix


def split_pairs(
    pairs: ComparisonVectors, is_match: Bools, is_potential: Bools | None = None, **attributes: Any
) -> Classification:
    """Split the pairs by a mask into (matches, non_matches), and by a second into a third set.

    The keywords, such as `scores` (an array) and `threshold`, become attributes of the result.
    """
    is_match = np.array(is_match, bool)
    if is_match.shape != (len(pairs),):
        raise UserError(f"is_match must have shape ({len(pairs)},); got {is_match.shape}.")
    sets: list[Pairs] = [make_set(PairSet(pairs, is_match)), PairSet(pairs, ~is_match)]
    if is_potential is not None:
        is_potential = np.asarray(is_potential, bool) & ~is_match
        sets[1] = PairSet(pairs, ~is_match & ~is_potential)
        sets.append(make_set(PairSet(pairs, is_potential)))
    if "scores" in attributes:
        attributes["scores"] = Scores(pairs, attributes["scores"])
    return Classification(sets, **attributes)


def classify_by_mask(
    pairs: ComparisonVectors, scores: Floats, is_match: Bools, is_potential: Bools | None = None
) -> Classification:
    """Split scored pairs by masks, where no threshold decides."""
    return split_pairs(pairs, is_match, is_potential, scores=scores)


def classify_by_score(
    pairs: ComparisonVectors,
    scores: Floats,
    threshold: float,
    *,
    lower: float | None = None,
    **attributes: Any,
) -> Classification:
    """Call a pair a match from `threshold` up, and a potential match from `lower` up to that."""
    check_fraction(threshold)
    if lower is not None and not 0 <= lower <= threshold:
        raise UserError(f"The lower threshold must be from 0 to {threshold}, not {lower}.")
    is_potential = None if lower is None else is_at_least(scores, lower)
    attributes |= {"scores": scores, "threshold": threshold}
    attributes.setdefault("notes", getattr(attributes.get("model"), "notes", ()))
    return split_pairs(pairs, is_at_least(scores, threshold), is_potential, **attributes)


def check_weights(weight_vec: Sequence[float] | Floats, width: int) -> Floats:
    """Return weight_vec as an array, if it makes a weighted mean of `width` similarities."""
    weights = np.array(weight_vec, float)
    if len(weights) != width:
        raise UserError(
            f"weight_vec has length {len(weights)}, but each similarity vector has length {width}."
        )
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError(f"No weight may be negative, NaN or infinite; got {weights.tolist()}.")
    if not weights.any():
        raise UserError(f"weight_vec must contain a positive value; got {weights.tolist()}.")
    return weights


def attach_scores(
    result: Any,
    sim_vec_dict: SimVecDict,
    classifier: str,
    threshold: float | None = None,
    weights: Sequence[float] | Floats | None = None,
    *,
    scores: ScoreDict | None = None,
) -> Classification:
    """Return any classifier's result as a Classification, with its sets unchanged.

    A result without scores gets those that `classifier` is defined by: the minimum, the mean
    by `weights`, the rules' outcomes, or the `scores` that it was given. Otherwise, the mean.
    """
    if not isinstance(result, tuple | list) or len(result) not in (2, 3):
        raise UserError("A classifier must return (matches, non_matches), two sets of pairs.")
    if isinstance(result, Classification) and hasattr(result, "scores"):
        return result
    pairs, matrix = to_matrix(sim_vec_dict)
    is_match = pairs.mask_pairs(result[0])
    is_potential = pairs.mask_pairs(result[2]) if len(result) == 3 else None
    model = None
    if scores is not None:
        array = as_scores(scores).array
    elif classifier == "rules":
        array = np.where(is_match, 1.0, 0.0 if is_potential is None else is_potential / 2)
    elif classifier == "weighted" and weights is not None and pairs:
        model = check_weights(weights, matrix.shape[1])
        array = matrix @ model / model.sum()
    else:
        array = matrix.min(axis=1) if classifier == "min" else matrix.mean(axis=1)
    threshold = 1.0 if classifier == "exact" else threshold
    if classifier not in ("exact", "threshold", "min", "weighted"):
        threshold = None
    attributes = {"scores": array, "threshold": threshold, "is_probability": scores is not None}
    return split_pairs(
        pairs, is_match, is_potential, model=model, has_own_scores=False, **attributes
    )
