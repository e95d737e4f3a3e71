"""Build the Constraints that the labels and the settings ask for."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from linklab.core.arrays import Ints, factorize, pack_pairs
from linklab.core.table import RecordTable, RecordView
from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.graph.constraints import Constraints, Restriction
from linklab.indexing.candidates import Blocks
from linklab.indexing.grouping import group_by_key
from linklab.pipeline.steps import step
from linklab.settings import Settings
lazy from linklab.io.truth import read_labels

MAX_REQUIRED_PAIRS = 20_000_000  # about 2 GB as a set


@step
def load_constraints(recA_dict: Any, recB_dict: Any, settings: Settings) -> Constraints:
    """Read the labels and the rules, which the links and clusters obey whatever the method."""
    keywords, must_link, cannot_link = {}, set[Pair](), set[Pair]()
    if settings.labels is not None:
        must_link, cannot_link = read_labels(
            settings.labels, recA_dict, recB_dict, encoding=settings.shared_encoding
        )
        keywords = {"true_match_set": must_link, "non_match_set": cannot_link}
    restrictions = [
        Restriction(f"their {rule} differs", _encode_rule(rule, recA_dict, recB_dict), False)
        for rule in _as_list(settings.never_match)
    ]
    for rule in _as_list(settings.must_match):
        must_link = must_link | _list_equal_pairs(rule, recA_dict, recB_dict)
    if settings.no_duplicates:
        codes = _encode_unique_sources(_get_table(recA_dict), settings.no_duplicates)
        restrictions.append(Restriction("their file has no duplicates", codes, True))
    is_combined = getattr(recA_dict, "is_combined", False)
    source_index = recA_dict.table.source_index if is_combined else None
    constraints = Constraints(keywords, must_link, cannot_link, restrictions, source_index)
    if must_link:
        ids_a = sorted(recA_dict)
        constraints.check_consistency(ids_a, ids_a if recB_dict is recA_dict else sorted(recB_dict))
    return constraints


def _as_list(value: Any) -> Sequence[Any]:
    return [value] if isinstance(value, str) else value or []


def _get_table(rec_dict: Any) -> RecordTable:
    if not isinstance(rec_dict, RecordView):
        raise UserError("Rules and no_duplicates need the records as load_table returns them.")
    return rec_dict.table


def _encode_rule(rule: str | Sequence[str], rec_a: Any, rec_b: Any) -> Ints:
    """Return a code for each record's values in the rule's columns; 0 if any is missing."""
    table = _get_table(rec_a)
    codes: Ints = np.zeros(len(table), np.int64)
    is_present = np.ones(len(table), bool)
    for name in rule.split(",") if isinstance(rule, str) else rule:
        rec_b.column(name)  # raises if B lacks it
        column = table.columns[rec_a.column(name)]
        codes = factorize(pack_pairs(codes, column.codes))[1]
        is_present &= column.codes > 0
    return (codes + 1) * is_present


def _list_equal_pairs(rule: str | Sequence[str], rec_a: Any, rec_b: Any) -> set[Pair]:
    codes = _encode_rule(rule, rec_a, rec_b)
    codes *= np.bincount(codes, minlength=1)[codes] > 1
    blocks_a, blocks_b = (
        group_by_key(item for item in zip(codes[view.rows].tolist(), view, strict=True) if item[0])
        for view in (rec_a, rec_b)
    )
    blocks = Blocks(blocks_a, blocks_b, rec_a is rec_b)
    if (pair_count := int(blocks.pair_counts.sum())) > MAX_REQUIRED_PAIRS:
        example = blocks_a[blocks.keys[int(blocks.pair_counts.argmax())]][0]
        raise UserError(
            f"must_match {rule!r} joins {pair_count:,} pairs, and the limit is "
            f"{MAX_REQUIRED_PAIRS:,}. Many records share the value of {example!r}: if it means "
            "unknown, leave it empty."
        )
    rows_a, rows_b = blocks.build(rec_a.ids, rec_b.ids)
    return {(rec_a.ids[a], rec_b.ids[b]) for a, b in zip(rows_a.data, rows_b.data, strict=True)}


def _encode_unique_sources(table: RecordTable, names: Any) -> Ints:
    """Return 1 + the source of each record whose source has no duplicates, and otherwise 0."""
    if len(table.sources) == 1:
        raise UserError("--no-duplicates (no_duplicates=) leaves nothing to find in a single file.")
    if names is True or names == "all":
        return table.source_index + 1
    names = names.split(",") if isinstance(names, str) else names
    indices = [table.find_source(os.fspath(name)) for name in names]
    return (table.source_index + 1) * np.isin(table.source_index, indices)
