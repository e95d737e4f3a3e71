"""From rec_dicts to the encoded columns that are compared, with their rows in order of id."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linklab import dates
from linklab.core.arrays import Ints
from linklab.core.columns import Column, MeasureCache, check_column, get_column, merge_dictionaries
from linklab.core.memory import release_freed_memory
from linklab.core.strings import PackedStrings, pack_strings
from linklab.core.table import RecordView
from linklab.core.types import AttrCompList, RecDict
from linklab.errors import UserError
from linklab.execution.sizing import MIN_PARALLEL_BYTES, map_if_large
from linklab.preprocessing import text

MAX_VALUE_LENGTH = 10_000

type Encoded = tuple[PackedStrings, list[Ints]]  # distinct values, and the codes of each side


def sort_ids(rec_dict: RecDict) -> tuple[list[str], Ints]:
    """Return the sorted ids, and the index of each in the dict."""
    if isinstance(rec_dict, RecordView):
        return rec_dict.ids, np.arange(len(rec_dict))
    ids = list(rec_dict)
    order = sorted(range(len(ids)), key=ids.__getitem__)
    return list(map(ids.__getitem__, order)), np.array(order, int)


def read_columns(
    attr_comp_list: AttrCompList, rec_a: RecDict, rec_b: RecDict
) -> tuple[list[str], list[str], list[Column]]:
    """Return each side's sorted ids, and the column for each comparison, in lower case."""
    ids_a, order_a = sort_ids(rec_a)
    ids_b, order_b = (ids_a, order_a) if rec_b is rec_a else sort_ids(rec_b)
    columns, header, table = [], getattr(rec_a, "header", None), getattr(rec_a, "table", None)
    for function, attr_a, attr_b in map(_check_comparison, attr_comp_list):
        sides = [(rec_a, attr_a, order_a), (rec_b, attr_b, order_b)]
        values, codes = _encode_sides(sides[:1] if rec_b is rec_a and attr_a == attr_b else sides)
        field = table.schema.fields[attr_a] if table is not None else None
        has_dates = field is not None and field.normalizer.startswith("date") and attr_a == attr_b
        # Dates are rewritten for each side, which has its own order of day and month.
        if getattr(function, "normalize", None) is dates.standardise and not has_dates:
            dated = [pack_strings(dates.standardise(values.decode(each))) for each in codes]
            values, codes = merge_dictionaries(dated)
        name = header[attr_a] if header else f"column {attr_a}"
        columns.append(Column(values, codes[0], codes[-1], function, name, field, MeasureCache()))
    _apply_normalizers(columns)
    for column in columns:
        if (max_length := column.values.lengths.max()) > MAX_VALUE_LENGTH:
            raise UserError(
                f"A value in {column.name} has {max_length:,} characters, and the limit for "
                f"comparing is {MAX_VALUE_LENGTH:,}. Shorten it, or leave that column out."
            )
    return ids_a, ids_b, columns


def _check_comparison(entry: Any) -> Any:
    if not isinstance(entry, Sequence) or len(entry) != 3:
        raise UserError(f"A comparison is (function, column in A, column in B), not {entry!r}.")
    if not callable(entry[0]):
        raise UserError(f"A comparison starts with a function, not {entry[0]!r}.")
    return entry


def _encode_sides(sides: list[tuple[Any, int, Ints]]) -> Encoded:
    """Encode each (rec_dict, attr, order) with one dictionary of lower-case values."""
    if all(isinstance(rec_dict, RecordView) for rec_dict, _, _ in sides):
        for rec_dict, attr, _ in sides:
            check_column(rec_dict, attr)
        columns = [rec_dict.get_encoded(attr) for rec_dict, attr, _ in sides]
        values = columns[0].values
        if values is columns[-1].values and sum(len(c.codes) for c in columns) == len(
            rec_dict.table
        ):
            return values, [column.codes for column in columns]
    cells = [pack_strings(get_column(rec_dict, attr)) for rec_dict, attr, _ in sides]
    values, codes = merge_dictionaries([PackedStrings(each.text.lower()) for each in cells])
    return values, [each[order] for each, (_, _, order) in zip(codes, sides, strict=True)]


def _apply_normalizers(columns: list[Column]) -> None:
    """Replace each column whose comparator has a normalizer. The built-in ones run in parallel."""
    tasks: dict[int, tuple[Any, PackedStrings]] = {}
    results: dict[int, Encoded | None] = {}
    for index, column in enumerate(columns):
        normalize, values = getattr(column.function, "normalize", None), column.values
        if getattr(normalize, "__module__", None) == text.__name__:
            tasks[index] = normalize, values
        elif normalize and normalize is not dates.standardise:
            results[index] = merge_dictionaries([pack_strings(normalize(values.tolist()))])
    sizes = [len(values.data) for _, values in tasks.values()]
    results |= zip(tasks, map_if_large(_normalize, list(tasks.values()), sizes), strict=True)
    for index, result in results.items():
        if result:
            column, (values, (new_codes,)) = columns[index], result
            codes_a = new_codes.take(column.codes_a)
            is_shared = column.codes_b is column.codes_a
            codes_b = codes_a if is_shared else new_codes.take(column.codes_b)
            columns[index] = column._replace(values=values, codes_a=codes_a, codes_b=codes_b)
    if sum(sizes) >= MIN_PARALLEL_BYTES:
        release_freed_memory()


def _normalize(task: tuple[Any, PackedStrings]) -> Encoded | None:
    """Apply a normalizer to distinct values, and encode the results. None: they are unchanged."""
    normalize, values = task
    rewritten = pack_strings(normalize(values))
    return None if np.array_equal(rewritten.data, values.data) else merge_dictionaries([rewritten])
