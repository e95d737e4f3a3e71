"""For PREDS: split the training data, fit an ensemble's members, and collect their predictions."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.multiclass import check_classification_targets

from linklab.core.arrays import Floats, Ints, make_slices
from linklab.errors import UserError
from linklab.models.supervised import clone_with_seed, predict_probabilities

FORESTS = RandomForestClassifier, ExtraTreesClassifier
MAX_ROWS = 500_000  # for fitting any one model
OUT_OF_BAG = "oob"
MIN_MEMBERS = 10
MIN_THREADED_ROWS = 5_000
CHUNK_CELLS = 1_000_000  # members' probabilities held at a time

Summary = Callable[[Floats], Any]  # a row of probabilities a pair -> a number or a row a pair


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, Ints]:
    """Return the two classes in order, and y as 0 and 1."""
    check_classification_targets(y)
    classes, counts = np.unique(y, return_counts=True)
    if len(classes) > 2:
        raise UserError("Only binary classification is supported. Label matches 1 and others 0.")
    if len(classes) < 2 or counts.min() < 2:
        class_counts = dict(zip(classes.tolist(), counts.tolist(), strict=True))
        raise UserError(
            f"PREDS cannot split one class, or a class of 1 sample: the class counts are "
            f"{class_counts}. Label more pairs."
        )
    return classes, (y == classes[1]).astype(np.int8)


def split_holdout(
    labels: Ints, holdout: float | str, seed: int, groups: Any = None
) -> tuple[Ints, Ints]:
    """Return the rows for the members and for the second model, each in class order.

    Each has both classes, and groups stay whole. With holdout "oob", the members get every row.
    """
    rng = np.random.default_rng(seed)
    by_class = [rng.permutation(np.flatnonzero(labels == label)) for label in (0, 1)]
    rows = np.concatenate(by_class)
    if holdout == OUT_OF_BAG:
        if groups is not None:
            raise UserError("groups has no effect with holdout='oob'. Use a proportion.")
        step = math.ceil(len(labels) / MAX_ROWS)
        return rows, np.concatenate([class_rows[::step] for class_rows in by_class])
    if isinstance(holdout, str) or not 0 < holdout < 1:
        raise UserError(f"holdout must be above 0 and below 1, or 'oob'; got {holdout!r}.")
    holdout = min(holdout, MAX_ROWS / len(labels))
    is_held_out = np.zeros(len(labels), bool)
    if groups is None:
        for each in by_class:
            is_held_out[each[: np.clip(round(holdout * len(each)), 1, len(each) - 1)]] = True
    else:
        if len(groups) != len(labels):
            raise UserError(f"groups has length {len(groups)}, but X has {len(labels)} rows.")
        names, group_indices = np.unique(groups, return_inverse=True)
        group_count = max(round(holdout * len(names)), 1)
        is_held_out = rng.permutation(len(names))[group_indices] < group_count
        if any(is_held_out[each].all() or not is_held_out[each].any() for each in by_class):
            raise UserError("Too few groups to give each subset both classes. Use smaller groups.")
    return rows[~is_held_out[rows]], rows[is_held_out[rows]]


def make_default_forest(labels: Ints) -> RandomForestClassifier:
    """Return 100 trees with leaves of ten pairs, or fewer where one class is scarce."""
    leaf = int(np.clip(np.bincount(labels).min() // 20, 1, 10))
    return RandomForestClassifier(100, min_samples_leaf=leaf)


def fit_members(
    model: Any, X: Floats, labels: Ints, rows: Ints, parts: int | None, seed: int, jobs: int
) -> Iterator[tuple[Any, Ints]]:
    """Fit a copy of the model to each part of the rows, and yield (member, its training rows).

    A forest's trees are the members, and it shares them among the parts.
    """
    model = make_default_forest(labels[rows]) if model is None else model
    is_forest = isinstance(model, FORESTS)
    max_parts = int(np.bincount(labels[rows]).min())
    if parts is None:
        parts = max(1 if is_forest else MIN_MEMBERS, math.ceil(len(rows) / MAX_ROWS))
        parts = min(parts, max_parts)
    if not 1 <= parts <= max_parts:
        raise UserError(f"parts must be from 1 to {max_parts:,}, the rarer class; got {parts}.")
    for part in range(parts):
        part_rows = rows[part::parts]  # the rows are in class order, so each part gets both classes
        copy = clone_with_seed(model, seed + part)
        if not is_forest:
            yield copy.fit(X[part_rows], labels[part_rows]), part_rows
            continue
        tree_count = max(len(range(part, model.n_estimators, parts)), 1)
        thread_count = jobs if len(part_rows) > MIN_THREADED_ROWS else 1
        copy.set_params(n_estimators=tree_count, n_jobs=thread_count)
        copy.fit(X[part_rows], labels[part_rows])
        for tree, sample in zip(copy.estimators_, copy.estimators_samples_, strict=True):
            yield tree, part_rows[sample]


def select_unseen(
    fitted: Iterable[tuple[Any, Ints]], labels: Ints, rows: Ints
) -> tuple[list[Any], Ints, Ints | None]:
    """Return the members, the rows for the second model, and the members that may score each.

    No member may score a row that it was fitted to. Summaries need equally many probabilities
    for each row, so the tenth of the rows with the fewest such members is dropped.
    The last item is None if every member may score every row.
    """
    members, columns = [], []
    for member, training_rows in fitted:
        is_training = np.zeros(len(labels), bool)
        is_training[training_rows] = True
        members.append(member)
        columns.append(is_training[rows])
    is_seen = np.column_stack(columns)
    if not is_seen.any():
        return members, rows, None
    unseen_counts = len(members) - is_seen.sum(axis=1)
    count = max(int(np.quantile(unseen_counts, 0.1)), 1)
    is_kept = unseen_counts >= count
    if len(np.unique(labels[rows[is_kept]])) < 2:
        raise UserError("holdout='oob' found too few unseen rows. Use bootstrap=True or parts=2.")
    indices = np.argsort(is_seen[is_kept], axis=1, kind="stable")[:, :count]
    return members, rows[is_kept], indices.astype(np.int32)


def predict_members(members: Sequence[Any], X: Floats) -> Floats:
    """Return each member's probability of a match: a row for each pair, a column a member."""
    probabilities = np.empty((len(members), len(X)))
    X_float32 = np.ascontiguousarray(X, np.float32)
    for member, result in zip(members, probabilities, strict=True):
        if isinstance(member, DecisionTreeClassifier):  # skip checking the input for every tree
            result[:] = member.tree_.value[:, 0, 1][member.tree_.apply(X_float32)]
        else:
            result[:] = predict_probabilities(member, X)
    return np.ascontiguousarray(probabilities.T)


