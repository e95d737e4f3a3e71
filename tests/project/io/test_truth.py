"""Truth and label files, checked against the records that they name."""

import pytest

from linklab.errors import UserError
from linklab.io import truth
from linklab.io.truth import read_labels, read_truth
from loadDataset import load_table, load_truth_data

A = {f"a{n}": [] for n in range(1, 6)}
B = {f"b{n}": [] for n in range(1, 6)}
PAIRS = {("a1", "b2"), ("a3", "b1")}


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return tmp_path / "t.csv"

    return file


@pytest.mark.parametrize(
    "text",
    [
        "a1,b2\na3,b1\n",
        "A1, B2\r\nA3, B1\r\nA3, B1",
        "\ufeffleft;right\na1;b2\n;\na3;b1\n",
        "True matches\n\na1\tb2\na3\tb1\n",
        "a1,b2,\na3,b1,\n",
        "id_a,id_b,score\nA1,B2,0.9\nA3,B1,1.0\n",
        "Links,,Result\nid_a,id_b,score\nA1,B2,0.9\nA3,B1,1.0\n",
        "score,ID B,ID A\n0.9,b2,a1\n1,b1,a3\n",
        ",rec_id_1,rec_id_2\n0,a1,b2\n1,a3,b1\n",
        "id_a,id_b,match\na1,b2,yes\na2,b2,no\na3,b1,1\na4,b4,\n",
        "file,rec_id,cluster_id\nA,a1,1\nA,a2,2\nA,a3,3\nB,b1,3\nB,b2,1\n",
    ],
)
def test_same_pairs(file, text):
    found = read_truth(file(text), A, B)
    assert found.matches == load_truth_data(file(text)) == PAIRS
    assert found.warnings == []


def test_the_records_decide_whether_there_is_a_header(file):
    records = dict.fromkeys(["ann", "bo", "id", "key"], ())
    assert read_truth(file("id,key\nann,bo\n"), records, records).matches == {
        ("id", "key"),
        ("ann", "bo"),
    }
    found = read_truth(file("one,other\nann,bo\n"), records, records)
    assert (found.matches, found.warnings) == ({("ann", "bo")}, [])


