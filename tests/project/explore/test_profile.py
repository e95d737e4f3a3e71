"""A profile's figures, by hand and against pairs that are really built."""

import json
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocking
import comparison
from linklab import explore
from linklab.cli import driver
from linklab.errors import NotWrittenError
from linklab.explore.profiles import infer_format
from linklab.indexing.candidates import Blocks
from recordLinkage import DATA, STEPS, MySettings, link


def make_records(header, *rows):
    return [dict(zip(header.split(","), row.split(","), strict=True)) for row in rows]


PEOPLE = {
    "file_a": make_records(
        "id,name,born,postcode",
        "a1,lee,5/1/1981,2600",
        "a2,lee,31/2/1990,2600",
        "a3,5mith,7/3/1975,",
        "a4,,8/4/1960,2601",
    ),
    "file_b": make_records(
        "id,name,born,postcode,town",
        "b1,lee,1981-01-05,2600,yass",
        "b2,li,1990-02-03,260,yass",
        "b3,smith,1975-03-07,2913,",
        "b4,brown,1999-09-09,2600,bega",
    ),
    "truth": [("a1", "b1"), ("a2", "b2"), ("a3", "b3")],
}


def profile(base, keys=None):
    actual = explore.profile(MySettings().changed(**base), STEPS, keys)
    attributes = {row["attribute"]: row for row in actual.attributes.rows}
    return attributes, {row["key"]: row for row in actual.keys.rows}


def test_attributes_by_hand():
    attributes, _ = profile(PEOPLE)
    assert attributes["name"] == {
        "attribute": "name",
        "form": "letters",
        "missing_a": 1 / 4,
        "missing_b": 0,
        "malformed_a": 1 / 4,
        "malformed_b": 0,
        "malformed_example": "5mith",
        "distinct": 5,
        "log2_distinct": pytest.approx(2.321928),
        "agreement": 1 / 3,
        "commonest": {"lee": 3, "5mith": 1, "brown": 1},
    }
    born, postcode, town = (attributes[name] for name in ("born", "postcode", "town"))
    assert (born["form"], born["malformed_example"], born["agreement"]) == (
        "date",
        "31/2/1990",
        2 / 3,
    )
    assert (postcode["form"], postcode["malformed_b"]) == ("4 digits", 1 / 4)
    assert postcode["agreement"] == 1 / 2  # a3 has none
    assert (town["missing_a"], town["missing_b"], town["agreement"]) == (1, 1 / 4, None)


@pytest.mark.parametrize(
    "valid, invalid, form",
    [
        (["o'neil", "zoë", "李", "de groot", "किरण", "smith-jones"], "sm1th", "letters"),
        (["a@b.org", "c.d@e.example", "f@g.com"], "f.g.com", "email"),
        (["02 6125 5111", "(03) 9000-0000", "0412345678"], "02 6125 511", "10 digits"),
        (["7", "42", "101", "3.5"], "4q", "number"),
    ],
)
def test_forms(valid, invalid, form):
    assert infer_format(Counter([*valid, invalid])) == (form, {invalid})


def test_free_text_and_empty_columns_have_no_form():
    assert infer_format(Counter(["12 high st", "3 low rd"]))[0] is None
    assert infer_format(Counter())[0] is None


def test_keys_by_hand_and_no_pair_is_built(monkeypatch):
    monkeypatch.delattr(Blocks, "build")
    _, keys = profile(PEOPLE)
    actual = {key: (row["pairs"], row["pairs_completeness"]) for key, row in keys.items()}
    assert actual["simple:name"] == (2, 1 / 3)
    assert actual["simple:postcode"] == (4, 1 / 3)
    assert actual["simple:born"] == (2, 2 / 3)
    assert keys["simple:postcode"]["reduction_ratio"] == 1 - 4 / 16
    assert "the current setting; rejected" in keys["phonetic"]["note"]  # there is no last_name


