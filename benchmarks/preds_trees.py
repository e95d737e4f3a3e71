"""The PREDS talk's experiment on millions of pairs, against other ensembles of equal cost.

    python benchmarks/preds_trees.py [DATA] [--seeds N] [--picture docs/pictures/preds-trees.png]

It runs on generated inventors, on generated lists and, with DATA, on the train part of
DATA/inventors. docs/preds.md describes the methods.
"""

import csv
import gzip
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from timing import print_header, print_row

from blocking import simpleBlocking
from comparison import compareBlocks
from linklab import fast
from linklab.core.arrays import Floats, Ints
from linklab.generate import write_inventors, write_lists
from linklab.models.ensemble import map_chunks
from loadDataset import load_table
from preds import PREDS

TREE_COUNT, LEAF_SIZE = 40, 10  # PREDS fits one tree to each of TREE_COUNT parts
SINGLE_FOREST_PAIRS, TEST_PAIRS = 200_000, 100_000
INVENTOR_RECORDS, LIST_RECORDS = 100_000, 200_000
TEST_SETS = "new pairs", "new entities"
REFERENCE = "Mean of PREDS's trees"
INVENTOR_COMPARISONS = [
    *((fast.jaro_winkler, name) for name in ("last", "first", "middle", "city", "assignee")),
    *((fast.exact, name) for name in ("state", "country")),
    *((fast.jaccard, name) for name in ("cpc", "coinventors")),
    (fast.edit, "patent_date"),
]
LIST_COMPARISONS = [
    *((function, "name") for function in (fast.jaro_winkler, fast.jaccard, fast.full_name)),
    *((function, "date") for function in (fast.date, fast.edit)),
    *((fast.exact, name) for name in ("gender", "region")),
]


class LabelledPairs(NamedTuple):
    """Similarities, labels and block numbers. A split by block approximates one by entity."""

    X: Floats
    y: Ints
    blocks: Ints


class Trial(NamedTuple):
    """One method on one split."""

    error_rates: Sequence[float]  # the percentage misclassified, for each of TEST_SETS
    cpu_seconds: float  # of fitting
    tree_count: int


def read_entities(truth_file: Path) -> dict[str, str]:
    """Return each record's entity by the id that it has in a table; "" means unlabelled."""
    with (gzip.open if truth_file.suffix == ".gz" else open)(
        truth_file, "rt", encoding="utf-8"
    ) as f:
        return {
            (f"{row['file']}:" if "file" in row else "") + row["rec_id"].lower(): row["entity_id"]
            for row in csv.DictReader(f)
        }


def compare_records(
    paths: Sequence[Path], comparisons: Sequence[tuple], make_key: Callable[[dict], str]
) -> LabelledPairs:
    """Block on one key, compare, and keep the pairs that the last file in `paths` labels."""
    records = load_table(paths[:-1]).get_rec_dicts()[0]
    keys = {
        rec_id: [make_key(dict(zip(records.header, values, strict=True)))]
        for rec_id, values in records.items()
    }
    blocks = simpleBlocking(keys, [0])
    entries = [(f, records.column(name), records.column(name)) for f, name in comparisons]
    pairs = compareBlocks(blocks, blocks, records, records, entries, jobs=1)
    entities = read_entities(paths[-1])
    codes = np.unique(["", *map(entities.__getitem__, pairs.ids_a)], return_inverse=True)[1][1:]
    block_codes = np.unique([keys[rec_id][0] for rec_id in pairs.ids_a], return_inverse=True)[1]
    a, b = codes[pairs.rows_a], codes[pairs.rows_b]
    is_labelled = (a > 0) | (b > 0)
    X, y = pairs.matrix[is_labelled].astype(np.float32), (a == b)[is_labelled].astype(int)
    return LabelledPairs(X, y, block_codes[pairs.rows_a[is_labelled]])


def load_data_sets(data: Path | None, scale: float) -> Iterator[tuple[str, LabelledPairs]]:
    """Yield each data set in turn."""

    def make_inventor_key(record: dict[str, str]) -> str:
        return f"{record['last']} {record['first'][:1]}"

    def make_list_key(record: dict[str, str]) -> str:
        return f"{record['name'].rpartition(' ')[2][:4]} {record['region']}"

    with TemporaryDirectory() as directory:
        paths = write_inventors(directory, int(scale * INVENTOR_RECORDS), "very-dirty", 0)
        yield "Generated inventors", compare_records(paths, INVENTOR_COMPARISONS, make_inventor_key)
        paths = write_lists(directory, int(scale * LIST_RECORDS), "very-dirty", 0)
        yield "Generated lists", compare_records(paths, LIST_COMPARISONS, make_list_key)
    if data:
        paths = [data / "inventors" / name for name in ("train.csv.gz", "train-truth.csv.gz")]
        yield "USPTO inventors", compare_records(paths, INVENTOR_COMPARISONS, make_inventor_key)


def fit_trees(X: Floats, y: Ints, samples: Iterator[Ints], cpu_seconds: float) -> list[Any]:
    """Fit one tree of a random forest to each sample in turn, until the CPU time is spent."""
    deadline = process_time() + cpu_seconds
    trees: list[Any] = []
    while process_time() < deadline:
        rows = next(samples)
        forest = RandomForestClassifier(1, min_samples_leaf=LEAF_SIZE, random_state=len(trees))
        trees += forest.fit(X[rows], y[rows]).estimators_
    return trees


