"""Time every feature at several sizes, beside the Record Linkage Toolkit where it has the same.

python benchmarks/features.py [TABLE ...] [--only WORD] [--sizes N,N,N] [--seed S] [--cpu]
"""

import random
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from math import log10
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from timing import measure_call, print_header, print_row  # it puts the project on sys.path

# isort: split
import features_commands as commands
import features_functions as functions
from features_data import Case, Data
from toolkit_environment import measure_toolkit

# name: (title, case generator, baseline)
TABLES = {
    "files": ("Loading and saving", functions.generate_file_cases, "pandas"),
    "blockers": ("Blockers", functions.generate_blocker_cases, "Toolkit"),
    "comparators": ("Comparators", functions.generate_comparator_cases, "Toolkit"),
    "classifiers": ("Classifiers", functions.generate_classifier_cases, "Toolkit"),
    "clustering": ("Clustering", functions.generate_clustering_cases, "Toolkit"),
    "measures": ("Measures", functions.generate_measure_cases, "Toolkit"),
    "loops": ("A student's own loops", functions.generate_loop_cases, "Plain dict or set"),
    "driver": ("Each method through the driver", commands.generate_method_cases, "`linklab link`"),
    "commands": ("Commands", commands.generate_command_cases, "Toolkit"),
}


def format_time(seconds: float) -> str:
    """Format a time in milliseconds, to two significant figures or to the nearest integer."""
    return f"{seconds * 1000:,.0f}" if seconds >= 0.00995 else f"{max(seconds * 1000, 0.01):.2g}"


def format_growth(amounts: Sequence[float], sizes: Sequence[int]) -> str:
    """Format an amount's growth for ten times the records, between the two largest sizes."""
    if len(sizes) < 2:
        return ""
    return f"×{(amounts[-1] / amounts[-2]) ** (1 / log10(sizes[-1] / sizes[-2])):.0f}"


def measure_baseline(case: Case, data: Data, options: Namespace) -> float | None:
    """Return the time of the case's baseline, or None if it has none."""
    if case.toolkit_case and options.no_toolkit:
        return None
    if case.baseline:
        return measure_call(case.baseline, options.cpu)
    if case.toolkit_case:
        return measure_toolkit(case.toolkit_case, data.toolkit_directory, options.cpu)
    return None


def measure_row(cases: Sequence[Case], data_sets: Sequence[Data], options: Namespace) -> list[str]:
    """Time one feature at each size. A time is bold where the Toolkit's is less."""
    sizes, label = [data.size for data in data_sets], cases[0].toolkit_case
    times, cells, baseline_cells, work_sizes = [], [], [], []
    for case, data in zip(cases, data_sets, strict=True):
        times.append(measure_call(case.call, options.cpu))
        cells.append(format_time(times[-1]))
        work_sizes.append(case.get_work_size() if case.get_work_size else data.size)
        if (seconds := measure_baseline(case, data, options)) is not None:
            baseline_cells.append(format_time(seconds))
            if label and seconds < times[-1]:
                cells[-1] = f"**{cells[-1]}**"
    baseline = " / ".join(baseline_cells) + (f" ({label})" if label and baseline_cells else "")
    growth = format_growth(times, sizes), format_growth(work_sizes, sizes)
    return [cases[0].name, *cells, *growth, baseline]


def main() -> None:
    """Print the selected tables."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--only", default="", help="only the rows with this in their names")
    parser.add_argument("--sizes", default="1000,10000,100000", help="records in each file")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: random")
    parser.add_argument("--cpu", action="store_true", help="CPU time, with one job")
    parser.add_argument("--no-toolkit", action="store_true", help="do not install or time it")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(TABLES):
        parser.error(f"no table {min(unknown)!r}: choose from {', '.join(TABLES)}")
    sizes = sorted(set(map(int, options.sizes.split(","))))
    jobs = 1 if options.cpu else None
    start, failures = perf_counter(), []
    print(f"Seed {options.seed}. Milliseconds of {'CPU' if options.cpu else 'elapsed'} time.")
    with TemporaryDirectory() as directory:
        data = [Data(Path(directory, str(size)), size, options.seed, jobs) for size in sizes]
        for name in options.tables or TABLES:
            title, generate_cases, baseline = TABLES[name]
            print(f"\n### {title}\n")
            print_header("Feature", *(f"{size:,}" for size in sizes), "Growth", "Work", baseline)
            for cases in zip(*map(generate_cases, data), strict=True):
                if options.only.lower() in cases[0].name.lower():
                    try:
                        print_row(measure_row(cases, data, options))
                    except (ValueError, SystemExit) as error:  # keep the other rows
                        failures.append(f"{cases[0].name}: {error}")
                        print_row([cases[0].name, *["failed"] * len(sizes), "", "", ""])
    print(f"\nThe whole run took {perf_counter() - start:.0f} s.")
    if failures:
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
