"""The data sets of the --auto benchmarks, variants of them, and the measures of a result."""

import csv
import gzip
import sys
import zlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
from auto_generated import GENERATORS

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import loadDataset  # noqa: E402
from linklab.core.arrays import (  # noqa: E402
    Bools,
    Floats,
    Ints,
    label_components,  # noqa: E402
    pack_pairs,
)
from linklab.core.pairs import ComparisonVectors  # noqa: E402
from linklab.indexing.candidates import Blocks  # noqa: E402
from linklab.indexing.hybrid import find_hybrid_pairs  # noqa: E402
from linklab.models import auto  # noqa: E402
from linklab.similarity.engine import compare_blocks  # noqa: E402


@dataclass(frozen=True)
class DataSet:
    """Records in order of source, with each one's source and entity."""

    rows: list[dict[str, str]]
    sources: Ints
    entities: Ints

    @property
    def is_two_files(self) -> bool:
        """Whether only pairs between the sources count."""
        return self.sources.max() == 1

    def select(self, mask: Bools, sources: Ints | None = None) -> DataSet:
        """Return some of the records, with new sources if they are given."""
        sources = self.sources if sources is None else sources
        indices = np.flatnonzero(mask)[np.argsort(sources[mask], kind="stable")]
        return DataSet([self.rows[n] for n in indices], sources[indices], self.entities[indices])

    def list_files(self) -> list[list[dict[str, str]]]:
        """Return each source's records, with ids that sort in this order and reveal nothing."""
        return [
            [{"rec_id": f"r{n:07}"} | self.rows[n] for n in np.flatnonzero(self.sources == source)]
            for source in np.unique(self.sources)
        ]

    def get_record_numbers(self, pairs: ComparisonVectors) -> tuple[Ints, Ints]:
        """Return the two records of each candidate pair."""
        return pairs.rows_a, pairs.rows_b + (0 if pairs.one_file else len(pairs.ids_a))

    def mask_matches(self, first: Ints, second: Ints) -> tuple[Bools, Bools]:
        """Return which pairs are true matches, and which have a label."""
        left, right = self.entities[first], self.entities[second]
        return (left == right) & (left >= 0), (left >= 0) | (right >= 0)

    def count_pairs(self, labels: Ints, mask: Bools) -> int:
        """Count the pairs of masked records that have the same label."""
        labels, sources = np.unique(labels[mask], return_inverse=True)[1], self.sources[mask]
        sizes = np.bincount(labels)
        if self.is_two_files:
            in_second = np.bincount(labels, sources, len(sizes))
            return int(in_second @ (sizes - in_second))
        return int(sizes @ (sizes - 1) // 2)

    def measure_pairs(self, labels: Ints) -> tuple[float, int, float]:
        """Return the pairwise F-measure, the number of errors and the recall of a clustering."""
        is_labelled = self.entities >= 0
        links = self.count_pairs(labels, labels >= 0) - self.count_pairs(labels, ~is_labelled)
        matches = self.count_pairs(self.entities, is_labelled)
        correct = self.count_pairs(pack_pairs(labels, self.entities.clip(0)), is_labelled)
        errors = links + matches - 2 * correct
        return 1 - errors / max(links + matches, 1), errors, correct / max(matches, 1)

    def measure_b_cubed(self, labels: Ints) -> float:
        """Return the F-measure of precision and recall, each averaged over labelled records."""
        is_labelled = self.entities >= 0
        entities, own = self.entities[is_labelled], labels[is_labelled]
        cells = np.unique(pack_pairs(own, entities), return_inverse=True)[1]
        overlap = np.bincount(cells)[cells]
        precision = np.mean(overlap / np.bincount(labels)[own])
        recall = np.mean(overlap / np.bincount(entities)[entities])
        return float(2 * precision * recall / (precision + recall))

    def label_matches(self, pairs: ComparisonVectors, mask: Bools) -> Ints:
        """Return each record's connected component under the masked pairs."""
        first, second = self.get_record_numbers(pairs)
        return label_components(len(self.rows), first[mask], second[mask])

    def measure_calibration(self, pairs: ComparisonVectors, probabilities: Floats) -> float:
        """Return the expected calibration error in ten bins, over the pairs above 0.01."""
        is_match, is_labelled = self.mask_matches(*self.get_record_numbers(pairs))
        mask = is_labelled & (probabilities > 0.01)
        bins = (probabilities[mask] * 10).astype(int).clip(max=9)
        gaps = np.bincount(bins, (probabilities - is_match)[mask])
        return float(abs(gaps).sum() / max(int(mask.sum()), 1))


def read_rows(path: Path) -> list[list[str]]:
    """Return the rows of a CSV file, which may be gzipped."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return [[cell.strip() for cell in row] for row in csv.reader(file) if row]


def find_files(data: Path, name: str) -> tuple[list[Path], Path]:
    """Return a set's files of records, and its truth."""
    if name == "inventors":
        return [data / name / "train.csv.gz"], data / name / "train-truth.csv.gz"
    directory = ROOT / "datasets" if name == "bundled" else data / name
    pattern = "very-dirty-{}-10000.csv" if name in ("course", "bundled") else "{}.csv*"
    truth = next(directory.glob(pattern.format("true-matches")))
    return sorted(directory.glob(pattern.format("[A-Z]"))), truth


@cache
def _read_set(data: Path, name: str) -> DataSet:
    if name in GENERATORS:
        left, right = zip(*GENERATORS[name](Random(0)), strict=True)
        return DataSet([*left, *right], *np.divmod(np.arange(2 * len(left)), len(left)))
    files, truth_file = find_files(data, name)
    tables, truth = list(map(read_rows, files)), read_rows(truth_file)
    rows = [dict(zip(t[0][1:], row[1:], strict=True)) for t in tables for row in t[1:]]
    sources = np.repeat(np.arange(len(tables)), [len(table) - 1 for table in tables])
    ids = [row[0].lower() for table in tables for row in table[1:]]
    if truth[0][1] == "entity_id":
        entity_of = {row[0].lower(): row[1] for row in truth}
        entities = np.unique(["", *map(entity_of.__getitem__, ids)], return_inverse=True)[1]
        return DataSet(rows, sources, entities[1:] - 1)
    numbers = {key: n for n, key in enumerate(zip(sources.tolist(), ids, strict=True))}
    keys = [((0, a.lower()), (len(tables) - 1, b.lower())) for a, b in truth]
    first, second = np.array([(numbers[a], numbers[b]) for a, b in keys if a in numbers]).T
    return DataSet(rows, sources, label_components(len(rows), first, second))


def load_set(data: Path, specification: str) -> DataSet:
    """Return a set such as "cora", or a variant such as "abt-buy overlap=5 merge"."""
    name, *operations = specification.split()
    data_set, random = _read_set(data, name), np.random.default_rng(zlib.crc32(name.encode()))
    for operation in operations:
        data_set = _apply_operation(data_set, *operation.partition("=")[::2], random)
    return data_set


def _apply_operation(
    data_set: DataSet, name: str, argument: str, random: np.random.Generator
) -> DataSet:
    size, sources = len(data_set.rows), data_set.sources
    keys = np.where(data_set.entities < 0, -1 - np.arange(size), data_set.entities)
    entities = np.unique(keys, return_inverse=True)[1]
    by_entity, everything = random.random(size)[entities], np.ones(size, bool)
    match name:
        case "size":  # whole entities, about this many records
            return data_set.select(by_entity < int(argument) / size)
        case "sample":  # this percentage of the records
            return data_set.select(random.random(size) < int(argument) / 100)
        case "overlap":  # all but this percentage of the shared entities lose one side
            is_shared = np.isin(
                entities, np.intersect1d(entities[sources == 0], entities[sources == 1])
            )
            is_kept = sources == random.integers(2, size=size)[entities]
            return data_set.select(~is_shared | is_kept | (by_entity < int(argument) / 100))
        case "merge":  # one file to deduplicate
            return data_set.select(everything, sources * 0)
        case "split":  # two files, both with duplicates
            return data_set.select(everything, random.integers(2, size=size))
        case "reference":  # one record of each entity, against all the others
            order = random.permutation(size)
            firsts = order[np.unique(entities[order], return_index=True)[1]]
            return data_set.select(everything, 1 - np.isin(np.arange(size), firsts))
        case "columns":
            names = argument.split(",")
            return replace(data_set, rows=[{n: row[n] for n in names} for row in data_set.rows])
        case "concatenate":
            return replace(data_set, rows=[{"text": " ".join(r.values())} for r in data_set.rows])
    raise ValueError(f"Unknown operation {name!r}.")


def compare_candidates(data_set: DataSet) -> ComparisonVectors:
    """Load, block and compare as --auto does."""
    rec_a, rec_b = loadDataset.load_table(data_set.list_files()).get_rec_dicts()
    fields, _ = auto.select_fields(rec_a, rec_b)
    blocks = Blocks(*find_hybrid_pairs(rec_a, rec_b, list(fields), 1), rec_a is rec_b)
    comparisons = [(auto.choose_comparator(field), n, n) for n, field in fields.items()]
    return compare_blocks(blocks, rec_a, rec_b, comparisons, 1)
