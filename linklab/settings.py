"""Every setting of a run, with its default. The driver's settings block overrides these."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextvars import ContextVar
from copy import copy
from inspect import isfunction
from itertools import takewhile
from typing import Any, Self
lazy from difflib import get_close_matches

from linklab.errors import UserError, check_fraction, make_choice_error
from linklab.io import outputs
from linklab.io.outputs import FileName

CHOICES = {
    "blocking": [
        "none",
        "simple",
        "phonetic",
        "slk",
        "sorted",
        "canopy",
        "keys",
        "nearest",
        "hybrid",
    ],
    "classifier": [
        *("exact", "threshold", "min", "weighted", "rules", "probabilistic", "cost"),
        *("unsupervised", "learned-rules", "tree", "preds"),
    ],
    "clustering": [*("none", "closure", "single", "complete", "average", "greedy", "optimal")],
}
PROBABILITY_CLASSIFIERS = (
    "probabilistic",
    "cost",
    "unsupervised",
    "tree",
    "preds",
    "saved",
)
OUTPUT_KINDS = {
    "output": outputs.LINKS,
    "clusters": outputs.CLUSTERS,
    "review": outputs.REVIEW,
    "merged": outputs.MERGED,
    "save_model": outputs.MODEL,
    "report": outputs.REPORT,
}
# The stage that reads each setting, so that one with no effect is reported as soon as it is known.
READ_BY = {
    "load": [],
    "block": ["blocking", "block_on", "window", "loose", "tight"],
    "compare": ["comparisons", "comparison_lists"],
    "classify": [
        "classifier",
        "weights",
        "rules",
        "costs",
        "model",
        "by_entity",
        "lower",
        "threshold",
    ],
    "cluster": ["clustering", "cut"],
    "evaluate": [],
    "save": [*OUTPUT_KINDS, "figures", "merge_by"],
}
ALWAYS_IN_EFFECT = {"seed", "jobs"}  # they bound the whole run, even one with nothing random

# While a step runs, this collects the names of the settings that it reads.
settings_read: ContextVar[set[str] | None] = ContextVar("settings_read", default=None)


class Settings:
    """What to link, and how."""

    # Load. A file may also be a list of dicts or a DataFrame.
    file_a: Any = None
    file_b: Any = None  # None: deduplicate file_a
    files: Sequence[Any] = ()  # any number of files, in place of those two
    truth: Any = None  # pairs of ids, or each record's entity_id
    labels: Any = None  # pairs known to match or not: they stand, and classifiers learn from them
    id_column: Any = None  # None: rec_id or id, else the first column
    encoding: Any = None  # None: UTF-8. This and id_column may be lists, with one for each file
    sheet: Any = None  # of a workbook, by name or number; None: the first
    schema: Any = None  # {field: type, or "ignore"}, or a JSON file of that, over what is inferred
    load_model: FileName | None = None  # link by this saved method, with no fitting
    previous: FileName | None = None  # an earlier file of clusters, whose ids are kept
    auto: bool = False  # choose the blocking, comparisons, classifier and clustering

    # Block.
    blocking: Any = "none"  # METHOD or METHOD:COLUMN,COLUMN, several joined by +, or a function
    block_on: Any = {}  # {method: columns}, for a method that names none; or just the columns
    window: int = 3  # of sorted neighbourhood
    loose: float = 0.5  # of canopy
    tight: float = 0.8

    # Compare. An entry is (comparator, column), or (comparator, column in A, column in B).
    comparisons: str | Sequence[tuple] = "exact"  # the name of a list, or a list
    comparison_lists: Mapping[str, Sequence[tuple]] = {}
    jobs: int | None = None  # None: every core
    scheduler: str | None = None  # the address of a Dask scheduler

    # Classify.
    classifier: Any = "exact"  # a method, or a scikit-learn classifier
    threshold: float | None = None  # None: 0.7 for a similarity, 0.5 for a probability
    lower: float | None = None  # the minimum probability of a potential match; None: 0.1
    weights: Any = "log2"  # or a number for each comparison
    rules: Sequence[Any] = ()
    costs: Sequence[float] = (0, 1, 1, 0)  # true negative, miss, false match, true match
    model: Any = None  # a scikit-learn classifier that replaces the default trees
    by_entity: bool = False  # cross-validate by entity, and balance the entities in training
    seed: int = 0

    # Cluster.
    clustering: str = "none"
    cut: float | None = None  # the maximum 1 - score at which clusters merge; None: 1 - threshold
    no_duplicates: Any = ()  # such as ["A", "C"] or "all": no cluster has two records of these
    must_match: Any = ()  # columns, or lists of columns: records that are equal there are linked
    never_match: Any = ()  # columns: records that differ there never share a cluster

    # Save.
    output: FileName | None = None  # the links
    clusters: FileName | None = None  # each record's cluster
    review: FileName | None = None  # the potential matches, side by side
    merged: FileName | None = None  # one row for each entity
    merge_by: Any = None  # frequent, complete, latest:COLUMN or file:LABEL, or one by field
    save_model: FileName | None = None  # the method and its parameters, as JSON
    report: FileName | None = None  # a page that explains the run
    figures: FileName | None = None  # a directory for that page's figures, as PNG

    given: frozenset[str] = frozenset()  # the settings that flags or keywords changed
    chosen_lines: Sequence[str] = ()  # what `auto` chose, as lines for the settings block
    saved_model: Any = None  # what `load_model` holds
    previous_clusters: Any = None  # what `previous` holds
    previous_rows: Any = None  # where those records are now
    allows_update: bool = False  # whether an earlier run's scores may be reused
    update: Any = None  # what is reused, and which records are linked afresh

    def __init_subclass__(cls) -> None:
        """Keep `blocking = my_function` a function, where Python would make it a method."""
        for name in NAMES:
            if isfunction(value := vars(cls).get(name)):
                setattr(cls, name, staticmethod(value))

    def __getattribute__(self, name: str) -> Any:
        if (names := settings_read.get()) is not None:
            names.add(name)
        return super().__getattribute__(name)

    def changed(self, **changes: Any) -> Self:
        """Return a copy with some settings changed. New files inherit no truth and no labels."""
        for name in changes:
            if not hasattr(self, name):
                raise make_choice_error("setting", name, NAMES)
        if changes.get("files") is not None and changes.keys() & {"file_a", "file_b"}:
            raise UserError("Give either files, or file_a and file_b.")
        if changes.keys() & {"files", "file_a", "file_b"}:
            self = self.with_defaults(files=(), truth=None, labels=None)
        if changes.keys() & {"files", "file_a"}:
            self = self.with_defaults(file_a=None, file_b=None)
        return self.with_defaults(**changes, given=self.given | set(changes))

    def with_defaults(self, **changes: Any) -> Self:
        """Return a copy with changes that the user did not give, and that need have no effect."""
        result = copy(self)
        vars(result).update(changes)
        return result

    def check(self) -> None:
        """Raise UserError, before any work, for what is sure to fail."""
        for name in set(vars(type(self))) - set(dir(Settings)):
            if nearest := get_close_matches(name, NAMES, n=1, cutoff=0.85):
                raise UserError(f"There is no setting {name!r}. Did you mean {nearest[0]!r}?")
        if not isinstance(self.files, list | tuple):
            raise UserError(f"files must be a list of files; got {self.files!r:.60}.")
        if self.sources[0] is None:
            raise UserError("There is no file to read. Set file_a or files.")
        if self.previous and not self.clusters:
            raise UserError("--previous (previous=) needs --clusters, to which it gives the ids.")
        for name in ("threshold", "lower", "cut"):
            if (value := getattr(self, name)) is not None:
                check_fraction(value, name)
        if not 0 <= self.seed < 2**32:
            raise UserError(f"seed must be from 0 to {2**32 - 1}; got {self.seed}.")
        if self.clustering == "optimal" and len(self.sources) == 1:
            raise UserError("Optimal assignment needs two files. In one, use greedy.")
        if len(self.costs) != 4:
            raise UserError(f"costs must be four numbers, such as 0,1,1,0; got {len(self.costs)}.")

    def check_outputs(self) -> None:
        """Raise UserError if an output cannot be written, or would replace other work."""
        if self.figures and os.path.isfile(self.figures):
            raise UserError(f"{self.figures} is a file. Give a directory for the figures.")
        if self.figures and os.path.isdir(self.figures):
            paths = (os.path.join(self.figures, f"{n}.png") for n in outputs.FIGURE_NAMES.split())
            outputs.check_outputs([(path, outputs.FIGURE) for path in paths], self.inputs)
        for name, kind in OUTPUT_KINDS.items():
            if file_name := getattr(self, name):
                # A review file keeps its answers, so it may be the labels file as well.
                # Likewise, the clusters may replace the previous ones, whose ids they keep.
                others = [*self.sources, self.truth, self.load_model, self.schema]
                others += [self.labels] * (name != "review") + [self.previous] * (
                    name != "clusters"
                )
                others += [getattr(self, other) for other in OUTPUT_KINDS if other != name]
                outputs.check_outputs([(file_name, kind)], _select_file_names(others))
        if self.previous and self.clusters:
            changes_path = outputs.get_changes_path(self.clusters)
            outputs.check_outputs([(changes_path, outputs.CHANGES)], self.inputs)
        if self.clusters and (self.save_model or self.load_model):
            state_path = outputs.get_state_path(self.clusters)
            outputs.check_outputs([(state_path, outputs.STATE)], self.inputs)

    def check_effect(self, names_read: Collection[str], unchecked: Collection[str] = ()) -> None:
        """Raise UserError if a flag or keyword is not among the settings that the steps read."""
        for name in sorted(self.given - {*names_read, *unchecked, *ALWAYS_IN_EFFECT}):
            if getattr(self, name) is not None:
                stage = next((names for names in READ_BY.values() if name in names), [name])
                method = "" if stage[0] == name else f" with {stage[0]} {getattr(self, stage[0])!r}"
                raise UserError(
                    f"--{name.replace('_', '-')} ({name}=) has no effect{method}. "
                    "Leave it out, or choose a method that uses it."
                )

    def make_method_error(self, name: str, value: object) -> UserError:
        """Return the error for a method that the driver does not have."""
        return make_choice_error(name, value, CHOICES[name])

    @property
    def sources(self) -> list[Any]:
        """The files of records."""
        pair = [self.file_a] if self.file_b is None else [self.file_a, self.file_b]
        return list(self.files) or pair

    @property
    def load_options(self) -> dict[str, Any]:
        """The keywords of loadDataset.load_table."""
        return {name: getattr(self, name) for name in ("id_column", "encoding", "sheet", "schema")}

    @property
    def shared_encoding(self) -> str | None:
        """The encoding of the truth and the labels: UTF-8 if each file has its own."""
        return self.encoding if isinstance(self.encoding, str) else None

    @property
    def inputs(self) -> list[FileName]:
        """The files to read."""
        return _select_file_names([*self.sources, self.truth, self.labels, self.load_model])

    @property
    def outputs(self) -> list[FileName]:
        """The files to write."""
        return [file_name for name in OUTPUT_KINDS if (file_name := getattr(self, name))]

    @property
    def gives_probabilities(self) -> bool:
        """Whether the classifier's scores are probabilities of a match."""
        return not isinstance(self.classifier, str) or self.classifier in PROBABILITY_CLASSIFIERS

    def get_cut(self, threshold: float | None) -> float:
        """Return where to cut the dendrogram, given the threshold that the classifier reports."""
        if self.cut is not None:
            return self.cut
        if threshold is None:
            threshold = 0.5 if str(self.classifier).endswith("rules") else self.min_score
        return min(max(1 - threshold, 0), 1)

    @property
    def min_score(self) -> float:
        """The threshold, or the classifier's default."""
        if self.threshold is not None:
            return self.threshold
        return 0.5 if self.gives_probabilities else 0.7

    @property
    def band(self) -> tuple[float, float]:
        """The minimum probabilities of a potential match and of a match."""
        return min(0.1, self.min_score) if self.lower is None else self.lower, self.min_score

    @property
    def model_options(self) -> dict[str, Any]:
        """The keywords of a supervised classifier."""
        model = self.model if isinstance(self.classifier, str) else self.classifier
        options = {"model": model, "threshold": self.min_score, "jobs": self.jobs}
        return options | {"by_entity": self.by_entity}


def _select_file_names(values: Sequence[Any]) -> list[FileName]:
    return [value for value in values if isinstance(value, str | os.PathLike) and value != ""]


NAMES = list(takewhile(lambda name: name != "given", Settings.__annotations__))
