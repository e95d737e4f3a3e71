"""Hard cases planted among generated people, linked with few columns and with all."""

import random

import pytest
from auto.records import read_people, run_auto, select_columns

from recordLinkage import DATA, link

COUNT = 15  # of each planted case
BIRTH_COLUMNS = ["first_name", "last_name", "gender", "birth_date", "postcode"]
HOME_COLUMNS = ["first_name", "last_name", "street_address", "phone", "email"]
WITH_BIRTH = pytest.mark.parametrize("columns", [BIRTH_COLUMNS, None], ids=["few", "all"])


def link_planted(changes_a, changes_b, columns):
    """Add COUNT new people to both files, each with its changes. Return the result and pairs."""
    rows_a, rows_b, _ = read_people("little-dirty")
    for n, person in enumerate(read_people("clean")[0][:COUNT]):
        rows_a.append(person | changes_a(person, n) | {"rec_id": f"x{n}"})
        rows_b.append(person | changes_b(person, n) | {"rec_id": f"y{n}"})
    if columns:
        rows_a, rows_b = select_columns(rows_a, columns), select_columns(rows_b, columns)
    return run_auto(rows_a, rows_b), {(f"x{n}", f"y{n}") for n in range(COUNT)}


@WITH_BIRTH
def test_twins_are_potential_matches(columns):
    def make_twin(name, middle_name):
        return lambda person, _: {
            "first_name": name,
            "middle_name": middle_name,
            "gender": "f",
            "email": f"{name}.{person['last_name']}@example.org",
        }

    result, pairs = link_planted(make_twin("ada", ""), make_twin("bea", ""), columns)
    assert not pairs & result.links
    assert pairs <= result.decision[2]


@pytest.mark.parametrize("columns", [HOME_COLUMNS, None], ids=["few", "all"])
def test_couples_are_potential_matches(columns):
    def make_partner(name):
        unknown = dict.fromkeys(["middle_name", "gender", "birth_date", "current_age"], "")
        return lambda person, n: (
            unknown
            | {
                "first_name": name,
                "email": f"{person['last_name']}{n}@example.org",
                "phone": f"02 {6100 + 37 * n} {1000 + 601 * n}",
            }
        )

    result, pairs = link_planted(make_partner("tom"), make_partner("ines"), columns)
    assert not pairs & result.links
    assert pairs <= result.decision[2]


@WITH_BIRTH
def test_swapped_names_are_linked(columns):
    result, pairs = link_planted(
        lambda *_: {"first_name": "thi", "last_name": "nguyen"},
        lambda *_: {"first_name": "nguyen", "last_name": "thi"},
        columns,
    )
    assert pairs <= result.links


@WITH_BIRTH
def test_accents_and_transliterations_are_linked(columns):
    def choose_name(*names):
        return lambda _, n: dict(
            zip(("first_name", "last_name"), names[n % 2].split(), strict=True)
        )

    result, pairs = link_planted(
        choose_name("josé núñez", "jürgen müller"),
        choose_name("jose nunez", "juergen mueller"),
        columns,
    )
    assert pairs <= result.links


@WITH_BIRTH
def test_nicknames_are_linked(columns):
    result, pairs = link_planted(
        lambda *_: {"first_name": "bill"}, lambda *_: {"first_name": "william"}, columns
    )
    assert pairs <= result.links


@WITH_BIRTH
def test_residents_of_one_home_with_a_default_birth_date_stay_apart(columns):
    rows, strangers = read_people("little-dirty")[0], read_people("clean")[0]
    home = {
        name: strangers[0][name]
        for name in ("street_address", "suburb", "postcode", "state", "phone")
    }
    home |= {"birth_date": "1/1/2000", "current_age": "20", "email": "office@example.org"}
    residents = [row | home | {"rec_id": f"x{n}"} for n, row in enumerate(strangers[:30])]
    duplicates = [
        row | {"rec_id": f"d{n}"} for n, row in enumerate(random.Random(0).sample(rows, 200))
    ]
    rows += residents + duplicates
    links = run_auto(select_columns(rows, columns) if columns else rows).links
    assert not [pair for pair in links if pair[1].startswith("x")]
    assert sum(pair[0].startswith("d") for pair in links) >= len(duplicates)


def test_two_copies_among_five_records_are_linked():
    def make_rows(prefix, names):
        return [
            {
                "rec_id": f"{prefix}{n}",
                "name": name,
                "email": name.replace(" ", ".") + "@example.org",
            }
            for n, name in enumerate(names)
        ]

    names_a = ["mira okafor", "oren lund", "tess whitlam", "raj patel", "li wei"]
    names_b = ["ana costa", "raj patel", "john byrne", "mira okafor", "sofia marino"]
    assert run_auto(make_rows("a", names_a), make_rows("b", names_b)).links == {
        ("a0", "b3"),
        ("a3", "b1"),
    }


def test_a_typing_error_among_four_records_is_linked():
    def make_rows(prefix, *people):
        names = "rec_id", "first_name", "surname", "dob"
        return [dict(zip(names, (f"{prefix}{n}", *p), strict=True)) for n, p in enumerate(people)]

    rows_a = make_rows("a", ("mira", "okafor", "5/1/1981"), ("oren", "lund", "23/11/1964"))
    rows_b = make_rows("b", ("tess", "whitlam", "30/7/2002"), ("mira", "okafo", "1981-01-05"))
    assert run_auto(rows_a, rows_b).links == {("a0", "b1")}


@pytest.mark.parametrize("seed", [0, 3])
def test_pooling_does_not_chain_colleagues_with_common_names(seed):
    files = {"file_a": DATA / "inventors.csv", "truth": DATA / "inventors-truth.csv"}
    precision, recall, _ = link(**files, auto=True, seed=seed).measures["cluster_pairwise"]
    assert precision > 0.65 and recall > 0.6


def test_a_repeated_column_is_not_more_evidence():
    sides = read_people("very-dirty")[:2]
    repeated = [
        [
            row | {f"{name} {n}": row[name] for name in ("suburb", "last_name") for n in range(5)}
            for row in rows
        ]
        for rows in sides
    ]
    assert run_auto(*repeated).links == run_auto(*sides).links
