"""Trace one pair of records through every step of a run."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from linklab.core.arrays import Floats
from linklab.core.columns import normalize_cells
from linklab.core.table import split_id
from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.explore.scoring import Scoring
from linklab.explore.table import Table, escape_controls, truncate_text
from linklab.indexing.candidates import PairBlocks
from linklab.indexing.grouping import is_encoded
from linklab.pipeline import LinkageResult, resolve_comparisons
from linklab.rules import MATCH, NON_MATCH, POTENTIAL
from linklab.settings import Settings
from linklab.similarity.engine import compare_rows

MAX_LISTED_KEYS = 4


class BlockKeys(NamedTuple):
    """The keys of the blocks that hold each record of a pair, and both."""

    a: list[str]
    b: list[str]
    shared: list[str]


@dataclass(repr=False)
class Explanation:
    """What each step did with one pair."""

    id_a: str
    id_b: str
    # Keys: attribute, value_a, value_b, comparator, similarity, contribution.
    attributes: list[dict[str, Any]]
    shared_blocks: list[str]
    compared: bool
    unit: str  # of the contributions: "adds", "match weight", or "" if there are none
    other_contributions: list[tuple[str, float]]  # such as the prior
    score: float | None  # for a pair that was never compared, what it would have been
    decision: str | None  # the classifier's
    linked: bool
    true_match: bool | None  # None if the truth does not label the pair
    lost_in: str | None  # for a missed match: blocking, classification or clustering
    steps: dict[str, str]  # {step: description}

    def as_dict(self) -> dict[str, Any]:
        """Return the explanation as plain data."""
        return asdict(self)

    def build_table(self, max_length: int = 40, max_rows: int | None = None) -> Table:
        """Return both records side by side, with the similarities and their contributions."""
        rows = [
            row | {key: truncate_text(row[key], max_length) for key in ("value_a", "value_b")}
            for row in self.attributes[:max_rows]
        ]
        omitted_count = len(self.attributes) - len(rows)
        rows += [{"attribute": n, "contribution": term} for n, term in self.other_contributions]
        for row in rows:
            row |= {key: "" for key in ("similarity", "contribution") if row.get(key) is None}
        columns = {"attribute": ("", ""), "value_a": (self.id_a, ""), "value_b": (self.id_b, "")}
        columns |= {"comparator": ("compared by", ""), "similarity": ("similarity", ".3f")}
        if self.unit:
            columns["contribution"] = (self.unit, ".3f" if self.unit == "adds" else "+.2f")
        footnote = f"And {omitted_count:,} more attributes: see --explain."
        return Table(rows, columns, [footnote] if omitted_count else [])

    def __repr__(self) -> str:
        lines = (f"{step:10}{escape_controls(text)}" for step, text in self.steps.items())
        return "\n".join([repr(self.build_table()), "", *lines])

    def _repr_html_(self) -> str:
        table = self.build_table()
        table.footnotes = [f"{step}: {text}" for step, text in self.steps.items()]
        return table._repr_html_()


def explain(run: LinkageResult, id_a: object, id_b: object) -> Explanation:
    """Explain any pair of ids in a finished run, whether or not it was compared."""
    return Explainer(run).explain_pairs([find_pair(run.recA_dict, run.recB_dict, id_a, id_b)])[0]


def find_pair(rec_a: Any, rec_b: Any, id_a: object, id_b: object) -> Pair:
    """Return two ids as the rec_dicts hold them. Raise UserError if one is unknown."""
    first, second = normalize_cells([str(id_a), str(id_b)])
    if getattr(rec_a, "is_combined", False):
        first, second = _qualify_id(rec_a, first), _qualify_id(rec_a, second)
    if not (first in rec_a and second in rec_b) and second in rec_a and first in rec_b:
        return second, first
    for rec_id, given_id, records in ((first, id_a, rec_a), (second, id_b, rec_b)):
        if rec_id not in records:
            example = f", such as {records.spelled(min(records))}" if records else ""
            raise UserError(
                f"{records.source} has no id {given_id!r}. Give one of its ids{example}."
            )
    if rec_a is not rec_b:
        return first, second
    if first == second:
        raise UserError(f"Both ids are {id_a!r}. Give the ids of two different records.")
    return min(first, second), max(first, second)


def _qualify_id(records: Any, rec_id: str) -> str:
    """Return an id in the form "A:r17" that three or more files use. The label is optional."""
    label, local_id = split_id(rec_id)
    if (qualified_id := f"{label.upper()}:{local_id}") in records:
        return qualified_id
    ids = [each for source in records.sources if (each := f"{source.label}:{rec_id}") in records]
    if len(ids) > 1:
        choices = " or ".join(map(records.spelled, ids))
        raise UserError(f"Several files have the id {rec_id!r}. Give {choices}.")
    return ids[0] if ids else rec_id


class Explainer:
    """Explains several pairs of one result, with one pass over its blocks.

    With `hides_unused`, it leaves out the columns that were neither compared nor blocked on.
    """

    def __init__(self, result: LinkageResult, hides_unused: bool = False) -> None:
        self.result, self.pairs, self.scoring = result, result.sim_vec_dict, Scoring(result)
        self.comparisons = resolve_comparisons(result.recA_dict, result.recB_dict, result.settings)
        passes = list_blocking_passes(result.settings)
        columns = {result.recA_dict.column(name) for _, names in passes for name in names}
        if not hides_unused:
            columns = result.recA_dict.loaded | result.recB_dict.loaded
        self.other_columns = sorted(columns - {a for _, a, b in self.comparisons if a == b})

    def explain_pairs(self, pairs: Sequence[Pair]) -> list[Explanation]:
        """Return an explanation for each pair."""
        return list(map(self._explain, pairs, self.compare_pairs(pairs), self._find_keys(pairs)))

    def format_ids(self, pair: Pair) -> tuple[str, str]:
        """Return a pair's ids as their files have them."""
        return self.result.recA_dict.spelled(pair[0]), self.result.recB_dict.spelled(pair[1])

    def compare_pairs(self, pairs: Sequence[Pair]) -> Floats:
        """Return the similarities of any pairs, candidates or not."""
        rows_a, rows_b = self.pairs.find_rows(pairs)
        indices = self.pairs.find_row_indices(rows_a, rows_b)
        matrix, is_new = np.empty((len(pairs), len(self.pairs.columns))), indices < 0
        matrix[~is_new] = self.pairs.matrix[indices[~is_new]]
        if is_new.any():
            matrix[is_new] = compare_rows(
                self.pairs.columns, rows_a[is_new], rows_b[is_new], jobs=1
            )
        return matrix

    def _find_keys(self, pairs: Sequence[Pair]) -> list[BlockKeys]:
        result, ids = self.result, {rec_id for pair in pairs for rec_id in pair}
        in_a, in_b = (index_block_keys(b, ids) for b in (result.blockA_dict, result.blockB_dict))
        all_keys = []
        for a, b in pairs:
            shared = in_a[a] & in_b[b] | (in_a[b] & in_b[a] if result.one_file else set())
            key_sets = in_a[a], in_a[b] if result.one_file else in_b[b], shared
            all_keys.append(BlockKeys(*(sorted(set(map(format_key, keys))) for keys in key_sets)))
        return all_keys

    def _explain(self, pair: Pair, similarities: Floats, keys: BlockKeys) -> Explanation:
        result, index = self.result, self.pairs.find(pair)
        breakdown = self.scoring.break_down(similarities, index)
        score, decision = self.scoring.compute_score(similarities), None
        if index >= 0:
            score = float(self.scoring.scores[index])
            decision = POTENTIAL if pair in result.potential_matches else NON_MATCH
            decision = MATCH if self.scoring.is_match[index] else decision
        linked, truth = pair in result.links, result.truth
        true_match = pair in truth.matches if truth and truth.is_labelled(pair) else None
        lost_in = None
        if true_match and not linked:
            lost_in = {None: "blocking", MATCH: "clustering"}.get(decision, "classification")
        ids = self.format_ids(pair)
        steps = {
            "block": _describe_blocking(*ids, keys, index >= 0),
            "classify": f"{self._describe_decision(score, decision)} {breakdown.reason}".strip(),
            "cluster": self._describe_clustering(pair, decision, linked),
            "result": _describe_result(linked, true_match, lost_in),
        }
        return Explanation(
            *ids,
            self._list_attributes(pair, similarities, breakdown.contributions),
            shared_blocks=keys.shared,
            compared=index >= 0,
            unit=breakdown.unit,
            other_contributions=list(breakdown.other_contributions),
            score=score,
            decision=decision,
            linked=linked,
            true_match=true_match,
            lost_in=lost_in,
            steps={step: text for step, text in steps.items() if text},
        )

    def _list_attributes(self, pair: Pair, sims: Floats, terms: Any) -> list[dict[str, Any]]:
        """Return a row for each comparison, and then one for each other attribute."""
        record_a, record_b = self.result.recA_dict[pair[0]], self.result.recB_dict[pair[1]]
        compared = zip(self.comparisons, sims.tolist(), terms or [None] * len(sims), strict=True)
        rows: list[Any] = [(a, b, get_function_name(f), *rest) for (f, a, b), *rest in compared]
        rows += [(column, column, None, None, None) for column in self.other_columns]
        header = self.result.recB_dict.header
        return [
            {
                "attribute": header[a] if a == b else f"{header[a]}, {header[b]}",
                "value_a": record_a[a],
                "value_b": record_b[b],
                "comparator": comparator,
                "similarity": similarity,
                "contribution": contribution,
            }
            for a, b, comparator, similarity, contribution in rows
        ]

    def _describe_decision(self, score: float | None, decision: str | None) -> str:
        name, threshold = self.scoring.name, self.scoring.threshold
        if score is None:
            return "Never seen by the classifier."
        is_close = threshold is not None and 1e-9 < abs(score - threshold) < 1e-3
        text = f"{score:.9f}".rstrip("0") if is_close else f"{score:.3f}"
        text += "" if threshold is None else f", against a threshold of {threshold:.4g}"
        if decision is None:
            return f"Never seen by the classifier. Its {name} would be {text}."
        return f"A {decision}. Its {name} is {text}."

    def _describe_clustering(self, pair: Pair, decision: str | None, linked: bool) -> str:
        """Describe how clustering overrode the classifier, if it did."""
        result, method = self.result, self.result.settings.clustering
        if linked == (decision == MATCH):
            return ""
        constraints = result.constraints
        if pair in constraints.must_link:
            return "A label or must_match requires this link."
        if pair in constraints.cannot_link:
            return "A label forbids this link."
        if linked:
            return f"Joined by {method} clustering, through other records."
        rows_a, rows_b = self.pairs.find_rows([pair])
        for restriction in constraints.restrictions:
            if restriction.mask_violations(rows_a, rows_b + result.recB_dict.rows.start).any():
                return f"A rule forbids this link: {restriction.description}."
        if method == "none":
            return "Dropped, because it would connect records that a label or a rule keeps apart."
        if result.clusters is not None:
            reason = "the two records' clusters are too far apart"
            reason += ", or a rule keeps them apart" if constraints else ""
            return f"Separated by {method} clustering: {reason}."
        competing_links = sorted(
            " and ".join(self.format_ids((a, b)))
            for a, b in result.links
            if a == pair[0] or b == pair[1] or result.one_file and (b == pair[0] or a == pair[1])
        )
        clause = f", which links {' as well as '.join(competing_links[:2])} instead"
        return f"Dropped by {method} assignment{clause if competing_links else ''}."


