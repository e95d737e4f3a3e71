"""Time `linklab grade` on a Canvas download: python benchmarks/grading.py [--students N] [--jobs N]

Every task of every submission is solved, so every public and hidden case runs. Half of the class
hands in a zip of the whole directory, data included, and the others their modules. No two
students' files are equal. The same command then runs again, with nothing left to mark.
"""

import argparse
import csv
import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
TARGET_SECONDS = 120  # for 300 submissions on two cores


def run_linklab(*arguments: object) -> str:
    """Run a command as a tutor would, and return its wall-clock and CPU time."""
    command = [sys.executable, "-m", "linklab", *map(str, arguments)]
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - started, os.times()
    cpu_seconds = sum(after[2:4]) - sum(before[2:4])  # of child processes; Windows reports 0
    return f"{seconds:.1f} s, CPU {cpu_seconds:.1f} s"


def write_class(directory: Path, student_count: int) -> None:
    """Write submissions.zip and export.csv as Canvas does."""
    tasks = tomllib.loads((ROOT / "tests/labs/marks.toml").read_text("utf-8"))["tasks"]
    labs = {str(task["lab"]) for task in tasks.values()}
    run_linklab("init", directory / "labs", "--solved", ",".join(labs))
    modules = {path.name: path.read_text("utf-8") for path in (directory / "labs").glob("*.py")}
    for name in modules:
        (directory / "labs" / name).unlink()
    other_files = shutil.make_archive(str(directory / "other"), "zip", directory, "labs")
    rows = ["Student,ID,SIS Login ID,Section,Labs (1)", "    Points Possible,,,,100.00"]
    with zipfile.ZipFile(directory / "submissions.zip", "w") as download:
        for number in range(1, student_count + 1):
            rows.append(f"Student {number},{number},u{number},A,")
            prefix = f"student{number}_{number}_{number}_"
            own = {n: re.sub("(?m)^def .*:$", rf"\g<0>  # u{number}", modules[n]) for n in modules}
            if number % 2:
                for name, text in own.items():
                    download.writestr(prefix + name, text, zipfile.ZIP_DEFLATED)
                continue
            with zipfile.ZipFile(shutil.copy(other_files, directory / "own.zip"), "a") as archive:
                for name, text in own.items():
                    archive.writestr(f"labs/{name}", text, zipfile.ZIP_DEFLATED)
            download.write(directory / "own.zip", prefix + "labs.zip", zipfile.ZIP_DEFLATED, 1)
    (directory / "export.csv").write_text("\n".join(rows), "utf-8")


def main() -> None:
    """Build the class, grade it twice, check the marks and print the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=300)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        directory = Path(name)
        write_class(directory, options.students)
        command = ["grade", directory / "submissions.zip", "--out", directory / "out"]
        command += ["--roster", directory / "export.csv", "--jobs", options.jobs]
        first_time, second_time = run_linklab(*command), run_linklab(*command)
        with (directory / "out" / "upload.csv").open(encoding="utf-8", newline="") as file:
            totals = [row["Labs (1)"] for row in csv.DictReader(file) if row["ID"]]
    if totals != ["100.00"] * options.students:
        sys.exit(f"Not every submission got full marks: {sorted(set(totals))}")
    print(f"{options.students} submissions, {options.jobs} jobs: {first_time}")
    print(f"Again, unchanged: {second_time}")
    print(f"The target is {TARGET_SECONDS} s for 300 submissions on two cores.")


if __name__ == "__main__":
    main()