def test_one_file_and_pairs_in_memory():
    found = read_truth({("A2", "a1"), ("a1", "a2"), ("a3", "a3")}, A, A)
    assert (found.matches, found.entities) == ({("a1", "a2")}, None)
    assert found.is_labelled(("a4", "a5"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b2,a1\nb1,a3\n", "2 of 2 pairs have their columns swapped"),
        ("x1,y1\nx2,y2\na1,b1\n", "2 of 3 pairs name a record that is not there.*'x1'"),
        ("a1 b1\na2 b2\n", "one column"),
        ("a1,b1\na2,\n", "line 2: an id is empty"),
        ("a1,\na2,b2\na3,b3\n", "line 1: an id is empty"),
        ("rec_id,entity_id\nx1,e\nx2,e\n", "2 of 2 ids are not among the records"),
        ("rec_id,entity_id\na1,e\na1,f\n", "line 3: the id 'a1' already has the entity 'e'"),
        ("file,rec_id,cluster_id\nC,a1,1\n", "line 2: the file is 'C'"),
    ],
)
def test_invalid_truth_is_rejected(file, text, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        read_truth(file(text), A, B)


def test_lesser_faults_are_warnings(file):
    found = read_truth(file("a1,b2\na3,b1\na9,b3\n"), A, B)
    assert found.matches == PAIRS | {("a9", "b3")}
    assert "1 of 3 pairs" in found.warnings[0] and "'a9'" in found.warnings[0]
    assert "no true matches" in read_truth(file("id_a,id_b\n"), A, B).warnings[0]


def test_entities_in_one_file(file):
    found = read_truth(file("rec_id,entity_id,x\nA3,E,1\na1,e,2\na2,f,3\na4,,4\na5,,5\n"), A, A)
    assert found.matches == {("a1", "a3")}
    assert found.entities == {"a1": "e", "a2": "f", "a3": "e"}
    assert found.is_labelled(("a2", "a4")) and not found.is_labelled(("a4", "a5"))


def test_entities_in_two_files(file):
    path = file("rec_id,entity_id\na1,e\na2,e\nb1,e\nb2,\n")
    found = read_truth(path, A, B)
    assert found.matches == {("a1", "b1"), ("a2", "b1")}
    assert found.entities == {("A", "a1"): "e", ("A", "a2"): "e", ("B", "b1"): "e"}
    assert found.is_labelled(("a3", "b1")) and not found.is_labelled(("a3", "b2"))
    with pytest.raises(UserError, match="both files have the id 'a1'"):
        read_truth(path, A, dict(A))


def test_too_many_pairs_are_rejected_before_they_are_built(file):
    path = file("rec_id,entity_id\n" + "".join(f"r{n},none\n" for n in range(7000)))
    with pytest.raises(UserError, match=f"24,496,500 true pairs.*{truth.MAX_TRUE_PAIRS:,}.*'none'"):
        load_truth_data(path)


def test_labels(file):
    text = "id_a,id_b,match\na1,b2,Yes\na3,b1,M\na1,b1,FALSE\na2,b2,u\na4,b4,\na1,b2,1\n"
    assert read_labels(file(text), A, B) == (PAIRS, {("a1", "b1"), ("a2", "b2")})
    assert read_labels(file("a2,a1,y\na3,a1,0\n"), A, A) == ({("a1", "a2")}, {("a1", "a3")})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id_a,id_b,match\na1,a2,yes\na2,a1,no\n", "lines 2 and 3 disagree"),
        ("id_a,id_b,match\na1,a2,maybe\n", "line 2: 'maybe' is not an answer"),
        ("id_a,id_b,match\na1,a9,no\n", "line 2: .* has no id 'a9'"),
        ("id_a,id_b,match\na1,a1,no\n", "paired with itself"),
        ("id_a,id_b,score\na1,a2,1\n", "no column 'match'"),
    ],
)
def test_invalid_labels_are_rejected(file, text, message):
    with pytest.raises(UserError, match=message):
        read_labels(file(text), A, A)


def load_three(*ids):
    return load_table([[{"id": each, "x": "v"} for each in group.split()] for group in ids])


@pytest.mark.parametrize(
    "text",
    [
        "file,rec_id,entity_id\nA,R1,e\nc,r3,e\nB,r2,e\nB,r4,f\n",
        "rec_id,entity_id\nr1,e\nr3,e\nr2,e\nr4,f\n",
        "file_a,id_a,file_b,id_b\nA,r1,B,r2\nC,r3,A,r1\nB,r2,C,r3\n",
        "r1,r2\nr3,r1\nr2,r3\n",
        "A:r1,B:r2\nC:R3,A:r1\nB:r2,C:r3\n",
    ],
)
def test_truth_of_three_files(file, text):
    expected = {("A:r1", "B:r2"), ("A:r1", "C:r3"), ("B:r2", "C:r3")}
    found = read_truth(file(text), *load_three("r1", "r2 r4", "r3").get_rec_dicts())
    assert (found.matches, found.warnings, found.one_file) == (expected, [], True)
    assert load_truth_data(file(text)) == expected or not text.startswith("file")


def test_three_files_that_share_ids(file):
    rec_dicts = load_three("r1", "r1", "r1").get_rec_dicts()
    text = "file_a,id_a,file_b,id_b,match\nC,r1,A,r1,yes\nA,r1,B,r1,no\n"
    assert read_labels(file(text), *rec_dicts) == ({("A:r1", "C:r1")}, {("A:r1", "B:r1")})
    with pytest.raises(UserError, match="line 2: the file is 'D', not one of A, B, C"):
        read_labels(file(text.replace("C", "D")), *rec_dicts)
    with pytest.raises(UserError, match="files A and B and C have the id 'r1'"):
        read_truth(file("rec_id,entity_id\nr1,e\n"), *rec_dicts)
