"""A small estimator for the checks, which spares each submission the import of scikit-learn."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass
class NearestNeighbour:
    """Predicts the label of the nearest training row; 0 if one of the nearest has the label 0.

    With `warm_start`, `fit` keeps the rows of earlier fits, as some estimators keep their state.
    """

    warm_start: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        """Store the rows and their labels."""
        rows = list(zip(np.asarray(X, float).tolist(), np.asarray(y).tolist(), strict=True))
        self.rows_: list = rows + (getattr(self, "rows_", []) if self.warm_start else [])
        self.classes_ = np.array(sorted({label for _, label in self.rows_}))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return a label for each row of X."""
        if np.ndim(X) != 2 or not len(X):
            raise ValueError(f"X must be a matrix with at least one row; got shape {np.shape(X)}.")
        rows = np.asarray(X, float).tolist()
        return np.array([min((math.dist(x, row), y) for row, y in self.rows_)[1] for x in rows])

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Support sklearn.base.clone."""
        return {"warm_start": self.warm_start}

    def __sklearn_tags__(self) -> Any:
        """Support sklearn.model_selection."""
        from sklearn.dummy import DummyClassifier

        return DummyClassifier().__sklearn_tags__()
