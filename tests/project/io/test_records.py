"""Loading records from files and from memory."""

import copy
import csv
import pickle
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from linklab.core.columns import get_column
from linklab.errors import UserError
from loadDataset import load_data_set

DATASETS = Path(__file__).parents[3] / "datasets"
PEOPLE = "Given Name,ID,Birth Date,postcode\n Nan ,R1,5/1/1981,0812\nNull  X,r2,,2600\n"


@pytest.fixture
def load(tmp_path):
    def load(text, rec_id_col=None, use_attr_list=None, header_line=True, name="a.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return load_data_set(tmp_path / name, rec_id_col, use_attr_list, header_line)

    return load


@pytest.mark.parametrize("name", ["very-dirty-A-1000.csv", "inventors.csv"])
def test_agrees_with_a_plain_reading(name):
    with open(DATASETS / name, encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    expected = {
        row[0].lower(): [cell.strip().lower() * (n in (0, 1, 7)) for n, cell in enumerate(row)]
        for row in rows
    }
    assert load_data_set(str(DATASETS / name), 0, [0, 1, 7], True) == expected


def test_values_stay_text(load):
    records = load(PEOPLE)
    assert records == {"r1": ["nan", "", "5/1/1981", "0812"], "r2": ["null  x", "", "", "2600"]}
    assert records.header == ["given_name", "id", "birth_date", "postcode"]
    assert (records.id_col, records.loaded) == (1, {0, 2, 3})
    assert [records.spelled(rec_id) for rec_id in records] == ["R1", "r2"]


def test_accents_have_one_form(load):
    assert load("id,name\nÉ1,ZOË\n") == load("id,name\nE\u03011,zoe\u0308\n") == {"é1": ["", "zoë"]}


def test_without_a_header_every_row_loads(load):
    records = load("a1,mira\na2,oren\n", 0, [1], False)
    assert records == {"a1": ["", "mira"], "a2": ["", "oren"]}
    assert records.header == ["column 0", "column 1"]


def test_columns_by_name_or_number(load):
    records = load(PEOPLE, "id", ["birth_date", np.int64(3)])
    for name in ("Birth Date", "birth_date", "BirthDate", " birth-date", 2, "2"):
        assert records.column(name) == 2
    for column, message in [
        ("birth_dat", "Did you mean 'birth_date'"),
        ("given_name", "not loaded"),
        ("id", "is the id column"),
        (4, "no column 4"),
        (-1, "no column -1"),
    ]:
        with pytest.raises(UserError, match=message):
            records.column(column)
    with pytest.raises(UserError, match="not loaded"):
        get_column(records, 0)
    with pytest.raises(UserError, match="no column 9"):
        load(PEOPLE, 1, [9])
    with pytest.raises(UserError, match="2 columns named 'name'"):
        load("id,name,Name\n1,a,b\n").column("name")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\na7,p\na1,q\n\nA7 ,r\n", "the id 'A7' is on lines 2 and 5"),
        (
            "id,x\n" + "".join(f"a{n % 9000},p\n" for n in range(9001)),
            "'a0' is on lines 2 and 9002",
        ),
        ("id,x\na1,p\n ,q\n", "the id on line 3 is empty"),
        ("a1,mira\na2,oren\n", "has no header"),
        ("id x\na1 p\n", "only one column"),
        ("id,x\na1,3\na2,4\nTotal,7\n", "line 4: a row of totals"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_faults_are_named(load, text, message):
    with pytest.raises(UserError, match=f"a.csv.*{message}"):
        load(text)


def test_copies_keep_their_attributes(load):
    records = load(PEOPLE)
    for other in (records.copy(), copy.deepcopy(records), pickle.loads(pickle.dumps(records))):
        assert other == records and other is not records
        assert (other.column("postcode"), other.spelled("r1")) == (3, "R1")


def test_list_of_dicts():
    people = [
        {"id": 1, "age": 37.0, "born": datetime(1981, 1, 5, 9), "name": "Nan"},
        {"name": None, "id": 2.0, "age": float("nan"), "height": 1.85},
    ]
    assert load_data_set(people, None, None, True) == {
        "1": ["", "37", "5/1/1981", "nan", ""],
        "2": ["", "", "", "", "1.85"],
    }
    with pytest.raises(UserError, match="'1' is on rows 0 and 2"):
        load_data_set([*people, {"id": "1"}], None, None, True)
    for invalid in (None, [], [["a", "b"]], {"a": [1]}):
        with pytest.raises(UserError, match="Give a file name"):
            load_data_set(invalid, None, None, True)


def test_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {
            "rec_id": ["R1", "R2"],
            "age": [37, None],
            "born": pandas.to_datetime(["1981-01-05", None]),
            "children": pandas.array([None, 2], "Int64"),
            "height": np.array([1.85, np.nan], np.float32),
        }
    )
    expected = {"r1": ["", "37", "5/1/1981", "", "1.85"], "r2": ["", "", "", "2", ""]}
    assert load_data_set(frame, None, None, True) == expected
    assert load_data_set(frame.set_index("rec_id"), None, None, True) == expected
