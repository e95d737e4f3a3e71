"""Row order, the number of jobs and the hash seed change no byte of any output.

Each of two processes runs this file as a script, on its own order of the same rows.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from linklab.settings import CHOICES
from linklab.similarity import engine
from recordLinkage import DATA, link

PEOPLE = 100  # with the copies, enough that --auto blocks rather than compares every pair
TWO = {"file_a": "a.csv", "file_b": "b.csv", "truth": "truth.csv"}
ONE = {"file_a": "people.csv"}
BLOCKERS = [
    f"{method}:last_name,suburb" if method in ("keys", "nearest", "hybrid") else method
    for method in CHOICES["blocking"]
]
WIDE = {"blocking": "sorted+phonetic", "comparisons": "fast"}
RUNS = {
    "workers": TWO | {"comparisons": "approx"},
    "auto, text in two files": {"file_a": "shop_a.csv", "file_b": "shop_b.csv", "auto": True},
    "auto, text in one file": {"file_a": "shops.csv", "auto": True},
}
for name, files in {"two files": TWO, "one file": ONE}.items():
    RUNS[f"auto, people in {name}"] = files | {"auto": True}
    for method in BLOCKERS:
        RUNS[f"blocking {method.partition(':')[0]}, {name}"] = files | WIDE | {"blocking": method}
    for method in CHOICES["clustering"]:
        classifier = "weighted"
        if files is TWO or method != "optimal":
            methods = {"classifier": classifier, "clustering": method}
            RUNS[f"clustering {method}, {name}"] = files | WIDE | methods
for method in CHOICES["classifier"]:
    RUNS[f"classifier {method}"] = TWO | WIDE | {"classifier": method}


def list_outputs(name):
    has_review = name.startswith("auto") or RUNS[name].get("classifier") in (
        "rules",
        "probabilistic",
    )
    return ["output", "clusters", *["review"] * has_review]


def read_rows(name):
    return list(csv.reader((DATA / f"very-dirty-{name}-1000.csv").read_text("utf-8").splitlines()))


def make_tables():
    """Return {file name: rows}. Some records have copies, so that scores tie."""
    truth = read_rows("true-matches")[:PEOPLE]
    (header, *all_a), (_, *all_b) = read_rows("A"), read_rows("B")
    ids = {rec_id for pair in truth for rec_id in pair}
    a, b = ([row for row in rows if row[0] in ids] for rows in (all_a, all_b))
    a += [[f"X{n}", *row[1:]] for n, row in enumerate(a[:15] + a[:5] + all_a[-10:])]
    b += [[f"Y{n}", *row[1:]] for n, row in enumerate(b[:15] + a[:10] + all_b[-10:])]
    shop_a, shop_b = (
        [[row[0], f"{row[3]} {row[7]} of {row[8]} by {row[1]} model k{row[9]}"] for row in rows]
        for rows in (a, b)
    )
    return {
        "a.csv": [header, *a],
        "b.csv": [header, *b],
        "people.csv": [header, *a, *b],
        "truth.csv": [["id_a", "id_b"], *truth],
        "shop_a.csv": [["id", "title"], *shop_a],
        "shop_b.csv": [["id", "title"], *shop_b],
        "shops.csv": [["id", "title"], *shop_a, *shop_b],
    }


def write_everything(jobs):
    for name, (header, *rows) in make_tables().items():
        Random(jobs).shuffle(rows)
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    engine.MIN_SECONDS_FOR_WORKERS = 0
    for name, settings in RUNS.items():
        link(
            **settings, **{kind: f"{name}.{kind}" for kind in list_outputs(name)}, jobs=jobs, seed=3
        )


@pytest.fixture(scope="module")
def directories(tmp_path_factory):
    directories = [tmp_path_factory.mktemp("run") for _ in range(2)]
    for jobs, directory in enumerate(directories, 1):
        changes = {"PYTHONPATH": str(DATA.parent), "PYTHONHASHSEED": str(jobs)}
        command = [sys.executable, __file__, str(jobs)]
        subprocess.run(command, cwd=directory, env=os.environ | changes, check=True, timeout=600)
    return directories


@pytest.mark.parametrize("name", RUNS)
def test_the_same_bytes(directories, name):
    first, second = (
        {kind: Path(directory, f"{name}.{kind}").read_bytes() for kind in list_outputs(name)}
        for directory in directories
    )
    assert first == second
    assert first["output"].count(b"\n") > 5


def test_the_rows_differed_and_there_were_pairs_to_review(directories):
    assert len({(directory / "a.csv").read_bytes() for directory in directories}) == 2
    assert any(file.read_bytes().count(b"\n") > 5 for file in directories[0].glob("*.review"))


if __name__ == "__main__":
    write_everything(int(sys.argv[1]))
