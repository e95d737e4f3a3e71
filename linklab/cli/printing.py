"""What the driver says about each step, as text and as JSON."""

import dataclasses
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from linklab import rules
from linklab.graph.partition import get_cluster_sizes
from linklab.indexing.block_statistics import describe_blocks
from linklab.indexing.candidates import Blocks
from linklab.pipeline import (
    LinkageResult,
    StepCall,
    Truth,
    count_all_pairs,
    select_labelled,
    tabulate_overlap,
)
from linklab.settings import Settings

MAX_RULES = 12
ABBREVIATIONS = {
    "reduction_ratio": "reduction ratio (RR)",
    "pairs_completeness": "pairs completeness (PC)",
    "pairs_quality": "pairs quality (PQ)",
    "fmeasure": "F-measure",
    "cluster_pairwise": "pairwise P, R, F",
    "b_cubed": "B-cubed P, R, F",
}


class StepPrinter:
    """An observer that prints each step's time and counts as it ends, then its warnings."""

    def __init__(self) -> None:
        self.stage = ""
        self.values: dict[str, Any] = {}  # by the step's name

    def __call__(self, call: StepCall, run_call: Callable[[], Any]) -> Any:
        value = self.values[call.name] = run_call()
        settings = next((v for v in call.arguments.values() if isinstance(v, Settings)), Settings())
        describe = getattr(self, f"describe_{call.name}", None)
        lines = list(describe(value, settings)) if describe else [f"{call.name}: done"]
        for line in lines + [f"Note: {warning}" for warning in call.warnings]:
            margin = "" if call.stage == self.stage else f"{call.stage:9}{call.seconds:6.2f} s"
            self.stage = call.stage
            print(f"{margin:17}  {line}", flush=True)
        if call.name == "choose_settings" and value.chosen_lines:
            print("", *value.chosen_lines, "", sep="\n")
        return value

    def describe_load_records(self, records: Any, settings: Settings) -> Iterator[str]:
        if table := getattr(records[0], "table", None):
            yield from (f"{s.label}: {len(s):,} records from {s.name}" for s in table.sources)
            fields = table.schema.fields
            is_renamed = any(len({*field.source_columns}) > 1 for field in fields)
            if settings.auto or settings.schema or is_renamed:
                yield from table.schema.describe()

    def describe_load_saved_state(self, loaded: Settings, settings: Settings) -> Iterator[str]:
        if settings.load_model:
            yield f"the method of {settings.load_model}"
        if previous := loaded.previous_clusters:
            yield f"the clusters of {len(previous.ids):,} records from {previous.name}"

    def describe_load_truth(self, truth: Truth | None, settings: Settings) -> Iterator[str]:
        if truth:
            yield f"{len(truth.matches):,} true matches"

    def describe_load_constraints(self, constraints: Any, settings: Settings) -> Iterator[str]:
        if constraints.must_link or constraints.cannot_link:
            required, forbidden = len(constraints.must_link), len(constraints.cannot_link)
            yield f"{required:,} pairs must be linked, and {forbidden:,} are labelled no"

    def describe_choose_settings(self, chosen: Settings, settings: Settings) -> Iterator[str]:
        yield from ()

    def describe_learn_blocking(self, learned: Settings, settings: Settings) -> Iterator[str]:
        yield from ()

    def describe_learn_from_labels(self, classified: Any, settings: Settings) -> Iterator[str]:
        if classified is not self.values.get("classify_pairs"):
            yield from classified.model.describe()
            yield f"{len(classified[0]):,} matches, {len(classified[2]):,} potential"

    def describe_block_records(self, blocks: Any, settings: Settings) -> Iterator[str]:
        (blocks_a, blocks_b), one_file = blocks, operator.is_(*self.values["load_records"])
        blocks = Blocks(blocks_a, blocks_b, one_file)
        blocks.check_size()
        yield _get_name(settings.blocking)
        if blocks.is_symmetric:
            blocks_b = blocks_a
        yield from describe_blocks(blocks_a, blocks_b, one_file)

    def describe_compare_pairs(self, pairs: Any, settings: Settings) -> Iterator[str]:
        total, width = count_all_pairs(pairs), len(pairs.columns)
        yield f"{len(pairs):,} of {total:,} pairs, on {width} attributes"

    def describe_classify_pairs(self, classified: Any, settings: Settings) -> Iterator[str]:
        threshold, model, pairs = classified.threshold, classified.model, classified.scores.pairs
        method = _get_name(settings.classifier)
        method += "" if threshold is None else f" at {threshold:.4g}"
        potential = f"{len(classified[2]):,} potential, " if len(classified) == 3 else ""
        match_count, non_match_count = map(len, classified[:2])
        yield f"{method}: {match_count:,} matches, {potential}{non_match_count:,} non-matches"
        names = [column.name for column in pairs.columns]
        if isinstance(model, np.ndarray):
            weights = zip(names, model, strict=False)
            yield "weights: " + ", ".join(f"{name} {weight:.3g}" for name, weight in weights)
        elif hasattr(model, "describe"):
            yield from model.describe()
        elif model is not None and not pairs.cluster:  # coverage would fetch every pair
            rule_list = rules.model_rules(model, names, pairs.matrix, threshold)
            yield from _describe_rules(rule_list, pairs, self.values.get("load_truth"))

    def describe_cluster_matches(self, clustered: Any, settings: Settings) -> Iterator[str]:
        (links, clusters), sizes = clustered, ""
        if clusters:
            max_size = get_cluster_sizes(clusters).max()
            sizes = f" in {len(clusters):,} clusters of up to {max_size:,} records"
        yield f"{settings.clustering}: {len(links):,} links{sizes}"

    def describe_evaluate_links(self, measures: Any, settings: Settings) -> Iterator[str]:
        for name, value in measures.items():
            if name == "accuracy":
                yield "TP {:,}   FP {:,}   FN {:,}   TN {:,}".format(*measures.confusion_matrix)
            text = "not yet written"
            if value is not None:
                text = "  ".join(f"{number:.6f}" for number in np.atleast_1d(value))
            yield f"{ABBREVIATIONS.get(name, name):25}{text}"
        if measures.confusion_matrix is None:
            yield "Give --truth for the other measures."

    def describe_evaluate_sample(self, intervals: Any, settings: Settings) -> Iterator[str]:
        for name, (estimate, lower, upper) in intervals.items():
            yield f"{name.replace('_', ' '):25}{estimate:.3f}  (95%: {lower:.3f} to {upper:.3f})"

    def describe_save_results(self, value: None, settings: Settings) -> Iterator[str]:
        yield from (f"wrote {file_name}" for file_name in settings.outputs)
        if settings.figures:
            yield f"wrote the figures in {settings.figures}"


