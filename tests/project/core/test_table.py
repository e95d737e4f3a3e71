"""The record table, its schema and its views."""

import pickle
import random

import numpy as np
import pytest

from linklab import fast
from linklab.core import columns
from linklab.core.columns import get_column
from linklab.core.hashing import encode_hashes
from linklab.errors import UserError
from linklab.io.encoding import encode_batches
from linklab.io.layout import Batch
from linklab.similarity.encoding import read_columns
from loadDataset import load_table

FILE_A = [
    {"rec_id": "A2", "name": "Oren", "Birth Date": "", "town": "<b>Bega</b>"},
    {"rec_id": "A1", "name": "Mira", "Birth Date": "5/1/1981", "town": "Yass"},
]
FILE_B = [{"BirthDate": "1990-02-03", "phone": "555", "id": "B1", "Name": "OREN"}]


def test_two_sources_share_columns():
    table = load_table([FILE_A, FILE_B])
    rec_a, rec_b = table.get_rec_dicts()
    assert list(rec_a.items()) == [
        ("a1", ["", "mira", "5/1/1981", "yass", ""]),
        ("a2", ["", "oren", "", "<b>bega</b>", ""]),
    ]
    assert rec_b == {"b1": ["", "oren", "3/2/1990", "", "555"]}
    assert (table.ids, table.source_index.tolist()) == (["a1", "a2", "b1"], [0, 0, 1])
    assert table.columns[1].codes[1] == table.columns[1].codes[2]
    assert table.get_spelled_values(1) == ["Mira", "Oren", "OREN"]
    assert (rec_b.loaded, rec_b.spelled("b1"), rec_b.column("Birth Date")) == ({1, 2, 4}, "B1", 2)
    for read in (lambda: rec_b.column("town"), lambda: get_column(rec_b, 3)):
        with pytest.raises(UserError, match="was not loaded"):
            read()


def test_schema_names_types_and_exclusions():
    schema = load_table([FILE_A, FILE_B]).schema
    assert schema.names == ["rec_id", "name", "birth_date", "town", "phone"]
    assert list(schema.get_comparable()) == [1, 2]
    field = schema.fields[2]
    assert (field.data_type, field.semantic_type, field.normalizer) == (
        "date",
        "birth_date",
        "date",
    )
    assert field.source_columns == (("birth_date",), ("birthdate",))
    assert schema.describe()[3] == "town        left out: in one file only  town | (none)"


@pytest.mark.parametrize("source_count", [1, 3, 30])
def test_one_or_many_sources_are_one_view(source_count):
    rec_a, rec_b = load_table([FILE_A] * source_count).get_rec_dicts()
    assert rec_a is rec_b and list(rec_a) == sorted(rec_a) and len(rec_a) == 2 * source_count
    prefix = {1: "", 3: "C:", 30: "BD:"}[source_count]
    assert (rec_a[f"{prefix}a2"][1], rec_a.spelled(f"{prefix}a2")) == ("oren", f"{prefix}A2")


def test_views_are_read_only_and_copies_are_not():
    view, _ = load_table([FILE_A]).get_rec_dicts()
    with pytest.raises(TypeError, match="read-only"):
        view["a1"][1] = "x"
    records = view.copy()
    records["a1"][1] = "x"
    assert isinstance(records, dict) and (view["a1"][1], records.spelled("a1")) == ("mira", "A1")
    assert pickle.loads(pickle.dumps(view)) == view


def test_views_and_plain_dicts_give_the_same_columns():
    views = load_table([FILE_A, FILE_B]).get_rec_dicts()
    for rec_dicts in (views, [dict(reversed(view.copy().items())) for view in views]):
        ids_a, _, (column,) = read_columns([(fast.exact, 1, 1)], *rec_dicts)
        assert (ids_a, column.values[column.codes_a].tolist()) == (["a1", "a2"], ["mira", "oren"])
        assert column.codes_b.tolist() == [column.codes_a[1]]


def test_repr_is_short_and_html_is_escaped():
    table = load_table([FILE_A, FILE_B])
    assert repr(table).startswith("<RecordTable of 3 records (A: 2 in ")
    assert "&lt;b&gt;bega" in table._repr_html_() and "<b>" not in table._repr_html_()


def test_each_file_has_its_own_encoding(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for path, encoding in zip(paths, ["cp1252", "utf-8-sig"], strict=True):
        path.write_text("id,name\n1,Zoë\n", encoding)
    rec_a, rec_b = load_table(paths, encoding=["cp1252", "utf-8"]).get_rec_dicts()
    assert rec_a == rec_b == {"1": ["", "zoe"]}
    with pytest.raises(UserError, match="encoding has 3 values for 2 files"):
        load_table(paths, encoding=["cp1252"] * 3)


@pytest.mark.parametrize("min_hashed_values", [0, 10**9])
def test_encoding_round_trips_any_cells(monkeypatch, min_hashed_values):
    monkeypatch.setattr(columns, "MIN_HASHED_VALUES", min_hashed_values)
    rng = random.Random(0)
    pool = ["".join(rng.choices("aB é李", k=k)) for k in [*range(40), 256, 257, 300] * 5]
    pool += [value + "x" for value in pool]  # they differ only after the last whole word
    cells = [rng.choices(pool, k=500) for _ in range(3)]
    values, codes = columns.encode_values(*cells)
    assert values.tolist() == list(dict.fromkeys(["", *cells[0], *cells[1], *cells[2]]))
    assert [values[each].tolist() for each in codes] == cells
    rows = list(zip(*cells, strict=True))
    batches = [Batch.from_rows(part, range(250)) for part in (rows[:250], rows[250:])]
    for column, expected in zip(encode_batches(batches, 3)[0], cells, strict=True):
        assert column.decode() == expected and len(column.values) == len({"", *expected})
        assert columns.normalize_packed(column.values).tolist() == columns.normalize_cells(
            column.values
        )


def test_hashes_that_differ_only_in_their_low_bits():
    first_rows, codes = encode_hashes(np.array([3, 1, 0, 3, 2, 1], np.uint64))
    assert (first_rows.tolist(), codes.tolist()) == ([0, 1, 4], [1, 2, 0, 1, 3, 2])


def test_record_hashes_depend_only_on_the_normalized_values():
    rows = [("Mira", "Yass"), ("MIRA ", "yass"), ("Yass", "Mira"), ("Mira", ""), ("", "Mira")]
    records = [{"id": f"r{n}", "name": name, "town": town} for n, (name, town) in enumerate(rows)]
    hashes = load_table([records]).hash_records([1, 2]).tolist()
    assert hashes[0] == hashes[1] and len(set(hashes)) == 4
    assert load_table([records[:1:-1]]).hash_records([1, 2]).tolist() == hashes[2:]
