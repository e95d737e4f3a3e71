"""Add 1% to a linked population with a saved model, against a full run.

python benchmarks/updates.py [--records N] [--keep DIR]
"""

import json
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

from auto_scale import generate_people
from auto_vs_splink import measure_links
from timing import DRIVER, Timing, print_header, print_row, run_python, time_commands

METHODS = {
    "`--auto`": ["--auto"],
    "Lab comparators": ["--blocking", "slk+phonetic:last_name,first_name,suburb"],
}


def measure_update(paths: list[Path], method: list[str]) -> dict[str, tuple[Timing, int]]:
    """Return the time and the errors of a full run and of an update, on the same records."""
    *files, truth = paths
    with TemporaryDirectory() as name:
        directory = Path(name)
        earlier_files = [directory / path.name for path in files]
        for path, earlier in zip(files, earlier_files, strict=True):
            lines = path.read_bytes().splitlines(keepends=True)
            earlier.write_bytes(b"".join(lines[: len(lines) * 100 // 101]))
        model, previous, links = (directory / n for n in ("model.json", "old.csv", "links.csv"))
        run_python([DRIVER, *earlier_files, *method, "--save-model", model, "--clusters", previous])
        common = DRIVER, *files, "--clusters", directory / "new.csv", "--json"
        commands = {
            "Full": [*common, *method, "--save-model", directory / "new.json"],
            "Adding 1%": [*common, "--load-model", model, "--previous", previous],
        }
        results = {}
        for label, timing in time_commands(commands, 3).items():
            run_python([*commands[label], "--output", links])
            results[label] = timing, measure_links(links, truth, one_file=False)[0]
        return results


def main() -> None:
    """Print the time of each run, and of each of its steps."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a directory for the generated files")
    options = parser.parse_args()
    stages = "load", "block", "compare", "classify", "cluster", "save"
    print_header("Method", "Run", "Errors", "Seconds", *stages)
    with TemporaryDirectory() as directory:
        paths = generate_people(options.keep or Path(directory), options.records)
        for name, method in METHODS.items():
            for label, (timing, errors) in measure_update(paths, method).items():
                seconds = timing.seconds, *map(json.loads(timing.output)["seconds"].get, stages)
                print_row([name, label, f"{errors:,}", *(f"{each:.1f}" for each in seconds)])


if __name__ == "__main__":
    main()
