"""One column of one source while a table is built, and the markers of its missing values."""

import copy
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from heapq import nsmallest
from typing import Self

import numpy as np

from linklab.core.arrays import Bools, Ints
from linklab.core.columns import SpelledColumn, merge_dictionaries, normalize_packed
from linklab.core.strings import PackedStrings

SAMPLE_SIZE = 500  # rows that decide what a column holds
# What word processors, phones and web pages put for a space, an apostrophe, a quote or a hyphen.
TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009‘’“”‐‑–—", "   ''\"\"----", "\u200b\u00ad\ufeff")
TYPOGRAPHY |= {0x3000: 0x20} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full width
MISSING_MARKERS = frozenset(
    {"n/a", "n.a.", "n/k", "<na>", "\\n", "-", "--", "---", "?", "??", "???", "."}
    | {"#n/a", "#null!", "#value!", "#ref!", "#div/0!", "(blank)", "(null)", "<null>"}
    | {"unknown", "unknown unknown", "unknown, unknown", "not known", "not stated", "missing"}
    | {"not available", "not applicable", "not provided", "0000-00-00", "00/00/0000"}
)
AMBIGUOUS_MARKERS = frozenset({"na", "nan", "null", "none", "nil"})  # these are names too
ALL_MARKERS = MISSING_MARKERS | AMBIGUOUS_MARKERS
PROGRAM_SPELLINGS = ("NA", "NaN", "NULL")
MAX_NAME_PROPORTION = 0.02  # of the rows: a word that is commoner than that is a marker
DIGIT_OR_AT = re.compile(r"[\d@]")


class SourceColumn:
    """Row n holds values[codes[n]].

    Only `values` is rewritten, so the work is per distinct value. It may come to hold repeats.
    A column that was split or joined from others has their names as its `origin`.
    """

    def __init__(
        self, source: str, name: str, spelled: SpelledColumn, origin: tuple[str, ...] = ()
    ) -> None:
        self.source, self.name, self.spelled, self.codes = source, name, spelled, spelled.codes
        self.origin, self.is_derived = origin or (name,), bool(origin)
        self.location = f"{source}, column {self.origin[0]!r}"
        self.reset()

    def reset(self) -> None:
        """Return to the values as spelled, in lower case and with ASCII punctuation."""
        values = normalize_packed(self.spelled.values)
        self.values = values.rewrite(
            values.find_non_ascii(), lambda value: value.translate(TYPOGRAPHY).strip()
        )

    def decode(self, rows: slice | Ints = slice(None)) -> list[str]:
        """Return the values of some rows."""
        return self.values.select(self.codes[rows]).tolist()

    def select(self, rows: Ints) -> Self:
        """Return a column of some rows."""
        selected = copy.copy(self)
        selected.values, selected.codes = SpelledColumn.from_cells(
            self.values.select(self.codes[rows])
        )
        return selected

    def sample(self) -> list[str]:
        """Return the non-empty values of evenly spaced rows or, if few, the least values."""
        step = len(self.codes) // SAMPLE_SIZE + 1
        sample = list(filter(None, self.decode(slice(None, None, step))))
        if len(sample) >= SAMPLE_SIZE // 20 or step == 1:
            return sample
        return nsmallest(SAMPLE_SIZE, self.count().elements())

    @property
    def frequencies(self) -> Ints:
        """The number of rows with each code."""
        return np.bincount(self.codes, minlength=len(self.values))

    def count_packed(self, mask: Bools | bool = True) -> tuple[PackedStrings, Ints]:
        """Return the distinct non-empty values, or those that a mask selects, and their counts."""
        frequencies = self.frequencies
        used = np.flatnonzero((frequencies > 0) & (self.values.lengths > 0) & mask)
        distinct, (codes,) = merge_dictionaries([self.values.select(used)])
        return distinct.select(slice(1, None)), np.bincount(codes, frequencies[used])[1:].astype(
            int
        )

    def count(self, mask: Bools | bool = True) -> Counter[str]:
        """Return the same as a Counter."""
        values, counts = self.count_packed(mask)
        return Counter(dict(zip(values, counts.tolist(), strict=True)))

    def rewrite(self, changes: Mapping[str, str]) -> None:
        """Replace the values that are keys of `changes`."""
        if changes:
            self.values = self.values.rewrite(
                self.values.find_members(changes), changes.__getitem__
            )


def join_columns(name: str, columns: Sequence[SourceColumn], separator: str = " ") -> SourceColumn:
    """Return a column of each row's non-empty values in several columns of one source."""
    rows = zip(*(column.decode() for column in columns), strict=True)
    spelled = SpelledColumn.from_cells(separator.join(filter(None, row)) for row in rows)
    origin = tuple(each for column in columns for each in column.origin)
    return SourceColumn(columns[0].source, name, spelled, origin)


def clear_missing_markers(columns: Sequence[SourceColumn]) -> None:
    """Empty the values that mean missing, in the columns of one source.

    `Null` and `Nan` are also names. Such a word is a marker if, anywhere in the source with the
    same spelling, it is among numbers, or frequent, or spelled as only a program would.
    """
    cleared: dict[SourceColumn, list[int]] = {}
    candidates, marker_spellings = [], set()
    for column in columns:
        codes = column.values.find_members(ALL_MARKERS).tolist()
        cleared[column] = [code for code in codes if column.values[code] in MISSING_MARKERS]
        if not (ambiguous := [code for code in codes if code not in cleared[column]]):
            continue
        sample, frequencies = (
            [v for v in column.sample() if v not in ALL_MARKERS],
            column.frequencies,
        )
        is_numeric = 2 * sum(map(bool, map(DIGIT_OR_AT.search, sample))) > len(sample)
        for code in ambiguous:
            spelling = column.spelled.values[code].strip()
            limit = MAX_NAME_PROPORTION * (5 if spelling.istitle() else 1) * len(column.codes)
            is_programs = spelling in PROGRAM_SPELLINGS and _has_lower_case(column.spelled.values)
            if is_numeric or is_programs or frequencies[code] > max(limit, 2):
                if spelling.istitle():  # one street called None does not erase Mr None
                    cleared[column].append(code)
                    continue
                marker_spellings.add(spelling)
            candidates.append((column, code, spelling))
    for column, code, spelling in candidates:
        if spelling in marker_spellings:
            cleared[column].append(code)
    for column, codes in cleared.items():
        column.values = column.values.replace(np.array(codes, np.intp), [""] * len(codes))


def _has_lower_case(values: PackedStrings) -> bool:
    return (text := values.text) != text.upper()