def list_blocking_passes(settings: Settings) -> list[tuple[str, Sequence[str]]]:
    """Return each pass's method, and the columns that `blocking` or `block_on` names for it."""
    passes, block_on = [], settings.block_on
    for one_pass in get_function_name(settings.blocking).split("+"):
        method, _, names = map(str.strip, one_pass.partition(":"))
        columns = names or (block_on.get(method, []) if isinstance(block_on, Mapping) else block_on)
        passes.append((method, columns.split(",") if isinstance(columns, str) else columns))
    return passes


def index_block_keys(blocks: Any, ids: set[str]) -> defaultdict[str, set[Any]]:
    """Return {rec_id: the keys of its blocks}, for the given ids."""
    keys: defaultdict[str, set[Any]] = defaultdict(set)
    blocks = blocks.select_containing(ids) if is_encoded(blocks) else blocks
    if not isinstance(blocks, PairBlocks):
        for key, members in blocks.items():
            for rec_id in ids.intersection(members):
                keys[rec_id].add(key)
    return keys


def get_function_name(function: Any) -> str:
    """Return a function's name, without the address that changes from run to run."""
    return getattr(function, "__name__", None) or re.sub(r" at 0x\w+", "", str(function))


def format_key(key: Any) -> str:
    """Return a block's key as text. In a union of passes it is (pass, key)."""
    if type(key) is tuple and len(key) == 2 and type(key[0]) is int:
        return f"{format_key(key[1])} in pass {key[0] + 1}"
    return truncate_text(repr(key), 50)


def _describe_blocking(id_a: str, id_b: str, keys: BlockKeys, compared: bool) -> str:
    if keys.shared:
        return f"Both are in the block {_join_keys(keys.shared)}."
    if compared:
        return "The blocker selected this pair."
    if not keys.a and not keys.b:
        return "The blocker did not select this pair."
    blocks_a, blocks_b = _join_keys(keys.a), _join_keys(keys.b)
    return f"They share no block: {id_a} is in {blocks_a} and {id_b} in {blocks_b}."


def _join_keys(keys: list[str]) -> str:
    suffix = f" and {len(keys) - MAX_LISTED_KEYS:,} more" if len(keys) > MAX_LISTED_KEYS else ""
    return (", ".join(keys[:MAX_LISTED_KEYS]) or "none") + suffix


def _describe_result(linked: bool, true_match: bool | None, lost_in: str | None) -> str:
    if true_match is None:
        return "Linked." if linked else "Not linked."
    if lost_in:
        return f"A missed match (FN), lost in {lost_in}."
    if linked:
        return "Correctly linked (TP)." if true_match else "A false match (FP)."
    return "Correctly left unlinked (TN)."
