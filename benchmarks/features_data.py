"""The inputs of features.py: generated records of one size."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import recordLinkage
from linklab import fast
from linklab.core.table import RecordView
from linklab.generate import write_inventors, write_people
from linklab.io.outputs import write_csv
from linklab.pipeline import LinkageResult
from loadDataset import load_table

BLOCKING = "sorted:last_name,first_name"  # its pairs grow about linearly with the records
INVENTOR_BLOCKING = "sorted:last,first"


class Case(NamedTuple):
    """One feature at one size."""

    name: str
    call: Callable[[], object]
    toolkit_case: str = ""  # the name of the baseline in with_toolkit.py
    baseline: Callable[[], object] | None = None  # or a baseline to call in this process
    get_work_size: Callable[[], int] | None = None  # items read and written; None: the records


class Data:
    """Two files of people and one of inventors. Each attribute is computed on first use."""

    def __init__(self, directory: Path, size: int, seed: int, jobs: int | None) -> None:
        self.directory, self.size, self.seed, self.jobs = directory, size, seed, jobs

    @cached_property
    def people_files(self) -> list[Path]:
        """A, B and their true matches."""
        return write_people(self.directory, self.size, "little-dirty", self.seed)

    @cached_property
    def inventor_files(self) -> list[Path]:
        """The inventors and their entities."""
        return write_inventors(self.directory, self.size, "little-dirty", self.seed)

    @cached_property
    def records(self) -> tuple[RecordView, RecordView]:
        """The people's records: A and B."""
        return load_table(self.people_files[:2]).get_rec_dicts()

    @cached_property
    def people(self) -> LinkageResult:
        """The people, linked with the driver's `fast` list and weights."""
        files = dict(zip(("file_a", "file_b", "truth"), self.people_files, strict=True))
        return recordLinkage.link(**files, blocking=BLOCKING, comparisons="fast", jobs=self.jobs)

    @cached_property
    def inventors(self) -> LinkageResult:
        """The inventors, deduplicated."""
        file, truth = self.inventor_files
        names = ("last", "first", "middle", "city", "assignee", "coinventors")
        return recordLinkage.link(
            file_a=file,
            truth=truth,
            blocking=INVENTOR_BLOCKING,
            comparisons=[(fast.jaccard, name) for name in names],
            classifier="unsupervised",
            clustering="average",
            jobs=self.jobs,
        )

    @cached_property
    def truth(self) -> set[tuple[str, str]]:
        """The people's true matches."""
        assert self.people.truth
        return set(self.people.truth.matches)

    @cached_property
    def toolkit_directory(self) -> Path:
        """The directory, with the same candidate pairs and matches exported for the Toolkit."""
        vectors = ([*pair, *vector] for pair, vector in self.people.sim_vec_dict.items())
        write_csv(self.directory / "vectors.csv", vectors)
        write_csv(self.directory / "inventor-matches.csv", sorted(self.inventors.matches))
        return self.directory
