"""The state of a labelling run: the answers, the current linkage, and the pairs to ask next."""

import threading
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from linklab.core.types import Pair
from linklab.errors import UserError
from linklab.explore.reruns import Rerunner
from linklab.graph.edges import build_graph
from linklab.io.label_file import Label, LabelFile
from linklab.models import active_learning, estimation
from linklab.models.active_learning import LabelClosure
from linklab.pipeline import LinkageResult, Pipeline, StepCall
from linklab.pipeline.learning import label_records, to_label_rows
from linklab.settings import Settings

QUEUE_LENGTH = 100  # enough to go on asking while a slow refit runs
CLUSTER_COUNT = 30  # doubtful clusters that are listed
MAX_SPLIT_PAIRS = 20_000
STABLE_LABELS, STABLE_CHANGE = 30, 0.01  # so many labels changed so few links: no more are needed


class Progress(NamedTuple):
    """What the page reports. `link_change` is None until there are labels enough to tell."""

    match_count: int
    non_match_count: int
    unsure_count: int
    link_count: int
    link_change: float | None  # the proportion of links changed by the last `window` labels
    window: int

    @property
    def answer_count(self) -> int:
        return self.match_count + self.non_match_count + self.unsure_count

    @property
    def is_stable(self) -> bool:
        return self.link_change is not None and self.link_change < STABLE_CHANGE


