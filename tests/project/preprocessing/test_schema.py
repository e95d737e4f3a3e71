"""Matching the columns of several files, inferring their types, and overriding either."""

import csv
import json
import random
from functools import cache
from pathlib import Path

import pytest

from linklab.errors import UserError
from loadDataset import load_table

DATASETS = Path(__file__).parents[3] / "datasets"
FRENCH = "identifiant prénom autre nom sexe âge naissance rue commune cp région portable courriel"


@cache
def read_rows(side):
    with open(DATASETS / f"little-dirty-{side}-1000.csv", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def load_clean():
    return load_table([read_rows("A"), read_rows("B")])


def rename(rows, names):
    return [dict(zip(names, row.values(), strict=True)) for row in rows]


def shuffle_and_number(rows, seed):
    rec_id, *names = rows[0]
    random.Random(seed).shuffle(names)
    return [{f"col{n}": row[name] for n, name in enumerate([rec_id, *names])} for row in rows]


def join(rows, name, template):
    kept = [key for key in rows[0] if f"{{{key}}}" not in template]
    return [{k: row[k] for k in kept} | {name: template.format(**row).strip(", ")} for row in rows]


def count_changed(rows, names, a_first=True):
    """Load B in another form, and count its records that differ from the clean B's."""
    files = [read_rows("A"), rows]
    view = load_table(files if a_first else files[::-1]).get_view(int(a_first))
    clean = load_clean().get_view(1)
    columns = [(clean.column(name), view.column(name)) for name in names]
    return sum(any(row[m] != view[key][n] for m, n in columns) for key, row in clean.items())


@pytest.mark.parametrize("a_first", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rename(rows, FRENCH.split()),
        lambda rows: shuffle_and_number(rows, 0),
        lambda rows: [
            row | {"gender": {"m": "0", "f": "1"}.get(row["gender"], "")} for row in rows
        ],
    ],
    ids=["French", "numbered", "recoded"],
)
def test_columns_are_matched_by_values(change, a_first):
    assert count_changed(change(read_rows("B")), load_clean().schema.names[1:], a_first) == 0


@pytest.mark.parametrize("a_first", [True, False])
@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("Full Name", "{first_name} {middle_name} {last_name}"),
        ("Name", "Dr. {first_name} {last_name}"),
        ("last_name", "{last_name}, {first_name}"),
        ("Address", "{street_address}, {suburb} {state} {postcode}"),
    ],
)
def test_one_column_is_split_into_the_other_files_parts(name, template, a_first):
    rows = join(read_rows("B"), name, template)
    assert count_changed(rows, load_clean().schema.names[1:], a_first) <= 20


def test_parts_of_a_split_column_keep_their_spelling():
    rows = join(read_rows("B"), "Name", "{first_name} {last_name}")
    rows = [row | {"Name": row["Name"].upper().replace("E", "É")} for row in rows]
    view = load_table([read_rows("A"), rows]).get_view(1)
    for rec_id in view.ids[:50]:
        record = view.get_spelled_record(rec_id)
        for name in "first_name", "last_name":
            part = record[view.column(name)]
            assert part in record[view.column("Name")]
            assert part.replace("É", "E").lower() == view[rec_id][view.column(name)]
    assert "É" in "".join(view.table.get_spelled_values(view.column("last_name")))


def test_day_month_and_year_are_joined():
    rows = []
    for row in map(dict, read_rows("B")):
        day, month, year, *_ = [*row.pop("birth_date").split("/"), "", ""]
        rows.append(row | {"y": year, "m": month, "d": day})
    assert count_changed(rows, ["birth_date"]) <= 10


def test_types_and_matches_need_no_column_names():
    files = [shuffle_and_number(read_rows(side), seed) for seed, side in enumerate("AB")]
    table, clean = load_table(files), load_clean()
    by_values = {
        tuple(c.decode()): f for c, f in zip(table.columns, table.schema.fields, strict=True)
    }
    for column, field in zip(clean.columns, clean.schema.fields, strict=True):
        found = by_values[tuple(column.decode())]
        if field.semantic_type not in ("age", "locality", "postcode"):
            assert found.semantic_type == field.semantic_type


def test_three_files_with_their_own_names():
    rows = read_rows("B")
    third = join(rows[500:], "Name", "{first_name} {last_name}")
    table = load_table([rename(rows[:500], FRENCH.split()), read_rows("A"), third])
    field = table.schema.fields[table.get_rec_dicts()[0].column("last_name")]
    assert field.source_columns == (("nom",), ("last_name",), ("name",))
    assert "left out: split into first_name, last_name" in table.schema.describe()[-1]


def test_files_without_matches_are_paired_by_names_and_distributions():
    rows = read_rows("A")
    table = load_table([rows[:500], rename(rows[500:], FRENCH.split())])
    paired = {field.name: field.source_columns[1] for field in table.schema.fields}
    assert [paired[name] for name in ("last_name", "state")] == [("nom",), ("région",)]


def test_unrelated_columns_are_not_paired():
    rng = random.Random(0)
    files = [
        [
            row | {f"{side}_score_{n}": rng.randint(1, 5) for n in range(20)}
            for row in read_rows(side)
        ]
        for side in "AB"
    ]
    assert len(load_table(files).schema.get_comparable()) == 12


