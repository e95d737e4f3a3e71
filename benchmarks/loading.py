"""Time load_table on a million records, and on 10 and 100 columns.

python benchmarks/loading.py [--files A.csv B.csv]
"""

import csv
from argparse import ArgumentParser
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import measure_call, run_python

from linklab.generate import write_people
from loadDataset import load_table

LOAD = "import sys, loadDataset; print(len(loadDataset.load_table(sys.argv[1:])))"


def write_wide_files(directory: Path, set_count: int) -> list[Path]:
    """Write two files of 10,000 records, with ten columns from each of some generated sets.

    In every set the matches come first and in one order, so all the columns agree on them.
    """
    sides: list[list[list[list[str]]]] = [[], []]
    for seed in range(set_count):
        *paths, truth = write_people(directory / f"set{seed}", 10_000, "very-dirty", seed)
        matched_ids = zip(*_read_rows(truth), strict=True)
        for side, path, ids in zip(sides, paths, matched_ids, strict=True):
            header, *rows = _read_rows(path)
            records = {row[0]: row[1:11] for row in rows}
            matched = [records.pop(rec_id.strip()) for rec_id in ids]
            side.append([[f"{name}_{seed}" for name in header[1:11]], *matched, *records.values()])
    paths = [directory / f"{label}{set_count}.csv" for label in "AB"]
    for path, side in zip(paths, sides, strict=True):
        with open(path, "w", encoding="utf-8", newline="") as file:
            for number, parts in enumerate(zip(*side, strict=True)):
                csv.writer(file).writerow([f"r{number}" if number else "id", *chain(*parts)])
    return paths


def _read_rows(path: Path) -> list[list[str]]:
    with open(path, encoding="utf-8") as file:
        return list(csv.reader(file))


def main() -> None:
    """Print the CPU time and memory of each case."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", nargs="+", help="default: generate two of 500,000 records")
    files = parser.parse_args().files
    with TemporaryDirectory() as name:
        directory = Path(name)
        for set_count in 1, 10:
            paths = write_wide_files(directory, set_count)
            seconds = measure_call(partial(load_table, paths), use_cpu_time=True)
            print(f"20,000 records, {10 * set_count} columns: {seconds:.2f} CPU s")
        if not files:
            options = "--records", 500_000, "--dirt", "very-dirty", "--out", directory
            run_python(["-m", "linklab", "generate", *options])
            files = sorted(directory.glob("very-dirty-[AB]-*.csv"))
        timing = run_python(["-c", LOAD, *files])
        print(
            f"{int(timing.output):,} records, whole process: {timing.cpu_seconds:.1f} CPU s, "
            f"{timing.seconds:.1f} s, {timing.megabytes:,.0f} MB"
        )


if __name__ == "__main__":
    main()