def map_chunks(
    function: Callable[[Floats], Floats],
    members: Sequence[Any],
    X: Floats,
    jobs: int,
    member_indices: Ints | None = None,
) -> Floats:
    """Return function(members' probabilities), holding few of those at a time.

    Each row of `member_indices` selects the members for that row of X; None selects them all.
    """

    def map_chunk(chunk: slice) -> Floats:
        probabilities = predict_members(members, X[chunk])
        if member_indices is not None:
            probabilities = np.take_along_axis(probabilities, member_indices[chunk], axis=1)
        return function(probabilities)

    chunks = make_slices(len(X), CHUNK_CELLS // len(members) + 1)
    with ThreadPoolExecutor(jobs) as pool:
        return np.concatenate(list(pool.map(map_chunk, chunks)))


def summarize_probabilities(summaries: Sequence[Summary], probabilities: Floats) -> Floats:
    """Return all the summaries side by side, checking what each function gives."""
    if callable(summaries) or not summaries:
        raise UserError("Give the summaries as a list of one or more functions.")
    columns = [np.asarray(summary(probabilities), float) for summary in summaries]
    for summary, column in zip(summaries, columns, strict=True):
        if column.shape[:1] != probabilities.shape[:1] or not np.isfinite(column).all():
            raise UserError(
                f"The summary {getattr(summary, '__name__', summary)} must return a finite number, "
                "or a row of them, for each row of probabilities."
            )
    return np.column_stack(columns)
