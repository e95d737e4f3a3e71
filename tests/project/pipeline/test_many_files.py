"""Three or more files, and files that are known to have no duplicates."""

import json
from collections import Counter
from pathlib import Path

import pytest
from pipeline.samples import HEADER, TINY, read_rows

from linklab.errors import UserError
from linklab.settings import CHOICES
from recordLinkage import DATA, link

# C's ids clash with A's. C:A2 is mira again, and C:A1 is nobody else.
THIRD = (
    HEADER
    + "A1,zed,,quin,m,1/1/2001,9 fir st,cue,wa\nA2,mira,jo,smith,f,5/1/1981,1 oak st,yass,nsw\n"
)
THREE = "a.csv", "b.csv", "c.csv"


@pytest.fixture
def three_files(directory):
    Path("c.csv").write_text(THIRD, "utf-8")


@pytest.fixture(scope="module")
def split_files():
    """Return 300 people of the little-dirty files as three lists, and their entities."""
    lines = (DATA / "little-dirty-true-matches-1000.csv").read_text("utf-8").split()[:300]
    rows_a, rows_b = (
        {row["rec_id"]: row for row in read_rows(DATA / f"little-dirty-{side}-1000.csv")}
        for side in "AB"
    )
    pairs = [line.split(",") for line in lines]
    files = [[rows_a[a] for a, _ in pairs], *([rows_b[b] for _, b in pairs[n::2]] for n in (0, 1))]
    truth = [{"file": "A", "rec_id": a, "entity_id": a} for a, _ in pairs]
    truth += [{"file": "BC"[n % 2], "rec_id": b, "entity_id": a} for n, (a, b) in enumerate(pairs)]
    return {"files": files, "truth": truth, "comparisons": "fast"}


@pytest.mark.parametrize(
    "stage, method", [(stage, method) for stage, methods in CHOICES.items() for method in methods]
)
def test_every_method_links_three_files(split_files, stage, method):
    settings = {stage: method}
    if stage == "blocking" and method != "none":
        settings["block_on"] = ["last_name", "first_name", "birth_date", "gender"]
    result = link(**split_files, **settings)
    assert result.measures["precision"] > 0.7 and result.measures["recall"] > 0.3
    assert {(a[0], b[0]) for a, b in result.links} >= {("A", "B"), ("A", "C")}


def test_the_outputs_name_each_records_file(three_files, drive):
    flags = "--classifier", "exact", "--output", "l.csv", "--clusters", "k.csv", "--json"
    summary = json.loads(drive(*THREE, *flags)[1])
    assert Path("l.csv").read_text("utf-8").split() == [
        "file_a,id_a,file_b,id_b,score",
        *("A,A1,B,B1,1.0", "A,A1,C,A2,1.0", "B,B1,C,A2,1.0"),
    ]
    assert Path("k.csv").read_text("utf-8").split() == [
        "file,rec_id,cluster_id",
        *("A,A1,1", "A,A2,2", "A,A3,3", "B,B1,1", "B,B2,4", "B,B3,5", "B,B4,6", "C,A1,7", "C,A2,1"),
    ]
    assert summary["overlap"]["B"] == {"A": 1, "B": 4, "C": 1}
    for truth in "l.csv", "k.csv":  # either is a truth file
        assert link(files=THREE, truth=truth, classifier="exact").measures["fmeasure"] == 1


def test_the_overlap_counts_entities_by_their_files(three_files, drive):
    assert link(files=THREE).overlap == {
        ("A", "B", "C"): 1,  # mira, and her twin with her
        ("A", "B"): 1,
        ("A",): 1,
        ("B",): 1,
        ("C",): 1,
    }
    assert "C 1 1 2" in " ".join(drive(*THREE)[1].split())


@pytest.mark.parametrize("method", ["none", "closure", "average", "greedy", "optimal"])
def test_no_cluster_holds_two_records_of_a_file_without_duplicates(three_files, method):
    assert any(len(entity) == 4 for entity in link(files=THREE, clustering="closure").entities)
    result = link(files=THREE, clustering=method, no_duplicates=["b.csv"])
    assert result.entities == [{"A:a1", "B:b1", "C:a2"}, {"A:a2", "B:b2"}]


def test_two_files_without_duplicates_are_linked_one_to_one(drive):
    assert json.loads(drive(*TINY, "--json", "--no-duplicates", "A")[1])["links"] == 3
    assert json.loads(drive(*TINY, "--json", "--no-duplicates", "all")[1])["links"] == 2
    assert "no file 'C'" in drive(*TINY, "--no-duplicates", "C")[2]
    with pytest.raises(UserError, match="single file"):
        link(file_a="a.csv", no_duplicates="A")


def test_assignment_never_joins_two_records_of_one_file(split_files):
    result = link(**split_files, clustering="greedy", threshold=0.2)
    assert all(max(Counter(record[0] for record in each).values()) == 1 for each in result.entities)
