"""Incremental updates: with a saved model, block and score only around the records that changed.

An affected record is new, or changed, or was matched to one that has changed or gone. Its pairs
are found afresh. Where candidates compete, the entities of its candidates are scored again too.
Every other pair keeps its score from the earlier run.
"""

import hashlib
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints, label_components, pack_pairs, unpack_pairs
from linklab.core.classification import Classification, split_pairs
from linklab.core.hashing import Hashes, find_first_occurrences, mix_bits
from linklab.core.pairs import ComparisonVectors, Scores
from linklab.core.schema import find_column
from linklab.core.strings import pack_strings
from linklab.core.table import RecordTable, RecordView
from linklab.core.types import BlockDict
from linklab.errors import UserError
from linklab.execution import tasks
from linklab.indexing.candidates import Blocks, PairBlocks
from linklab.indexing.partitions import PartitionedPairs, deduplicate_pairs
from linklab.io.outputs import get_state_path
from linklab.io.state import MATCH, NON_MATCH, POTENTIAL, State, read_state, write_state
from linklab.pipeline.result import LinkageResult
from linklab.settings import READ_BY, Settings
from linklab.similarity.engine import compare_rows

STATE_VERSION = 1  # raise it when a change to linklab would give other scores
SCORING_SETTINGS = {*READ_BY["block"], *READ_BY["compare"], *READ_BY["classify"], "seed"}
LAB_MODULES = "blocking", "comparison", "classification"
SUPERVISED = "tree", "preds", "learned-rules"
MIN_RECORDS = 50_000  # with fewer, a full run takes about a second
MAX_CHANGED_PROPORTION = 0.1  # since the last full run; frequencies and the prior drift with it
MAX_TEXT_PROPORTION = 0.2  # of a match weight that comes from tokens


@dataclass(frozen=True, eq=False)
class Update:
    """What an update needs. In `earlier`, pairs are of today's rows, and of no affected record."""

    earlier: State
    is_affected: Bools
    entities: Ints  # for each row, by the earlier matches and potential matches
    has_competition: bool  # whether a new pair can change the score of another
    start_b: int  # the first row of B in the table; 0 unless there are two files


def plan_update(records: RecordView, settings: Settings) -> tuple[Update | None, str]:
    """Return the update and a message, or None and the reason for a full run, if it needs one."""
    table, path = records.table, get_state_path(settings.previous or "")
    if not (settings.load_model and settings.allows_update) or len(table) < MIN_RECORDS:
        return None, ""
    model = settings.saved_model and settings.saved_model[0]
    if settings.labels is not None or settings.report or settings.figures:
        return None, "Every pair is scored again, because labels and reports need them all."
    if getattr(getattr(model, "base", model), "text_proportion", 0) > MAX_TEXT_PROPORTION:
        return None, "Every pair is scored again, because token evidence depends on all records."
    if (state := read_state(path)) is None:
        return None, f"Every pair is scored again, because {path} is missing or damaged."
    if state.linklab_method != _digest_method(settings, table):
        return None, f"Every pair is scored again, because {path} is from another method."
    fingerprints = _hash_records(table, settings)
    rows = _find_rows(state.fingerprints, fingerprints)  # -1: changed or removed
    is_affected = np.ones(len(table), bool)
    is_affected[rows[rows >= 0]] = False
    change_count = max(np.count_nonzero(is_affected), np.count_nonzero(rows < 0))
    if (total := state.changed_count + change_count) > MAX_CHANGED_PROPORTION * len(table):
        return None, f"Every pair is scored again, because {total:,} records have changed."

    is_likely = state.decisions != NON_MATCH
    labels = label_components(len(rows), state.first[is_likely], state.second[is_likely])
    has_lost_member = np.zeros(len(rows), bool)
    has_lost_member[labels[rows < 0]] = True
    is_affected[rows[has_lost_member[labels] & (rows >= 0)]] = True
    entities = np.arange(len(rows), len(rows) + len(table))
    entities[rows[rows >= 0]] = labels[rows >= 0]
    first, second = rows[state.first], rows[state.second]
    is_kept = (first >= 0) & (second >= 0) & ~is_affected[first] & ~is_affected[second]
    arrays = first[is_kept], second[is_kept], state.scores[is_kept], state.decisions[is_kept]
    earlier = State(state.linklab_method, int(total), fingerprints, *arrays)
    has_competition = bool(model) and not model.is_pairwise
    start_b = len(records) if len(table.sources) == 2 else 0
    message = f"Only the pairs around {np.count_nonzero(is_affected):,} records are scored again."
    return Update(earlier, is_affected, entities, has_competition, start_b), message


