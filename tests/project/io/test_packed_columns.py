"""Columns are formatted, written and read in NumPy with the results of plain Python."""

import random

import numpy as np
import pytest

import loadDataset
import saveLinkResult
from linklab.core.decimals import format_integers, parse_integers
from linklab.core.strings import pack_strings
from linklab.io import history, outputs

CHARACTERS = " \t\r\n\x1c\xa0\u2003,;\"'=@+-.07a李"


@pytest.mark.parametrize("maximum", [0, 9, 10, 255, 256, 65_536, 2**31, 10**18 - 1])
@pytest.mark.parametrize("count", [0, 200])
def test_integers_are_formatted_as_by_str_and_parsed_back(maximum, count):
    generator = random.Random(0)
    numbers = [maximum >> generator.randrange(maximum.bit_length() + 1) for _ in range(count)]
    strings = format_integers(np.array(numbers, np.int64))
    assert strings.tolist() == list(map(str, numbers))
    assert parse_integers(strings, len).tolist() == numbers


def test_a_string_that_is_not_just_digits_goes_to_the_other_parser():
    strings = pack_strings(["", "5", "1 2", "-3", "9" * 19, "٣", "08"])
    assert parse_integers(strings, len).tolist() == [0, 5, 3, 2, 19, 1, 8]


@pytest.mark.parametrize("row_count", [0, 1, 2000])
def test_columns_are_written_as_their_rows_would_be(row_count, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "JOINED_CELLS", 100)
    generator, names = random.Random(0), ["a", "=b", "c,d"]
    columns = [
        ["".join(generator.choices(CHARACTERS, k=n % 4)) for n in range(row_count)] for _ in names
    ]
    outputs.write_columns(tmp_path / "columns.csv", list(zip(names, columns, strict=True)))
    outputs.write_csv(tmp_path / "rows.csv", [names, *zip(*columns, strict=True)])
    assert (tmp_path / "columns.csv").read_bytes() == (tmp_path / "rows.csv").read_bytes()


def test_an_earlier_record_is_found_by_its_file_and_its_normalized_id(tmp_path):
    ids = ["b", "A", "=1", "É\u2003", "x,y"]
    table = loadDataset.load_table([[{"id": each, "name": "mira"} for each in ids]] * 2)
    path = tmp_path / "clusters.csv"
    saveLinkResult.save_clusters(path, [], *table.get_rec_dicts())
    assert "A,É,5\n" in path.read_text("utf-8")
    with path.open("a") as file:
        file.write("C,a,11.0\nB,removed,12\n")
    previous = history.read_previous(path)
    assert previous.find_rows(table).tolist() == [*range(10), -1, -1]
    assert previous.cluster_ids.tolist() == list(range(1, 13))


def test_a_clusters_file_may_have_no_rows(tmp_path):
    (path := tmp_path / "clusters.csv").write_text("rec_id,cluster_id\n")
    previous = history.read_previous(path)
    table = loadDataset.load_table([[{"id": "1", "name": "mira"}]])
    assert previous.last_id == len(previous.find_rows(table)) == 0
