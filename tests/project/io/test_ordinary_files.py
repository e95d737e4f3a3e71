"""Files as people and spreadsheets write them give the clean file's links, or name the cause."""

import csv
import io
import re
import sys
import unicodedata
from pathlib import Path

import pytest

from linklab.errors import UserError
from linklab.io.truth import read_truth_alone
from linklab.tutor import assign, score
from linklab.tutor.semester.downloads import expand_patterns
from loadDataset import load_truth_data
from recordLinkage import link

HEADER = "rec_id,first_name,middle_name,last_name,birth_date,street_address,suburb,state,income\n"
A = HEADER + (
    "A1,zoë,jo,o'neil,25/1/1981,1 oak st,yass,nsw,1234.5\n"
    "A2,oren,al,jones,2/3/1970,22 elm rd,bega,nsw,56000\n"
    "A3,мира,,李,9/11/1999,3 ash ct,sale,vic,7100.25\n"
    "A4,kate,may,park,14/7/1955,90 bay pde,hay,qld,820\n"
)
# The first three again, one with a typing error, and a non-match.
B = A.replace("\nA", "\nB").replace("jones", "jonas").partition("B4")[0] + (
    "B4,hugo,ian,tran,30/6/2003,7 fig way,cue,wa,99\n"
)
TRUTH = "A1,B1\nA2,B2\nA3,B3\n"
LINKS = {("a1", "b1"), ("a2", "b2"), ("a3", "b3")}
DATE = r"(\d+)/(\d+)/(\d{4})"

ANY_TABLE = {
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "semicolons": lambda text: "sep=;\n" + text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "spaces": lambda text: text.replace(",", " , "),
    "capitals": str.upper,
    "title and empty rows": lambda text: "Exported list\n\n" + text.replace("\n", "\n,,\n"),
}
RECORDS = ANY_TABLE | {
    "column names": lambda text: text.replace("_name", " Name").replace("birth_date", "BirthDate"),
    "column order": lambda text: re.sub(r"(?m)^([^,\n]*),(.*)$", r"\2,\1", text),
    "split accents": lambda text: unicodedata.normalize("NFD", text),
    "curly apostrophe": lambda text: text.replace("'", "’"),
    "full width": lambda text: text.replace("nsw,1", "ＮＳＷ,１"),
    "ISO dates": lambda text: re.sub(DATE, lambda d: f"{d[3]}-{d[2]:0>2}-{d[1]:0>2}", text),
    "US dates": lambda text: re.sub(DATE, r"\2/\1/\3", text),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "pipes": lambda text: text.replace(",", "|"),
    "sep=|": lambda text: "sep=|\n" + text.replace(",", "|"),
    "ddmmyyyy": lambda text: re.sub(DATE, lambda d: f"{d[1]:0>2}{d[2]:0>2}{d[3]}", text),
    "no accents": lambda text: text.replace("zoë", "zoe").replace("мира", "mira"),
    "money": lambda text: text.replace("1234.5", '"$1,234.50"').replace("56000", '"$56,000.00"'),
}


@pytest.fixture
def write(tmp_path):
    directory = tmp_path / "Zoë's données [1]"

    def write(name, text):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return directory / name

    return write


@pytest.fixture
def linked(write):
    """Return a function that links A, or what stands in for it, with the clean B."""

    def linked(a=A, **settings):
        file_a = write("a.csv", a) if isinstance(a, str | bytes) else a
        return link(**{"file_a": file_a, "file_b": write("b.csv", B), "auto": True} | settings)

    return linked


