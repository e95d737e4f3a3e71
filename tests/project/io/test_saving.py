"""Saved files: their exact bytes, their safety, and that they read back."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab.errors import UserError
from linklab.io.outputs import escape_formula, write_csv
from linklab.io.tables import read_table
from linklab.io.truth import read_labels, read_truth
from loadDataset import load_data_set, load_truth_data
from saveLinkResult import save_clusters, save_for_review, save_linkage_set, save_links

A = load_data_set([{"id": "R2", "name": "=1+1"}, {"id": "R1", "name": "Zoë"}], 0, None, True)
B = load_data_set([{"id": "r1", "name": "zoe"}, {"id": "S2", "name": "li, a"}], 0, None, True)
SCORES = {("r2", "s2"): 2 / 3, ("r1", "r1"): 1.0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.csv"


def test_linkage_set(path):
    save_linkage_set(path, {("a2", "b1"), ("a1", "b2")})
    assert path.read_bytes() == b"a1, b2\na2, b1\n"


def test_links(path):
    save_links(path, SCORES, A, B)
    assert path.read_bytes() == b"id_a,id_b,score\nR1,r1,1.0\nR2,S2,0.666667\n"
    save_links(path, SCORES, dict(A), dict(B))
    assert path.read_bytes() == b"id_a,id_b,score\nr1,r1,1.0\nr2,s2,0.666667\n"
    save_links(path, {}, A, B)
    assert load_truth_data(path) == set()


def test_a_gz_name_is_compressed_with_no_time_stamp(tmp_path):
    save_linkage_set(tmp_path / "out.csv.gz", {("a1", "b2")})
    data = (tmp_path / "out.csv.gz").read_bytes()
    assert gzip.decompress(data) == b"a1, b2\n" and data[4:8] == bytes(4)


def test_clusters(path):
    save_clusters(path, [{("B", "r1"), ("A", "r2")}], A, B)
    assert path.read_bytes() == b"file,rec_id,cluster_id\nA,R1,1\nA,R2,2\nB,r1,2\nB,S2,3\n"
    assert read_truth(path, A, B).matches == {("r2", "r1")}
    save_clusters(path, [{"r2"}, {"r1"}], A, A)
    assert path.read_bytes() == b"rec_id,cluster_id\nR1,1\nR2,2\n"
    with pytest.raises(UserError, match="'r1', which is not a record"):
        save_clusters(path, [{"r1", "s2"}], A, B)


def test_review_file_comes_back_as_labels(path):
    save_for_review(path, SCORES, A, B)
    text = path.read_bytes().decode()
    assert text == (
        "\ufeffid_a,id_b,score,match,name_a,name_b\n"
        "R1,r1,1.0,,zoë,zoe\n"
        'R2,S2,0.666667,,\'=1+1,"li, a"\n'
    )
    path.write_bytes(text.replace("0,,", "0,y,").replace("7,,", "7,No,").encode())
    assert read_labels(path, A, B) == ({("r1", "r1")}, {("r2", "s2")})
    path.unlink()
    save_for_review(path, SCORES, dict(A), dict(B))
    assert read_table(path).header[-2:] == ["column_1_a", "column_1_b"]


def test_a_failed_save_leaves_the_old_file(path):
    path.write_bytes(b"old")
    with pytest.raises(KeyError):
        save_for_review(path, SCORES | {("r9", "s2"): 0.5}, A, B)
    assert path.read_bytes() == b"old" and list(path.parent.iterdir()) == [path]
    with pytest.raises(UserError, match="Cannot write"):
        save_links(path.parent / "absent" / "out.csv", SCORES, A, B)


IDS = st.from_regex(r'[-=+@,;"]{0,2}[ab1é][-=,;" ]?[ab1]', fullmatch=True)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sets(st.tuples(IDS, IDS), min_size=1, max_size=5))
def test_any_ids_read_back_and_none_is_a_formula(tmp_path_factory, pairs):
    path = tmp_path_factory.getbasetemp() / "links.csv"
    save_links(path, dict.fromkeys(pairs, 0.5), {}, {})
    assert load_truth_data(path) == pairs
    assert all(escape_formula(cell) == cell for row in read_table(path).rows for cell in row)
    save_linkage_set(path, pairs)
    assert read_truth(path, {a: [] for a, _ in pairs}, {b: [] for _, b in pairs}).matches == pairs


def test_a_carriage_return_does_not_end_a_row(path):
    write_csv(path, [["id", "note"], ["1", "a\r=b"]])
    assert read_table(path).rows == [["1", "a\n=b"]]
