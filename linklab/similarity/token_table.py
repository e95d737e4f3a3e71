"""A map from (row, token) to a value, for few enough rows to be stored as a dense table."""

from typing import Any, NamedTuple

import numpy as np
lazy from numpy.typing import ArrayLike, DTypeLike, NDArray

from linklab.core.arrays import Ints


class Cells(NamedTuple):
    """Cell n is at rows[n] and tokens[n]."""

    rows: Ints
    tokens: Ints


class TokenTable:
    """Each stored token has a line, with a value for each row. The other tokens share line 0.

    >>> table = TokenTable(100, float)
    >>> table.store(Cells(np.array([0, 1]), np.array([42, 7])), [0.5, 2], row_count=2)
    >>> table.look_up(Cells(np.array([0, 1, 1]), np.array([42, 42, 7]))).tolist()
    [0.5, 0.0, 2.0]
    """

    def __init__(self, token_count: int, dtype: DTypeLike) -> None:
        self.offsets = np.zeros(token_count, np.intp)  # of each token's line in `values`
        self.values = np.zeros(0, dtype)
        self.stored_tokens = self.stored_indices = np.zeros(0, np.intp)

    def store(self, cells: Cells, values: ArrayLike, row_count: int) -> None:
        """Replace the contents. Every row, stored or looked up, must be below `row_count`."""
        self.offsets[self.stored_tokens] = 0
        self.values[self.stored_indices] = 0
        self.stored_tokens = tokens = cells.tokens.astype(np.intp, copy=False)
        if (size := (len(tokens) + 1) * row_count) > len(self.values):
            self.values = np.zeros(size, self.values.dtype)
        self.offsets[tokens] = np.arange(row_count, size, row_count)  # a repeated token keeps one
        self.stored_indices = self.offsets.take(tokens) + cells.rows
        self.values[self.stored_indices] = values

    def look_up(self, cells: Cells) -> NDArray[Any]:
        """Return the value of each cell, or 0 if none was stored."""
        indices = self.offsets.take(cells.tokens)
        indices += cells.rows
        return self.values.take(indices)
