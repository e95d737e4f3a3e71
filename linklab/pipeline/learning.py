"""What --auto learns from labels, beyond obeying them: more blocking passes, and a correction."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from linklab.core.arrays import Ints, is_at_least, label_components, pack_pairs
from linklab.core.classification import Classification, split_pairs
from linklab.core.pairs import index_ids
from linklab.core.types import Pair
from linklab.graph.constraints import Constraints
from linklab.indexing.candidates import Blocks
from linklab.models.labels import label_pairs
from linklab.pipeline.result import LinkageResult
from linklab.pipeline.steps import step, warn
from linklab.settings import Settings
lazy from linklab.io.label_file import Label
lazy from linklab.models import semi_supervised
lazy from linklab.models.blocking_keys import MIN_COVERED, learn_keys

MIN_EXTRA_PAIRS = 100_000  # learned passes may add this many pairs, or double the candidates


@step
def learn_blocking(
    block_records: Callable[..., Any], records: tuple, labels: Constraints, settings: Settings
) -> Settings:
    """With `auto`, add passes of simple blocking that cover the labelled matches it misses."""
    matches = labels.as_keywords.get("true_match_set", ())
    if (
        len(matches) < MIN_COVERED
        or not settings.auto
        or settings.load_model
        or "blocking" in settings.given
    ):
        return settings
    rec_a, rec_b = records
    blocks_a, blocks_b = block_records(rec_a, rec_b, settings)
    rows_a, rows_b = Blocks(blocks_a, blocks_b, rec_a is rec_b).build(rec_a.ids, rec_b.ids)
    row_of_a, row_of_b = index_ids(rec_a.ids), index_ids(rec_b.ids)
    first, second = np.array([(row_of_a[a], row_of_b[b]) for a, b in sorted(matches)]).T
    is_missed = ~np.isin(pack_pairs(first, second), pack_pairs(rows_a, rows_b))
    table, start_b = rec_a.table, 0 if rec_a is rec_b else len(rec_a)
    columns = {number: table.columns[number].codes for number in table.schema.get_comparable()}
    missed = first[is_missed], start_b + second[is_missed]
    keys = learn_keys(columns, start_b, missed, max(len(rows_a), MIN_EXTRA_PAIRS))
    if not keys:
        return settings
    passes = "".join(
        "+simple:" + ",".join(_name_column(rec_a.header, n) for n in key) for key in keys
    )
    warn(f"Blocking missed {is_missed.sum():,} labelled matches, so {passes} is added to it.")
    return settings.with_defaults(blocking=settings.blocking + passes)


def _name_column(header: list[str], number: int) -> str:
    return str(number) if {",", "+"} & set(header[number]) else header[number]


@step
def learn_from_labels(
    classified: Classification, labels: Constraints, settings: Settings
) -> Classification:
    """Correct the unsupervised classifier by the labels. Other results are returned unchanged."""
    pairs = classified.scores.pairs
    if (
        not (labels.as_keywords and pairs)
        or getattr(classified.model, "kind", "") != "unsupervised"
    ):
        return classified
    known = label_pairs(pairs, **labels.as_keywords)
    model = semi_supervised.fit(classified.model, pairs, known, settings.seed)
    scores, (lower, upper) = model.predict_proba(pairs), settings.band
    # Possible relatives are potential matches whatever their score.
    is_potential = pairs.mask_pairs(classified[2]) & ~is_at_least(classified.scores.array, lower)
    attributes = {"scores": scores, "threshold": upper, "model": model, "is_probability": True}
    return split_pairs(
        pairs, is_at_least(scores, upper), is_potential | is_at_least(scores, lower), **attributes
    )


def to_label_rows(labels: Mapping[Pair, Label]) -> list[dict[str, str]] | None:
    """Return the answers outside the random sample, in the form that the setting `labels` takes."""
    return [
        {"id_a": id_a, "id_b": id_b, "match": "yes" if label.is_match else "no"}
        for (id_a, id_b), label in labels.items()
        if label.is_match is not None and not label.sample_weight
    ] or None


def label_records(result: LinkageResult) -> Ints:
    """Label each record, numbered as in Graph, with the first record of its entity."""
    pairs = result.sim_vec_dict
    rows_a, rows_b = pairs.find_rows(result.links)
    start_b = 0 if pairs.one_file else len(pairs.ids_a)
    return label_components(start_b + len(pairs.ids_b), rows_a, rows_b + start_b)