def test_the_only_amounts_left_are_paired_though_they_never_agree():
    rng = random.Random(0)
    files = [
        [row | {name: f"{rng.uniform(1, 900):.2f}"} for row in read_rows(side)]
        for side, name in (("A", "paid"), ("B", "montant"))
    ]
    assert load_table(files).schema.fields[-1].source_columns == (("paid",), ("montant",))


def test_files_with_nothing_in_common_are_an_error():
    with pytest.raises(UserError, match="share no column, by name or by values"):
        load_table([[{"id": 1, "name": "mira"}], [{"id": 1, "weight": "70"}]])


@pytest.mark.parametrize(
    ("semantic_type", "make_value"),
    [
        ("amount", lambda n: f"{n * 3.17:.2f}"),
        ("coordinates", lambda n: f"-35.{n:03}, 149.{n:03}"),
        ("list", lambda n: "|".join(f"g{n + k}f" for k in range(n % 3 + 1))),
        ("organisation", lambda n: f"{chr(97 + n % 26) * (n // 26 + 2)} motors pty ltd"),
        ("phone", lambda n: f"(02) 5550 {n:04}"),
        ("postcode", lambda n: f"sw{n % 20} {n % 9}la"),
        ("date", lambda n: f"2022-03-{n % 28 + 1:02}"),
        ("", lambda n: str(n % 5)),
        ("", lambda n: str(1900 + n)),
    ],
)
def test_semantic_types_come_from_values(semantic_type, make_value):
    table = load_table([[{"id": n, "x": make_value(n)} for n in range(100)]])
    assert table.schema.fields[1].semantic_type == semantic_type


@pytest.mark.parametrize("names", [("lng", "lat"), ("x", "y")])
def test_latitude_and_longitude_become_one_field(names):
    points = [
        ("149.1281", "-35.2835"),
        ("151.2073", "-33.8679"),
        ("150.8931", "-34.4241"),
        ("0", "0"),
    ]
    rows = [{"id": n} | dict(zip(names, point, strict=True)) for n, point in enumerate(points)]
    table = load_table([rows])
    ((number, field),) = table.schema.get_comparable().items()
    assert field.semantic_type == "coordinates"
    assert table.columns[number].decode()[::3] == ["-35.2835 149.1281", ""]
    assert not load_table([rows], schema={field.name: "ignore"}).schema.get_comparable()


def test_swapped_names_are_repaired_only_with_a_shared_identifier():
    def make_file(*people):
        return [
            dict(zip(["id", "given_name", "surname", "dob"], p.split(), strict=True))
            for p in people
        ]

    file_a = make_file("1 thi nguyen 5/1/1981", "2 thi tran 1/1/1970", "3 james lee 2/2/1990")
    file_b = make_file("1 nguyen thi 5/1/1981", "3 lee james 3/3/1955")
    rec_a, rec_b = load_table([file_a, file_b]).get_rec_dicts()
    assert rec_a["1"] == rec_b["1"] == ["", "thi", "nguyen", "5/1/1981"]
    assert (rec_a["3"][1], rec_b["3"][1]) == ("james", "lee")


FILE_A = [{"id": "a", "first": "Ann", "last": "Lee", "seen": "3/4/2020", "note": "N/A"}]
FILE_B = [{"id": "b", "who": "Bo Ray", "visit": "2021-05-06", "note": "x"}]
OVERRIDES = {
    "person": {"type": "full_name", "columns": [["first", "last"], "who"]},
    "seen": {"columns": ["seen", "visit"], "normalizer": "date_month_first"},
    "note": {"type": "text", "normalizer": "none"},
}


def test_the_schema_setting_overrides_every_part(tmp_path):
    (tmp_path / "s.json").write_text(json.dumps(OVERRIDES), "utf-8")
    for schema in OVERRIDES, json.dumps(OVERRIDES), tmp_path / "s.json":
        table = load_table([FILE_A, FILE_B], schema=schema)
        assert {
            field.name: (field.semantic_type or field.data_type, table.columns[n].decode())
            for n, field in table.schema.get_comparable().items()
        } == {
            "seen": ("date", ["4/3/2020", "6/5/2021"]),
            "note": ("text", ["n/a", "x"]),
            "person": ("full_name", ["ann lee", "bo ray"]),
        }
    assert table.schema.describe()[-1] == "person  full_name     first + last | who"


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ({"nte": "ignore"}, "no field 'nte'. Did you mean 'note'"),
        ({"note": "adress"}, "Did you mean 'address'"),
        ({"note": {"typ": "text"}}, "no key 'typ'"),
        ({"id": "code"}, "this is the id"),
        ({"x": {"columns": ["first"]}}, "columns must be a list of 2"),
        ({"x": {"columns": ["first", "whom"]}}, "no column 'whom'"),
        ({"x": {"columns": ["first", "who"]}, "y": {"columns": ["last", "who"]}}, "another field"),
        (["note"], "schema must be a dict"),
        ("{note", "is not UTF-8 JSON"),
        ("absent.json", "Cannot read the schema absent.json"),
    ],
)
def test_an_invalid_schema_setting_is_named(schema, message):
    with pytest.raises(UserError, match=message):
        load_table([FILE_A, FILE_B], schema=schema)
