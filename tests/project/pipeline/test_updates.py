"""Stable cluster ids, merged records and hard rules."""

from pathlib import Path

import pytest
from pipeline.samples import read_rows

from linklab import fast
from linklab.errors import UserError
from recordLinkage import link

pytestmark = pytest.mark.usefixtures("directory")
BY_NAME = {"blocking": "none", "comparisons": [(fast.exact, "name")], "classifier": "exact"}


def cluster_by_name(names, **settings):
    """Cluster {id: name} into c.csv, and return {id: cluster id}."""
    records = [{"id": rec_id, "name": name} for rec_id, name in names.items()]
    link(file_a=records, **BY_NAME, clusters="c.csv", **settings)
    return {row["rec_id"]: int(row["cluster_id"]) for row in read_rows("c.csv")}


def test_ids_follow_most_of_their_records():
    names = {"r1": "ann", "r2": "ann", "r3": "ann", "r4": "bob", "r5": "cat", "r6": "cat"}
    assert list(cluster_by_name(names).values()) == [1, 1, 1, 2, 3, 3]
    names |= {"r0": "new", "r1": "dan", "r4": "cat"}  # one leaves ann; bob joins the larger cat
    assert cluster_by_name(names, previous="c.csv") == {
        **{"r0": 4, "r1": 5, "r2": 1, "r3": 1},
        **{"r4": 3, "r5": 3, "r6": 3},
    }
    assert Path("c.changes.csv").read_text("utf-8").splitlines()[1:] == [
        *("split,1,5,1", "merged,2,3,1", "retired,2,,", "last id,,5,")
    ]


def test_a_retired_id_is_never_reused():
    cluster_by_name({"r1": "ann", "r2": "bob"})
    for _ in range(2):
        assert cluster_by_name({"r1": "ann"}, previous="c.csv") == {"r1": 1}
    assert cluster_by_name({"r1": "ann", "r3": "cat"}, previous="c.csv") == {"r1": 1, "r3": 3}


def test_an_even_merge_keeps_the_older_id():
    cluster_by_name({"r1": "ann", "r2": "bob"})
    assert cluster_by_name({"r1": "bob", "r2": "bob"}, previous="c.csv") == {"r1": 1, "r2": 1}


@pytest.mark.parametrize(
    "text, message",
    [
        ("rec_id,cluster_id\nx1,1\n", "none of these records"),
        ("rec_id,cluster_id\nr1,one\n", "line 2: cluster_id must be a whole number"),
        ("rec_id,cluster_id\nr1,1\nR1,2\n", "'r1' twice"),
        ("id_a,id_b,score\nr1,r2,1\n", "rec_id"),
    ],
)
def test_a_wrong_previous_file_is_named(text, message):
    Path("old.csv").write_text(text, "utf-8")
    with pytest.raises(UserError, match=f"old.csv.*{message}"):
        cluster_by_name({"r1": "ann"}, previous="old.csv")
    assert not Path("c.csv").exists()


MIRA = [
    {"id": "R1", "name": "x", "given": "M", "street": "1 Oak St", "seen": "1/1/2020"},
    {"id": "R2", "name": "x", "given": "M", "street": "1 Oak St", "seen": "1/1/2021"},
    {"id": "R3", "name": "x", "given": "Mira", "street": "22 Elms Rd", "seen": "1/1/2019"},
    {"id": "R4", "name": "x", "given": "", "street": "=3 Ash Ct", "seen": "1/1/2022"},
]


@pytest.mark.parametrize(
    "merge_by, given, street",
    [
        (None, "Mira", "1 Oak St"),
        ("complete", "Mira", "22 Elms Rd"),
        ("latest:seen", "M", "'=3 Ash Ct"),
        ({"street": "complete"}, "Mira", "22 Elms Rd"),
        (["street=frequent", "latest:seen"], "M", "1 Oak St"),
    ],
)
def test_a_merged_row_takes_each_value_by_its_strategy(merge_by, given, street):
    link(file_a=MIRA, **BY_NAME, merged="m.csv", merge_by=merge_by)
    (row,) = read_rows("m.csv")
    assert (row["source_ids"], row["given"], row["street"]) == ("R1|R2|R3|R4", given, street)


def test_a_preferred_file_supplies_the_values_that_it_has(drive):
    assert drive("a.csv", "b.csv", "--merged", "m.csv", "--merge-by", "file:B")[0] == 0
    rows = {row["source_ids"]: row["last_name"] for row in read_rows("m.csv")}
    assert rows == {"A:A1|B:B1|B:B4": "smith", "A:A2|B:B2": "jonas", "A:A3": "lee", "B:B3": "park"}
    assert (
        "Did you mean 'complete'" in drive("a.csv", "--merged", "m.csv", "--merge-by", "compete")[2]
    )
    assert "--merge-by" in drive("a.csv", "--merge-by", "complete")[2]


PEOPLE = [
    {"id": "r1", "name": "ann", "born": "1/1/1980", "tax": "11"},
    {"id": "r2", "name": "ann", "born": "", "tax": ""},
    {"id": "r3", "name": "ann", "born": "2/2/1990", "tax": "33"},
    {"id": "r4", "name": "annie", "born": "1990-02-02", "tax": "33"},
    {"id": "r5", "name": "bob", "born": "", "tax": ""},
]


@pytest.mark.parametrize("method", ["none", "closure", "single", "average", "complete"])
def test_rules_hold_through_clustering(method):
    result = link(file_a=PEOPLE, **BY_NAME, clustering=method, must_match="tax", never_match="born")
    assert result.entities == [{"r1", "r2"}, {"r3", "r4"}]  # r2 does not bridge the two dates


def test_contradictory_rules_name_the_records():
    with pytest.raises(UserError, match=r"'r3' and 'r4' cannot be one entity \(their name differs"):
        link(file_a=PEOPLE, **BY_NAME, must_match=["tax"], never_match=["name"])


def test_a_rule_may_need_several_columns(drive):
    settings = {"file_a": "a.csv", "file_b": "b.csv", "classifier": "exact"}
    result = link(**settings, must_match=[["birth_date", "first_name"]])
    assert result.links == {("a1", "b1"), ("a2", "b2"), ("a3", "b3")}
