"""The table reader: however a table is saved, it gives the same rows or names the fault."""

import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linklab.errors import UserError
from linklab.io import delimited
from linklab.io.tables import read_table

HEADER = ["rec_id", "name", "town"]
ROWS = [["a1", "mira", "yass"], ["a2", "oren", ""], ["a3", "nina", "bega"]]
CLEAN = "rec_id,name,town\na1,mira,yass\na2,oren,\na3,nina,bega\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="t.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_table(tmp_path / name, **options)

    return read


SAME_TABLE = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN[:-1],
    "blank rows": "\n" * 300 + CLEAN.replace("\n", "\n  \n"),
    "all-comma rows": ",,\n" + CLEAN.replace("\n", "\n,,\n,,,,\n"),
    "title": "People\n" + CLEAN,
    "titles": "People\nExported today\nBy the registry\nPage 1\nDraft\n\n" + CLEAN,
    "padded title": "People,,\n,,\n" + CLEAN,
    "title with commas": "People, places, things\n" + CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep=|": "sep=|\n" + CLEAN.replace(",", "|"),
    "no trailing commas": CLEAN.replace("oren,", "oren"),
    "trailing separators but one": CLEAN.replace("\n", ",\n").replace("bega,", "bega"),
    "sep=": "sep=;\r\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty columns": CLEAN.replace("\n", ",,,,,\n"),
    "trailing below the header": CLEAN.replace("\n", ",\n").replace("town,", "town"),
    "trailing on the header": CLEAN.replace("town", "town,"),
    "joined files": CLEAN.replace("a2", "\ufeffrec_id,name,town\na2"),
    "repeated header": CLEAN.replace("a3", "rec_id,name,town\na3"),
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
@pytest.mark.parametrize("header", [True, None])
def test_same_table(read, text, header):
    table = read(text, header=header)
    assert (table.header, table.rows) == (HEADER, ROWS)


def test_gzip_and_named_encodings(read):
    assert read(gzip.compress(CLEAN.encode()), "é t.CSV.GZ").rows == ROWS
    for encoding in ("cp1252", "utf-16"):
        text = "id,name\n1,zoë\n".encode(encoding)
        assert read(text, encoding=encoding).rows == [["1", "zoë"]]
    assert read("\ufeff" + CLEAN, encoding="utf-8").header == HEADER


@pytest.mark.parametrize("text", ["\ufeff" + CLEAN, "id,name\n1,zoë\n"], ids=["bom", "accent"])
def test_utf8_is_never_misread_as_another_encoding(read, text):
    with pytest.raises(UserError, match="t.csv is UTF-8, but its encoding is given as cp1252"):
        read(text, encoding="cp1252")


def test_no_header_keeps_every_row(read):
    assert read("a0,,\n" + CLEAN, header=False).rows == [["a0", "", ""], HEADER, *ROWS]
    with pytest.raises(UserError, match="line 1: 1 field, not 3"):
        read("People\n" + CLEAN, header=False)


@pytest.mark.parametrize(
    ("text", "is_header"),
    [
        ("id_a,id_b,score", True),
        ("idDBLP,idACM\nconf/x,7", True),
        ("left,right\na1,b1", True),
        ("id1,id2\na1,b1", True),
        ("student\nann", True),
        (",0,1\n0,7,8", True),
        ("0,1\na1,b1", True),
        ("0,1\n2,3", False),
        ("id1,id2\nid3,id4", False),
        ("rec-1-org,rec-1-dup", False),
        ("ann,bob\ncat,dan", False),
        ("1,2\n3,4", False),
        ("Anna Key\nBo Li", False),
    ],
)
def test_optional_header(read, text, is_header):
    table = read(text, header=None)
    assert (table.header is not None) == is_header
    assert len(table.rows) == len(text.splitlines()) - is_header


def test_list_with_a_title(read):
    table = read("Class of 2024\n\nStudent\nann\nbo\n", header=None)
    assert (table.header, table.rows) == (["Student"], [["ann"], ["bo"]])


def test_decimal_commas_do_not_separate(read):
    assert read("a;1,5\nb;2,5\n", header=False).rows == [["a", "1,5"], ["b", "2,5"]]


