"""A few rows of a column, without the values that only the other rows have."""

import numpy as np

from linklab.core.arrays import Ints, factorize
from linklab.core.columns import Column, MeasureCache
from linklab.core.strings import PackedStrings


def select_rows(column: Column, rows_a: Ints, rows_b: Ints) -> Column:
    """Return a column whose row n is rows_a[n] of A, and rows_b[n] of B."""
    used, codes = factorize(np.concatenate([[0], column.codes_a[rows_a], column.codes_b[rows_b]]))
    codes_a, codes_b = np.split(codes[1:].astype(np.int32), [len(rows_a)])
    values = column.values
    return column._replace(
        values=values.select(used) if isinstance(values, PackedStrings) else values[used],
        codes_a=codes_a,
        codes_b=codes_b,
        measures=MeasureCache(),
    )
