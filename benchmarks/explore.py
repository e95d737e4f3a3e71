"""Time sweeps and reports against a plain run, and check the report's estimates.

python benchmarks/explore.py [--repeats 3] [--only sweeps|reports|page|estimates]

Each figure is the minimum of several whole processes, on the bundled data. The page of a
million generated records needs Playwright and Chromium.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from timing import ROOT, print_header, print_row

THRESHOLDS = "--sweep threshold 0.01:1:0.01"
MILLION = "--blocking none --comparisons fast"
CLASSIFIERS = ["threshold", "min", "weighted", "probabilistic", "unsupervised", "tree"]

# The fast comparators are the hard case: they leave little shared work to hide behind.
SWEEPS = [
    ("little-dirty-1000", "--classifier weighted"),
    *(("very-dirty-1000", f"--classifier {name} {MILLION}") for name in CLASSIFIERS),
    ("very-dirty-1000", "--classifier preds"),
    ("very-dirty-1000", "--clustering greedy"),
    ("very-dirty-1000", "--auto"),
]
REPORTS = [
    ("very-dirty-1000", f"{MILLION} {flags}")
    for flags in (
        "--classifier weighted",
        "--classifier weighted --threshold 0",
        "--classifier unsupervised --clustering closure",
        "--classifier tree",
    )
]
ESTIMATES: list[tuple[str, str, dict[str, object]]] = [
    ("very-dirty", "--auto", {"auto": True}),
    ("inventors", "--auto", {"auto": True}),
    ("very-dirty", "--classifier probabilistic", {"classifier": "probabilistic"}),
]


class Cost(NamedTuple):
    """Seconds on the clock, and of CPU. Windows does not report a child's CPU time."""

    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} ({self.cpu:.2f})"


def measure_cost(data: str, flags: list[str], repeats: int) -> tuple[Cost, dict]:
    """Run the driver, and return its minimum cost and what it printed."""
    level, _, size = data.rpartition("-")
    a, b, truth = (
        Path("datasets", f"{level}-{part}-{size}.csv") for part in ("A", "B", "true-matches")
    )
    command: list[str | Path]
    command = [sys.executable, "recordLinkage.py", a, b, "--truth", truth, "--json", *flags]
    costs = []
    for _ in range(repeats):
        start_time, start_cpu_time = perf_counter(), sum(os.times()[2:4])
        printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        costs.append((perf_counter() - start_time, sum(os.times()[2:4]) - start_cpu_time))
    return Cost(*map(min, zip(*costs, strict=True))), json.loads(printed)


def time_sweeps(repeats: int) -> None:
    """Print what 100 thresholds cost, beside one run."""
    print_header("Data", "Flags", "Pairs", "One run", "100 thresholds", "Ratio")
    for data, flags in SWEEPS:
        one, result = measure_cost(data, flags.split(), repeats)
        many, _ = measure_cost(data, f"{flags} {THRESHOLDS}".split(), repeats)
        ratio = Cost(many.wall / one.wall, many.cpu / (one.cpu or 1))
        print_row([data, f"`{flags}`", f"{result['candidates']:,}", one, many, ratio])


def time_reports(repeats: int) -> None:
    """Print what the page adds to a run of a million pairs."""
    print_header("Flags", "Links", "The run", "The page adds", "kB")
    with tempfile.TemporaryDirectory() as directory:
        page = Path(directory) / "report.html"
        for data, flags in REPORTS:
            baseline, _ = measure_cost(data, flags.split(), repeats)
            with_report, result = measure_cost(
                data, [*flags.split(), "--report", str(page)], repeats
            )
            added = Cost(with_report.wall - baseline.wall, with_report.cpu - baseline.cpu)
            label = flags.removeprefix(MILLION).strip()
            size = page.stat().st_size // 1000
            print_row([f"`{label}`", f"{result['links']:,}", baseline, added, size])


def time_large_page(repeats: int) -> None:
    """Print what the page of a million records costs to write, to open and to search."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        generate = ["-m", "linklab", "generate", "--records", "500000", "--out", directory]
        subprocess.run([sys.executable, *generate], cwd=ROOT, check=True, capture_output=True)
        data, path = f"{directory}/little-dirty-500000", Path(directory, "report.html")
        flags = ["--blocking", "slk", "--comparisons", "fast"]
        baseline, _ = measure_cost(data, flags, 1)
        with_report, _ = measure_cost(data, [*flags, "--report", str(path)], 1)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        timings = [measure_page(browser, path) for _ in range(repeats)]
        print_header("The run", "With --report", "MB", "Opening", "First search")
        costs = (Cost(*map(min, zip(*each, strict=True))) for each in zip(*timings, strict=True))
        print_row([baseline, with_report, f"{path.stat().st_size / 1e6:.1f}", *costs])


def measure_page(browser: Any, path: Path) -> list[Cost]:
    """Return the costs of opening a page and of a search. CPU is the page's main thread's."""
    page, costs, cpu_time = browser.new_page(), [], 0.0
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    for act in (lambda: page.goto(path.as_uri()), lambda: page.fill("#query", "smith")):
        start_time, start_cpu_time = perf_counter(), cpu_time
        act()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        metrics = session.send("Performance.getMetrics")["metrics"]
        cpu_time = next(each["value"] for each in metrics if each["name"] == "TaskDuration")
        costs.append(Cost(perf_counter() - start_time, cpu_time - start_cpu_time))
    page.close()
    return costs


def compare_estimates(repeats: int) -> None:
    """Print the report's estimates beside the measures. These classifiers never see the truth."""
    from linklab.reporting.curve import estimate_quality, split_probabilities
    from recordLinkage import link

    print_header("Data", "Flags", "Estimated precision", "Precision", "Estimated recall", "Recall")
    for name, flags, changes in ESTIMATES:
        parts = "A-10000", "B-10000", "true-matches-10000"
        file_names = [f"{name}-{part}.csv" for part in parts]
        if name == "inventors":
            file_names = ["inventors.csv", "inventors-truth.csv"]
        *files, truth = (ROOT / "datasets" / file_name for file_name in file_names)
        result = link(files=files, truth=truth, **changes)
        values = estimate_quality(*split_probabilities(result)) | result.measures
        keys = "estimated_precision", "precision", "estimated_recall", "recall"
        print_row([name, f"`{flags}`", *(f"{values[key]:.3f}" for key in keys)])


def main() -> None:
    """Print the tables."""
    parts = {"sweeps": time_sweeps, "reports": time_reports, "page": time_large_page}
    parts["estimates"] = compare_estimates
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=list(parts))
    options = parser.parse_args()
    print("Seconds on the clock, with CPU seconds in brackets.")
    for name, time_part in parts.items():
        if options.only in (None, name):
            print()
            time_part(options.repeats)


if __name__ == "__main__":
    main()