def print_overlap(result: LinkageResult) -> None:
    """Print how many entities each two files share, if there are three or more."""
    if getattr(result.recA_dict, "is_combined", False):
        table = tabulate_overlap(result.overlap)
        print(f"\nEntities in both files\n   {''.join(f'{label:>11}' for label in table)}")
        for label, counts in table.items():
            print(f"{label:3}{''.join(f'{count:11,}' for count in counts.values())}")


def _describe_rules(rule_list: Any, pairs: Any, truth: Truth | None) -> Iterator[str]:
    """Give the coverage and accuracy of the first few rules."""
    if not rule_list:
        return
    candidates = pairs.keys()
    is_complete = truth and select_labelled(candidates, truth, pairs) is candidates
    true_matches = truth.matches if truth and is_complete else None
    yield "coverage  accuracy  rule"
    for row in rules.rule_quality(pairs, rule_list[:MAX_RULES], true_matches):
        accuracy = "-" if row.accuracy is None else f"{row.accuracy:.4f}"
        yield f"{row.coverage:8.4f}  {accuracy:>8}  {row.rule}"
    if len(rule_list) > MAX_RULES:
        yield f"and {len(rule_list) - MAX_RULES:,} more rules"


def _get_name(method: object) -> str:
    return getattr(method, "__name__", None) or str(method)


def summarize_result(result: LinkageResult) -> dict[str, Any]:
    """Return a finished run's counts, measures and times as plain data."""
    s, table = result.settings, getattr(result.recA_dict, "table", None)
    counts = dict(
        zip(("tp", "fp", "fn", "tn"), map(int, result.confusion_matrix or ()), strict=False)
    )
    return {
        "settings": {
            "blocking": _get_name(s.blocking),
            "comparisons": [
                [_get_name(column.function), column.name] for column in result.sim_vec_dict.columns
            ],
            "classifier": _get_name(s.classifier),
            "threshold": result.decision.threshold,
            "clustering": s.clustering,
            "seed": s.seed,
        },
        "records_a": len(result.recA_dict),
        "records_b": None if result.one_file else len(result.recB_dict),
        "records": {each.label: len(each) for each in table.sources} if table else None,
        "schema": [dataclasses.asdict(field) for field in table.schema.fields] if table else None,
        "overlap": tabulate_overlap(result.overlap) if table and len(table.sources) > 2 else None,
        "all_pairs": result.all_comparisons,
        "candidates": len(result.sim_vec_dict),
        "matches": len(result.matches),
        "potential_matches": len(result.potential_matches),
        "links": len(result.links),
        "confusion_matrix": counts or None,
        "measures": {name: np.asarray(value).tolist() for name, value in result.measures.items()},
        "seconds": {step: round(seconds, 4) for step, seconds in result.seconds.items()},
        "notes": result.notes,
    }