def run_trials(data: LabelledPairs, seed: int) -> tuple[dict[str, Trial], int]:
    """Fit every method to one split. Return the trials and the number of training pairs."""
    rng = np.random.default_rng(seed)
    is_new_block = np.asarray(rng.random(int(data.blocks.max()) + 1) < 0.15)[data.blocks]
    rows = rng.permutation(np.flatnonzero(~is_new_block))
    new_pairs, training = np.split(rows, [min(TEST_PAIRS, len(rows) // 10)])
    test_sets = new_pairs, rng.permutation(np.flatnonzero(is_new_block))[:TEST_PAIRS]
    X, y, blocks = data.X[training], data.y[training], data.blocks[training]
    trials = {}

    def measure_errors(predict: Callable[[Floats], Any]) -> Floats:
        return 100 * np.array([(data.y[t] != predict(data.X[t]).T).mean(-1) for t in test_sets])

    def add_baselines(names: dict[int, str], trees: list[Any], cpu_seconds: float) -> None:
        """Add the trees' mean (0), their vote (1), or both."""

        def combine(p: Floats) -> Floats:
            return np.column_stack([p.mean(axis=1), (p >= 0.5).mean(axis=1)])

        errors = measure_errors(lambda matrix: map_chunks(combine, trees, matrix, 1) >= 0.5)
        for column, name in names.items():
            trials[name] = Trial(errors[:, column].tolist(), cpu_seconds, len(trees))

    forest = RandomForestClassifier(TREE_COUNT, min_samples_leaf=LEAF_SIZE)
    variants: list[tuple[str, float | str, Ints | None]] = [
        ("PREDS", 0.3, None),
        ("PREDS, split by entity", 0.3, blocks),
        ("PREDS, out of bag", "oob", None),
    ]
    for name, holdout, groups in variants:
        model = PREDS(forest, parts=TREE_COUNT, holdout=holdout, n_jobs=1, random_state=seed)
        start = process_time()
        model.fit(X, y, groups)
        cpu_seconds = process_time() - start
        trials[name] = Trial(measure_errors(model.predict).tolist(), cpu_seconds, TREE_COUNT)
        if name == "PREDS":
            add_baselines({0: REFERENCE, 1: "Vote of PREDS's trees"}, model.members_, np.nan)

    budget, indices = trials["PREDS"].cpu_seconds, np.arange(len(y))
    trees = fit_trees(X, y, cycle(np.array_split(indices, TREE_COUNT)), budget)
    add_baselines({0: "Mean, equal cost", 1: "Vote, equal cost"}, trees, budget)
    trees = fit_trees(X, y, repeat(indices[:SINGLE_FOREST_PAIRS]), budget)
    add_baselines({0: "One forest, equal cost"}, trees, budget)
    return trials, len(y)


def compute_change(runs: Sequence[dict[str, Trial]], method: str) -> tuple[Floats, Floats]:
    """Return the mean percentage change in errors from REFERENCE, and its 95% t half-interval."""
    changes = [100 * (np.divide(r[method].error_rates, r[REFERENCE].error_rates) - 1) for r in runs]
    return np.mean(changes, axis=0), stats.t.ppf(0.975, len(runs) - 1) * stats.sem(changes)


def print_table(runs: Sequence[dict[str, Trial]]) -> None:
    """Print each method's means over the seeds."""
    columns = [text for name in TEST_SETS for text in (f"% wrong, {name}", "Change, %")]
    print_header("Method", "Trees", "CPU seconds", *columns)
    for method in runs[0]:
        errors, cpu_seconds, tree_count = (
            np.mean(values, axis=0) for values in zip(*(run[method] for run in runs), strict=True)
        )
        cells = [method, f"{tree_count:.0f}", "" if np.isnan(cpu_seconds) else f"{cpu_seconds:.1f}"]
        for error, change, margin in zip(errors, *compute_change(runs, method), strict=True):
            cells += [
                f"{error:.3f}",
                "" if method == REFERENCE else f"{change:+.1f} ± {margin:.1f}",
            ]
        print_row(cells)


def draw_changes(results: dict[str, list[dict[str, Trial]]]) -> Figure:
    """Plot each method's change in errors, in a panel for each data set."""
    figure = Figure(figsize=(2 + 3.3 * len(results), 4), layout="constrained")
    panels = figure.subplots(1, len(results), sharey=True)
    for axes, (name, runs) in zip(panels, results.items(), strict=True):
        methods = [method for method in runs[0] if method != REFERENCE]
        changes, margins = np.transpose([compute_change(runs, m) for m in methods], (1, 2, 0))
        for index, label in enumerate(TEST_SETS):
            y = np.arange(len(methods)) + (index - 0.5) / 4
            axes.errorbar(changes[index], y, xerr=margins[index], fmt="os"[index], label=label)
        axes.axvline(0, color="grey", linewidth=1)
        axes.set(title=name, yticks=range(len(methods)), yticklabels=methods)
        axes.set_ylim(len(methods) - 0.5, -0.5)
    figure.supxlabel("Change in misclassified pairs from the mean of PREDS's trees (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def main() -> None:
    """Print a table for each data set."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", metavar="DATA")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 101), metavar="2..100")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the generated records")
    parser.add_argument("--picture")
    options = parser.parse_args()
    results = {}
    for name, data in load_data_sets(options.data, options.scale):
        with threadpool_limits(1):
            runs, sizes = zip(*(run_trials(data, s) for s in range(options.seeds)), strict=True)
        print(f"\n{name}: {np.mean(sizes):,.0f} training pairs, {data.y.mean():.0%} matches\n")
        results[name] = list(runs)
        print_table(runs)
    print(f"\nThe whole run took {process_time():.0f} s of CPU time.")
    if options.picture:
        draw_changes(results).savefig(options.picture, dpi=90)


if __name__ == "__main__":
    main()
