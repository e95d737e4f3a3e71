"""Measure the memory that --auto takes for each record of long text.

python benchmarks/long_text.py [--records 10000 30000]
"""

import csv
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase
from tempfile import TemporaryDirectory

import numpy as np
from timing import DRIVER, Timing, run_python

SIZES = 10_000, 30_000  # records in each file
VOCABULARY_SIZE = 20_000
TITLE_WORDS, DESCRIPTION_WORDS = 8, 150
REPLACED_PROPORTION = 0.2  # of a record's words, in each file


def write_text_files(directory: Path, record_count: int) -> list[Path]:
    """Write two noisy copies of records of about 1 kB. Descriptions follow Zipf's law."""
    random = np.random.default_rng(0)
    lengths = random.integers(3, 9, VOCABULARY_SIZE)
    vocabulary = np.array(["".join(random.choice(list(ascii_lowercase), n)) for n in lengths])
    ranks = VOCABULARY_SIZE ** random.random((record_count, DESCRIPTION_WORDS))
    titles = random.integers(VOCABULARY_SIZE, size=(record_count, TITLE_WORDS))
    originals = np.hstack([titles, ranks.astype(int)])
    paths = [directory / f"{side}.csv" for side in "AB"]
    for path in paths:
        is_replaced = random.random(originals.shape) < REPLACED_PROPORTION
        records = np.where(is_replaced, random.permutation(originals), originals)
        with open(path, "w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["id", "title", "description"])
            for number, record in enumerate(records):
                fields = np.split(vocabulary[record], [TITLE_WORDS])
                writer.writerow([f"r{number}", *map(" ".join, fields)])
    return paths


def measure_sizes(sizes: Sequence[int]) -> dict[int, Timing]:
    """Run --auto on files of each size. Return {records in both files: cost}."""
    timings = {}
    for record_count in sizes:
        with TemporaryDirectory() as directory:
            paths = write_text_files(Path(directory), record_count)
            timings[2 * record_count] = run_python([DRIVER, *paths, "--auto"])
    return timings


def measure_growth(timings: dict[int, Timing]) -> float:
    """Return the kilobytes that each further record takes."""
    small, large = sorted(timings)
    return 1000 * (timings[large].megabytes - timings[small].megabytes) / (large - small)


def main() -> None:
    """Print the peak memory at two sizes, and its growth for each record between them."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, nargs=2, default=SIZES, help="per file")
    timings = measure_sizes(parser.parse_args().records)
    for count, timing in timings.items():
        print(f"{count:,} records: {timing.cpu_seconds:.1f} CPU s, {timing.megabytes:,.0f} MB")
    print(f"Each further record: {measure_growth(timings):.1f} kB")


if __name__ == "__main__":
    main()
