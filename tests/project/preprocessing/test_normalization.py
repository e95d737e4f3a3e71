"""Other formats of dates and numbers give the records of the clean file."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab.errors import UserError
from linklab.preprocessing import amounts
from loadDataset import load_data_set, load_table

DATASETS = Path(__file__).parents[3] / "datasets"


def normalize(*columns):
    """Load one column of several files. Return each file's values, then the warnings."""
    files = [[{"id": f"r{n:05}", "x": v} for n, v in enumerate(column)] for column in columns]
    table = load_table(files)
    views = map(table.get_view, range(len(files)))
    return *([row[1] for row in view.values()] for view in views), " ".join(table.warnings)


@pytest.mark.parametrize("level", ["clean", "little-dirty", "very-dirty"])
def test_course_files_are_unchanged(level):
    paths = [DATASETS / f"{level}-{side}-1000.csv" for side in "AB"]
    table = load_table(paths)
    assert table.warnings == ()
    assert list(table.get_rec_dicts()) == [load_data_set(path, 0, None, True) for path in paths]


@pytest.mark.parametrize("layout", ["{2}-{1:0>2}-{0:0>2}", "{1}/{0}/{2}", "{0:0>2}.{1:0>2}.{2}"])
def test_a_dirty_file_in_another_layout(layout):
    expected = load_data_set(DATASETS / "very-dirty-B-1000.csv", 0, None, True)
    rows = [dict(zip(expected.header, [k, *v[1:]], strict=True)) for k, v in expected.items()]
    for row in rows:
        if row["birth_date"].count("/") == 2:
            row["birth_date"] = layout.format(*row["birth_date"].split("/"))
        row["current_age"] += ".0" * row["current_age"].isdigit()
    _, rec_b = load_table([DATASETS / "very-dirty-A-1000.csv", rows]).get_rec_dicts()
    changed = [(rec_b[k], row) for k, row in expected.items() if rec_b[k] != row]
    # An empty or zero-led day or month cannot be told from padding.
    assert [pair for pair in changed if "//" not in f"/{pair[1][6]}".replace("/0", "//")] == []


@pytest.mark.parametrize(
    "codes",
    [
        ["0812", "2600"],
        ["02 1485 6594", "08 0135 3733"],
        ["412 345 678", "498 765 432"],
        ["+61412345678", "+61498765432"],
        ["212.877.3500"],
        ["1804974", "6089216"],
        ["19810105", "48213377", "90417265"],
        ["2e10", "2600"],
        ["43.0", "43s0", "2o00", "2600"],
        ["$5.00", "€5.00"],
    ],
)
def test_codes_are_unchanged(codes):
    assert normalize(codes) == (codes, "")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.integers(-(10**10), 10**10)),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("", ","), ("\u00a0", ","), ("'", ".")]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_numbers_get_one_format(cents, marks, money):
    table = str.maketrans(dict(zip(",.", marks, strict=True)))
    values = [money.format(f"{n / 100:,.2f}".translate(table)) for n in [3700, *cents]]
    expected = [str(n / 100).removesuffix(".0") for n in [3700, *cents]]
    assert normalize(values) == (expected, "")
    assert list(map(amounts.parse_number, values)) == list(map(float, expected))


def test_an_ambiguous_number_follows_its_column_then_the_other_file():
    assert normalize(["1.234", "2,5"]) == (["1234", "2.5"], "")
    assert normalize(["1,234", "2,5"]) == (["1.234", "2.5"], "")
    values, warning = normalize(["1,234", "950"])
    assert values == ["1234", "950"] and "1,234 is read as 1234, not 1.234" in warning
    _, values, warning = normalize(["1234", "950"], ["1.234", "950"])
    assert values == ["1234", "950"] and "1.234 is read as 1234" in warning


def test_parse_amounts():
    for value, number in [
        ("5.2e+04", 52000),
        ("(12.50)", -12.5),
        ("12,34,567", 1234567),
        (".5", 0.5),
    ]:
        assert amounts.parse_number(value) == number
    for value in ("", "nan", "inf", "9" * 400, "1_000", "3q", "-", "$", "1,2,3", "2e10"):
        assert amounts.parse_number(value) is None


