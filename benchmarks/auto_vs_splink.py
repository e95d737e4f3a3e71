"""Quality, time and memory of --auto and of Splink, on every set.

python benchmarks/auto_vs_splink.py DATA [SET ...] [--repeats N]
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from auto_sets import find_files
from timing import DRIVER, Timing, print_header, print_row, time_commands

from linklab.core.pairs import order_pairs
from linklab.io.truth import read_pairs

SETS = "assignment course bundled febrl4 febrl3 historical dblp-acm abt-buy restaurants"


class Comparison(NamedTuple):
    """The cost of each program on one set, and the errors and F-measure of each."""

    auto: Timing
    splink: Timing
    qualities: list[tuple[int, float]]

    @property
    def speed_up(self) -> float:
        """Splink's time over that of --auto."""
        return self.splink.seconds / self.auto.seconds


def measure_links(links_file: Path, truth_file: Path, one_file: bool) -> tuple[int, float]:
    """Return the errors (false links and misses) and the F-measure of a file of links."""
    links, truth = read_pairs(links_file), read_pairs(truth_file)
    if one_file:
        links, truth = order_pairs(links), order_pairs(truth)
    return len(links ^ truth), 2 * len(links & truth) / (len(links) + len(truth))


def measure_set(data: Path, name: str, repeats: int) -> Comparison:
    """Run both programs on one set, alternately."""
    files, truth = find_files(data, name)
    with TemporaryDirectory() as directory:
        outputs = Path(directory, "auto_links.csv"), Path(directory, "splink_links.csv")
        commands: dict[str, list[object]] = {
            "auto": [DRIVER, *files, "--auto", "--output", outputs[0]],
            "splink": [Path(__file__).with_name("with_splink.py"), name, outputs[1], *files],
        }
        auto, splink = time_commands(commands, repeats).values()
        return Comparison(auto, splink, [measure_links(o, truth, len(files) == 1) for o in outputs])


def main() -> None:
    """Print a row for each set."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS.split())
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    columns = ("Errors", "F", "Seconds", "MB")
    print_header("Set", *columns, *(f"Splink: {name}" for name in columns), "Speed-up")
    for name in options.sets:
        result, row = measure_set(options.data, name, options.repeats), [name]
        for time, (errors, f_measure) in zip(result[:2], result.qualities, strict=True):
            row += [
                f"{errors:,}",
                f"{f_measure:.4f}",
                f"{time.seconds:.2f}",
                f"{time.megabytes:.0f}",
            ]
        print_row([*row, f"{result.speed_up:.1f}"])


if __name__ == "__main__":
    main()
