"""One single-threaded Dask worker against two, with a real scheduler on loopback.

python benchmarks/cluster.py [--records N] [--keep DIR]
"""

import logging
import sys
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask.config
from auto_scale import generate_people
from distributed import LocalCluster
from timing import DRIVER, Timing, print_header, print_row, run_python

LAB_RECORDS = 40_000


class Comparison(NamedTuple):
    """One job without a cluster, and on one and two workers."""

    local: Timing
    one_worker: Timing
    two_workers: Timing

    @property
    def speed_up(self) -> float:
        """Of two workers over one."""
        return self.one_worker.seconds / self.two_workers.seconds


def measure_jobs(data_directory: Path, record_count: int) -> dict[str, Comparison]:
    """Time the lab's pipeline and --auto. Exit if a cluster's links differ from the local ones."""
    # As with --no-nanny. A nanny's MALLOC_TRIM_THRESHOLD_ halves the speed of NumPy's temporaries.
    dask.config.set({"distributed.nanny.pre-spawn-environ": {}})
    jobs: dict[str, list[object]] = {
        f"Lab comparators, {LAB_RECORDS:,} records": [
            *generate_people(data_directory, LAB_RECORDS)[:2]
        ],
        f"`--auto`, {record_count:,} records": [
            *generate_people(data_directory, record_count)[:2],
            "--auto",
        ],
    }
    with TemporaryDirectory() as directory:
        return {name: _measure_job(job, Path(directory)) for name, job in jobs.items()}


def _measure_job(arguments: list[object], directory: Path) -> Comparison:
    expected, links = directory / "local.csv", directory / "cluster.csv"
    times = [run_python([DRIVER, *arguments, "--output", expected])]
    for worker_count in 1, 2:
        options = {
            "silence_logs": logging.CRITICAL,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "dashboard_address": None,
        }
        with LocalCluster(n_workers=worker_count, local_directory=directory, **options) as cluster:
            address = cluster.scheduler_address
            run_python([DRIVER, "--auto", "--scheduler", address])  # the workers import linklab
            times.append(
                run_python([DRIVER, *arguments, "--scheduler", address, "--output", links])
            )
        if links.read_bytes() != expected.read_bytes():
            sys.exit(f"The links on {worker_count} workers differ from the local ones.")
    return Comparison(*times)


def main() -> None:
    """Print a row for each job."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--keep", type=Path, help="a directory for the generated files")
    options = parser.parse_args()
    with TemporaryDirectory() as directory:
        jobs = measure_jobs(options.keep or Path(directory), options.records)
    names = "No cluster", "One worker", "Two workers", "Speed-up", "MB, no cluster", "MB, client"
    print_header("Job", *names)
    for name, job in jobs.items():
        megabytes = (f"{each.megabytes:,.0f}" for each in (job.local, job.two_workers))
        seconds = (f"{each.seconds:.1f} s" for each in job)
        print_row([name, *seconds, f"{job.speed_up:.2f}", *megabytes])


if __name__ == "__main__":
    main()