def test_two_digit_years_take_the_other_files_century():
    full = ["5/1/1921", "23/6/2012", "4/4/1912", "9/9/1960"]
    _, values, warning = normalize(full, ["05/01/21", "23-Jun-12", "4/4/12", "1/1/99"])
    assert values == [*full[:3], "1/1/1999"]
    assert "4/4/12 is read as 4/4/1912" in warning
    assert normalize(["1/1/30", "1/1/29"])[0] == ["1/1/1930", "1/1/2029"]


@pytest.mark.parametrize(
    ("column_a", "column_b", "warning"),
    [
        (["5/1/1981"], ["soon"], "'soon' are not dates"),
        (["25/1/1981"], ["1/25/1981"], "month first"),
        (["1981-01-05"], ["1/5/1981"], "month first, as the other file supports"),
    ],
)
def test_ambiguities_get_a_warning(column_a, column_b, warning):
    assert warning in normalize(column_a, column_b)[-1]


def test_mixed_orders_name_the_column():
    with pytest.raises(UserError, match="column 'x': 2 dates have the day first"):
        normalize(["13/1/1990", "14/1/1990", "1/13/1990", "1/14/1990"])


def test_typographic_punctuation_is_normalized():
    assert normalize(["O’Neil\u00a0Smith–Zoë\u200b"]) == (["o'neil smith-zoe"], "")


def test_a_mostly_empty_column_is_still_read():
    assert normalize([""] * 999 + ["1981-01-05"])[0][-1] == "5/1/1981"


@pytest.mark.parametrize(
    ("clean", "other"),
    [
        (["5/1/1981", "25/12/1990"], ["05011981", "25121990"]),
        (["5/1/1981", "25/12/1990"], ["5011981", "25121990"]),
        (["5/1/1981", "25/12/1990"], ["01051981", "12251990"]),
        (["5/1/1981", "25/12/1990", "1/1/1920"], ["29591", "33232.5", "7306"]),
        (["0812", "2600", "0870"], ["812", "2600", "870"]),
        (["f", "m", "x"], ["Female", "MALE", "Other"]),
        (["jose nunez", "muller", "muller"], ["José Núñez", "Müller", "Mueller"]),
        (["mira", "ivanov"], ["Мира", "Иванов"]),
    ],
)
def test_other_formats_agree_in_either_order_of_the_files(clean, other):
    assert normalize(clean, other)[:2] == normalize(other, clean)[:2] == (clean, clean)


def test_an_ambiguous_date_column_takes_the_order_that_the_other_file_supports():
    ambiguous = ["03/04/1980", "01/02/1975"]
    assert normalize(ambiguous, ["1980-03-04", "1975-01-02"])[0] == ["4/3/1980", "2/1/1975"]
    assert normalize(ambiguous, ["1980-04-03", "1975-02-01"])[0] == ["3/4/1980", "1/2/1975"]
    first, second, _ = normalize(ambiguous, ["04/03/1980", "02/01/1975"])
    assert first == second == normalize(["04/03/1980", "02/01/1975"], ambiguous)[0]


def test_dates_given_in_part_stay_so():
    assert normalize(["5/1/1981"] * 2, ["1981-01", "Jan 1981"])[1:] == (["1/1981"] * 2, "")
    assert normalize(["5/1/1981"], ["1981"])[1:] == (["1981"], "")


def test_one_script_is_not_transliterated():
    assert normalize(["李", "黎"], ["李", "Мира"])[:2] == (["李", "黎"], ["李", "мира"])


@pytest.mark.parametrize(
    "marker", ["N/A", "NULL", "NA", "#N/A", "-", "unknown", "Unknown Unknown", "\\N", "NaN"]
)
def test_markers_are_missing(marker):
    assert normalize(["Lee", marker, "Ray"])[0] == ["lee", "", "ray"]
    assert normalize(["2600", marker.lower()])[0] == ["2600", ""]


def test_null_and_nan_are_people_unless_they_are_frequent():
    names = ["Null", "Nan", "Na", "Null", "Null", *["Lee"] * 50]
    for column in names, [name.upper() for name in names + ["lee"] * 200]:
        assert normalize(column)[0][:3] == ["null", "nan", "na"]
    assert normalize(["nan"] * 10 + ["lee"] * 50)[0][0] == ""


def test_sex_codes_are_understood():
    people = [{"id": n, "sex": code} for n, code in enumerate("12319")]
    assert [row[1] for row in load_table([people]).get_view(0).values()] == ["m", "f", "x", "m", ""]
