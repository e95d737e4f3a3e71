"""Measure what labels add to --auto: print a table, and draw the learning curves.

    python benchmarks/learning_curves.py DATA [--picture curves.png] [--dedupe PYTHON]

Each directory of DATA holds A.csv, any of B.csv, C.csv..., and true-matches.csv; they may be
gzipped. The labels are those of `linklab label --oracle`, and F is that of `--auto --labels`.
PYTHON is an interpreter that has dedupe. docs/labelling.md explains the columns.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from auto_sets import find_files
from timing import ROOT, print_header, print_row

from linklab.cli.label import open_session, parse_options
from linklab.core.types import Pair, Pairs
from linklab.io.truth import read_truth
from linklab.models import estimation
from linklab.review.session import LabellingSession
from loadDataset import load_table

SETS = "patstat italy-shiw settlements transactions amazon-google cora"
BUDGETS = 0, 10, 30, 50, 100, 300
NOISY_BUDGET, ERROR_RATE = 100, 0.05
DEDUPE_BUDGET = 100
SAMPLE_SIZE, SAMPLE_COUNT = 200, 40


def compute_fmeasure(links: Pairs, truth: Pairs) -> float:
    """Return the pairwise F-measure."""
    return 2 * len(links & truth) / (len(links) + len(truth))


def count_covering_intervals(session: LabellingSession, truth: Pairs) -> list[float]:
    """Draw many random samples. Return the coverage and mean width of precision, then recall."""
    result, labelled = session.result, session.file.labels.keys()
    links = result.links - labelled
    found = len(links & truth)
    reachable = links & truth | {p for p in truth if p in result.sim_vec_dict and p not in labelled}
    expected = np.array([found / max(len(links), 1), found / max(len(reachable), 1)])
    intervals = []
    for seed in range(SAMPLE_COUNT):
        sample = estimation.draw_sample(result.scores, result.links, labelled, SAMPLE_SIZE, seed)
        answers = {pair: (pair in truth, weight) for pair, weight in sample.items()}
        intervals.append(estimation.estimate_quality(answers, links))
    _, lower, upper = np.transpose(intervals, (2, 0, 1))
    coverage = ((lower <= expected + 1e-9) & (expected <= upper + 1e-9)).mean(axis=0)
    return np.column_stack([coverage, (upper - lower).mean(axis=0)]).ravel().tolist()


def measure_curve(directory: Path, seed: int, error_rate: float) -> tuple[dict[int, float], list]:
    """Return {label count: F} with an oracle that errs at `error_rate`, and the coverage."""
    files, truth_file = find_files(directory.parent, directory.name)
    curve, coverage = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--labels", f"{scratch}/labels.csv", "--seed", str(seed)]
        session = open_session(parse_options([*map(str, files), *flags]))
        truth = read_truth(truth_file, session.rec_a, session.rec_b).matches
        error_count = round(error_rate * NOISY_BUDGET)
        wrong_answers = random.Random(seed).sample(range(NOISY_BUDGET), error_count)

        def look_up(pair: Pair) -> bool:
            return (pair in truth) != (len(session.file.labels) in wrong_answers)

        for session.budget in [NOISY_BUDGET] if error_rate else BUDGETS:
            session.consult_oracle(look_up)
            curve[session.budget] = compute_fmeasure(session.result.links, truth)
            if (session.budget, seed, error_rate) == (NOISY_BUDGET, 0, 0):
                coverage = count_covering_intervals(session, truth)
    return curve, coverage


def measure_dedupe(directory: Path, python: str, seed: int) -> float:
    """Give dedupe the normalized records that --auto sees, and the same oracle."""
    files, truth_file = find_files(directory.parent, directory.name)
    table = load_table(files, None)
    rec_a, rec_b = table.get_rec_dicts()
    fields = table.schema.get_comparable()
    by_type = {"amount": "Price", "coordinates": "LatLong", "text": "Text", "list": "Text"}
    job = {
        "seed": seed,
        "budget": DEDUPE_BUDGET,
        "variables": {
            each.name: by_type.get(each.semantic_type) or by_type.get(each.data_type, "String")
            for each in fields.values()
        },
        "files": [
            {rec_id: {f.name: row[n] for n, f in fields.items()} for rec_id, row in records.items()}
            for records in ([rec_a] if rec_a is rec_b else [rec_a, rec_b])
        ],
        "truth": sorted(read_truth(truth_file, rec_a, rec_b).matches),
    }
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "job.json")).write_text(json.dumps(job), encoding="utf-8")
        command = [python, str(ROOT / "benchmarks" / "with_dedupe.py"), str(path)]
        process = subprocess.run(command, capture_output=True, text=True)
    if process.returncode:
        print(f"dedupe failed on {directory.name}: {process.stderr[-300:]}", file=sys.stderr)
        return np.nan
    return float(process.stdout)


def draw_curves(rows: dict[str, dict[Any, float]], file_name: str) -> None:
    """Draw a panel for each data set."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.6 * -(-len(rows) // 3)), layout="constrained")
    panels = figure.subplots(-(-len(rows) // 3), 3, squeeze=False, sharex=True).ravel()
    for axes, (name, row) in zip(panels, rows.items(), strict=False):
        axes.plot(BUDGETS, [row[n] for n in BUDGETS], "o-", color="#0b5c9e", label="linklab")
        axes.plot(NOISY_BUDGET, row["5% wrong"], "x", color="black", label="5% of labels wrong")
        if "dedupe" in row:
            axes.plot(DEDUPE_BUDGET, row["dedupe"], "s", color="#b85c00", label="dedupe")
        axes.set(title=name, xlabel="Labels", ylabel="F-measure")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(file_name, dpi=100)


def print_scores(name: str, scores: Iterable[float]) -> None:
    """Print a row of scores, to three decimals."""
    print_row([name, *(f"{score:.3f}" for score in scores)])


def main() -> None:
    """Measure each data set, and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--sets", nargs="+", default=SETS.split(), help=f"default: {SETS}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--picture", default="learning-curves.png")
    parser.add_argument("--dedupe", metavar="PYTHON", help="also run dedupe, with one seed")
    options = parser.parse_args()
    if missing := [name for name in options.sets if not (options.data / name).is_dir()]:
        parser.error(f"{options.data} has no directory {missing[0]}.")
    columns = [*BUDGETS, "5% wrong", *["dedupe"] * bool(options.dedupe)]
    print_header("Data", *map(str, columns))
    rows, coverages = {}, {}
    for name in options.sets:
        directory, seeds = options.data / name, range(options.seeds)
        runs = [measure_curve(directory, seed, 0) for seed in seeds]
        row: dict[Any, float] = {n: mean(curve[n] for curve, _ in runs) for n in BUDGETS}
        row["5% wrong"] = mean(
            measure_curve(directory, s, ERROR_RATE)[0][NOISY_BUDGET] for s in seeds
        )
        if options.dedupe:
            row["dedupe"] = measure_dedupe(directory, options.dedupe, 0)
        rows[name], coverages[name] = row, runs[0][1]
        print_scores(name, (row[column] for column in columns))
    print_scores("Mean", (mean(row[column] for row in rows.values()) for column in columns))
    print()
    print_header("Data", "Precision covered", "Width", "Recall covered", "Width")
    for name, coverage in coverages.items():
        print_scores(name, coverage)
    draw_curves(rows, options.picture)


if __name__ == "__main__":
    main()