def select_pairs(
    update: Update,
    passes: Iterable[tuple[BlockDict, BlockDict]],
    rec_a: RecordView,
    rec_b: RecordView,
) -> tuple[PairBlocks, PairBlocks]:
    """Return the pairs of the affected records, and the earlier pairs around their partners."""
    earlier, start_b = update.earlier, update.start_b
    built = [Blocks(*blocks, rec_a is rec_b).build(rec_a.ids, rec_b.ids) for blocks in passes]
    first, second = np.hstack(built)
    second = second + start_b
    is_new = update.is_affected[first] | update.is_affected[second]
    first, second = first[is_new], second[is_new]
    is_touched = np.zeros(update.entities.max() + 1, bool)
    is_touched[update.entities[[first, second]]] = update.has_competition
    is_near = is_touched[update.entities]
    is_rescored = is_near[earlier.first] & is_near[earlier.second]
    rows = deduplicate_pairs(
        np.append(first, earlier.first[is_rescored]),
        np.append(second, earlier.second[is_rescored]) - start_b,
        one_file=False,
    )
    with tasks.use_cluster(None):
        pairs = PartitionedPairs([rows], np.zeros(0, int))
    return PairBlocks(rec_a.ids, pairs, 0), PairBlocks(rec_b.ids, pairs, 1)


def select_context(update: Update, pairs: ComparisonVectors) -> tuple[Scores, Ints]:
    """Return the scores and decisions of the earlier pairs that are not among `pairs`."""
    earlier = update.earlier
    keys = pack_pairs(earlier.first, earlier.second - update.start_b)
    queries = pack_pairs(pairs.rows_a, pairs.rows_b)
    indices = np.searchsorted(keys, queries)
    is_kept = np.ones(len(keys), bool)
    is_kept[indices[np.append(keys, -1)[indices] == queries]] = False
    scores = earlier.scores[is_kept]
    kept = ComparisonVectors(
        pairs.ids_a, pairs.ids_b, *unpack_pairs(keys[is_kept]), scores[:, None]
    )
    return Scores(kept, scores), earlier.decisions[is_kept]


def add_context(classified: Classification, context: Scores, decisions: Ints) -> Classification:
    """Return one classification of the new pairs and of the earlier ones."""
    new, old = classified.scores.pairs, context.pairs
    indices = np.searchsorted(
        pack_pairs(old.rows_a, old.rows_b), pack_pairs(new.rows_a, new.rows_b)
    )
    rows_a, rows_b, scores, decisions = (
        np.insert(earlier, indices, added)
        for earlier, added in (
            (old.rows_a, new.rows_a),
            (old.rows_b, new.rows_b),
            (context.array, classified.scores.array),
            (decisions, _encode_decisions(classified)),
        )
    )
    pairs = LazyVectors(new, rows_a, rows_b)
    is_potential = decisions == POTENTIAL if len(classified) == 3 else None
    attributes = vars(classified) | {"scores": scores}
    return split_pairs(pairs, decisions == MATCH, is_potential, **attributes)


class LazyVectors(ComparisonVectors):
    """A sim_vec_dict whose similarities are computed only if somebody reads them."""

    def __init__(self, like: ComparisonVectors, rows_a: Ints, rows_b: Ints) -> None:
        """Hold other pairs of the records and columns of `like`."""
        self.ids_a, self.ids_b, self.one_file = like.ids_a, like.ids_b, like.one_file
        self.rows_a, self.rows_b, self.columns, self.jobs = rows_a, rows_b, like.columns, like.jobs

    @cached_property
    def matrix(self) -> Floats:  # type: ignore[override]
        matrix = compare_rows(self.columns, self.rows_a, self.rows_b, self.jobs)
        matrix.flags.writeable = False
        return matrix


