"""The inventors benchmark, scaled down, on the bundled inventors."""

import csv
import importlib
from collections import defaultdict
from pathlib import Path

import pytest
from sklearn.base import clone

from evaluation import b_cubed

ROOT = Path(__file__).parents[3]
TRUTH = ROOT / "datasets" / "inventors-truth.csv"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write_rows(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return str(path)


def group_ids(rows):
    groups = defaultdict(set)
    for rec_id, key in rows:
        groups[key].add(rec_id)
    return list(groups.values())


@pytest.fixture
def run_benchmark(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    inventors = importlib.import_module("inventors")
    monkeypatch.setattr(
        inventors, "CLASSIFIER", clone(inventors.CLASSIFIER).set_params(max_iter=25)
    )

    def run_benchmark(train, truth, test):
        parts = {"train.csv": train, "truth.csv": truth, "test.csv": test}
        files = [write_rows(tmp_path / name, rows) for name, rows in parts.items()]
        monkeypatch.setattr("sys.argv", ["", *files, "--clusters", str(tmp_path / "out.csv")])
        return inventors.main()

    return run_benchmark


def test_it_clusters_new_surnames_in_any_row_order(run_benchmark, tmp_path):
    header, *rows = read_rows(ROOT / "datasets" / "inventors.csv")
    entity_of = dict(read_rows(TRUTH))
    train, test = [r for r in rows if r[1] < "G"], [r for r in rows if "S" <= r[1] < "W"]
    truth = [["rec_id", "entity_id"], *([row[0], entity_of[row[0]]] for row in train)]
    assert run_benchmark([header, *train], truth, [header, *test]) == 0
    written = read_rows(tmp_path / "out.csv")
    assert written[0] == ["rec_id", "cluster_id"]
    assert [row[0] for row in written[1:]] == sorted(row[0] for row in test)
    true_clusters = group_ids((row[0], entity_of[row[0]]) for row in test)
    by_name = group_ids((row[0], (row[1], row[2])) for row in test)
    assert b_cubed(group_ids(written[1:]), true_clusters)[2] > b_cubed(by_name, true_clusters)[2]

    assert run_benchmark([header, *train[::-1]], truth, [header, *test[::-1]]) == 0
    assert read_rows(tmp_path / "out.csv") == written


def test_too_few_labels_are_rejected(run_benchmark, tmp_path, capsys):
    rows = read_rows(ROOT / "datasets" / "inventors.csv")[:4]
    assert run_benchmark(rows, read_rows(TRUTH)[:4], rows) == 2
    assert "Too few labels" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()
