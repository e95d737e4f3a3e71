"""Link 200,000 records as six lists, and the same records as two files.

    python benchmarks/six_lists.py [--records N] [--repeats N]

The two files are the first and the second half of the lists' records. The target is that six lists
take at most 1.5 times as long, although they have about twice as many pairs of records to consider.
"""

import csv
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import DRIVER, print_header, print_row, time_commands

from evaluation import b_cubed
from linklab.generate import write_lists
from linklab.io.outputs import write_csv

type RecordKey = tuple[str, str]  # (file, rec_id)

FIXED_SETTINGS = """
import sys
from linklab import fast
from recordLinkage import link
*files, _, clusters = sys.argv[1:]
link(
    files=files,
    blocking="simple:name+simple:date,region",
    comparisons=[(fast.full_name, "name"), (fast.dice, "name"), (fast.date, "date"),
                 (fast.exact, "gender"), (fast.exact, "region")],
    classifier="weighted", weights=[4, 3, 2, 1, 1], threshold=0.8,
    clustering="closure", clusters=clusters,
)
"""
METHODS: dict[str, list[object]] = {
    "Fixed settings": ["-c", FIXED_SETTINGS],
    "`--auto`": [DRIVER, "--auto"],
}


def read_rows(path: Path) -> list[list[str]]:
    """Return the rows of a CSV file, with its header."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def group_records(rows: Iterable[list[str]]) -> list[set[RecordKey]]:
    """Return the groups that rows of (file, rec_id, group id) describe."""
    groups = defaultdict(set)
    for file, rec_id, group_id in rows:
        groups[group_id].add((file, rec_id))
    return list(groups.values())


def write_halves(
    list_files: list[Path], truth: list[list[str]]
) -> tuple[list[Path], list[list[str]]]:
    """Write the lists' records as two files of equal size. Return their paths and their truth."""
    records = [row[1:] for path in list_files for row in read_rows(path)[1:]]
    paths = [list_files[0].with_name(f"half-{label}.csv") for label in "AB"]
    header, middle, new_truth = read_rows(list_files[0])[0], len(records) // 2, []
    halves = range(middle), range(middle, len(records))
    for label, path, indices in zip("AB", paths, halves, strict=True):
        write_csv(path, [header, *([f"R{index:07}", *records[index]] for index in indices)])
        new_truth += [[label, f"R{index:07}", truth[index][2]] for index in indices]
    return paths, new_truth


def main() -> None:
    """Print a row for each method and number of files."""
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=200_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print_header("Method", "Files", "B-cubed F", "Seconds", "CPU seconds", "MB", "Times two files")
    with TemporaryDirectory() as directory:
        *list_files, truth_file = write_lists(directory, options.records, "little-dirty", 0)
        truth = read_rows(truth_file)[1:]
        inputs = {"2": write_halves(list_files, truth), "6": (list_files, truth)}
        outputs = {count: Path(directory, f"clusters-{count}.csv") for count in inputs}
        for method, arguments in METHODS.items():
            commands = {n: [*arguments, *inputs[n][0], "--clusters", outputs[n]] for n in inputs}
            timings = time_commands(commands, options.repeats)
            for count, timing in timings.items():
                clusters = group_records(read_rows(outputs[count])[1:])
                score = b_cubed(clusters, group_records(inputs[count][1]))[2]
                times = f"{timing.seconds:.1f}", f"{timing.cpu_seconds:.1f}"
                ratio = f"{timing.seconds / timings['2'].seconds:.2f}"
                print_row([method, count, f"{score:.3f}", *times, f"{timing.megabytes:.0f}", ratio])


if __name__ == "__main__":
    main()
