"""`linklab generate --kind lists`: its files, truth, coverage and errors."""

import csv
from collections import Counter, defaultdict
from hashlib import sha256
from itertools import combinations

import pytest

from linklab.generate import write_lists
from linklab.generate.command import main

FIELDS = ["name", "date", "gender", "region"]


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_records(paths):
    """Return every record, with its file and entity."""
    truth = {(row["file"], row["rec_id"]): row for row in read_rows(paths[-1])}
    records = [
        row | truth.pop((file, row["rec_id"]))
        for file, path in zip("ABCDEF", paths[:-1], strict=True)
        for row in read_rows(path)
    ]
    assert truth == {}
    return records


def group_by(records, *keys):
    groups = defaultdict(list)
    for record in records:
        groups[tuple(record[key] for key in keys)].append(record)
    return list(groups.values())


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read_records(write_lists(tmp_path_factory.mktemp("clean"), 10_000, "clean", 3))


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    return read_records(write_lists(tmp_path_factory.mktemp("dirty"), 10_000, "little-dirty", 3))


@pytest.mark.parametrize("record_count", [2, 3, 101])
def test_the_truth_names_each_record_once(tmp_path, record_count):
    records = read_records(write_lists(tmp_path, record_count, "very-dirty", record_count))
    assert len(records) == record_count
    assert all(list(row) == ["rec_id", *FIELDS, "file", "entity_id"] for row in records)


def test_a_seed_gives_the_same_bytes_on_every_machine(tmp_path):
    content = b"".join(path.read_bytes() for path in write_lists(tmp_path, 500, "very-dirty", 1))
    assert sha256(content).hexdigest()[:16] == "afa5e7d293a3378b"
    assert write_lists(tmp_path, 500, "very-dirty", 1)  # the same data may be written again


def test_clean_records_are_identical_exactly_when_they_match(clean):
    assert group_by(clean, *FIELDS) == group_by(clean, "entity_id")
    assert len(group_by(clean, "file", "entity_id")) == len(clean)


def test_the_lists_differ_in_coverage_and_scope(clean):
    sizes = Counter(row["file"] for row in clean)
    assert sizes["C"] / sizes["A"] == pytest.approx(0.45 / 0.8, rel=0.1)
    assert sizes["F"] / sizes["A"] == pytest.approx(0.15 / 0.8, rel=0.15)
    assert {row["date"][:4] for row in clean if row["file"] == "D"} == {"2011", "2012"}
    assert len({row["region"] for row in clean if row["file"] == "E"}) == 4
    files = [sorted(row["file"] for row in rows) for rows in group_by(clean, "entity_id")]
    assert len({pair for each in files for pair in combinations(each, 2)}) == 15


def test_the_lists_differ_in_gaps_errors_and_duplicates(dirty):
    def measure_rate(file, condition):
        rows = [row for row in dirty if row["file"] == file]
        return sum(map(condition, rows)) / len(rows)

    assert measure_rate("A", lambda row: not row["date"]) == pytest.approx(0.01, abs=0.006)
    assert measure_rate("F", lambda row: not row["date"]) == pytest.approx(0.10, abs=0.04)
    assert measure_rate("C", lambda row: row["name"].count(" ") == 1) == pytest.approx(
        0.3, abs=0.04
    )
    duplicates = [rows for rows in group_by(dirty, "file", "entity_id") if len(rows) > 1]
    assert {rows[0]["file"] for rows in duplicates} == set("BCEF")
    for field in ("name", "date", "region"):
        values = [{row[field] for row in rows} - {""} for rows in group_by(dirty, "entity_id")]
        assert sum(len(each) > 1 for each in values) > 100


def test_siblings_share_all_but_the_given_name(clean):
    families = [row | {"family": row["name"].partition(" ")[2]} for row in clean]
    groups = group_by(families, "family", "date", "region")
    assert sum(len({row["entity_id"] for row in rows}) > 1 for rows in groups) > 100


def test_row_order_is_independent_of_the_truth(clean):
    in_a = {row["entity_id"]: int(row["rec_id"][1:]) for row in clean if row["file"] == "A"}
    rows = [in_a[r["entity_id"]] for r in clean if r["file"] == "B" and r["entity_id"] in in_a]
    assert sum(map(int.__lt__, rows, rows[1:])) / len(rows) == pytest.approx(0.5, abs=0.05)


def test_the_command_prints_the_overlap(tmp_path, capsys):
    main(["--kind", "lists", "--records", "300", "--out", str(tmp_path)])
    truth = read_rows(tmp_path / "lists-truth.csv")
    files = [{row["file"] for row in rows} for rows in group_by(truth, "entity_id")]
    *_, title, header, a, b, c, d, e, f = capsys.readouterr().out.splitlines()
    assert f"of {len(files)} in all" in title and header.split() == list("ABCDEF")
    for label, *counts in map(str.split, (a, b, c, d, e, f)):
        assert counts == [str(sum({label, other} <= each for each in files)) for other in "ABCDEF"]
