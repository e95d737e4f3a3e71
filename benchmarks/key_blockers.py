"""Summarize the key blockers: their lead over the Record Linkage Toolkit, and canopy's growth.

python benchmarks/key_blockers.py [--cpu] [--seed S]
"""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from timing import measure_call, print_header, print_row  # it puts the project on sys.path

# isort: split
from features_data import Data
from features_functions import generate_key_blocker_cases
from toolkit_environment import measure_toolkit

import blocking
from linklab.indexing.candidates import get_block_sizes

SIZES = 1_000, 10_000, 100_000  # records in each file
SEED, REPEATS = 20270107, 2


class SpeedUp(NamedTuple):
    """The Toolkit's time over linklab's, from records to candidate pairs."""

    ratio: float
    blocker: str
    size: int
    seconds: float
    toolkit_seconds: float


class Growth(NamedTuple):
    """The factors between canopy blocking on 10,000 and on 100,000 records in each file."""

    keys: float  # distinct keys
    time: float
    output: float  # record ids in all the blocks
    seconds: float  # at the larger size


def measure_speed_ups(use_cpu_time: bool = False, seed: int = SEED) -> list[SpeedUp]:
    """Time each key blocker and the Toolkit's equivalent, at each size."""
    speed_ups = []
    with TemporaryDirectory() as directory:
        for size in SIZES:
            data = Data(Path(directory, str(size)), size, seed, jobs=1)
            for case in generate_key_blocker_cases(data):
                arguments = case.toolkit_case, data.directory, use_cpu_time
                runs = [  # interleaved, so that a busy moment affects both
                    (measure_call(case.call, use_cpu_time), measure_toolkit.__wrapped__(*arguments))
                    for _ in range(REPEATS)
                ]
                seconds, baseline = map(min, zip(*runs, strict=True))
                speed_ups.append(SpeedUp(baseline / seconds, case.name, size, seconds, baseline))
    return speed_ups


def measure_lowest_speed_up(use_cpu_time: bool = False, seed: int = SEED) -> SpeedUp:
    """Return the key blocker and size at which the lead over the Toolkit is smallest."""
    return min(measure_speed_ups(use_cpu_time, seed))


def measure_canopy_growth(
    loose: float = 0.8, use_cpu_time: bool = False, seed: int = SEED
) -> Growth:
    """Return the growth of canopy blocking on the full name, for ten times the records."""
    amounts = []
    with TemporaryDirectory() as directory:
        for size in SIZES[-2:]:
            records = Data(Path(directory), size, seed, jobs=1).records
            columns = [records[0].column("last_name"), records[0].column("first_name")]
            keys = {key for each in records for key in blocking.simpleBlocking(each, columns)}
            outputs: list[int] = []
            call = partial(_run_canopy, records, columns, loose, outputs)
            seconds = min(measure_call(call, use_cpu_time) for _ in range(REPEATS))
            amounts.append((len(keys), seconds, outputs[0]))
    key_growth, time_growth, output_growth = (b / a for a, b in zip(*amounts, strict=True))
    return Growth(key_growth, time_growth, output_growth, seconds)


def _run_canopy(records: tuple, columns: list[int], loose: float, outputs: list[int]) -> None:
    blocks = blocking.canopyBlocking(records[0], records[1], columns, loose)
    outputs.append(sum(int(get_block_sizes(each).sum()) for each in blocks))


def main() -> None:
    """Print both tables."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="CPU time")
    parser.add_argument("--seed", type=int, default=SEED)
    options = parser.parse_args()
    rows: dict[str, list[str]] = {}
    for each in measure_speed_ups(options.cpu, options.seed):
        times = (f"{1000 * s:,.{int(s < 0.01)}f}" for s in (each.seconds, each.toolkit_seconds))
        rows.setdefault(each.blocker, []).append(f"{' / '.join(times)} ({each.ratio:.1f}×)")
    print_header("Milliseconds: linklab / Toolkit", *(f"{size:,}" for size in SIZES))
    for name, cells in rows.items():
        print_row([name, *cells])
    print()
    print_header(
        "`loose`", "Distinct keys", "Time", "Ids in the blocks", f"Seconds at {SIZES[-1]:,}"
    )
    for loose in 0.8, 0.5:
        *factors, seconds = measure_canopy_growth(loose, options.cpu, options.seed)
        print_row([loose, *(f"×{factor:.1f}" for factor in factors), f"{seconds:.1f}"])


if __name__ == "__main__":
    main()