def test_a_key_too_coarse_to_run_is_still_counted():
    records = [{"id": f"r{n}", "sex": "fm"[n % 2]} for n in range(30_000)]
    _, keys = profile({"file_a": records}, ["simple:sex"])
    assert keys["simple:sex"]["pairs"] == 2 * (15_000 * 14_999 // 2)


VALUES = st.sampled_from(["", "ann", "anna", "anne", "bob", "rob"])
ROWS = st.lists(st.tuples(VALUES, VALUES), min_size=3, max_size=8)
KEYS = ["none", "simple:x", "phonetic:x,y", "simple:x+simple:y", "sorted:x", "canopy:x", "keys:x,y"]


@settings(derandomize=True, max_examples=25, deadline=None)
@given(ROWS, st.none() | ROWS)
def test_keys_agree_with_the_pairs_that_a_run_builds(rows_a, rows_b):
    file_a, file_b = (
        rows and [{"id": f"r{n}", "x": x, "y": y} for n, (x, y) in enumerate(rows)]
        for rows in (rows_a, rows_b)
    )
    base = {"file_a": file_a, "file_b": file_b, "truth": [("r0", "r1"), ("r2", "r1")]}
    base |= {"comparisons": [(comparison.exact_comp, "x")], "classifier": "exact"}
    for key, row in profile(base, KEYS)[1].items():
        run = link(**base, blocking=key)
        assert row["pairs_completeness"] == run.measures["pairs_completeness"], key
        built = len(run.sim_vec_dict)
        assert row["pairs"] == built if row["exact"] else row["pairs"] >= built, key


def test_the_suggested_passes_keep_more_than_any_selective_key():
    _, keys = profile({})
    (union,) = (row for row in keys.values() if "chosen with the truth" in row["note"])
    passes = [keys[key]["pairs_completeness"] for key in union["key"].split("+")]
    assert union["pairs_completeness"] > max(passes)
    assert keys["phonetic:last_name"]["note"] == "the current setting"


def test_coarse_columns_are_tried_together():
    _, keys = profile({})
    run = link(blocking="simple:current_age,state,gender", comparisons="fast")
    assert keys["simple:current_age,state,gender"]["pairs"] == len(run.sim_vec_dict)


def test_it_runs_the_students_blockers(monkeypatch):
    def raise_not_written(rec_dict, blk_attr_list):
        raise NotWrittenError("phoneticBlocking is not yet written")

    monkeypatch.setattr(blocking, "phoneticBlocking", raise_not_written)
    monkeypatch.setattr(blocking, "simpleBlocking", lambda rec_dict, _: {"": list(rec_dict)})
    _, keys = profile(PEOPLE, ["phonetic:name", "simple:name"])
    assert keys["simple:name"]["pairs"] == 16
    assert keys["phonetic:name"]["note"] == "rejected: phoneticBlocking is not yet written"


def test_values_stay_text_on_a_terminal_and_in_a_notebook():
    people = make_records("id,name", "r1,<b>o'neil</b>", "r2,\x1b[2jlee")
    actual = explore.profile(MySettings().changed(file_a=people), STEPS)
    assert "\x1b" not in str(actual) and "<b>o'neil</b>" in str(actual)
    assert "<b>" not in actual._repr_html_() and "&lt;b&gt;" in actual._repr_html_()


def test_the_command_with_one_file_and_no_truth(capsys):
    flags = [str(DATA / "clean-A-1000.csv"), "--profile"]
    driver.run_driver(MySettings(), STEPS, [*flags, "--json", "--auto"])
    printed = json.loads(capsys.readouterr().out)
    gender = next(row for row in printed["attributes"] if row["attribute"] == "gender")
    assert (gender["distinct"], gender["log2_distinct"], gender["agreement"]) == (2, 1, None)
    assert any(row["key"].startswith("hybrid:") for row in printed["keys"])
    driver.run_driver(MySettings(), STEPS, flags)
    assert "Give --truth" in capsys.readouterr().out
