"""Everything that one run of the driver made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from linklab.core.arrays import Ints
from linklab.core.classification import Classification
from linklab.core.display import format_table
from linklab.core.pairs import ComparisonVectors, Scores, count_all_pairs
from linklab.core.types import BlockDict, Clusters, Pairs
from linklab.graph.constraints import Constraints
from linklab.io.links import number_clusters, score_links
from linklab.io.truth import Truth
from linklab.pipeline.evaluation import Measures, count_overlap, list_entities
from linklab.settings import Settings
lazy from linklab.io import history


@dataclass(frozen=True, repr=False, eq=False)
class LinkageResult:
    """The values that passed between the steps, in the order of the steps."""

    settings: Settings
    recA_dict: Any
    recB_dict: Any  # recA_dict itself, unless there are exactly two files
    truth: Truth | None
    constraints: Constraints
    blockA_dict: BlockDict
    blockB_dict: BlockDict
    decision: Classification
    links: Pairs
    clusters: Clusters | None  # None if the method makes none
    measures: Measures
    calls: Sequence[Any] = ()  # each step's StepCall
    seconds: Mapping[str, float] = field(default_factory=dict)  # by stage
    notes: Sequence[str] = ()  # warnings

    @property
    def sim_vec_dict(self) -> ComparisonVectors:
        """The candidate pairs and their similarities."""
        return self.decision.scores.pairs

    @property
    def matches(self) -> Pairs:
        """The pairs that the classifier called matches."""
        return self.decision[0]

    @property
    def non_matches(self) -> Pairs:
        """The pairs that it called non-matches."""
        return self.decision[1]

    @property
    def potential_matches(self) -> Pairs:
        """The pairs that it left for clerical review, and that no label has settled."""
        pairs = self.decision[2] if len(self.decision) == 3 else set()
        if not self.constraints:
            return pairs
        scores = self.scores.select(np.flatnonzero(self.sim_vec_dict.mask_pairs(pairs)))
        return self.constraints.apply_to_pairs(pairs, scores)[0] - self.constraints.must_link

    @property
    def scores(self) -> Scores:
        """Each candidate pair's score."""
        return self.decision.scores

    @property
    def one_file(self) -> bool:
        """Whether the pairs come from one rec_dict."""
        return self.recA_dict is self.recB_dict

    @property
    def all_comparisons(self) -> int:
        """The number of pairs with no blocking."""
        return count_all_pairs(self.sim_vec_dict)

    @property
    def confusion_matrix(self) -> list[int] | None:
        """[TP, FP, FN, TN], or None without a truth."""
        return self.measures.confusion_matrix

    @cached_property
    def entities(self) -> Clusters:
        """The clusters; where the method makes none, the groups that the links connect."""
        return list_entities(self.links, self.clusters, self.sim_vec_dict)

    @cached_property
    def link_scores(self) -> Scores:
        """{link: score}. A link that was never compared gets its cluster's mean, or 1 if forced."""
        return score_links(self.links, self.scores, self.clusters or [])

    @cached_property
    def _numbered_clusters(self) -> tuple[Ints, list]:
        numbers = number_clusters(self.entities, self.recA_dict, self.recB_dict)
        if previous := self.settings.previous_clusters:
            return history.carry_ids(numbers, self.settings.previous_rows, previous)
        return numbers, []

    @property
    def cluster_ids(self) -> Ints:
        """Each record's cluster id, in order of file and then of id."""
        return self._numbered_clusters[0]

    @property
    def changes(self) -> list:
        """With `previous`: (change, old id, new id, record count) for each merge and split."""
        return self._numbered_clusters[1]

    @cached_property
    def overlap(self) -> dict[tuple[str, ...], int]:
        """The number of entities that are in exactly these files, such as {("A", "C"): 17}."""
        return count_overlap(self.cluster_ids, self.recA_dict.table)

    def _summarize(self) -> dict[str, str]:
        record_count = len(self.recA_dict) + (0 if self.one_file else len(self.recB_dict))
        counts = {
            "records": record_count,
            "candidates": len(self.sim_vec_dict),
            "matches": len(self.matches),
            "links": len(self.links),
        }
        measures = {name: self.measures.get(name) for name in ("precision", "recall", "fmeasure")}
        return {name: f"{count:,}" for name, count in counts.items()} | {
            name: f"{value:.4f}" for name, value in measures.items() if value is not None
        }

    def __repr__(self) -> str:
        return f"<LinkageResult: {', '.join(map(' '.join, self._summarize().items()))}>"

    def _repr_html_(self) -> str:
        summary = self._summarize()
        return format_table("LinkageResult", list(summary), [summary.values()])
