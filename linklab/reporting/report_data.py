"""The numbers in the report of a finished run. The figures and the page both use them."""

from collections.abc import Iterable
from functools import cached_property
from heapq import nsmallest
from typing import Any, NamedTuple

import numpy as np

from linklab.core.arrays import Bools, Floats, Ints
from linklab.core.pairs import Scores
from linklab.core.types import Pair
from linklab.explore.explanations import Explainer, Explanation
from linklab.explore.table import truncate_text
from linklab.explore.thresholds import mask_truth
from linklab.graph import hierarchy
from linklab.graph.dendrogram import layout_dendrogram
from linklab.graph.edges import Graph, build_graph
from linklab.pipeline import LinkageResult, Pipeline
from linklab.reporting.clusters import ClusterIndex
from linklab.reporting.curve import compute_curve

EXAMPLE_COUNT = 5  # in each group
EXAMPLE_POOL_SIZE = 300  # the pairs from which they are selected
DENDROGRAM_RECORDS, MAX_RECORDS_PER_CLUSTER = 14, 5


class Stage(NamedTuple):
    """One level of the funnel. The last three counts are of true matches."""

    name: str
    step: str
    pair_count: int
    true_count: int
    lost_count: int
    recovered_count: int = 0


class ExampleGroup(NamedTuple):
    """A few pairs of one category."""

    title: str
    total: int
    order: str  # how they were selected
    explanations: list[Explanation]


type PairGroup = tuple[str, int, str, list[Pair]]  # an ExampleGroup before it is explained


