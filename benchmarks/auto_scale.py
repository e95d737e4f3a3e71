"""How --auto grows: generated very-dirty people, up to ten million records.

python benchmarks/auto_scale.py [--sizes N ...] [--baseline CHECKOUT] [--keep DIR] [--seed S]
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from auto_vs_splink import measure_links
from timing import DRIVER, Timing, print_header, print_row, run_python, time_commands

SEED = 2027


class Run(NamedTuple):
    """One driver's cost and quality."""

    timing: Timing
    errors: int
    f_measure: float


def generate_people(directory: Path, record_count: int, seed: int = SEED) -> list[Path]:
    """Return A, B and the truth. Files that are already in the directory are used again."""
    size, directory = record_count // 2, directory / f"seed-{seed}"
    paths = [directory / f"very-dirty-{name}-{size}.csv" for name in ("A", "B", "true-matches")]
    if not all(path.exists() for path in paths):
        options = "--records", size, "--dirt", "very-dirty", "--seed", seed, "--out", directory
        run_python(["-m", "linklab", "generate", *options])
    return paths


def measure_runs(paths: list[Path], baseline: Path | None, repeats: int) -> list[Run]:
    """Run --auto with this driver and, alternately, with that of another checkout."""
    *files, truth = paths
    drivers = [DRIVER, baseline / DRIVER.name] if baseline else [DRIVER]
    with TemporaryDirectory() as directory:
        outputs = [Path(directory, f"{number}.csv") for number in range(len(drivers))]
        commands = {
            str(output): [driver, *files, "--auto", "--output", output]
            for driver, output in zip(drivers, outputs, strict=True)
        }
        times = time_commands(commands, repeats)
        return [Run(times[str(each)], *measure_links(each, truth, False)) for each in outputs]


def main() -> None:
    """Print a row for each size."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--baseline", type=Path, help="a checkout of another version")
    parser.add_argument("--keep", type=Path, help="a directory for the generated files")
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()
    print_header("Records", "Version", "Errors", "F", "Seconds", "MB")
    for size in options.sizes:
        with TemporaryDirectory() as directory:
            paths = generate_people(options.keep or Path(directory), size, options.seed)
            runs = measure_runs(paths, options.baseline, 3 if size <= 1_000_000 else 1)
        for version, (timing, errors, f_measure) in zip(("this", "baseline"), runs, strict=False):
            cost = f"{timing.seconds:.1f}", f"{timing.megabytes:,.0f}"
            print_row([f"{size:,}", version, f"{errors:,}", f"{f_measure:.4f}", *cost])


if __name__ == "__main__":
    main()