class LabellingSession:
    """Answers are saved at once. `refit` brings the linkage up to date, and may run in a thread."""

    def __init__(
        self, steps: Pipeline, settings: Settings, budget: int | None = None, sample_size: int = 0
    ) -> None:
        self.settings, self.budget = settings.with_defaults(labels=None), budget
        self.one_file = len(settings.sources) != 2
        self._rerunner, self._lock = Rerunner(steps), threading.RLock()
        self._rerunner.run_until("load", self.settings)
        self.rec_a, self.rec_b = self._rerunner.latest_calls["load_records"].value
        self.file = LabelFile(settings.labels, self.rec_a, self.rec_b, settings.shared_encoding)
        self._first_values: dict[str, Any] = {}  # by step name
        self._history: list[tuple[int, np.ndarray]] = []  # (label count, sorted packed links)
        self._undo_stack: list[dict[Pair, Label | None]] = []
        self._pinned: list[Pair] = []  # the pair on the screen, then any that undo displaced
        self._sample: dict[Pair, float] = {}
        self._set_closure()
        self.refit()
        if sample_size:
            self._draw_sample(sample_size)

    def _set_closure(self) -> None:
        self._closure = LabelClosure(_select_answers(self.file.labels), self.one_file)

    def refit(self) -> None:
        """Link with the labels so far, as `--auto --labels` does, and rank the pairs to ask."""
        with self._lock:
            labels = dict(self.file.labels)
        training = to_label_rows(labels) or []
        settings = self.settings.with_defaults(labels=training or None)
        result = self._rerunner.run(settings, self._reuse_unsupervised_work)
        graph, clusters = build_graph(result.scores, None), label_records(result)
        is_asked = result.sim_vec_dict.mask_pairs(labels)
        ends = clusters[graph.first], clusters[graph.second]
        indices = active_learning.select_queries(
            result.decision, ends, np.bincount(clusters), is_asked, QUEUE_LENGTH, settings.seed
        )
        queue = list(result.sim_vec_dict.iter_pairs(indices))
        doubtful = active_learning.rank_doubtful_clusters(
            graph.scores, ends, clusters, CLUSTER_COUNT
        )
        members = [graph.records(np.flatnonzero(clusters == label)) for label in doubtful]
        links = estimation.pack_links(result.links, result.sim_vec_dict)
        with self._lock:
            self.result: LinkageResult = result
            self._queue, self.doubtful_clusters, self._fitted_labels = queue, members, labels
            self._history = [each for each in self._history if each[0] < len(training)]
            self._history.append((len(training), links))
            while len(self._history) > 1 and self._history[1][0] <= len(training) - STABLE_LABELS:
                del self._history[0]
            self._link_change = active_learning.measure_change(self._history[0][1], links)

    def _reuse_unsupervised_work(self, call: StepCall, run_call: Callable[[], Any]) -> Any:
        """Skip two steps that are given the labels, but whose results new answers cannot change.

        Only candidates are asked, so blocking misses no new match. And the unsupervised model is
        corrected by the step after its own.
        """
        if call.name not in ("learn_blocking", "classify_pairs"):
            return run_call()
        if call.name not in self._first_values:
            self._first_values[call.name] = run_call()
        value = self._first_values[call.name]
        if call.name == "learn_blocking":
            return call.arguments["settings"].with_defaults(blocking=value.blocking)
        return value

    @property
    def is_fitted(self) -> bool:
        """Whether the linkage reflects every label."""
        return self._fitted_labels == self.file.labels

    def _draw_sample(self, size: int) -> None:
        """Ask a random sample and nothing else. The same seed and labels draw the same one."""
        labels, result = self.file.labels, self.result
        excluded = {pair for pair, label in labels.items() if not label.sample_weight}
        self._sample = estimation.draw_sample(
            result.scores, result.links, excluded, size, self.settings.seed
        )
        if repeated := [pair for pair in self._sample if pair in labels]:
            self._apply(
                {pair: Label(labels[pair].is_match, self._sample[pair]) for pair in repeated}
            )

    def get_next_pair(self) -> Pair | None:
        """Return a pair that was never asked and that no labels imply; None if there is none."""
        with self._lock:
            if self.budget is not None and len(self.file.labels) >= self.budget:
                return None
            for pair in chain(self._pinned, self._sample or self._queue):
                if pair in self.file.labels:
                    continue
                if (implied := self._closure.infer(pair)) is None:
                    self._pinned = [pair]
                    return pair
                if pair in self._sample:  # the estimate needs every pair of the sample
                    self._apply({pair: Label(implied, self._sample[pair])})
                    if self._undo_stack:
                        self._undo_stack[-1][pair] = None
            return None

    def answer(self, pair: Pair, is_match: bool | None) -> None:
        """Save one answer."""
        with self._lock:
            self._check_ids([pair[0]], [pair[1]])
            pair = self._order(*pair)
            self.file.reload()
            if (saved := self.file.labels.get(pair)) is None:
                self._undo_stack.append(
                    self._apply({pair: Label(is_match, self._sample.get(pair, 0))})
                )
            elif saved.is_match != is_match:
                raise UserError("That pair was answered already, so this answer was not saved.")

    def undo(self) -> None:
        """Revert the last answer or split of this run. An answered pair is then shown again."""
        with self._lock:
            if self._undo_stack:
                self._apply(self._undo_stack[-1])
                self._pinned = list(self._undo_stack.pop())[:1]

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    def split_cluster(self, moved: list[Any], remaining: list[Any]) -> None:
        """Label every pair across the two parts of a cluster as a non-match."""
        if not moved or not remaining:
            raise UserError("Select at least one record, and leave at least one unselected.")
        if len(moved) * len(remaining) > MAX_SPLIT_PAIRS:
            raise UserError(
                f"This split needs {len(moved) * len(remaining):,} labels, and the limit is "
                f"{MAX_SPLIT_PAIRS:,}. Select fewer records at a time."
            )
        crossing = [sorted((x, y)) for x in moved for y in remaining]
        if self.one_file:
            pairs = [(x, y) for x, y in crossing]
        else:
            pairs = [(x[1], y[1]) for x, y in crossing if x[0] != y[0]]
        with self._lock:
            self._check_ids((a for a, _ in pairs), (b for _, b in pairs))
            self.file.reload()
            labels = self.file.labels
            changes = {p: labels.get(p, Label(None))._replace(is_match=False) for p in pairs}
            self._undo_stack.append(self._apply(changes))

    def _check_ids(self, ids_a: Iterable[str], ids_b: Iterable[str]) -> None:
        for rec_dict, ids in (self.rec_a, ids_a), (self.rec_b, ids_b):
            if unknown := [rec_id for rec_id in ids if rec_id not in rec_dict]:
                raise UserError(f"{rec_dict.source} has no id {unknown[0]!r}.")

    def _order(self, id_a: str, id_b: str) -> Pair:
        return (min(id_a, id_b), max(id_a, id_b)) if self.one_file else (id_a, id_b)

    def _apply(self, changes: Mapping[Pair, Label | None]) -> dict[Pair, Label | None]:
        """Save some changes unless they contradict other labels. Return what they replaced."""
        before = self.file.labels
        after = {pair: label for pair, label in {**before, **changes}.items() if label}
        if pair := LabelClosure(_select_answers(after), self.one_file).contradiction:
            raise UserError(
                f"Not saved: other labels join {pair[0]} and {pair[1]}, which would be labelled "
                "a non-match. Undo, or split their cluster."
            )
        self.file.update(changes)
        self._set_closure()
        return {pair: before.get(pair) for pair in changes}

    def get_progress(self) -> Progress:
        """Count the answers, and say how much the latest ones changed the links."""
        with self._lock:
            answers = [label.is_match for label in self.file.labels.values()]
            window = self._history[-1][0] - self._history[0][0]
            change = self._link_change if window >= STABLE_LABELS else None
            counts = answers.count(True), answers.count(False), answers.count(None)
            return Progress(*counts, len(self.result.links), change, window)

    def count_unasked_sample(self) -> int | None:
        """Return how many pairs of the random sample remain; None if there is no sample."""
        return sum(pair not in self.file.labels for pair in self._sample) if self._sample else None

    def consult_oracle(self, oracle: Callable[[Pair], bool | None]) -> None:
        """Answer by a function until the budget is spent, refitting after each batch."""
        while pair := self.get_next_pair():
            self.answer(pair, oracle(pair))
            if not self._sample and active_learning.is_end_of_batch(len(self.file.labels)):
                self.refit()
        if not self._sample and not self.is_fitted:
            self.refit()
            self.consult_oracle(oracle)


def _select_answers(labels: Mapping[Pair, Label]) -> dict[Pair, bool]:
    return {pair: label.is_match for pair, label in labels.items() if label.is_match is not None}
