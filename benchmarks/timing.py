"""Time calls and whole processes, and print tables of the results.

with_toolkit.py imports this module on an older Python, so it uses no newer syntax than 3.11's.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from threading import Thread
from time import perf_counter, process_time, sleep
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
DRIVER = ROOT / "recordLinkage.py"
MAX_CALLS, MAX_SECONDS = 5, 0.25  # measure_call stops repeating at either limit
sys.path.insert(0, str(ROOT))  # so that a benchmark imports the project from any directory


class Timing(NamedTuple):
    """The cost of one process, from its start to its exit."""

    seconds: float
    megabytes: float  # the peak resident memory, sampled every 20 ms
    output: str
    cpu_seconds: float  # 0 on Windows


def get_cpu_time() -> float:
    """Return the CPU time of this process and its finished children."""
    return process_time() + os.times().children_user + os.times().children_system


def measure_call(call: Callable[[], object], use_cpu_time: bool) -> float:
    """Return the minimum time of a call over a few repetitions."""
    clock = get_cpu_time if use_cpu_time else perf_counter
    times: list[float] = []
    while len(times) < MAX_CALLS and sum(times) < MAX_SECONDS:
        gc.collect()
        gc.freeze()  # exclude the data of other cases from garbage collection
        module_count, start = len(sys.modules), clock()
        result = call()
        seconds = clock() - start
        del result
        if len(sys.modules) == module_count:  # imports count only in whole processes
            times.append(seconds)
    return min(times)


def run_python(arguments: Sequence[object], python: str | Path = sys.executable) -> Timing:
    """Run Python with these arguments, and exit if it fails."""
    # Bytecode is cached for every library, so it is for linklab too.
    environment = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}
    with TemporaryFile() as output, TemporaryFile() as errors:
        start, cpu_start = perf_counter(), get_cpu_time() - process_time()
        command = [str(python), *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=errors, env=environment)
        sizes = [0]
        Thread(target=_sample_memory, args=(process.pid, sizes), daemon=True).start()
        status, seconds = process.wait(), perf_counter() - start
        output.seek(0), errors.seek(0)
        if status:
            sys.exit(f"{' '.join(command)} failed:\n{errors.read().decode(errors='replace')}")
        text = output.read().decode(errors="replace")
        return Timing(seconds, max(sizes) / 1e6, text, get_cpu_time() - process_time() - cpu_start)


def _sample_memory(pid: int, sizes: list[int]) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        while True:
            sizes.append(process.memory_info().rss)
            sleep(0.02)


def time_commands(commands: Mapping[str, Sequence[object]], repeats: int) -> dict[str, Timing]:
    """Run the commands interleaved, and return each one's median times and peak memory."""
    runs = [{name: run_python(each) for name, each in commands.items()} for _ in range(repeats)]
    return {
        name: Timing(
            median(run[name].seconds for run in runs),
            max(run[name].megabytes for run in runs),
            runs[-1][name].output,
            median(run[name].cpu_seconds for run in runs),
        )
        for name in commands
    }


def print_header(*names: str) -> None:
    """Start a Markdown table."""
    print_row(names)
    print_row(["---"] * len(names))


def print_row(cells: Iterable[object]) -> None:
    """Add a row to a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
