"""Merge each entity's records into one row, choosing a value for each field."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from linklab import dates
from linklab.core.arrays import Floats, Ints, factorize, find_runs, pack_pairs
from linklab.core.schema import find_column
from linklab.core.table import RecordTable
from linklab.errors import UserError, make_choice_error
from linklab.io.outputs import NamedColumns
from linklab.preprocessing.amounts import parse_number

STRATEGIES = ("frequent", "complete", "latest:COLUMN", "file:LABEL")
MIN_COMPLETENESS = 0.6  # of the entity's longest value; a shorter one is an initial or a fragment


def parse_strategies(merge_by: Any, table: RecordTable) -> dict[int, str]:
    """Return {column: strategy} from "strategy", "field=strategy", a list of those, or a dict."""
    entries: Sequence[str] = [merge_by] if isinstance(merge_by, str) else merge_by or []
    if isinstance(merge_by, Mapping):
        entries = [f"{name}={strategy}" for name, strategy in merge_by.items()]
    columns = [n for n in range(len(table.columns)) if n != table.schema.id_column]
    strategies = dict.fromkeys(columns, "frequent")
    for entry in sorted(entries, key=lambda entry: "=" in entry):  # a field's own comes last
        name, _, strategy = entry.rpartition("=")
        _rank_records(strategy, table)  # raises if it is invalid
        selected = [find_column(table.schema.names, name, "merge_by")] if name else columns
        strategies |= {column: strategy for column in selected if column in strategies}
    return strategies


def _rank_records(strategy: str, table: RecordTable) -> Floats | None:
    """Return each record's priority, if the strategy prefers some records to others."""
    match strategy.partition(":"):
        case ("frequent" | "complete", "", ""):
            return None
        case ("file", ":", name):
            return (table.source_index == table.find_source(name)).astype(float)
        case ("latest", ":", name):
            values, codes = table.columns[find_column(table.schema.names, name, "merge_by")]
            times = np.array(list(map(_parse_time, values)))
            if np.isinf(times).all():
                raise UserError(f"merge_by {strategy!r} needs dates or numbers; {name} has none.")
            return times[codes]
    raise make_choice_error("merge_by strategy", strategy, STRATEGIES)


def _parse_time(value: str) -> float:
    if date := dates.parse(value):
        return date[2] * 10_000 + date[1] * 100 + date[0]
    return -np.inf if (number := parse_number(value)) is None else number


def merge_records(
    table: RecordTable, cluster_ids: Ints, strategies: Mapping[int, str]
) -> NamedColumns:
    """Return a row for each cluster: its id, its records' ids, and its values as spelled."""
    distinct_ids, clusters = factorize(cluster_ids)
    names = table.spelled_ids
    if len(table.sources) > 1:
        names = [f"{each.label}:{name}" for each in table.sources for name in names[each.rows]]
    members: list[list[str]] = [[] for _ in distinct_ids]
    for cluster, name in zip(clusters.data, names, strict=True):
        members[cluster].append(name)
    columns = [
        ("cluster_id", list(map(str, distinct_ids.tolist()))),
        ("source_ids", list(map("|".join, members))),
    ]
    priorities = {strategy: _rank_records(strategy, table) for strategy in {*strategies.values()}}
    for column, strategy in strategies.items():
        rows = _select_rows(table, column, clusters, strategy, priorities[strategy])
        values = np.array(table.get_spelled_values(column), object)[rows]
        values[table.columns[column].codes[rows] == 0] = ""  # such as N/A
        columns.append((table.schema.names[column], values.tolist()))
    return columns


def _select_rows(
    table: RecordTable, column: int, clusters: Ints, strategy: str, priority: Floats | None
) -> Ints:
    """Return the row that supplies each cluster's value. A missing value always loses.

    By default: not a fragment, then most frequent in the cluster, then most frequent in the whole
    column (a typing error is rare), then longest, then first by file and id.
    """
    values, codes = table.columns[column]
    lengths = values.lengths.take(codes)
    max_lengths = np.zeros(len(clusters), np.int32)
    np.maximum.at(max_lengths, clusters, lengths)
    inverse = factorize(pack_pairs(clusters, codes))[1]
    criteria = [
        codes > 0,
        *([] if priority is None else [priority]),
        lengths if strategy == "complete" else lengths >= MIN_COMPLETENESS * max_lengths[clusters],
        np.bincount(inverse)[inverse],
        np.bincount(codes)[codes],
        lengths,
    ]
    rows = np.argsort(clusters, kind="stable")
    for criterion in criteria:  # keep each cluster's best rows
        starts, sizes = find_runs(clusters[rows])
        if len(starts) < len(rows):
            best = np.maximum.reduceat(criterion[rows], starts)
            rows = rows[criterion[rows] == np.repeat(best, sizes)]
    return rows[find_runs(clusters[rows])[0]]
