"""The final links and clusters: their scores, and their columns in a file."""

from collections.abc import Collection

import numpy as np

from linklab.core.arrays import Floats, Ints, factorize, pack_pairs, unpack_pairs
from linklab.core.decimals import format_integers
from linklab.core.pairs import ComparisonVectors, Scores
from linklab.core.strings import PackedStrings, concatenate_strings, pack_strings
from linklab.core.table import RecordView, Source, split_id
from linklab.core.types import Clusters, Pair, RecDict
from linklab.errors import UserError
from linklab.graph.partition import (
    NumberedRecords,
    find_cluster_indices,
    get_cluster_sizes,
    index_clusters,
)
from linklab.io.outputs import MAY_BE_SPACE, NamedColumns


def sort_links(links: Collection[Pair], pairs: ComparisonVectors, values: Floats) -> Scores:
    """Return {link: value} over the records of `pairs`. `values` go with the sorted links."""
    rows_a, rows_b = unpack_pairs(np.sort(pack_pairs(*pairs.find_rows(links))))
    return Scores(
        ComparisonVectors(pairs.ids_a, pairs.ids_b, rows_a, rows_b, values[:, None]), values
    )


def score_links(links: Collection[Pair], scores: Scores, clusters: Clusters = ()) -> Scores:
    """Return {link: score}, sorted.

    A link that was never compared gets its cluster's mean. With no such mean, a constraint has
    forced the link, and it gets 1.
    """
    pairs, values = scores.pairs, np.ones(len(links))
    result = sort_links(links, pairs, values)
    indices = pairs.find_row_indices(result.pairs.rows_a, result.pairs.rows_b)
    is_compared = indices >= 0
    values[is_compared] = scores.array[indices[is_compared]]
    if clusters and not is_compared.all():
        records = NumberedRecords(pairs.ids_a, None if pairs.one_file else pairs.ids_b)
        owners = find_cluster_indices(clusters, records)[result.pairs.rows_a]
        totals, counts = np.bincount(owners, values * is_compared), np.bincount(owners, is_compared)
        means = np.divide(totals, counts, out=np.ones(len(counts)), where=counts > 0)
        values[~is_compared] = means[owners[~is_compared]]
    return result


def format_links(scores: Scores, rec_a: RecDict, rec_b: RecDict) -> NamedColumns:
    """Return the ids and scores of some links."""
    pairs = scores.pairs
    # Six places keep rounding noise out of the file, and adding 0.0 turns -0.0 into 0.0.
    distinct, inverse = np.unique(scores.array.round(6) + 0.0, return_inverse=True)
    return [
        *_format_ids("_a", rec_a, pairs.ids_a, pairs.rows_a),
        *_format_ids("_b", rec_b, pairs.ids_b, pairs.rows_b),
        ("score", pack_strings(map(str, distinct.tolist())).select(inverse)),
    ]


def number_clusters(clusters: Clusters, rec_a: RecDict, rec_b: RecDict) -> Ints:
    """Return each record's cluster, A's by id and then B's, numbered from 1 as they first occur."""
    records = NumberedRecords(_sort_ids(rec_a), None if rec_a is rec_b else _sort_ids(rec_b))
    indices = find_cluster_indices(clusters, records)
    members = np.flatnonzero(indices >= 0)
    if len(members) < get_cluster_sizes(clusters).sum():
        unknown = index_clusters(clusters).keys() - records.iter_records()
        raise UserError(
            f"A cluster holds {min(map(repr, unknown))}, which is not a record. "
            "A record is its id in one file, and ('A', id) or ('B', id) in two."
        )
    rows, cluster_starts = np.arange(len(indices)), np.full(len(clusters), len(indices))
    np.minimum.at(cluster_starts, indices[members], members)
    first_rows = rows.copy()  # of each record's cluster
    first_rows[members] = cluster_starts[indices[members]]
    return np.cumsum(first_rows == rows)[first_rows]


def format_clusters(cluster_ids: Ints, rec_a: RecDict, rec_b: RecDict) -> NamedColumns:
    """Return every record's file (if there are several), id and cluster."""
    rec_dicts = {"A": rec_a} if rec_a is rec_b else {"A": rec_a, "B": rec_b}
    table = getattr(rec_a, "table", None)
    if table and len(table) == sum(map(len, rec_dicts.values())):
        ids = {source.label: _spell_source_ids(source) for source in table.sources}
    else:
        ids = {label: _spell_ids(each, sorted(each)) for label, each in rec_dicts.items()}
    columns: NamedColumns = [
        ("file", PackedStrings("".join(f"{label}\0" * len(ids[label]) for label in ids))),
        ("rec_id", concatenate_strings(list(ids.values()))),
        ("cluster_id", format_integers(cluster_ids)),
    ]
    return columns[1:] if len(ids) == 1 else columns


def _format_ids(suffix: str, rec_dict: RecDict, ids: list[str], rows: Ints) -> NamedColumns:
    """Return ids[rows] as a column. With three or more files, a column of the files comes first."""
    if not isinstance(rec_dict, RecordView) or rec_dict.ids != ids:
        distinct, rows = factorize(rows)
        spelled = _spell_ids(rec_dict, [ids[row] for row in distinct.data])
        if not getattr(rec_dict, "is_combined", False):
            return [(f"id{suffix}", spelled.select(rows))]
        parts = list(map(split_id, spelled))
        files, spelled = (pack_strings(part[side] for part in parts) for side in (0, 1))
        return [(f"file{suffix}", files.select(rows)), (f"id{suffix}", spelled.select(rows))]
    spelled = concatenate_strings(list(map(_spell_source_ids, rec_dict.sources)))
    columns: NamedColumns = [(f"id{suffix}", spelled.select(rows))]
    if rec_dict.is_combined:
        labels = pack_strings(source.label for source in rec_dict.table.sources)
        source_index = rec_dict.table.source_index[rec_dict.rows]
        columns.insert(0, (f"file{suffix}", labels.select(source_index[rows])))
    return columns


def _sort_ids(rec_dict: RecDict) -> list[str]:
    return rec_dict.ids if isinstance(rec_dict, RecordView) else sorted(rec_dict)


def _spell_source_ids(source: Source) -> PackedStrings:
    """Return a source's ids in order, as its file spelled them but without padding."""
    ids = source.spelled_ids.values.select(source.spelled_ids.codes)
    data, starts, ends = ids.get_ranges()
    is_suspect = MAY_BE_SPACE.take(data.take(starts)) | MAY_BE_SPACE.take(data.take(ends - 1))
    return ids.rewrite(np.flatnonzero(is_suspect), str.strip)


def _spell_ids(rec_dict: RecDict, ids: list[str]) -> PackedStrings:
    """Spell ids as their file did. A plain dict has only its keys."""
    return pack_strings(map(getattr(rec_dict, "spelled", str), ids))
