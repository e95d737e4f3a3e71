"""Dictionary-encoded columns: each distinct value is stored once, and rows hold its code."""

import sys
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
lazy from numpy.typing import NDArray

from linklab.core.arrays import Bools, Ints
from linklab.core.hashing import Hashes, encode_hashes
from linklab.core.strings import PackedStrings, pack_ranges, pack_strings
from linklab.core.types import Comparator, RecDict
from linklab.errors import UserError

if TYPE_CHECKING:
    from linklab.core.schema import Field

type Strings = NDArray[np.object_]

MIN_HASHED_VALUES = 50_000  # from here sorting hashes is faster than a dict, which misses the cache
IS_SPACE = np.array([byte < 128 and chr(byte).isspace() for byte in range(256)])


class ReadOnlyList[T](list[T]):
    """Values decoded on demand. A change raises `message`, because it would be lost."""

    __slots__ = ()
    message: str

    def _reject(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(self.message)

    append = extend = insert = pop = remove = clear = sort = reverse = _reject
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _reject

    def __reduce__(self) -> tuple[type, tuple[list[T]]]:
        return list, (list(self),)  # a copy may be changed


class EncodedColumn(NamedTuple):
    """Row n holds values[codes[n]]. The values are distinct, and code 0 is the empty string."""

    values: PackedStrings
    codes: Ints

    def decode(self, rows: slice = slice(None)) -> list[str]:
        """Return the values of some rows."""
        return self.values.decode(self.codes[rows])


class SpelledColumn(EncodedColumn):
    """The same for values as a file spelled them. The codes may be as narrow as int8."""

    __slots__ = ()

    @classmethod
    def from_cells(cls, cells: Iterable[str]) -> SpelledColumn:
        """Encode one value for each row."""
        values, (codes,) = merge_dictionaries([pack_strings(cells)])
        return cls(values, codes)


class MeasureCache(dict[Comparator, Any]):
    """Each vectorized comparator's measure of one array of values. It is pickled empty."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return MeasureCache, ()


class Column(NamedTuple):
    """Record n of A holds values[codes_a[n]]. Equal values have equal codes; empty is code 0."""

    values: PackedStrings
    codes_a: Ints
    codes_b: Ints
    function: Comparator  # what compares them
    name: str  # the column name in A, where known
    field: Field | None  # if the records have a schema
    measures: MeasureCache

    @property
    def length(self) -> int:
        """The mean length of a sample of the values, and at least 1."""
        sample = self.values[1 :: len(self.values) // 100 + 1]
        return sum(map(len, sample)) // max(len(sample), 1) or 1

    def present(self, rows_a: Ints, rows_b: Ints) -> Bools:
        """Mark the pairs in which neither value is missing."""
        return (self.codes_a[rows_a] > 0) & (self.codes_b[rows_b] > 0)


def normalize_cells(cells: Iterable[str]) -> list[str]:
    """Strip and lower-case values, and give each accented letter one form (NFC)."""
    values = list(map(str.lower, map(str.strip, cells)))
    if all(map(str.isascii, values)):
        return values
    return [unicodedata.normalize("NFC", value) for value in values]


def normalize_packed(values: PackedStrings) -> PackedStrings:
    """Return `normalize_cells(values)`. Only padded and non-ASCII values become objects."""
    if (is_upper := values.buffer - np.uint8(ord("A")) < 26)[: len(values.data)].any():
        lowered = is_upper.view(np.uint8)
        lowered *= ord("a") - ord("A")
        lowered += values.buffer
        values = PackedStrings.from_buffer(lowered, values.offsets)
    buffer, starts, ends = values.get_ranges()
    last_bytes = buffer.take(np.maximum(ends - 1, starts))
    is_special = IS_SPACE.take(buffer.take(starts)) | IS_SPACE.take(last_bytes)
    is_special[values.find_non_ascii()] = True
    special = np.flatnonzero(is_special)
    return values.replace(special, normalize_cells(values.select(special)))


def merge_dictionaries(
    parts: Sequence[PackedStrings], hashes: Sequence[Hashes] | None = None
) -> tuple[PackedStrings, list[Ints]]:
    """Return the distinct strings, empty first, and each part as indices into them."""
    part_hashes = hashes or [part.compute_hashes() for part in parts]
    first_rows, codes = encode_hashes(np.concatenate(part_hashes))
    bounds = np.cumsum([0, *map(len, parts)])
    selections = np.split(first_rows, first_rows.searchsorted(bounds[1:-1]))
    ranges = [p.get_ranges(rows - s) for p, rows, s in zip(parts, selections, bounds, strict=False)]
    return pack_ranges(PackedStrings("\0").get_ranges(), *ranges), np.split(codes, bounds[1:-1])


def encode_values(*columns: Iterable[str]) -> tuple[Strings, list[Ints]]:
    """Return the distinct values, empty first, and each column as indices into them."""
    lists = [column if isinstance(column, list) else list(column) for column in columns]
    total = sum(map(len, lists))
    if total < MIN_HASHED_VALUES or sys.hash_info.width < 64:
        code_of = defaultdict(count(1).__next__, {"": 0})
        encoded: list[Ints] = [np.fromiter(map(code_of.__getitem__, c), np.int32) for c in lists]
        return np.array(list(code_of), object), encoded
    hashes = np.fromiter(map(hash, chain.from_iterable(lists)), np.int64, total)
    first_rows, codes = encode_hashes(hashes.view(np.uint64))  # hash("") is 0
    values = np.fromiter(chain([""], *lists), object, total + 1)[np.append(0, first_rows + 1)]
    return values, np.split(codes, np.cumsum(list(map(len, lists)))[:-1])


def check_column(rec_dict: RecDict, attr: int) -> None:
    """Raise if attr is a name, or the number of a column that was not loaded."""
    if isinstance(attr, str):
        raise UserError(f"Give the column by number, not as {attr!r}. Columns count from 0.")
    loaded = getattr(rec_dict, "loaded", None)
    if loaded is not None and attr not in loaded:
        raise UserError(
            f"Column {attr!r} was not loaded: the records hold columns {sorted(loaded)}. "
            "Add it to use_attr_list, or choose one of those."
        )


def get_column(rec_dict: RecDict, attr: int) -> list[str]:
    """Return every record's value in a column."""
    check_column(rec_dict, attr)
    if hasattr(rec_dict, "get_encoded"):
        return rec_dict.get_encoded(attr).decode()
    try:
        return list(map(itemgetter(attr), rec_dict.values()))
    except IndexError, TypeError:
        raise UserError(f"The records have no column {attr!r}. Columns count from 0.") from None


def select_columns(
    rec_dict: RecDict, attr_list: Sequence[int]
) -> Iterable[tuple[str, tuple[str, ...]]]:
    """Yield each record's id and its values in the selected columns."""
    if isinstance(attr_list, int):
        raise UserError(f"Give the columns as a list, such as [{attr_list}].")
    if not len(attr_list):
        raise UserError("attr_list is empty. Give at least one column.")
    columns = [get_column(rec_dict, attr) for attr in attr_list]
    return zip(rec_dict, zip(*columns, strict=True), strict=True)