def test_each_line_of_a_quoted_value_may_have_a_full_count_of_commas(read):
    text = 'id,name,address,phone\n1,ann,"Unit 2, 12 High St\nYass, NSW, 2582",555\n'
    assert read(text).rows == [["1", "ann", "Unit 2, 12 High St\nYass, NSW, 2582", "555"]]


def test_quotes_that_are_no_fault(read):
    table = read('id,"name,\nin full",note\n1,"x\r\n\r\ny, z",5" disk\n\n2, "a, b",say "hi"\n3,c,d')
    assert table.header == ["id", "name,\nin full", "note"]
    assert table.rows[:2] == [["1", "x\n\ny, z", '5" disk'], ["2", "a, b", 'say "hi"']]
    assert list(table.lines) == [3, 7, 8]
    assert table.where(1).endswith("t.csv, line 7")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("oren", "oren,jr"), "line 3: 4 fields, not 3"),
        ("id,name,phone\n1,mira,555\n2,556\n", "line 3: 2 fields, not 3"),
        ("id,street,phone\n1,1 Oak St,555\n2,Unit 2\n3 Elm Rd,556\n", "line 4: 2 fields, not 3"),
        (CLEAN + "Exported today\n", "line 5: 1 field, not 3"),
        (CLEAN.replace("yass", "yass,"), "line 2: 4 fields, not 3"),
        ("id,name\n1,li,ann\n2,wu,bo\n3,ng,cy\n", "line 2: 3 fields, not 2"),
        (CLEAN.replace("mira", '"mira'), "line 2: a quote"),
        (CLEAN.replace("name", '"name'), "line 1: a quote"),
        (CLEAN.replace("rec_id", '"rec_id'), "line 1: a quote"),
        (CLEAN.replace("bega\n", '"bega'), "line 4: a quote"),
        (CLEAN.replace("mira", '"mira').replace("nina", '"nina"'), "line 2: a quote"),
        (CLEAN.replace("mira", '"mira').replace("nina", 'nina"'), "line 2: a quote"),
        (CLEAN.replace("mira", '"mira') + "a9,x,y\n" * 30_000, "line 2: a quote"),
        (CLEAN + "a9,x,y\n" * 30_000 + "a,b,c,d\n", "line 30005: 4 fields"),
        (CLEAN.replace("oren", "x" * 140_000), "line 3: a value is over the limit"),
        ("", "is empty"),
        ("\ufeff\n,,\n", "is empty"),
        ("id,name\n1,zoë\n".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_faults_are_named(read, text, message):
    with pytest.raises(UserError, match=f"t.csv.*{message}"):
        read(text)


def test_files_that_are_not_tables(read, tmp_path):
    with pytest.raises(UserError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="is a directory"):
        read_table(tmp_path)
    with pytest.raises(UserError, match="as CSV"):
        read(b"PK\3\4", "book.xlsx")
    for broken in (CLEAN, gzip.compress(CLEAN.encode())[:-9]):
        with pytest.raises(UserError, match="gzip"):
            read(broken, "t.csv.gz")
    for name in ("klingon", "base64"):
        with pytest.raises(UserError, match=f"no text encoding '{name}'"):
            read(CLEAN, encoding=name)


CELLS = st.text('ab1é李 ,;\t"\n', max_size=5).map(str.strip) | st.text("ab1", max_size=3)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    values=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    titles=st.lists(st.sampled_from([[], ["People"], ["Export 3", "", "", ""]]), max_size=3),
    gap=st.sampled_from([[], [[]], [[""] * 4]]),
    batch=st.sampled_from([1, 30, 1000]),
)
def test_what_a_spreadsheet_writes_is_read_back(
    tmp_path_factory, values, separator, line_end, quoting, titles, gap, batch
):
    rows = [[f"r{number}", *cells] for number, cells in enumerate(values)]
    text, starts = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*titles, [*HEADER, "note"]])
    for row in rows:
        starts.append(text.getvalue().count("\n") + 1)
        writer.writerows([row, *gap])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode("utf-8-sig"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BATCH_CHARACTERS", batch)
        patch.setattr(delimited, "SAMPLE_LINES", 12)
        table = read_table(path)
    assert (table.header, table.rows, list(table.lines)) == ([*HEADER, "note"], rows, starts)