def dicts(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("change", RECORDS.values(), ids=RECORDS)
@pytest.mark.parametrize("auto", [False, True])
def test_records_give_the_same_links_and_scores(linked, write, change, auto):
    outputs = write("clean.csv", ""), write("varied.csv", "")
    clean = linked(auto=auto, output=outputs[0])
    varied = linked(change(A), auto=auto, output=outputs[1])
    assert varied.links == LINKS and dict(varied.scores) == dict(clean.scores)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()


@pytest.mark.parametrize(
    "text, cause",
    [
        (A.encode("utf-16"), "a.csv is not UTF-8 text.*--encoding"),
        (A + "Total,,,,,,,,65154.75\n", "line 6: a row of totals"),
        (A.replace("1 oak st", "1, oak st"), "line 2: 10 fields, not 9"),
        (A.replace("22 elm", '"22 elm'), "line 3: a quote"),
        (A.replace("A3", "a1"), "'a1' is on lines 2 and 4"),
        (A.removeprefix(HEADER), "no header"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_names_its_cause(linked, text, cause):
    with pytest.raises(UserError, match=cause):
        linked(text)


def test_an_id_that_is_first_in_only_one_file_is_asked_for(linked, write):
    a, b = (text.replace("rec_id", "patient") for text in (A, RECORDS["column order"](B)))
    with pytest.raises(UserError, match="'patient' in .* but 'first_name' in .*--id-column"):
        linked(a, file_b=write("moved.csv", b))
    assert linked(a, file_b=write("moved.csv", b), id_column="patient").links == LINKS


@pytest.mark.parametrize("change", ANY_TABLE.values(), ids=ANY_TABLE)
def test_truth_labels_links_and_class_lists(linked, write, change):
    entities = "rec_id,entity_id\nA1,x\nB1,x\nA2,y\nB2,y\nA3,z\nB3,z\nA4,v\nB4,w\n"
    labels = write("labels.csv", change("id_a,id_b,match\nA1,B1,yes\nA4,B4,no\n"))
    for truth in TRUTH, "id_a,id_b\n" + TRUTH, entities:
        run = linked(truth=write("truth.csv", change(truth)), labels=labels)
        assert run.confusion_matrix == [3, 0, 0, 13]
    assert list(run.constraints.as_keywords.values()) == [{("a1", "b1")}, {("a4", "b4")}]

    links = write("links.csv", change("id_a,id_b,score\nA1,B1,1.0\nA2,B2,0.9\nA4,B3,0.7\n"))
    result = score.score_links(links, read_truth_alone(write("truth.csv", TRUTH), False))
    assert (result["tp"], result["fp"], result["fn"]) == (2, 1, 1)

    students = write("class.csv", change("Name,Student ID\nZoë Lee,1001\nAl Ray,1002\n"))
    assert assign.read_class_list(students, None, None) == ["1001", "1002"]


def test_a_students_id_has_one_format(write):
    students = write("class.csv", "student\n1001.0\n１００２\nzoe\u0308\n")
    assert assign.read_class_list(students, None, None) == ["1001", "1002", "zoë"]


@pytest.mark.skipif(sys.getfilesystemencoding() != "utf-8", reason="no such file name can exist")
def test_a_file_name_with_a_split_accent_is_the_same_student(write):
    truth, links = write("truth/zoë.csv", TRUTH), write("in/Zoe\u0308.csv", TRUTH)
    (row,) = score.score_class(links.parent, truth.parent, None).values()
    assert row["tp"] == 3


def test_a_class_is_found_in_a_directory_with_brackets(write):
    directory = write("class/Zoë L/comparison.py", "").parent
    assert expand_patterns([str(directory.parent / "*")], Path("marks")) == [directory]


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_outputs_take_the_format_of_their_name(linked, write, suffix):
    pytest.importorskip("polars")
    output = write(f"links{suffix}", "")
    for _ in range(2):  # the second run replaces the first's file
        linked(output=output)
    assert load_truth_data(output) == LINKS
    with pytest.raises(UserError, match="is not a file of clusters"):
        linked(clusters=output)


def test_records_in_memory(linked):
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(io.StringIO(A))
    clean = dict(linked().scores)
    for same in [
        dicts(A),
        dicts("\ufeff" + A + ",,,,,,,,\n"),
        frame.to_dict("records"),
        frame.iloc[::-1, ::-1],
        frame.astype("category"),
        frame.assign(birth_date=pandas.to_datetime(frame.birth_date, dayfirst=True)),
        frame.reindex([0, 1, 9, 2, 3]),  # with an empty row
        frame.set_index(["rec_id", "first_name"]),
        frame.set_index("rec_id").rename_axis(None),
    ]:
        assert dict(linked(same).scores) == pytest.approx(clean, abs=1e-12)  # sums in any order


def test_truth_and_labels_in_memory(linked):
    pandas = pytest.importorskip("pandas")
    pairs = pandas.read_csv(io.StringIO(TRUTH), header=None)
    labels = dicts("id_a,id_b,match\n" + TRUTH.replace("\n", ",yes\n") + "A4,B4,no\n")
    for truth in LINKS, pairs, pairs.to_numpy(), labels, pandas.DataFrame(labels):
        assert linked(truth=truth).confusion_matrix == [3, 0, 0, 13]
    assert list(linked(labels=labels).constraints.as_keywords.values()) == [LINKS, {("a4", "b4")}]
    with pytest.raises(UserError, match="A1 and B1 as column names"):
        linked(truth=pandas.read_csv(io.StringIO(TRUTH)))


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"a": dicts(A.replace("22 elm", "22, elm"))}, "row 1: more fields than column names"),
        ({"a": [{"id": "a1", "first_name": b"mira"}]}, "is bytes"),
        ({"a": [{"id": "a1", "name": "x"}, {}, {"name": "y"}]}, "id on row 2 is empty"),
        ({"truth": {"A1": "B1"}}, "'A1' is not a pair"),
        ({"labels": dicts("id_a,id_b,match\nA1,B1,maybe\n")}, "the labels, row 0: 'maybe'"),
    ],
)
def test_faults_in_memory_name_their_cause(linked, settings, cause):
    with pytest.raises(UserError, match=cause):
        linked(**settings)