def save_state(result: LinkageResult, settings: Settings) -> None:
    """Write the state beside the clusters, if the next run could use it."""
    table, pairs = result.recA_dict.table, result.sim_vec_dict
    # These two have scores that the model in the file would not give.
    is_corrected = not settings.save_model and settings.labels is not None
    is_cross_validated = (
        not isinstance(settings.classifier, str) or settings.classifier in SUPERVISED
    )
    if len(table) < MIN_RECORDS or is_corrected or is_cross_validated:
        return
    if settings.update:
        _, changed_count, fingerprints, *_ = settings.update.earlier
    else:
        changed_count, fingerprints = 0, _hash_records(table, settings)
    rows = pairs.rows_a, pairs.rows_b + (0 if pairs.one_file else len(pairs.ids_a))
    method = _digest_method(settings, table, is_saved=bool(settings.save_model))
    arrays = result.scores.array, _encode_decisions(result.decision)
    state = State(method, changed_count, fingerprints, *rows, *arrays)
    write_state(get_state_path(settings.clusters or ""), state)


def _encode_decisions(classified: Classification) -> Ints:
    pairs = classified.scores.pairs
    decisions = pairs.mask_pairs(classified[0]) * np.uint8(MATCH)
    if len(classified) == 3:
        decisions[pairs.mask_pairs(classified[2])] = POTENTIAL
    return decisions


def _get_comparisons(settings: Settings) -> Sequence[tuple]:
    entries = settings.comparisons
    return settings.comparison_lists[entries] if isinstance(entries, str) else entries


def _digest_method(settings: Settings, table: RecordTable, is_saved: bool = False) -> str:
    """Digest the model's file, the flags that override it, and the lab modules that it runs."""
    names = set() if is_saved else settings.given & SCORING_SETTINGS
    compared = _find_columns(table, [*each[1:] for each in _get_comparisons(settings)])
    fields = [table.schema.fields[number] for number in compared]
    modules = [sys.modules[name] for name in LAB_MODULES if name in sys.modules]
    method: list[Any] = [STATE_VERSION, len(table.sources)]
    method += [[field.name, field.semantic_type, field.data_type] for field in fields]
    method += [[name, getattr(settings, name)] for name in sorted(names)]
    method += [  # such as comparison.Q, which a driver may set
        [name, value]
        for module in modules
        for name, value in vars(module).items()
        if name.isupper() and isinstance(value, int | float | str)
    ]
    digest = hashlib.sha256(json.dumps(method, default=str).encode())
    model_file = settings.save_model if is_saved else settings.load_model
    for file_name in model_file, *(module.__file__ for module in modules):
        digest.update(Path(file_name or "").read_bytes())
    return digest.hexdigest()


def _find_columns(table: RecordTable, names: Iterable[str | int]) -> list[int]:
    """Return the columns that any of the names or numbers stand for, in order of name."""
    schema, columns = table.schema, set()
    for name in names:
        with suppress(UserError):  # the name of a method, or of a column of another method
            resolved = schema.resolve_name(name) if isinstance(name, str) else name
            columns.add(find_column(schema.names, resolved, ""))
    return sorted(columns, key=schema.names.__getitem__)


def _hash_records(table: RecordTable, settings: Settings) -> Hashes:
    """Return a fingerprint of each record's source, id, and values that the method may read."""
    block_on = settings.block_on
    names = [*each[1:] for each in _get_comparisons(settings)]
    names += re.split("[+:,]", str(settings.blocking))
    for each in block_on.values() if isinstance(block_on, Mapping) else [block_on]:
        names += [each] if isinstance(each, str) else each
    hashes = table.hash_records(_find_columns(table, names))
    hashes += table.source_index.astype(np.uint64)
    return mix_bits(hashes) + pack_strings(table.ids).compute_hashes()


def _find_rows(earlier: Hashes, present: Hashes) -> Ints:
    """Return the index in `present` of each earlier fingerprint, or -1."""
    rows = find_first_occurrences(np.concatenate([present, earlier]))[len(present) :]
    return np.where(rows < len(present), rows, -1)
