"""The paths that only large files take, on small files, against the plain paths."""

import csv
import io
import random
from pathlib import Path

import pytest

from linklab import fast
from linklab.execution import sizing, tasks
from linklab.io import delimited, encoding
from linklab.similarity.encoding import read_columns
from loadDataset import load_table

DATASETS = Path(__file__).parents[3] / "datasets"
FILES = [DATASETS / f"very-dirty-{side}-1000.csv" for side in "AB"]


def describe_load(files):
    table = load_table(files)
    fields = table.schema.get_comparable()
    comparisons = [(fast.get_comparator(field), n, n) for n, field in fields.items()]
    *_, compared = read_columns(comparisons, *table.get_rec_dicts())
    return (
        table.schema,
        table.ids,
        [(column.values.tolist(), column.codes.tolist()) for column in table.columns],
        list(map(table.get_spelled_values, fields)),
        [(c.values.tolist(), c.codes_a.tolist(), c.codes_b.tolist()) for c in compared],
    )


@pytest.mark.parametrize("jobs", [1, 2, 3])
@pytest.mark.parametrize("files", [FILES[:1], FILES])
def test_chunks_and_threads_change_nothing(monkeypatch, files, jobs):
    expected = describe_load(files)
    monkeypatch.setattr(sizing, "MIN_PARALLEL_BYTES", 0)
    monkeypatch.setattr(encoding, "CHUNK_BYTES", 10_000)
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 4000)
    with tasks.use_workers(jobs):
        assert describe_load(files) == expected


def test_lines_split_at_once_match_the_csv_module():
    reader = delimited.Reader("a.csv", io.StringIO("id,name\n1,mira\n"), True)
    rng, split_count = random.Random(0), 0
    pieces = ['"', '"', '""', '"a,é"', '" a"', "a", " ", ",", "\n"]
    for _ in range(4000):
        cells = ["".join(rng.choices(pieces, k=rng.randrange(3))) for _ in range(4)]
        text = "{},{}\n{},{}\n".format(*cells)
        if batch := reader._split_lines(text):
            split_count += '"' in text
            assert batch.get_rows() == list(csv.reader(io.StringIO(text), skipinitialspace=True))
    assert split_count > 100