class ReportData:
    """Each property is computed on first use."""

    def __init__(self, result: LinkageResult, steps: Pipeline) -> None:
        self.result, self.steps, self.pairs = result, steps, result.sim_vec_dict
        self.explainer = Explainer(result, hides_unused=True)
        self.scoring = self.explainer.scoring
        self.scores, self.is_match = self.scoring.scores, self.scoring.is_match
        min_score = float(self.scores[self.is_match].min(initial=1))
        self.threshold = (
            min_score if result.decision.threshold is None else result.decision.threshold
        )
        is_clustered = result.links is not result.matches
        self.is_link = self.pairs.mask_pairs(result.links) if is_clustered else self.is_match
        self.is_true, self.is_false = mask_truth(result)
        # Single linkage joins what the matches join, so it represents the other methods.
        self.linkage, self.cut = "single", float(np.clip(1 - self.threshold, 0, 1))
        if (method := result.settings.clustering) in hierarchy.LINKAGES:
            self.linkage, self.cut = method, result.settings.get_cut(self.threshold)

    @property
    def class_masks(self) -> dict[str, Bools]:
        """Matches and non-matches among the candidates: the truth's, or else the classifier's."""
        if self.result.truth:
            return {"True matches": self.is_true, "True non-matches": self.is_false}
        return {"Matches": self.is_match, "Other candidate pairs": ~self.is_match}

    @cached_property
    def lost_in_blocking(self) -> list[Pair]:
        """The true matches that are not candidates, although both records are in the files."""
        result = self.result
        lost = self._select_non_candidates(result.truth.matches if result.truth else ())
        return [(a, b) for a, b in lost if a in result.recA_dict and b in result.recB_dict]

    def _select_non_candidates(self, pairs: Iterable[Pair]) -> list[Pair]:
        listed = list(pairs)
        return [listed[n] for n in np.flatnonzero(self.pairs.find_indices(listed) < 0).tolist()]

    @cached_property
    def funnel(self) -> list[Stage]:
        """The pairs that each step keeps, and the true matches among them."""
        result, is_true = self.result, self.is_true
        candidates, matches = _count_true(is_true), _count_true(is_true & self.is_match)
        loaded = candidates + len(self.lost_in_blocking)
        absent = len(result.truth.matches) - loaded if result.truth else 0
        links = _count_true(is_true & self.is_link)
        links += sum(pair in result.links for pair in self.lost_in_blocking)
        dropped = _count_true(is_true & self.is_match & ~self.is_link)
        return [
            Stage("All pairs", "loading", result.all_comparisons, loaded, absent),
            Stage("Candidate pairs", "blocking", len(self.pairs), candidates, loaded - candidates),
            Stage("Matches", "classification", len(result.matches), matches, candidates - matches),
            Stage(
                "Links", "clustering", len(result.links), links, dropped, links - matches + dropped
            ),
        ]

    @cached_property
    def curve(self) -> list[dict[str, Any]]:
        """The counts and measures of the final links, at each threshold that the slider offers."""
        return compute_curve(self.result, self.steps, self.graph)

    @cached_property
    def own_row(self) -> dict[str, Any]:
        """The curve's row for this result."""
        return next(row for row in self.curve if row["threshold"] == self.result.decision.threshold)

    def select_top(self, mask: Bools, keys: Floats, count: int = EXAMPLE_COUNT) -> Ints:
        """Return the indices of the masked pairs with the greatest keys.

        Probabilities often tie at 0 or 1. Then the mean similarity decides, and then the ids.
        """
        indices = np.flatnonzero(mask)
        if len(indices) > count:
            indices = indices[keys[indices] >= np.partition(keys[indices], -count)[-count]]
        means = self.pairs.matrix[indices].mean(axis=1)
        return indices[np.lexsort((np.copysign(means, -keys[indices]), -keys[indices]))[:count]]

    @cached_property
    def examples(self) -> list[ExampleGroup]:
        """The worst errors of each category; with no truth, the borderline pairs."""
        groups = self._list_errors() if self.result.truth else self._list_borderline_pairs()
        explanations = iter(self.explainer.explain_pairs([*pairs for *_, pairs in groups]))
        return [
            ExampleGroup(title, total, order, [next(explanations) for _ in pairs])
            for title, total, order, pairs in groups
            if pairs
        ]

    def _select_group(self, title: str, mask: Bools, descending: bool) -> PairGroup:
        indices = self.select_top(mask, self.scores * (1 if descending else -1), EXAMPLE_POOL_SIZE)
        order = "highest scores first" if descending else "lowest scores first"
        return title, _count_true(mask), order, _select_disjoint(self.pairs.iter_pairs(indices))

    def _list_borderline_pairs(self) -> list[PairGroup]:
        return [
            self._select_group("Links", self.is_link, descending=False),
            self._select_group("Unlinked candidate pairs", ~self.is_link, descending=True),
        ]

    def _list_errors(self) -> list[PairGroup]:
        result, is_missed = self.result, self.is_true & ~self.is_link
        lost = [pair for pair in self.lost_in_blocking if pair not in result.links]
        pool = nsmallest(EXAMPLE_POOL_SIZE, lost)
        ranks = np.argsort(-self.explainer.compare_pairs(pool).mean(axis=1), kind="stable")
        order = "most similar first" + f", among the first {len(pool)} by id" * (
            len(pool) < len(lost)
        )
        implied = []
        if result.truth and len(result.links) > _count_true(self.is_link):
            false_links = filter(result.truth.is_labelled, result.links - result.truth.matches)
            implied = sorted(self._select_non_candidates(false_links))
        title = "Missed matches, lost in "
        return [
            self._select_group("False matches", self.is_false & self.is_link, descending=True),
            ("False matches, never compared", len(implied), "by id", _select_disjoint(implied)),
            (title + "blocking", len(lost), order, _select_disjoint(pool[n] for n in ranks)),
            self._select_group(title + "classification", is_missed & ~self.is_match, False),
            self._select_group(title + "clustering", is_missed & self.is_match, True),
        ]

    @cached_property
    def typical_pairs(self) -> dict[str, int]:
        """The indices of a clear pair, a borderline one and, if there is one, an error."""
        is_error = self.is_true & ~self.is_match | self.is_false & self.is_match
        margins = np.abs(self.scores - self.threshold)
        selected = {
            "Clear": self.select_top(self.is_match & ~is_error, self.scores, 1),
            "Borderline": self.select_top(~is_error, -margins, 1),
            "Misclassified": self.select_top(is_error, margins, 1),
        }
        return {name: int(indices[0]) for name, indices in selected.items() if len(indices)}

    @cached_property
    def graph(self) -> Graph:
        """The candidates as edges, in their own order."""
        scores = Scores(self.pairs, np.nan_to_num(self.scores).clip(0, 1))
        return build_graph(scores, self.result.one_file)

    @cached_property
    def clusters(self) -> ClusterIndex:
        """The clusters; where the method makes none, the groups that the links connect."""
        return ClusterIndex(self.result, self.graph.only(self.is_link))

    @cached_property
    def dendrogram(self) -> tuple[list[int], list[tuple[float, list]]]:
        """The layout of a few records near the hardest pairs: from one, add the nearest."""
        graph, labels = self.graph, self.clusters.labels
        is_selected = np.zeros(len(graph.ids), bool)
        seeds = list(self.select_top(self.is_false & self.is_link, self.scores, 1))
        closeness = -abs(self.scores - self.threshold)
        seeds += list(self.select_top(np.ones(len(self.pairs), bool), closeness))
        while is_selected.sum() < DENDROGRAM_RECORDS:
            frontier = np.flatnonzero(is_selected[graph.first] != is_selected[graph.second])
            counts = np.bincount(labels[is_selected], minlength=len(is_selected))
            first, second = graph.first[frontier], graph.second[frontier]
            neighbours = np.where(is_selected[first], second, first)
            frontier = frontier[counts[labels[neighbours]] < MAX_RECORDS_PER_CLUSTER]
            if not len(frontier) and not seeds:
                break
            edge = frontier[graph.scores[frontier].argmax()] if len(frontier) else seeds.pop(0)
            is_selected[[graph.first[edge], graph.second[edge]]] = True
        subgraph = graph.only(is_selected[graph.first] & is_selected[graph.second])
        return layout_dendrogram(subgraph, self.linkage)

    @cached_property
    def dendrogram_records(self) -> dict[str, str]:
        """{id: its first values}, in the order of the dendrogram's rows."""
        ids, values = self.describe_records(np.array(self.dendrogram[0]))
        rows = zip(ids, *values.values(), strict=True)
        return {rec_id: truncate_text(", ".join(filter(None, row)), 56) for rec_id, *row in rows}

    def describe_records(self, rows: Ints) -> tuple[list[str], dict[str, list[str]]]:
        """Return the ids, and {compared attribute: values}, as the files have them.

        A record's number in the graph is its row in the record table.
        """
        table = self.result.recA_dict.table
        files = table.source_index[rows]
        prefixes = [f"{source.label}:" * (len(table.sources) > 1) for source in table.sources]
        ids = [
            prefixes[file] + table.spelled_ids[row]
            for file, row in zip(files.data, rows.data, strict=True)
        ]
        values = {}
        for column in dict.fromkeys([*columns for _, *columns in self.explainer.comparisons]):
            cells = np.full(len(rows), "", object)
            for file, source in enumerate(table.sources):
                if spelled := source.spelled_columns.get(column):
                    mask = files == file
                    cells[mask] = spelled.values[spelled.codes[rows[mask] - source.rows.start]]
            values[table.schema.names[column]] = list(map(str.strip, cells))
        return ids, values


def _select_disjoint(pairs: Iterable[Pair]) -> list[Pair]:
    """Return the first few pairs, skipping any that repeats a record."""
    selected: list[Pair] = []
    for a, b in pairs:
        if all(a != first and b != second for first, second in selected):
            selected.append((a, b))
        if len(selected) == EXAMPLE_COUNT:
            break
    return selected


def _count_true(mask: Bools) -> int:
    return int(np.count_nonzero(mask))
