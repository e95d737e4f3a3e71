"""Every speed and memory target in one table. With ten million records it takes 20 minutes.

python benchmarks/targets.py DATA [--baseline CHECKOUT] [--ten-million] [--keep DIR]
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import auto_scale
import auto_vs_splink
import cluster
import key_blockers
import loading
import long_text
import million_pairs
import updates
from timing import DRIVER, print_header, print_row, time_commands

type Row = tuple[str, str, str, bool]  # the job, its target, the result, and whether that meets it


def measure_against_peers(data: Path) -> Iterator[Row]:
    """Compare with Splink, DuckDB and the Record Linkage Toolkit."""
    sets = {n: auto_vs_splink.measure_set(data, n, 3) for n in auto_vs_splink.SETS.split()}
    ratios = {name: each.speed_up for name, each in sets.items()}
    memory = max(each.auto.megabytes / each.splink.megabytes for each in sets.values())
    slow = [f"{name} {ratios[name]:.1f}" for name in sorted(ratios, key=ratios.__getitem__)]
    slow = slow[: sum(ratio < 5 for ratio in ratios.values())]
    result = f"{min(ratios.values()):.1f} to {max(ratios.values()):.1f}×, in at most {memory:.0%}"
    result += f" of its memory. Under 5×: {', '.join(slow) or 'none'}"
    yield "`--auto` against Splink", "5× on each, in less memory", result, not slow and memory < 1

    fast, duckdb, _ = time_commands(million_pairs.list_quick_commands(data), 15).values()
    ratio = duckdb.seconds / fast.seconds
    yield "A million pairs, against DuckDB", "2.5×", f"{ratio:.1f}×", ratio >= 2.5

    lowest = key_blockers.measure_lowest_speed_up()
    result = f"At least {lowest.ratio:.1f}× ({lowest.blocker}, {lowest.size:,} records)"
    yield "Key blockers, against the Toolkit", "Ahead", result, lowest.ratio > 1


def measure_large_runs(options: Namespace, directory: Path) -> Iterator[Row]:
    """Link a million records or more: at once, as an update and on a cluster."""
    paths = auto_scale.generate_people(directory, 1_000_000)
    run, *others = auto_scale.measure_runs(paths, options.baseline, 3)
    result, is_met = describe_run(run), False
    for old in others:
        speed_up = old.timing.seconds / run.timing.seconds
        memory = run.timing.megabytes / old.timing.megabytes
        result += f". Baseline: {describe_run(old)}. So {speed_up:.1f}×, in {memory:.0%}"
        is_met = speed_up >= 2.5 and memory <= 0.5 and run.errors <= old.errors
    yield "A million very dirty records", "2.5× the baseline, in half its memory", result, is_met

    if options.ten_million:
        (large,) = auto_scale.measure_runs(auto_scale.generate_people(directory, 10**7), None, 1)
        growth = large.timing.seconds / run.timing.seconds
        result = f"{describe_run(large)}: {growth:.1f}× the time"
        is_met = growth <= 12 and large.timing.megabytes <= 10_000
        yield "Ten million records", "10 GB, and 12× the time of a million", result, is_met

    for name, method in updates.METHODS.items():
        (full, _), (update, _) = updates.measure_update(paths, method).values()
        ratio = update.seconds / full.seconds
        result = f"{update.seconds:.1f} s of {full.seconds:.1f} s: {ratio:.2f}"
        yield f"Adding 1% to a million: {name}", "A third of a full run", result, ratio <= 1 / 3

    for name, job in cluster.measure_jobs(directory, 1_000_000).items():
        result = f"{job.speed_up:.2f}×, with the same bytes"
        yield f"Two Dask workers against one: {name}", "1.6×", result, job.speed_up >= 1.6


def measure_growth(directory: Path) -> Iterator[Row]:
    """Measure what grows with keys, text and columns."""
    for loose in 0.8, 0.5:
        growth = key_blockers.measure_canopy_growth(loose)
        result = f"{growth.time:.0f}× for {growth.keys:.0f}× the keys and {growth.output:.0f}× the"
        is_met = growth.time <= 1.5 * growth.keys
        yield f"Canopies, `loose` {loose}", "Near linear", f"{result} output", is_met

    kilobytes = long_text.measure_growth(long_text.measure_sizes(long_text.SIZES))
    yield "Long text", "Under 10 kB a record", f"{kilobytes:.1f} kB", kilobytes < 10

    commands = {
        str(n): [DRIVER, *loading.write_wide_files(directory, n), "--auto"] for n in (1, 10)
    }
    narrow, wide = time_commands(commands, 3).values()
    ratio = wide.seconds / narrow.seconds
    yield "`--auto` on 100 columns", "12× the time of ten", f"{ratio:.1f}×", ratio <= 12


def describe_run(run: auto_scale.Run) -> str:
    """Return a run's time, memory and errors."""
    return f"{run.timing.seconds:.1f} s, {run.timing.megabytes:,.0f} MB, {run.errors:,} errors"


def main() -> None:
    """Print each row when it is measured."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--baseline", type=Path, help="a checkout of version 0.1.0")
    parser.add_argument("--ten-million", action="store_true")
    parser.add_argument("--keep", type=Path, help="a directory for the generated files")
    options = parser.parse_args()
    print_header("Job", "Target", "Result", "Met")
    with TemporaryDirectory() as name:
        for rows in (
            measure_against_peers(options.data),
            measure_large_runs(options, options.keep or Path(name)),
            measure_growth(Path(name)),
        ):
            for *cells, is_met in rows:
                print_row([*cells, "Yes" if is_met else "No"])


if __name__ == "__main__":
    main()
